//! A residual connection and the normalization after it.

use super::layer::Rows;
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::op::{Infer, Inferred, Op, Ran, Run};
use crate::ops::Binary;
use crate::ops::support::{apply, expect_broadcasts_to, expect_shape, give};
use crate::ops::wide::widened;

/// Adds its first two operands and an optional bias, and normalizes the sum over the last axis.
///
/// The scale follows the two, then an optional shift if it centres, then the bias. Further results
/// are the mean, the inverse deviation, and the sum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SkipNorm {
    /// What is added to the variance.
    pub epsilon: f32,
    /// Whether the mean is subtracted. Otherwise it divides by the root mean square.
    pub centers: bool,
}

impl Op for SkipNorm {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        (1..3).for_each(|result| cx.set_dtype(result, DataType::FLOAT32));
        let shape = cx.shape_of_at_least(0, 2)?;
        let (rows, width) = shape.split_at(shape.len() - 1);
        expect_broadcasts_to(cx, 1, "residual", shape)?;
        expect_shape(cx, 2, "scale", width)?;
        (3..5).try_for_each(|operand| expect_shape(cx, operand, "bias", width))?;
        (1..3).try_for_each(|result| cx.set_shape(result, [rows, &[Dim::ONE]].concat()))?;
        cx.copy_shape(0, 0)?;
        cx.copy_shape(3, 0)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let Self { epsilon, centers } = *self;
        let (shift, bias) =
            if centers { (cx.optional(3), cx.optional(4)) } else { (None, cx.optional(3)) };
        let mut sum = widened(cx.tensor(0)?)?;
        for term in [cx.tensor(1)?].into_iter().chain(bias) {
            sum = apply(&Binary::Add, &[&sum, &widened(term)?])?;
        }
        let rows =
            Rows { input: &sum, scale: cx.tensor(2)?, bias: shift, axis: -1, epsilon, centers };
        (0..).zip(rows.normalize()?).try_for_each(|(result, tensor)| give(cx, result, &tensor))?;
        give(cx, 3, &sum)
    }
}
