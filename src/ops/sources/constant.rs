//! Tensors whose elements the node itself gives.

use crate::dtype::DataType;
use crate::op::{Infer, Inferred, Op, Ran, Run, RunError};
use crate::tensor::{Tensor, element_count, reserved};
use crate::types::{Fact, MAX_TRACKED_ELEMENTS};

/// Gives a fixed tensor.
#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    /// The tensor.
    pub value: Tensor,
}

impl Op for Constant {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set(0, Fact::constant(self.value.clone()))
    }

    fn run(&self, cx: &mut Run) -> Ran {
        cx.set(0, self.value.clone())
    }
}

/// Gives a fixed tensor in a form that only its file format understands, such as a sparse one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct OpaqueConstant;

impl Op for OpaqueConstant {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.forget_results();
        Ok(())
    }
}

/// Fills the shape that its operand lists with one element.
#[derive(Clone, Debug, PartialEq)]
pub struct ConstantOfShape {
    /// A tensor of that one element.
    pub value: Tensor,
}

impl Op for ConstantOfShape {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, self.value.dtype());
        cx.ranked::<1>(0)?;
        let shape = cx.dims(0)?;
        cx.set_shape(0, &*shape)?;
        match cx.result(0)?.ty.sizes() {
            Some(sizes) if element_count(&sizes)? <= MAX_TRACKED_ELEMENTS => {
                cx.set(0, Fact::constant(self.value.reshaped([])?.broadcast_to(sizes)?))
            }
            _ => Ok(()),
        }
    }

    fn run(&self, cx: &mut Run) -> Ran {
        cx.set(0, self.value.reshaped([])?.broadcast_to(cx.result_shape(0)?)?)
    }
}

/// Gives a matrix of its operand's shape, with ones on one diagonal and zeros elsewhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EyeLike {
    /// The result's dtype, if not the operand's.
    pub dtype: Option<DataType>,
    /// How far the diagonal lies to the right of the main one.
    pub diagonal: i64,
}

impl Op for EyeLike {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, self.dtype.or(cx.dtype(0).ok()));
        cx.set_shape(0, cx.ranked::<2>(0)?)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let [rows, columns] = *cx.result_shape(0)? else { return Err(RunError::Incomplete) };
        let is_one = |place| (place % columns) as i64 - (place / columns) as i64 == self.diagonal;
        let mut elements = reserved(rows * columns)?;
        elements.extend((0..rows * columns).map(is_one));
        cx.set_elements(0, elements)
    }
}
