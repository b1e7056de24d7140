//! The context in which a dialect turns a node into an op.

use std::ops::Deref;
use std::sync::Arc;

use itertools::Itertools;

use super::{Op, Operands, Param, Signature};
use crate::attribute::{Attribute, Attributes, FromAttribute};
use crate::diag::Fault;
use crate::fault;
use crate::tensor::Tensor;
use crate::types::Type;

/// A node that fits its signature. It dereferences to the node's [`Operands`].
///
/// A node is decoded again whenever its operands' facts change, so an op may copy from them.
pub struct Decode<'a> {
    pub(crate) signature: &'a Signature,
    /// The version of the dialect that the model imports.
    pub version: i64,
    /// The attributes as the node gives them, without defaults.
    pub attributes: &'a Attributes,
    pub(crate) operands: Operands<'a>,
    pub(crate) declared: &'a [Option<&'a Type>],
}

impl<'a> Deref for Decode<'a> {
    type Target = Operands<'a>;

    fn deref(&self) -> &Operands<'a> {
        &self.operands
    }
}

impl<'a> Decode<'a> {
    pub(crate) fn decode(&self) -> Result<Arc<dyn Op>, Fault> {
        (self.signature.decoder)(self)
    }

    /// The number of results, absent ones included.
    pub fn result_count(&self) -> usize {
        self.declared.len()
    }

    /// Whether a result is present.
    pub fn has_result(&self, result: usize) -> bool {
        self.declared_result(result).is_some()
    }

    /// The type that the file states for a result that is present; [`Type::Unknown`] if none.
    pub fn declared_result(&self, result: usize) -> Option<&'a Type> {
        *self.declared.get(result)?
    }

    /// An attribute's value or default. The default also serves in versions before the attribute.
    fn value(&self, name: &str) -> Option<&'a Attribute> {
        let specs = &self.signature.attributes;
        let spec = || {
            self.signature
                .attribute(name, self.version)
                .or_else(|| specs.iter().find(|spec| spec.name == name))
        };
        self.attributes.get(name).or_else(|| spec()?.default.as_ref())
    }

    /// An attribute that may be missing and have no default.
    pub fn optional<T: FromAttribute<'a>>(&self, name: &str) -> Result<Option<T>, Fault> {
        let read =
            |value| T::from_attribute(value).ok_or_else(|| unexpected(name, T::EXPECTED, value));
        self.value(name).map(read).transpose()
    }

    /// An attribute, or its default.
    pub fn get<T: FromAttribute<'a>>(&self, name: &str) -> Result<T, Fault> {
        self.optional(name)?.ok_or_else(|| fault!(MissingAttribute, "needs the attribute `{name}`"))
    }

    /// An integer attribute that must be 1 or more.
    pub fn positive(&self, name: &str) -> Result<usize, Fault> {
        match self.get(name)? {
            0 => Err(unexpected(name, "a positive integer", &Attribute::Int(0))),
            number => Ok(number),
        }
    }

    /// What a text attribute stands for, among `choices`.
    pub fn choice<T: Clone>(&self, name: &str, choices: &[(&str, T)]) -> Result<T, Fault> {
        let text: &str = self.get(name)?;
        let chosen =
            choices.iter().find(|(word, _)| *word == text).map(|(_, meaning)| meaning.clone());
        let words = || choices.iter().map(|(word, _)| format!("{word:?}")).join(" or ");
        chosen.ok_or_else(|| unexpected(name, &words(), &text.into()))
    }

    /// The operand at `position` as a setting.
    pub fn operand_param(&self, position: usize) -> Param {
        if self.has(position) { Param::Operand(position) } else { Param::Absent }
    }

    /// A setting that is the numeric attribute `name` in some versions, and the operand at
    /// `position` in others.
    pub fn param(&self, name: &str, position: usize) -> Param {
        match self.value(name) {
            _ if self.has(position) => Param::Operand(position),
            Some(Attribute::Int(number)) => Param::Fixed(Tensor::scalar(*number)),
            Some(Attribute::Float(number)) => Param::Fixed(Tensor::scalar(*number)),
            Some(Attribute::Ints(numbers)) => Param::Fixed(Tensor::vector(numbers.clone())),
            Some(Attribute::Floats(numbers)) => Param::Fixed(Tensor::vector(numbers.clone())),
            _ => Param::Absent,
        }
    }
}

fn unexpected(name: &str, expected: &str, found: &Attribute) -> Fault {
    fault!(AttributeValue, "needs {expected} for `{name}`, but gets {found}")
}
