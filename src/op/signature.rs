//! How a dialect spells one op over a range of versions.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Decode, Op};
use crate::attribute::{Attribute, AttributeKind};
use crate::diag::Fault;
use crate::dtype::DataTypeSet;

pub(super) type Decoder = Box<dyn Fn(&Decode) -> Result<Arc<dyn Op>, Fault> + Send + Sync>;

/// An op's name, operands, results and attributes, and how a node of it is decoded.
pub struct Signature {
    /// The op's name within its dialect.
    pub name: &'static str,
    /// The versions of the dialect that spell it this way.
    pub versions: RangeInclusive<i64>,
    /// Its operands, in order.
    pub operands: Vec<Port>,
    /// Its results, in order.
    pub results: Vec<Port>,
    /// The dtypes that its type variables allow.
    pub classes: SmallVec<[TypeClass; 2]>,
    /// Its attributes.
    pub attributes: Vec<AttributeSpec>,
    /// Whether attributes that it does not list are accepted.
    pub is_open: bool,
    pub(super) decoder: Decoder,
}

/// An operand or result in a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Port {
    /// Its name in the specification.
    pub name: &'static str,
    /// How many values stand here.
    pub arity: Arity,
    /// What each must be.
    pub ty: PortType,
    /// The first version that has the port.
    pub since: i64,
}

/// How many values stand at a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    /// Exactly one.
    One,
    /// One or none: `name?`.
    Optional,
    /// All that follow, at least one: `name+`.
    OneOrMore,
    /// All that follow, if any: `name*`.
    Any,
}

/// What a port accepts. A name is a type variable such as `T`, or dtypes such as `s32|s64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PortType {
    /// A tensor.
    Tensor(&'static str),
    /// A sequence of tensors: `seq<T>`.
    Sequence(&'static str),
    /// Anything; the type rule does the checking: `any`.
    Any,
}

/// Dtypes that a type variable allows, from some version on. Those of one name add up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeClass {
    /// The variable's name.
    pub name: &'static str,
    /// The first version that allows these.
    pub since: i64,
    /// The dtypes.
    pub dtypes: DataTypeSet,
}

/// An attribute in a signature.
#[derive(Clone, Debug, PartialEq)]
pub struct AttributeSpec {
    /// Its name.
    pub name: &'static str,
    /// The kind of its value.
    pub kind: AttributeKind,
    /// Whether a node must give it.
    pub is_required: bool,
    /// The value that it has when a node does not give it.
    pub default: Option<Attribute>,
    /// The versions that have it.
    pub versions: RangeInclusive<i64>,
}

impl Signature {
    /// The dtypes that a port's type name allows in `version`.
    pub fn allowed(&self, name: &str, version: i64) -> DataTypeSet {
        let classes =
            self.classes.iter().filter(|class| class.name == name && class.since <= version);
        classes.fold(DataTypeSet::EMPTY, |all, class| all | class.dtypes)
    }

    /// The attribute called `name` in `version`.
    pub fn attribute(&self, name: &str, version: i64) -> Option<&AttributeSpec> {
        self.attributes.iter().find(|spec| spec.name == name && spec.versions.contains(&version))
    }
}

impl Port {
    /// Reads `name: type`, where the name may end in `?`, `+` or `*`, and the type in `@version`.
    pub(super) fn parse(text: &'static str) -> Self {
        let (name, ty) = text.split_once(':').expect("a port is written `name: type`");
        let (ty, since) = match ty.split_once('@') {
            Some((ty, since)) => {
                (ty.trim_ascii(), since.trim_ascii().parse().expect("a version follows `@`"))
            }
            None => (ty.trim_ascii(), 0),
        };
        let name = name.trim_ascii();
        let (name, arity) = match name.split_at(name.len() - 1) {
            (name, "?") => (name, Arity::Optional),
            (name, "+") => (name, Arity::OneOrMore),
            (name, "*") => (name, Arity::Any),
            _ => (name, Arity::One),
        };
        let ty = match ty.strip_prefix("seq<") {
            Some(element) => PortType::Sequence(element.trim_end_matches('>')),
            None if ty == "any" => PortType::Any,
            None => PortType::Tensor(ty),
        };
        Self { name, arity, ty, since }
    }

    /// Whether the port takes all values from its position on.
    pub fn is_variadic(&self) -> bool {
        matches!(self.arity, Arity::OneOrMore | Arity::Any)
    }

    /// Whether a node must have a value here.
    pub fn is_required(&self) -> bool {
        matches!(self.arity, Arity::One | Arity::OneOrMore)
    }
}

impl PortType {
    /// The type variable, or the dtypes as they were written.
    pub fn class(self) -> Option<&'static str> {
        match self {
            Self::Tensor(name) | Self::Sequence(name) => Some(name),
            Self::Any => None,
        }
    }
}

/// Whether a port's type name is a variable, which has one dtype throughout a node.
pub(super) fn is_variable(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_uppercase())
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = match self.arity {
            Arity::One => "",
            Arity::Optional => "?",
            Arity::OneOrMore => "+",
            Arity::Any => "*",
        };
        match self.ty {
            PortType::Tensor(class) => write!(f, "{}{mark}: {class}", self.name),
            PortType::Sequence(class) => write!(f, "{}{mark}: seq<{class}>", self.name),
            PortType::Any => write!(f, "{}{mark}: any", self.name),
        }
    }
}
