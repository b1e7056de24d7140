//! Encoding graphs and functions, and what they declare about their values.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Writer, has_flag, record, strings};
use crate::attribute::Attributes;
use crate::format::error::{FormatError, Result};
use crate::format::onnx::schema::{function, graph, key, model, value_info};
use crate::format::onnx::wire::Fields;
use crate::ir::{Definition, Function, Graph, Module, Value};
use crate::types::Type;

impl Writer<'_> {
    pub(super) fn graph(&mut self, field: u32, graph: Graph) -> Result<()> {
        let message = self.out.open(field);
        graph.nodes().try_for_each(|node| self.node(graph::NODE, node))?;
        self.out.text(graph::NAME, name_of(graph));
        for value in graph.inputs().chain(graph.locals()) {
            self.initializer(value).map_err(|error| error.within("value", value.name()))?;
        }
        for value in self.listed_inputs(graph) {
            let stored = match value.definition() {
                Definition::Constant(tensor) => Some(Type::of(tensor)),
                _ => None,
            };
            self.info(graph::INPUT, value, value.declared().or(stored.as_ref()), value.metadata())?;
        }
        for (value, output) in graph.outputs().zip(graph.declared_outputs()) {
            let ty = match &output.declared {
                Type::Unknown if has_flag(&output.metadata, key::EMPTY_TYPE) => {
                    Some(&output.declared)
                }
                Type::Unknown => undeclared_output_type(graph, value),
                declared => Some(declared),
            };
            self.info(graph::OUTPUT, value, ty, &output.metadata)?;
        }
        for value in graph.values() {
            let is_described_elsewhere = match value.definition() {
                Definition::Result(..) => false,
                Definition::Constant(_) => self.is_listed_constant(value),
                _ => true,
            };
            let is_due = match is_described_elsewhere {
                true => has_flag(value.metadata(), key::IN_VALUE_INFO),
                false => value.declared().is_some(),
            };
            if is_due {
                self.info(graph::VALUE_INFO, value, value.declared(), value.metadata())?;
            }
        }
        self.encoded_infos(graph::VALUE_INFO, graph);
        self.extras(graph::EXTRAS, graph.metadata());
        self.out.close(message);
        Ok(())
    }

    pub(super) fn function(&mut self, module: &Module, function: &Function) -> Result<()> {
        let (message, graph) = (self.out.open(model::FUNCTION), module.graph(function.graph));
        self.out.text(function::NAME, &function.name.name);
        graph.inputs().for_each(|value| self.out.text(function::INPUT, value.name()));
        graph.outputs().for_each(|value| self.out.text(function::OUTPUT, value.name()));
        function.parameters.iter().for_each(|name| self.out.text(function::PARAMETER, name));
        graph.locals().try_for_each(|value| self.constant_as_node(value))?;
        graph.nodes().try_for_each(|node| self.node(function::NODE, node))?;
        self.imports(function::OPSET_IMPORT, graph.imports());
        self.out.optional_text(function::DOMAIN, &function.name.domain);
        self.attributes(function::DEFAULT, &function.defaults, graph.metadata(), None)?;
        for value in graph.values().filter(|value| value.declared().is_some()) {
            self.info(function::VALUE_INFO, value, value.declared(), value.metadata())?;
        }
        self.encoded_infos(function::VALUE_INFO, graph);
        self.extras(function::EXTRAS, graph.metadata());
        self.out.close(message);
        Ok(())
    }

    fn initializer(&mut self, value: Value) -> Result<()> {
        let (name, metadata) = (Some(value.name()), value.metadata());
        match (value.definition(), metadata.read(key::SPARSE)) {
            (Definition::Constant(tensor) | Definition::Input(Some(tensor)), _) => {
                self.tensor(graph::INITIALIZER, name, tensor, record(metadata, key::TENSOR))
            }
            (Definition::Encoded | Definition::Input(None), Some(sparse)) => {
                self.sparse_tensor(graph::SPARSE_INITIALIZER, name, sparse)
            }
            (Definition::Encoded | Definition::Variable(_), _) => Err(FormatError::unsupported(
                "ONNX has no variables, and no encoding but the sparse one",
            )),
            _ => Ok(()),
        }
    }

    fn is_listed_constant(&self, value: Value) -> bool {
        self.lists_initializers
            && matches!(value.definition(), Definition::Constant(_))
            && !has_flag(value.metadata(), key::UNLISTED)
    }

    /// The inputs, and below IR 4 the constants too, with those of the source in their old order.
    fn listed_inputs<'m>(&self, graph: Graph<'m>) -> Vec<Value<'m>> {
        let constants = graph.locals().filter(|&value| self.is_listed_constant(value));
        let mut listed: Vec<Value> = graph.inputs().chain(constants).collect();
        if listed.len() > graph.inputs().len() {
            let order = strings(graph.metadata(), key::INPUT_ORDER).iter().map(|name| &name[..]);
            let order: FxHashMap<&[u8], usize> = order.zip(0..).collect();
            listed.sort_by_key(|value| order.get(value.name().as_bytes()).unwrap_or(&usize::MAX));
            // The true inputs are positional, so they keep their own order even if renamed.
            let slots = listed.iter_mut().filter(|value| value.is_input());
            slots.zip(graph.inputs()).for_each(|(slot, input)| *slot = input);
        }
        listed
    }

    fn info(
        &mut self,
        field: u32,
        value: Value,
        ty: Option<&Type>,
        extras: &Attributes,
    ) -> Result<()> {
        let message = self.out.open(field);
        self.out.text(value_info::NAME, value.name());
        if let Some(ty) = ty {
            self.value_type(value_info::TYPE, ty, extras)
                .map_err(|error| error.within("value", value.name()))?;
        }
        self.extras(value_info::EXTRAS, extras);
        self.out.close(message);
        Ok(())
    }

    /// Writes the entries that no value carries, unless an edit has changed what they name.
    fn encoded_infos(&mut self, field: u32, graph: Graph) {
        for (list, named_a_value) in [(key::STRAY_INFO, false), (key::FURTHER_INFO, true)] {
            let entries = strings(graph.metadata(), list);
            if entries.is_empty() {
                continue;
            }
            let defined =
                graph.values().filter(|value| *value.definition() != Definition::Undefined);
            let names: FxHashSet<&str> = defined.map(Value::name).collect();
            for entry in entries {
                if names.contains(Fields(entry).text_or_empty(value_info::NAME)) == named_a_value {
                    self.out.bytes(field, entry);
                }
            }
        }
    }
}

/// ONNX requires a name.
fn name_of(graph: Graph<'_>) -> &str {
    match graph.name() {
        "" if has_flag(graph.metadata(), key::UNNAMED) => "",
        "" if graph.owner().is_some() => "body",
        "" => "main",
        name => name,
    }
}

/// ONNX requires a type for the outputs of the main graph, though not for those of a body.
fn undeclared_output_type<'m>(graph: Graph<'m>, value: Value<'m>) -> Option<&'m Type> {
    let is_known = graph.owner().is_none() && graph.module().is_inferred();
    Some(value.ty()).filter(|&ty| is_known && *ty != Type::Unknown)
}
