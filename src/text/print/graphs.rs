//! Printing modules, functions, graphs and nodes.

use rustc_hash::FxHashMap;

use super::Printer;
use crate::attribute::Attributes;
use crate::ir::{Definition, Function, Graph, Import, Module, Node, OpName, Value};
use crate::tensor::Tensor;
use crate::text::VERSION;
use crate::text::lexer::{is_bare_value_name, is_word};
use crate::types::Type;

impl Printer<'_> {
    pub fn module(mut self, module: &Module) -> Self {
        let module = module.named();
        if self.is_lossless() {
            put!(self, "rail {VERSION}\n");
        }
        for import in module.imports() {
            self.import(import);
            self.new_line();
        }
        if self.is_lossless() && !module.metadata().is_empty() {
            self.put("!");
            self.attributes(module.metadata(), None);
            self.new_line();
        }
        for root in module.roots() {
            self.new_line();
            self.graph(root);
            self.new_line();
        }
        for function in module.functions() {
            self.new_line();
            self.function(function, module.graph(function.graph));
            self.new_line();
        }
        self
    }

    fn import(&mut self, import: &Import) {
        self.put("import ");
        self.string(import.domain.as_str());
        put!(self, " {}", import.version);
    }

    fn op_name(&mut self, op: &OpName) {
        let is_plain = |name: &str| is_word(name) && !name.contains('.');
        if is_plain(&op.name) && (op.domain.is_empty() || is_word(&op.domain)) {
            put!(self, "{op}");
        } else {
            self.joined(".", [&op.domain, &op.name], |p, part| p.string(part.as_str()));
        }
    }

    fn function(&mut self, Function { name, parameters, defaults, .. }: &Function, graph: Graph) {
        self.put("function ");
        self.op_name(name);
        if !parameters.is_empty() || !defaults.is_empty() {
            let required = parameters.iter().map(|name| (name.as_str(), None));
            let optional = defaults.iter().map(|(name, value)| (name, Some(value)));
            self.put("<");
            self.joined(", ", required.chain(optional), |printer, (name, default)| match default {
                Some(value) => printer.entry(name, value, None),
                None => printer.name(name),
            });
            self.put(">");
        }
        self.signature_and_block(graph);
    }

    pub(super) fn graph(&mut self, graph: Graph) {
        self.put("graph ");
        if !graph.name().is_empty() {
            self.name(graph.name());
        }
        self.signature_and_block(graph);
    }

    fn signature_and_block(&mut self, graph: Graph) {
        self.number_namesakes(graph);
        self.put("(");
        self.joined(", ", graph.inputs(), Self::source);
        self.put(") -> (");
        self.joined(
            ", ",
            graph.outputs().zip(graph.declared_outputs()),
            |printer, (value, output)| {
                let declared = Some(&output.declared).filter(|&ty| *ty != Type::Unknown);
                printer.declaration(value, printer.shown_type(value, declared), &output.metadata);
            },
        );
        self.put(")");
        self.metadata(graph.metadata());
        self.put(" {");
        self.indent += 1;
        self.own_imports(graph);
        graph.locals().for_each(|value| self.local(value));
        graph.nodes().for_each(|node| self.node(node));
        self.indent -= 1;
        self.new_line();
        self.put("}");
    }

    /// A format that refers to values by number may give several of them one name.
    fn number_namesakes(&mut self, graph: Graph) {
        let mut counts =
            FxHashMap::with_capacity_and_hasher(graph.node_count(), Default::default());
        for value in graph.values().filter(|value| !value.is_redefinition()) {
            let count = counts.entry(value.name()).or_insert(0);
            *count += 1;
            if *count > 1 {
                self.namesakes.insert(value.id(), *count);
            }
        }
    }

    fn own_imports(&mut self, graph: Graph) {
        let Some(imports) = graph.own_imports() else { return };
        if imports.is_empty() {
            self.new_line();
            self.put("import none");
        }
        for import in imports {
            self.new_line();
            self.import(import);
        }
    }

    fn reference(&mut self, value: Value) {
        self.put("%");
        if is_bare_value_name(value.name()) {
            self.put(value.name())
        } else {
            self.string(value.name())
        }
        if let Some(number) = self.namesakes.get(&value.id()) {
            put!(self, "#{number}");
        }
    }

    fn shown_type<'m>(&self, value: Value<'m>, declared: Option<&'m Type>) -> Option<&'m Type> {
        Some(value.ty()).filter(|&ty| !self.is_lossless() && *ty != Type::Unknown).or(declared)
    }

    fn declaration(&mut self, value: Value, ty: Option<&Type>, metadata: &Attributes) {
        self.reference(value);
        if let Some(ty) = ty {
            self.put(": ");
            self.value_type(ty);
        }
        self.metadata(metadata);
    }

    fn local(&mut self, value: Value) {
        let keyword = match value.definition() {
            Definition::Constant(_) => "const ",
            Definition::Variable(_) => "var ",
            Definition::Encoded => "encoded ",
            Definition::Undefined | Definition::Input(_) | Definition::Result(..) => return,
        };
        self.new_line();
        self.put(keyword);
        self.source(value);
    }

    /// An input or a local, with any stored contents.
    fn source(&mut self, value: Value) {
        let ty = self.shown_type(value, value.declared());
        match value.definition() {
            Definition::Constant(tensor) if ty.is_none() => {
                self.stored(value, Some(&Type::of(tensor)), tensor, false);
            }
            Definition::Constant(tensor) => {
                // Stated once, a constant's type would not count as declared.
                let is_plain = ty.is_some_and(|ty| ty.quantization().is_none());
                self.stored(value, ty, tensor, is_plain && self.is_lossless());
            }
            Definition::Input(Some(tensor)) | Definition::Variable(Some(tensor)) => {
                self.stored(value, ty, tensor, false);
            }
            _ => self.declaration(value, ty, value.metadata()),
        }
    }

    fn stored(&mut self, value: Value, ty: Option<&Type>, tensor: &Tensor, repeats_type: bool) {
        self.declaration(value, ty, value.metadata());
        self.put(" = ");
        let fits = |ty: &Type| {
            ty.dtype() == Some(tensor.dtype()) && ty.sizes().as_deref() == Some(tensor.shape())
        };
        if ty.is_some_and(fits) && !repeats_type {
            self.contents(tensor)
        } else {
            self.tensor(tensor)
        }
    }

    fn node(&mut self, node: Node) {
        self.new_line();
        if node.results().len() == 0 {
            self.put("()");
        }
        self.joined(", ", node.results(), |printer, result| match result {
            Some(value) => printer.source(value),
            None => printer.put("_"),
        });
        self.put(" = ");
        self.op_name(node.op_name());
        self.put("(");
        self.joined(", ", node.operands(), |printer, operand| match operand {
            Some(value) => printer.reference(value),
            None => printer.put("_"),
        });
        self.put(")");
        if !node.attributes().is_empty() {
            self.put(" ");
            self.attributes(node.attributes(), Some(node));
        }
        if !node.name().is_empty() {
            self.put(" as ");
            self.string(node.name());
        }
        self.metadata(node.metadata());
    }
}
