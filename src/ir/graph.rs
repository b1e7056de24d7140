//! Reading a graph.

use std::{fmt, iter};

use rustc_hash::FxHashSet;

use super::storage::GraphData;
use super::{Definition, Dependencies, GraphId, Import, Module, Node, NodeId, Value};
use crate::attribute::{Attributes, FromAttribute};
use crate::tensor::Tensor;
use crate::types::Type;

/// What a file says about a graph's output, apart from the value that provides it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Output {
    /// The declared type.
    pub declared: Type,
    /// Anything else, under names that the format chooses.
    pub metadata: Attributes,
}

/// A graph of a module: the main one, a node's body, or a function's template.
#[derive(Clone, Copy)]
pub struct Graph<'m> {
    pub(super) module: &'m Module,
    pub(super) id: GraphId,
}

impl<'m> Graph<'m> {
    fn data(self) -> &'m GraphData {
        &self.module.graphs[self.id]
    }

    /// The id, for edits and side tables.
    pub fn id(self) -> GraphId {
        self.id
    }

    /// The module that holds the graph.
    pub fn module(self) -> &'m Module {
        self.module
    }

    /// The name, which may be empty.
    pub fn name(self) -> &'m str {
        &self.data().name
    }

    /// What the file says about the graph, under names that its format chooses.
    pub fn metadata(self) -> &'m Attributes {
        &self.data().metadata
    }

    /// The values that a caller provides.
    pub fn inputs(self) -> impl ExactSizeIterator<Item = Value<'m>> + Clone {
        self.data().inputs.iter().map(move |&id| self.module.value(id))
    }

    /// The values that a caller gets. One value may be among them several times.
    pub fn outputs(self) -> impl ExactSizeIterator<Item = Value<'m>> + Clone {
        self.module
            .node(self.data().exit)
            .operands()
            .map(|output| output.expect("an output is never absent"))
    }

    /// What the file says about each output.
    pub fn declared_outputs(self) -> &'m [Output] {
        &self.data().outputs
    }

    /// The graph's constants and variables, and any values that it reads but nothing defines.
    pub fn locals(self) -> impl Iterator<Item = Value<'m>> + Clone {
        let listed = self.data().locals.iter().map(move |&id| self.module.value(id));
        listed.filter(move |value| !value.is_erased() && value.graph() == self)
    }

    /// The inputs, the locals, then each node's results.
    pub fn values(self) -> impl Iterator<Item = Value<'m>> + Clone {
        self.inputs()
            .chain(self.locals())
            .chain(self.nodes().flat_map(|node| node.results().flatten()))
    }

    /// The tensors that the graph holds: as constants, variables, defaults or attributes.
    pub fn stored_tensors(self) -> impl Iterator<Item = &'m Tensor> {
        let in_values =
            self.inputs().chain(self.locals()).filter_map(|value| match value.definition() {
                Definition::Constant(tensor) => Some(tensor),
                Definition::Input(tensor) | Definition::Variable(tensor) => tensor.as_ref(),
                _ => None,
            });
        let attributes = self.nodes().flat_map(|node| node.attributes().iter());
        in_values
            .chain(attributes.filter_map(|(_, attribute)| <&Tensor>::from_attribute(attribute)))
    }

    /// The nodes, in the order that they run.
    pub fn nodes(self) -> impl Iterator<Item = Node<'m>> + Clone {
        iter::successors(self.first_node(), |node| node.next())
    }

    /// The node that runs first.
    pub fn first_node(self) -> Option<Node<'m>> {
        self.module.node(self.data().exit).next()
    }

    /// The node that runs last.
    pub fn last_node(self) -> Option<Node<'m>> {
        self.module.node(self.data().exit).previous()
    }

    /// The nodes whose results an output depends on. The graph must be in order.
    pub fn needed_nodes(self) -> FxHashSet<NodeId> {
        let mut needed: FxHashSet<NodeId> =
            self.outputs().filter_map(|output| Some(output.node()?.id)).collect();
        for node in iter::successors(self.last_node(), |node| node.previous()) {
            if needed.contains(&node.id) {
                needed.extend(node.preds().map(Node::id));
            }
        }
        needed
    }

    /// The number of nodes, without those in their bodies.
    pub fn node_count(self) -> usize {
        self.data().node_count
    }

    /// The node whose body this is.
    pub fn owner(self) -> Option<Node<'m>> {
        self.data().owner.map(|id| self.module.node(id))
    }

    /// This graph, then each that encloses it.
    pub fn ancestors(self) -> impl Iterator<Item = Graph<'m>> {
        iter::successors(Some(self), |graph| Some(graph.owner()?.graph()))
    }

    /// Whether this graph is `outer`, or lies somewhere inside it.
    pub fn is_within(self, outer: Graph) -> bool {
        self.ancestors().any(|graph| graph.id == outer.id)
    }

    /// Whether this is a call's private copy of a function, which no file holds.
    pub fn is_expansion(self) -> bool {
        self.data().is_expansion
    }

    /// Whether inference found a fault in this body or one that encloses it, so that a run which
    /// gets here fails.
    pub fn cannot_finish(self) -> bool {
        self.ancestors().any(|graph| graph.data().cannot_finish)
    }

    /// The imports that the graph has for itself, as a function's does.
    pub fn own_imports(self) -> Option<&'m [Import]> {
        self.data().imports.as_deref()
    }

    /// The dialects that the graph's nodes are written in.
    pub fn imports(self) -> &'m [Import] {
        self.ancestors().find_map(Graph::own_imports).unwrap_or(self.module.imports())
    }

    /// This graph and all bodies within it, each before its own bodies.
    pub fn with_nested(self) -> Vec<Graph<'m>> {
        self.nested_where(|_| true)
    }

    /// Like [`with_nested`](Self::with_nested), without expansions.
    pub fn with_stored_nested(self) -> Vec<Graph<'m>> {
        self.nested_where(|body| !body.is_expansion())
    }

    fn nested_where(self, is_wanted: fn(&Graph) -> bool) -> Vec<Graph<'m>> {
        let mut graphs = vec![self];
        // A module that has one graph has no bodies, which saves a walk over its nodes.
        let mut next = usize::from(self.module.graphs.len() == 1);
        while let Some(&graph) = graphs.get(next) {
            graphs.extend(graph.nodes().flat_map(Node::bodies).filter(is_wanted));
            next += 1;
        }
        graphs
    }

    /// Which nodes must run before which, for petgraph's algorithms.
    pub fn dependencies(self) -> Dependencies<'m> {
        Dependencies::of(self)
    }
}

impl PartialEq for Graph<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Graph<'_> {}

impl fmt::Debug for Graph<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "graph {:?}", self.name())
    }
}
