//! Turning indices into marks along a new axis.

use crate::dim::Dim;
use crate::dtype::DataType;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Run, axis_within};
use crate::ops::lanes::{Lanes, expect_single, index_within};
use crate::tensor::{Tensor, element_count, reserved};

/// Takes indices, a depth, and the pair `[off, on]`. Gives `on` at each index along a new axis of
/// that depth, and `off` elsewhere. A negative index counts from the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OneHot {
    /// The new axis, as the result counts it.
    pub axis: i64,
}

impl Op for OneHot {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, cx.dtype(2).ok());
        expect_single(cx, 1)?;
        if let Some(count) = cx.ty(2)?.element_count().filter(|&count| count != 2) {
            return Err(fault!(DimMismatch, "needs two values, but gets {count}")
                .operand(2)
                .into());
        }
        let depth = match cx.constant(1) {
            Ok(depth) => Dim::from(depth.cast(DataType::S64)?.to_ints()?[0]),
            Err(_) => cx.scalar_dim(1)?,
        };
        let mut shape = cx.shape(0)?.to_vec();
        shape.insert(axis_within(self.axis, shape.len() + 1)?, depth);
        cx.set_shape(0, shape)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (shape, values) = (cx.result_shape(0)?, cx.tensor(2)?);
        let count = element_count(&shape)?;
        let mut marks = reserved(count)?;
        marks.resize(count, false);
        let lanes = Lanes::along(&shape, axis_within(self.axis, shape.len())?);
        for (start, index) in lanes.starts().zip(cx.tensor(0)?.cast(DataType::S64)?.to_ints()?) {
            if let Ok(index) = index_within(index, lanes.len) {
                marks[start + index * lanes.inner] = true;
            }
        }
        let (off, on) = (values.elements(0..1, [])?, values.elements(1..2, [])?);
        cx.set(0, Tensor::select(&Tensor::new(shape, marks)?, &on, &off)?)
    }
}
