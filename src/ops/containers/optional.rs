//! Values that may be missing. Any other value counts as an optional that holds it.

use crate::dtype::DataType;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Run};
use crate::tensor::Tensor;
use crate::types::{Datum, Type};

/// Makes an optional that holds its operand, or without one is empty.
#[derive(Clone, Debug, PartialEq)]
pub struct OptionalOf {
    /// What an empty one would hold.
    pub element: Type,
}

impl Op for OptionalOf {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set(0, Type::Optional(cx.ty(0).unwrap_or(&self.element).clone().into()))
    }

    fn run(&self, cx: &mut Run) -> Ran {
        cx.set(0, Datum::Optional(cx.datum(0).ok().map(|datum| datum.clone().into())))
    }
}

/// Tells whether its operand is present and holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OptionalHasElement;

impl Op for OptionalHasElement {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, DataType::BOOL);
        cx.set_rank(0, 0)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        cx.set(0, Tensor::scalar(!matches!(cx.datum(0), Err(_) | Ok(Datum::Optional(None)))))
    }
}

/// Gives the value that its operand holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OptionalGetElement;

impl Op for OptionalGetElement {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        match cx.ty(0)? {
            Type::Optional(element) => cx.set(0, Type::clone(element)),
            other => cx.set(0, other.clone()),
        }
    }

    fn run(&self, cx: &mut Run) -> Ran {
        match cx.datum(0)? {
            Datum::Optional(None) => {
                Err(fault!(OperandValue, "gets an empty optional").operand(0).into())
            }
            Datum::Optional(Some(element)) => cx.set(0, Datum::clone(element)),
            other => cx.set(0, other.clone()),
        }
    }
}
