//! What a value holds while a model runs.

use std::sync::Arc;

use super::{Fact, Type};
use crate::tensor::Tensor;

/// The contents of a value at run time. Cloning copies no elements.
#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    /// A tensor.
    Tensor(Tensor),
    /// A sequence of tensors.
    Sequence(Arc<Vec<Tensor>>),
    /// An optional, empty or not.
    Optional(Option<Arc<Datum>>),
}

impl Datum {
    /// The tensor, if this is one.
    pub fn as_tensor(&self) -> Option<&Tensor> {
        match self {
            Self::Tensor(tensor) => Some(tensor),
            _ => None,
        }
    }

    /// What a type rule may know of this datum.
    pub fn fact(&self) -> Fact {
        match self {
            Self::Tensor(tensor) => Fact::constant(tensor.clone()),
            Self::Sequence(items) => {
                Type::Sequence(Type::unranked(items.first().map(Tensor::dtype)).into()).into()
            }
            Self::Optional(item) => {
                let element = item.as_ref().map(|item| item.fact().ty);
                Type::Optional(element.unwrap_or_default().into()).into()
            }
        }
    }
}

impl From<Tensor> for Datum {
    fn from(tensor: Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

impl From<Vec<Tensor>> for Datum {
    fn from(items: Vec<Tensor>) -> Self {
        Self::Sequence(items.into())
    }
}
