//! Decoding graphs and functions, and what they declare about their values.

use rustc_hash::FxHashMap;

use super::extras::Extras;
use super::nodes::{AttributeList, Header};
use super::{Reader, check_nesting, import};
use crate::attribute::{Attribute, Attributes};
use crate::format::error::Result;
use crate::format::onnx::schema::{SPARSE_PARTS, function, graph, key, value_info};
use crate::format::onnx::wire::Fields;
use crate::ir::{Definition, Function, GraphId, OpName, Output, ValueId};
use crate::tensor::Tensor;
use crate::types::Type;

/// The messages of a graph, sorted by kind, because a file may hold them in any order.
#[derive(Default)]
struct Parts<'a> {
    nodes: Vec<Fields<'a>>,
    initializers: Vec<Fields<'a>>,
    sparse_initializers: Vec<Fields<'a>>,
    inputs: Vec<Fields<'a>>,
    outputs: Vec<Fields<'a>>,
    infos: Vec<Fields<'a>>,
}

/// What a file says about a name.
struct Info<'a> {
    name: &'a str,
    ty: Option<Type>,
    extras: Extras,
}

/// The encoded description of each value that is listed as an input.
type Listed<'a> = FxHashMap<ValueId, &'a [u8]>;

impl<'a> Reader<'a, '_> {
    pub(super) fn graph(&mut self, id: GraphId, mut fields: Fields<'a>) -> Result<()> {
        check_nesting("graphs", self.scopes.depth())?;
        let (mut name, mut parts, mut extras) = ("", Parts::default(), Extras::default());
        while let Some(field) = fields.next()? {
            match field.number {
                graph::NODE => parts.nodes.push(field.message()?),
                graph::NAME => name = field.text()?,
                graph::INITIALIZER => parts.initializers.push(field.message()?),
                graph::SPARSE_INITIALIZER => parts.sparse_initializers.push(field.message()?),
                graph::INPUT => parts.inputs.push(field.message()?),
                graph::OUTPUT => parts.outputs.push(field.message()?),
                graph::VALUE_INFO => parts.infos.push(field.message()?),
                _ => extras.keep(self.source, graph::EXTRAS, field)?,
            }
        }
        self.module.rename_graph(id, name);
        if name.is_empty() {
            extras.set(key::UNNAMED, true);
        }
        self.enter(id, &parts);
        let listed = if self.lists_initializers {
            self.inputs_among_initializers(&parts, &mut extras)?
        } else {
            let listed = parts.inputs.iter().map(|fields| self.input(fields.clone()));
            let listed = listed.collect::<Result<_>>()?;
            parts
                .initializers
                .iter()
                .try_for_each(|fields| self.initializer(fields.clone()).map(drop))?;
            listed
        };
        let sparse =
            parts.sparse_initializers.into_iter().map(|fields| self.sparse_initializer(fields));
        let sparse: Vec<_> = sparse.collect::<Result<_>>()?;
        parts.nodes.into_iter().try_for_each(|fields| self.node(id, fields))?;
        parts.outputs.into_iter().try_for_each(|fields| self.output(id, fields))?;
        parts
            .infos
            .into_iter()
            .try_for_each(|fields| self.describe(fields, &listed, &mut extras))?;
        for (value, ty) in sparse {
            if self.module.value(value).declared().is_none() {
                self.module.declare(value, ty);
            }
        }
        self.leave(id, extras);
        Ok(())
    }

    pub(super) fn function(&mut self, mut fields: Fields<'a>) -> Result<()> {
        let (mut name, mut parts, mut extras) =
            (OpName::default(), Parts::default(), Extras::default());
        let (mut inputs, mut outputs, mut imports) = (Vec::new(), Vec::new(), Vec::new());
        let (mut parameters, mut defaults) = (Vec::new(), AttributeList::default());
        while let Some(field) = fields.next()? {
            match field.number {
                function::NAME => name.name = field.text()?.into(),
                function::DOMAIN => name.domain = field.text()?.into(),
                function::INPUT => inputs.push(field.text()?),
                function::OUTPUT => outputs.push(field.text()?),
                function::PARAMETER => parameters.push(field.text()?.into()),
                // A body needs a node to own it, so a default that is a graph stays encoded.
                function::DEFAULT if !Header::read(field.message()?)?.holds_graphs() => {
                    self.attribute(field.message()?, &mut defaults)?;
                }
                function::NODE => parts.nodes.push(field.message()?),
                function::VALUE_INFO => parts.infos.push(field.message()?),
                function::OPSET_IMPORT => imports.push(import(field.message()?)?),
                _ => extras.keep(self.source, function::EXTRAS, field)?,
            }
        }
        let graph = self.module.add_graph();
        self.module.set_graph_imports(graph, imports.into());
        self.enter(graph, &parts);
        for name in inputs {
            let value = self.scopes.define(&mut self.module, name);
            self.module.define(value, Definition::Input(None));
        }
        parts.nodes.into_iter().try_for_each(|fields| self.node(graph, fields))?;
        for name in outputs {
            let value = self.scopes.read(&mut self.module, name);
            self.module.add_output(graph, value, Output::default());
        }
        let listed = Listed::default();
        parts
            .infos
            .into_iter()
            .try_for_each(|fields| self.describe(fields, &listed, &mut extras))?;
        let defaults = defaults.finish(&mut extras);
        self.leave(graph, extras);
        self.module.functions_mut().push(Function { name, graph, parameters, defaults });
        Ok(())
    }

    fn enter(&mut self, graph: GraphId, parts: &Parts) {
        let names = parts.nodes.len() + parts.initializers.len() + parts.inputs.len();
        self.module.reserve(parts.nodes.len(), names + names / 8);
        self.scopes.enter(graph, names);
    }

    fn leave(&mut self, graph: GraphId, extras: Extras) {
        self.scopes.leave(&mut self.module);
        *self.module.graph_metadata_mut(graph) = extras.finish();
    }

    fn info(&mut self, mut fields: Fields<'a>) -> Result<Info<'a>> {
        let mut info = Info { name: "", ty: None, extras: Extras::default() };
        while let Some(field) = fields.next()? {
            match field.number {
                value_info::NAME => info.name = field.text()?,
                value_info::TYPE => {
                    let ty = self.types.read(field.message()?, &mut info.extras);
                    info.ty = Some(ty.map_err(|error| error.within("value", info.name))?);
                }
                _ => info.extras.keep(self.source, value_info::EXTRAS, field)?,
            }
        }
        Ok(info)
    }

    fn declare(&mut self, value: ValueId, info: Info) {
        self.module.declare(value, info.ty);
        for (name, extra) in info.extras.finish().iter() {
            self.note(value, name, extra.clone());
        }
    }

    fn note(&mut self, value: ValueId, name: &str, extra: impl Into<Attribute>) {
        self.module.value_metadata_mut(value).set(name, extra);
    }

    /// The value of this graph that is called `name`, if it is so defined.
    fn defined_as(&self, name: &str, is_wanted: fn(&Definition) -> bool) -> Option<ValueId> {
        self.scopes.defined_here(name).filter(|&id| is_wanted(self.module.value(id).definition()))
    }

    fn input(&mut self, fields: Fields<'a>) -> Result<(ValueId, &'a [u8])> {
        let info = self.info(fields.clone())?;
        let constant = self.defined_as(info.name, |found| matches!(found, Definition::Constant(_)));
        let value = constant.unwrap_or_else(|| self.define(info.name, Definition::Input(None)));
        self.declare(value, info);
        Ok((value, fields.0))
    }

    fn define(&mut self, name: &str, definition: Definition) -> ValueId {
        let value = self.scopes.define(&mut self.module, name);
        self.module.define(value, definition);
        value
    }

    /// Below IR 4, being listed as an input does not make an initializer one.
    fn inputs_among_initializers(
        &mut self,
        parts: &Parts<'a>,
        extras: &mut Extras,
    ) -> Result<Listed<'a>> {
        let constants = parts.initializers.iter().map(|fields| self.initializer(fields.clone()));
        let constants: Vec<_> = constants.collect::<Result<_>>()?;
        let mut listed = Listed::default();
        for fields in &parts.inputs {
            listed.extend([self.input(fields.clone())?]);
            if !constants.is_empty() {
                let name = fields.clone().find(value_info::NAME)?.map(|name| name.payload());
                extras.append(key::INPUT_ORDER, self.source.share(name.unwrap_or_default()));
            }
        }
        for value in constants.into_iter().filter(|value| !listed.contains_key(value)) {
            self.note(value, key::UNLISTED, true);
        }
        Ok(listed)
    }

    fn input_without_default(&self, name: &str) -> Option<ValueId> {
        self.defined_as(name, |found| matches!(found, Definition::Input(None)))
    }

    fn initializer(&mut self, fields: Fields<'a>) -> Result<ValueId> {
        let named = self.tensor(fields)?;
        let value = match self.input_without_default(named.name) {
            Some(input) => {
                self.module.set_stored(input, named.tensor);
                input
            }
            None => self.define(named.name, Definition::Constant(named.tensor)),
        };
        let extras = named.extras.finish();
        if !extras.is_empty() {
            self.note(value, key::TENSOR, extras);
        }
        Ok(value)
    }

    /// The value, and the dense type that it has when it is read.
    fn sparse_initializer(&mut self, fields: Fields<'a>) -> Result<(ValueId, Option<Type>)> {
        let (name, record) = self.sparse_tensor(fields, true)?;
        let value = self.input_without_default(name);
        let value = value.unwrap_or_else(|| self.define(name, Definition::Encoded));
        let ty = dense_type(&record);
        self.note(value, key::SPARSE, record);
        Ok((value, ty))
    }

    fn output(&mut self, graph: GraphId, fields: Fields<'a>) -> Result<()> {
        let mut info = self.info(fields)?;
        if info.ty == Some(Type::Unknown) {
            info.extras.set(key::EMPTY_TYPE, true);
        }
        let value = self.scopes.read(&mut self.module, info.name);
        let output =
            Output { declared: info.ty.unwrap_or_default(), metadata: info.extras.finish() };
        self.module.add_output(graph, value, output);
        Ok(())
    }

    /// Takes in an entry of `value_info`. One that no value can carry goes to the graph's `extras`.
    fn describe(&mut self, fields: Fields<'a>, listed: &Listed, extras: &mut Extras) -> Result<()> {
        let info = self.info(fields.clone())?;
        let Some(id) = self.scopes.defined_here(info.name) else {
            extras.append(key::STRAY_INFO, self.source.share(fields.0));
            return Ok(());
        };
        let value = self.module.value(id);
        let is_new = value.declared().is_none() && info.ty.is_some();
        match listed.get(&id) {
            Some(&entry)
                if entry == fields.0 && value.metadata().get(key::IN_VALUE_INFO).is_none() =>
            {
                self.note(id, key::IN_VALUE_INFO, true);
            }
            None if is_new => {
                if matches!(value.definition(), Definition::Encoded) {
                    self.note(id, key::IN_VALUE_INFO, true);
                }
                self.declare(id, info);
            }
            _ => extras.append(key::FURTHER_INFO, self.source.share(fields.0)),
        }
        Ok(())
    }
}

fn dense_type(sparse: &Attributes) -> Option<Type> {
    let [(_, values, _), _] = SPARSE_PARTS;
    let dims = sparse.read::<&[i64]>(key::DIMS)?;
    Some(Type::tensor(sparse.read::<&Tensor>(values)?.dtype(), dims.iter().copied()))
}
