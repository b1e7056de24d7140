//! The value of one attribute.

use std::fmt;

use bytes::Bytes;
use itertools::Itertools;
use smol_str::SmolStr;

use super::Attributes;
use crate::tensor::Tensor;
use crate::types::Type;

/// The value of an attribute.
#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    /// An integer.
    Int(i64),
    /// A float.
    Float(f32),
    /// Text or raw bytes.
    String(Bytes),
    /// A tensor.
    Tensor(Tensor),
    /// A type.
    Type(Type),
    /// One of the node's bodies, by its position among them.
    Body(usize),
    /// Named fields, for data that only a file format understands, such as a sparse tensor.
    Record(Attributes),
    /// Integers.
    Ints(Vec<i64>),
    /// Floats.
    Floats(Vec<f32>),
    /// Texts or runs of raw bytes.
    Strings(Vec<Bytes>),
    /// Tensors.
    Tensors(Vec<Tensor>),
    /// Types.
    Types(Vec<Type>),
    /// Several of the node's bodies.
    Bodies(Vec<usize>),
    /// Records.
    Records(Vec<Attributes>),
    /// Inside a function: whatever the caller gives for the function's attribute of this name.
    Reference(SmolStr, Option<AttributeKind>),
}

/// Which variant of [`Attribute`] a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each mirrors the variant of `Attribute` with its name")]
pub enum AttributeKind {
    Int,
    Float,
    String,
    Tensor,
    Type,
    Body,
    Record,
    Ints,
    Floats,
    Strings,
    Tensors,
    Types,
    Bodies,
    Records,
}

impl AttributeKind {
    /// Every kind, with its name in messages and in the text form.
    pub const NAMES: [(Self, &'static str); 14] = [
        (Self::Int, "int"),
        (Self::Float, "float"),
        (Self::String, "string"),
        (Self::Tensor, "tensor"),
        (Self::Type, "type"),
        (Self::Body, "graph"),
        (Self::Record, "record"),
        (Self::Ints, "ints"),
        (Self::Floats, "floats"),
        (Self::Strings, "strings"),
        (Self::Tensors, "tensors"),
        (Self::Types, "types"),
        (Self::Bodies, "graphs"),
        (Self::Records, "records"),
    ];
}

impl fmt::Display for AttributeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize].1)
    }
}

impl Attribute {
    /// The kind of value. A reference may leave it open.
    pub fn kind(&self) -> Option<AttributeKind> {
        Some(match self {
            Self::Int(_) => AttributeKind::Int,
            Self::Float(_) => AttributeKind::Float,
            Self::String(_) => AttributeKind::String,
            Self::Tensor(_) => AttributeKind::Tensor,
            Self::Type(_) => AttributeKind::Type,
            Self::Body(_) => AttributeKind::Body,
            Self::Record(_) => AttributeKind::Record,
            Self::Ints(_) => AttributeKind::Ints,
            Self::Floats(_) => AttributeKind::Floats,
            Self::Strings(_) => AttributeKind::Strings,
            Self::Tensors(_) => AttributeKind::Tensors,
            Self::Types(_) => AttributeKind::Types,
            Self::Bodies(_) => AttributeKind::Bodies,
            Self::Records(_) => AttributeKind::Records,
            Self::Reference(_, kind) => return *kind,
        })
    }

    /// Equality that tells `0.0` from `-0.0`, as an op might.
    pub fn is_identical_to(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Floats(a), Self::Floats(b)) => {
                a.iter().map(|x| x.to_bits()).eq(b.iter().map(|x| x.to_bits()))
            }
            _ => self == other,
        }
    }
}

/// A short form for messages and pictures: long lists are cut, and tensors show only their type.
impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn list(
            f: &mut fmt::Formatter<'_>,
            items: impl ExactSizeIterator<Item = impl fmt::Display>,
        ) -> fmt::Result {
            const SHOWN: usize = 8;
            let rest = if items.len() > SHOWN { ", ..." } else { "" };
            write!(f, "[{}{rest}]", items.take(SHOWN).format(", "))
        }
        fn quoted(text: &Bytes) -> String {
            const SHOWN: usize = 48;
            let rest = if text.len() > SHOWN { "..." } else { "" };
            format!("{:?}{rest}", String::from_utf8_lossy(&text[..text.len().min(SHOWN)]))
        }
        match self {
            Self::Int(number) => write!(f, "{number}"),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::String(text) => f.write_str(&quoted(text)),
            Self::Tensor(tensor) => Type::of(tensor).fmt(f),
            Self::Type(ty) => ty.fmt(f),
            Self::Body(_) | Self::Bodies(_) => f.write_str("graph"),
            Self::Record(_) | Self::Records(_) => f.write_str("{...}"),
            Self::Ints(numbers) => list(f, numbers.iter()),
            Self::Floats(numbers) => list(f, numbers.iter().map(|number| format!("{number:?}"))),
            Self::Strings(texts) => list(f, texts.iter().map(quoted)),
            Self::Tensors(tensors) => list(f, tensors.iter().map(Type::of)),
            Self::Types(types) => list(f, types.iter()),
            Self::Reference(name, _) => write!(f, "@{name}"),
        }
    }
}
