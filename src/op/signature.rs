//! How a dialect spells one op over a range of versions.

use std::ops::RangeInclusive;
use std::sync::Arc;

use smallvec::SmallVec;

use super::port::{Ports, is_variable};
use super::{Decode, Op, Port};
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
    /// The dtypes that its type variables allow.
    pub classes: SmallVec<[TypeClass; 2]>,
    /// Its attributes.
    pub attributes: Vec<AttributeSpec>,
    /// Whether attributes that it does not list are accepted.
    pub is_open: bool,
    pub(super) ports: Ports,
    pub(super) decoder: Decoder,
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
    /// Its operands, in order.
    pub fn operands(&self) -> &[Port] {
        &self.ports.parsed().operands
    }

    /// Its results, in order.
    pub fn results(&self) -> &[Port] {
        &self.ports.parsed().results
    }

    /// The dtypes that a port's type name allows in `version`.
    pub fn allowed(&self, name: &str, version: i64) -> DataTypeSet {
        if !is_variable(name) {
            let literal = self.ports.parsed().literals.iter().find(|literal| literal.0 == name);
            return literal.map_or(DataTypeSet::EMPTY, |literal| literal.1);
        }
        let classes =
            self.classes.iter().filter(|class| class.name == name && class.since <= version);
        classes.fold(DataTypeSet::EMPTY, |all, class| all | class.dtypes)
    }

    /// The attribute called `name` in `version`.
    pub fn attribute(&self, name: &str, version: i64) -> Option<&AttributeSpec> {
        self.attributes.iter().find(|spec| spec.name == name && spec.versions.contains(&version))
    }
}
