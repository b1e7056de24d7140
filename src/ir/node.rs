//! Reading a node.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::storage::NodeData;
use super::{Graph, Module, NodeId, OpName, Value};
use crate::attribute::{Attributes, BodyIndex};
use crate::op::{Effect, Memory, Op, Typed};

/// A node of a module.
#[derive(Clone, Copy)]
pub struct Node<'m> {
    pub(super) module: &'m Module,
    pub(super) id: NodeId,
}

impl<'m> Node<'m> {
    pub(super) fn data(self) -> &'m NodeData {
        &self.module.nodes[self.id]
    }

    /// The id, for edits and side tables.
    pub fn id(self) -> NodeId {
        self.id
    }

    /// The module that holds the node.
    pub fn module(self) -> &'m Module {
        self.module
    }

    /// The graph that holds the node.
    pub fn graph(self) -> Graph<'m> {
        self.module.graph(self.data().graph)
    }

    /// The op's name as the file spells it.
    pub fn op_name(self) -> &'m OpName {
        &self.data().op_name
    }

    /// The node's own name, which may be empty.
    pub fn name(self) -> &'m str {
        &self.data().name
    }

    /// The node as a user knows it: by its name, or else by that of its first result.
    pub fn label(self) -> &'m str {
        let first_result =
            || self.results().flatten().map(Value::name).find(|name| !name.is_empty());
        Some(self.name())
            .filter(|name| !name.is_empty())
            .or_else(first_result)
            .unwrap_or(&self.op_name().name)
    }

    /// The attributes as the file gives them, without defaults.
    pub fn attributes(self) -> &'m Attributes {
        &self.data().attributes
    }

    /// What else the file says about the node, under names that its format chooses.
    pub fn metadata(self) -> &'m Attributes {
        &self.data().metadata
    }

    /// The operands. `None` is an absent one.
    pub fn operands(
        self,
    ) -> impl ExactSizeIterator<Item = Option<Value<'m>>> + DoubleEndedIterator + Clone {
        self.data().operands.iter().map(move |operand| Some(self.module.value(operand.value()?)))
    }

    /// The operand at `position`, if it is present.
    pub fn operand(self, position: usize) -> Option<Value<'m>> {
        Some(self.module.value(self.data().operands.get(position)?.value()?))
    }

    /// The results. `None` is an absent one.
    pub fn results(
        self,
    ) -> impl ExactSizeIterator<Item = Option<Value<'m>>> + DoubleEndedIterator + Clone {
        self.data().results.iter().map(move |&result| Some(self.module.value(result?)))
    }

    /// The result at `position`, if it is present.
    pub fn result(self, position: usize) -> Option<Value<'m>> {
        Some(self.module.value((*self.data().results.get(position)?)?))
    }

    /// The graphs that the node runs: those that its attributes name, then any expansion.
    pub fn bodies(self) -> impl ExactSizeIterator<Item = Graph<'m>> + Clone {
        self.data().bodies.iter().map(move |&id| self.module.graph(id))
    }

    /// One of the node's bodies.
    pub fn body(self, index: BodyIndex) -> Option<Graph<'m>> {
        self.bodies().nth(index.0)
    }

    /// This call's private copy of the function that it calls.
    pub fn expansion(self) -> Option<Graph<'m>> {
        self.bodies().last().filter(|body| body.is_expansion())
    }

    /// The values of enclosing graphs that the node's bodies read, each once.
    pub fn captures(self) -> Vec<Value<'m>> {
        let graphs: Vec<Graph> = self.bodies().flat_map(Graph::with_nested).collect();
        let inner: FxHashSet<_> = graphs.iter().map(|graph| graph.id).collect();
        let reads = |graph: &Graph<'m>| {
            graph.nodes().flat_map(|node| node.operands().flatten()).chain(graph.outputs())
        };
        let outer =
            graphs.iter().flat_map(reads).filter(|value| !inner.contains(&value.graph().id));
        outer.unique_by(|value| value.id).collect()
    }

    /// Every value that must exist for the node to run: its operands, then its captures.
    pub fn reads(self) -> impl Iterator<Item = Value<'m>> + Clone {
        let captures = if self.data().bodies.is_empty() { Vec::new() } else { self.captures() };
        self.operands().flatten().chain(captures)
    }

    /// The nodes of this graph whose results this one reads, once for each read.
    pub fn preds(self) -> impl Iterator<Item = Node<'m>> + Clone {
        self.reads().filter_map(Value::node).filter(move |pred| pred.graph() == self.graph())
    }

    /// The nodes of this graph that read this one's results, once for each read.
    pub fn succs(self) -> impl Iterator<Item = Node<'m>> + Clone {
        let uses = self.results().flatten().flat_map(Value::uses);
        uses.filter_map(move |found| found.reader()?.ancestor_in(self.graph()))
    }

    /// This node if it is in `graph`, or else the node there whose bodies hold it.
    pub fn ancestor_in(self, graph: Graph) -> Option<Node<'m>> {
        std::iter::successors(Some(self), |node| node.graph().owner())
            .find(|node| node.graph().id == graph.id)
    }

    /// The node that runs after this one in its graph.
    pub fn next(self) -> Option<Node<'m>> {
        self.prefetch_later();
        Some(self.module.node(self.data().next)).filter(|next| !next.is_exit())
    }

    /// The node that runs before this one in its graph.
    pub fn previous(self) -> Option<Node<'m>> {
        Some(self.module.node(self.data().previous)).filter(|previous| !previous.is_exit())
    }

    /// Whether this node runs before `other`, of the same graph.
    pub fn precedes(self, other: Node) -> bool {
        self.data().label < other.data().label
    }

    pub(super) fn is_exit(self) -> bool {
        self.data().label == u64::MAX
    }

    /// Whether the node was taken out of its graph. It then keeps only its names.
    pub fn is_erased(self) -> bool {
        self.data().is_erased
    }

    /// What the node means. `None` before inference, and for a faulty or unknown node.
    pub fn op(self) -> Option<&'m dyn Op> {
        self.data().op.as_deref()
    }

    pub(crate) fn shared_op(self) -> Option<&'m Arc<dyn Op>> {
        self.data().op.as_ref()
    }

    /// The node together with its op, if that is a `T`.
    pub fn view<T: Op>(self) -> Option<View<'m, T>> {
        Some(View { node: self, op: self.op()?.downcast()? })
    }

    /// Whether the node's op is `op`.
    pub fn is<T: Op + PartialEq>(self, op: &T) -> bool {
        self.view::<T>().is_some_and(|view| view.op == op)
    }

    /// The most that running the node does, its bodies included. An unknown op may do anything.
    pub fn effect(self) -> Effect {
        self.data().effect
    }

    /// The facts of the node's operands and results.
    pub fn typed(self) -> Typed<'m> {
        let fact = |value: Option<Value<'m>>| value.map(Value::fact);
        Typed::new(self.operands().map(fact), self.results().map(fact))
    }

    /// Which bytes the node's results could share with its operands.
    pub fn memory(self) -> Memory {
        self.op().map_or(Memory::Fresh, |op| op.memory(&self.typed()))
    }

    /// The first operand, if the node's one result is all of that operand's elements, in order.
    pub fn reshaped_operand(self) -> Option<Value<'m>> {
        let (operand, result) = (self.operand(0)?, self.result(0)?);
        let is_alike = result.dtype() == operand.dtype()
            && result.ty().quantization() == operand.ty().quantization();
        let is_view = self.results().flatten().nth(1).is_none()
            && is_alike
            && self.memory() == Memory::view_from(0);
        (is_view && (self.op()?.keeps_count() || result.ty().has_count_of(operand.ty())))
            .then_some(operand)
    }

    /// The nodes of the source model that this one came from: itself, unless it replaced others.
    pub fn origins(self) -> Vec<Node<'m>> {
        let (mut origins, mut pending, mut seen) =
            (Vec::new(), vec![self.id], FxHashSet::default());
        while let Some(id) = pending.pop() {
            match &self.module.nodes[id].replaces {
                _ if !seen.insert(id) => {}
                Some(replaced) => pending.extend(replaced.iter()),
                None => origins.push(id),
            }
        }
        origins.into_iter().sorted().map(|id| self.module.node(id)).collect()
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Node<'_> {}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.op_name(), self.label())
    }
}

/// A valid node whose op is known to be a `T`, in any dialect. It dereferences to the op.
#[derive(Debug)]
pub struct View<'m, T> {
    /// The node.
    pub node: Node<'m>,
    /// Its op.
    pub op: &'m T,
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

impl<T> Deref for View<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.op
    }
}

impl<'m, T> View<'m, T> {
    /// An operand that the op requires.
    ///
    /// # Panics
    /// If it is absent, which the node's signature rules out for a required one.
    pub fn operand(self, position: usize) -> Value<'m> {
        self.node.operand(position).expect("the signature requires this operand")
    }

    /// The first operand, of an op that requires one.
    pub fn input(self) -> Value<'m> {
        self.operand(0)
    }

    /// The first result, of an op that requires one.
    ///
    /// # Panics
    /// If it is absent, which the node's signature rules out for a required one.
    pub fn result(self) -> Value<'m> {
        self.node.result(0).expect("the signature requires this result")
    }
}
