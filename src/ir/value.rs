//! Reading a value.

use std::fmt;

use super::storage::ValueData;
use super::{Graph, Module, Node, NodeId, ValueId, View};
use crate::attribute::Attributes;
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::op::Op;
use crate::tensor::Tensor;
use crate::types::{Fact, Type};

/// Where a value comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Definition {
    /// The graph's caller, who may leave out an input that has a default.
    Input(Option<Tensor>),
    /// A node, as its result at this position.
    Result(NodeId, u32),
    /// The file, and it never changes.
    Constant(Tensor),
    /// State that is kept between runs, with its first contents. It is never a constant.
    Variable(Option<Tensor>),
    /// The file, in an encoding that only its format knows and the value's metadata holds.
    Encoded,
    /// Nowhere, which is a fault if the value is read.
    Undefined,
}

/// One read of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use<'m> {
    /// As a node's operand at this position.
    Operand(Node<'m>, usize),
    /// As a graph's output at this position.
    Output(Graph<'m>, usize),
}

impl<'m> Use<'m> {
    /// The node that has the value as an operand, or whose body gives it as an output.
    pub fn reader(self) -> Option<Node<'m>> {
        match self {
            Self::Operand(node, _) => Some(node),
            Self::Output(graph, _) => graph.owner(),
        }
    }
}

/// A value of a module.
#[derive(Clone, Copy)]
pub struct Value<'m> {
    pub(super) module: &'m Module,
    pub(super) id: ValueId,
}

impl<'m> Value<'m> {
    fn data(self) -> &'m ValueData {
        &self.module.values[self.id]
    }

    /// The id, for edits and side tables.
    pub fn id(self) -> ValueId {
        self.id
    }

    /// The name. A new value has none until [`Module::assign_names`].
    pub fn name(self) -> &'m str {
        &self.data().name
    }

    /// The graph that defines the value.
    pub fn graph(self) -> Graph<'m> {
        self.module.graph(self.data().graph)
    }

    /// Where the value comes from.
    pub fn definition(self) -> &'m Definition {
        &self.data().definition
    }

    /// The node that gives the value.
    pub fn node(self) -> Option<Node<'m>> {
        match *self.definition() {
            Definition::Result(node, _) => Some(self.module.node(node)),
            _ => None,
        }
    }

    /// The node that gives the value as its first result, if its op is a `T`.
    pub fn producer<T: Op>(self) -> Option<View<'m, T>> {
        match *self.definition() {
            Definition::Result(node, 0) => self.module.node(node).view(),
            _ => None,
        }
    }

    /// Whether the graph's caller provides the value.
    pub fn is_input(self) -> bool {
        matches!(self.definition(), Definition::Input(_))
    }

    /// Whether the file holds the value, and it never changes.
    pub fn is_stored(self) -> bool {
        matches!(self.definition(), Definition::Constant(_) | Definition::Encoded)
    }

    /// Whether the value is state that is kept between runs.
    pub fn is_variable(self) -> bool {
        matches!(self.definition(), Definition::Variable(_))
    }

    /// Whether any graph gives the value as an output.
    pub fn is_output(self) -> bool {
        self.data().output_uses > 0
    }

    /// Every read of the value, those inside bodies included, in no particular order.
    pub fn uses(self) -> impl ExactSizeIterator<Item = Use<'m>> + Clone {
        self.data().uses.iter().map(move |found| match self.module.node(found.node) {
            exit if exit.is_exit() => Use::Output(exit.graph(), found.slot as usize),
            node => Use::Operand(node, found.slot as usize),
        })
    }

    /// The nodes that have the value as an operand, once for each read.
    pub fn users(self) -> impl Iterator<Item = Node<'m>> + Clone {
        self.data()
            .uses
            .iter()
            .map(move |found| self.module.node(found.node))
            .filter(|node| !node.is_exit())
    }

    /// Whether anything reads the value.
    pub fn is_used(self) -> bool {
        !self.data().uses.is_empty()
    }

    /// The node that reads the value, if that is its only use and lies in its own graph.
    pub fn only_user(self) -> Option<Node<'m>> {
        self.users()
            .next()
            .filter(|user| self.data().uses.len() == 1 && user.graph() == self.graph())
    }

    /// The type that the file states. The names of its dims prove nothing, except on an input.
    pub fn declared(self) -> Option<&'m Type> {
        self.data().declared.as_deref()
    }

    /// What else the file says about the value, under names that its format chooses.
    pub fn metadata(self) -> &'m Attributes {
        &self.data().metadata
    }

    /// All that inference found.
    pub fn fact(self) -> &'m Fact {
        &self.data().fact
    }

    /// The inferred type.
    pub fn ty(self) -> &'m Type {
        &self.fact().ty
    }

    /// The inferred dtype.
    pub fn dtype(self) -> Option<DataType> {
        self.ty().dtype()
    }

    /// The inferred dims.
    pub fn shape(self) -> Option<&'m [Dim]> {
        self.ty().shape()
    }

    /// The inferred rank.
    pub fn rank(self) -> Option<usize> {
        self.ty().rank()
    }

    /// The contents, if inference found them to be the same in every run.
    pub fn constant(self) -> Option<&'m Tensor> {
        self.fact().as_constant()
    }

    /// Whether the file had already given this name to another value of the graph.
    pub fn is_redefinition(self) -> bool {
        self.data().is_redefinition
    }

    /// Whether the value was taken out of its graph.
    pub fn is_erased(self) -> bool {
        self.data().is_erased
    }
}

impl From<Value<'_>> for ValueId {
    fn from(value: Value<'_>) -> Self {
        value.id
    }
}

impl From<Value<'_>> for Option<ValueId> {
    fn from(value: Value<'_>) -> Self {
        Some(value.id)
    }
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Value<'_> {}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}: {}", self.name(), self.ty())
    }
}
