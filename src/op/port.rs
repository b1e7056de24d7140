//! The operands and results of a signature, and the text that they are written in.

use std::fmt;

use once_cell::sync::OnceCell;

use crate::dtype::{DataType, DataTypeSet};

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

/// The ports of a signature. A model uses few of a dialect's ops, so they are parsed on first use.
pub(super) struct Ports {
    text: &'static str,
    parsed: OnceCell<Box<ParsedPorts>>,
}

pub(super) struct ParsedPorts {
    pub operands: Vec<Port>,
    pub results: Vec<Port>,
    /// Each type that is written as dtypes, such as `s32|s64`.
    pub literals: Vec<(&'static str, DataTypeSet)>,
}

impl Ports {
    pub fn new(text: &'static str) -> Self {
        let ports = Self { text, parsed: OnceCell::new() };
        if cfg!(debug_assertions) {
            ports.parsed();
        }
        ports
    }

    pub fn parsed(&self) -> &ParsedPorts {
        self.parsed.get_or_init(|| Box::new(ParsedPorts::of(self.text)))
    }
}

impl ParsedPorts {
    fn of(text: &'static str) -> Self {
        let lists = text.split_once("->").expect("`->` stands between operands and results");
        let [operands, results] = [lists.0, lists.1].map(|list| -> Vec<Port> {
            list.split(',').filter(|port| !port.trim_ascii().is_empty()).map(Port::parse).collect()
        });
        let dtype =
            |word: &str| word.parse::<DataType>().expect("a port names known dtypes").into();
        let literal = |name: &'static str| {
            (name, name.split('|').map(dtype).fold(DataTypeSet::EMPTY, DataTypeSet::union))
        };
        let names = operands.iter().chain(&results).filter_map(|port| port.ty.class());
        let literals = names.filter(|name| !is_variable(name)).map(literal).collect();
        Self { operands, results, literals }
    }
}

impl Port {
    /// Reads `name: type`, where the name may end in `?`, `+` or `*`, and the type in `@version`.
    fn parse(text: &'static str) -> Self {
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
