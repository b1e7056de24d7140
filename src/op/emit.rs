//! The context in which a dialect turns an op into a node.

use std::ops::Deref;

use smallvec::SmallVec;

use super::{Operands, Param};
use crate::attribute::{Attribute, Attributes};
use crate::tensor::Tensor;
use crate::types::Type;

/// An op that is to be spelled as a node. It dereferences to the op's [`Operands`].
pub struct Emit<'a> {
    /// The version of the dialect that the model imports.
    pub version: i64,
    /// The number of results that are wanted.
    pub result_count: usize,
    pub(crate) operands: Operands<'a>,
}

impl<'a> Deref for Emit<'a> {
    type Target = Operands<'a>;

    fn deref(&self) -> &Operands<'a> {
        &self.operands
    }
}

/// An operand of a [`Draft`].
#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    /// None.
    Absent,
    /// The op's operand at this position.
    Given(usize),
    /// A new constant.
    Constant(Tensor),
}

/// A node as an emitter proposes it. It is checked like any other before it joins a graph.
#[derive(Clone, Debug)]
pub struct Draft {
    /// The op's name in the dialect.
    pub name: &'static str,
    /// Its attributes.
    pub attributes: Attributes,
    /// Its operands.
    pub operands: SmallVec<[Argument; 4]>,
    /// The type to declare for its results, in a dialect whose rules read that.
    pub declared: Option<Type>,
}

impl Emit<'_> {
    /// A node with all of the op's operands, and no attributes yet.
    pub fn node(&self, name: &'static str) -> Draft {
        self.node_with_first(name, self.operand_count())
    }

    /// A node with only the first `count` of the op's operands so far.
    pub fn node_with_first(&self, name: &'static str, count: usize) -> Draft {
        let argument = |position| {
            if self.has(position) { Argument::Given(position) } else { Argument::Absent }
        };
        Draft {
            name,
            attributes: Attributes::new(),
            operands: (0..count).map(argument).collect(),
            declared: None,
        }
    }

    /// Adds a list of integers to `draft`: as the next operand from version `operand_since` on,
    /// and before that as the attribute `name`, which it can be only if it is constant.
    pub fn ints_param(
        &self,
        draft: Draft,
        param: &Param,
        name: &str,
        operand_since: i64,
    ) -> Option<Draft> {
        match param {
            _ if self.version >= operand_since => Some(draft.operand(param)),
            Param::Absent => Some(draft),
            _ => Some(draft.with(name, self.ints(param).ok()?)),
        }
    }
}

impl Draft {
    /// Sets an attribute.
    pub fn with(mut self, name: &str, value: impl Into<Attribute>) -> Self {
        self.attributes.set(name, value);
        self
    }

    /// Sets an attribute unless it has its default, so that older versions accept the node too.
    pub fn with_unless<T: Into<Attribute> + PartialEq>(
        self,
        name: &str,
        value: T,
        default: T,
    ) -> Self {
        if value == default { self } else { self.with(name, value) }
    }

    /// Sets an attribute if there is a value for it.
    pub fn with_some(self, name: &str, value: Option<impl Into<Attribute>>) -> Self {
        match value {
            Some(value) => self.with(name, value),
            None => self,
        }
    }

    /// Adds a setting as the next operand.
    pub fn operand(mut self, param: &Param) -> Self {
        self.operands.push(match param {
            Param::Absent => Argument::Absent,
            Param::Operand(position) => Argument::Given(*position),
            Param::Fixed(tensor) => Argument::Constant(tensor.clone()),
        });
        self
    }
}
