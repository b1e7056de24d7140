//! Copying a function's template for one call.

use rustc_hash::FxHashMap;

use super::{Function, GraphId, Module, NodeId, NodeSpec, Place, ValueId};
use crate::attribute::{Attribute, Attributes};

struct Expander<'a> {
    module: &'a mut Module,
    /// What the call gives for the function's attributes, then their defaults.
    arguments: [Attributes; 2],
    /// The copy of each value. `None` stands for an input that the call leaves out.
    copies: FxHashMap<ValueId, Option<ValueId>>,
}

impl Module {
    /// Gives `call` its expansion: a copy of `function` with an input for each operand that is
    /// present, and with the call's attributes filled in.
    pub(crate) fn expand_call(&mut self, call: NodeId, function: &Function) {
        let (node, template) = (self.node(call), self.graph(function.graph));
        let left_out =
            template.inputs().enumerate().filter(|(position, _)| node.operand(*position).is_none());
        let copies = left_out.map(|(_, input)| (input.id, None)).collect();
        let arguments = [node.attributes().clone(), function.defaults.clone()];
        let names_were_settled = self.names_are_settled;

        let expansion = Expander { module: self, arguments, copies }.copy_graph(function.graph);
        self.graphs[expansion].is_expansion = true;
        self.graphs[expansion].owner = Some(call);
        self.nodes[call].bodies.push(expansion);
        // No file holds an expansion, so its names clash with nothing.
        self.names_are_settled = names_were_settled;
    }
}

impl Expander<'_> {
    fn copy_graph(&mut self, source: GraphId) -> GraphId {
        let copy = self.module.add_graph();
        let original = self.module.graphs[source].clone();
        for value in self.module.graph(source).values().map(|value| value.id).collect::<Vec<_>>() {
            self.copy_value(value, copy);
        }
        for node in self.module.graph(source).nodes().map(|node| node.id).collect::<Vec<_>>() {
            self.copy_node(node, copy);
        }
        let outputs: Vec<_> = self.module.graph(source).outputs().map(|value| value.id).collect();
        for (value, output) in outputs.into_iter().zip(original.outputs) {
            let value =
                self.copy_of(Some(value)).unwrap_or_else(|| self.module.add_value(copy, ""));
            self.module.add_output(copy, value, output);
        }
        let data = &mut self.module.graphs[copy];
        (data.name, data.metadata, data.imports) =
            (original.name, original.metadata, original.imports);
        copy
    }

    fn copy_value(&mut self, source: ValueId, graph: GraphId) {
        if self.copies.contains_key(&source) {
            return;
        }
        let original = self.module.values[source].clone();
        let copy = self.module.add_value(graph, original.name);
        self.module.values[copy].declared = original.declared;
        self.module.values[copy].metadata = original.metadata;
        if self.module.value(source).node().is_none() {
            self.module.define(copy, original.definition);
        }
        self.copies.insert(source, Some(copy));
    }

    fn copy_of(&self, value: Option<ValueId>) -> Option<ValueId> {
        self.copies.get(&value?).copied().flatten()
    }

    fn copy_node(&mut self, source: NodeId, graph: GraphId) {
        let original = self.module.nodes[source].clone();
        let spec = NodeSpec {
            attributes: original
                .attributes
                .iter()
                .filter_map(|(name, value)| Some((name, self.resolve(value)?)))
                .collect(),
            operands: original
                .operands
                .iter()
                .map(|operand| self.copy_of(operand.value()))
                .collect(),
            results: original.results.iter().map(|&result| self.copy_of(result)).collect(),
            bodies: original.bodies.iter().map(|&body| self.copy_graph(body)).collect(),
            op_name: original.op_name,
            name: original.name,
            metadata: original.metadata,
        };
        let copy = self.module.add_node(Place::End(graph), spec);
        self.module.inherit(copy, [source].into());
    }

    /// An attribute that refers to one the call does not give is left out.
    fn resolve(&self, attribute: &Attribute) -> Option<Attribute> {
        match attribute {
            Attribute::Reference(name, _) => {
                self.arguments.iter().find_map(|given| given.get(name)).cloned()
            }
            _ => Some(attribute.clone()),
        }
    }
}
