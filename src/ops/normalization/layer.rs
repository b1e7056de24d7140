//! Normalizing over the last axes.

use super::Moments;
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::op::{Cut, Infer, Inferred, Memory, Op, Piece, Ran, Run, RunError, Typed, axis_within};
use crate::ops::support::{
    Real, expect_broadcasts_to, for_each_chunk, give, values, with_real, zeroed,
};
use crate::tensor::Tensor;

/// Standardizes over the axes from `axis` on. The operands are the input, a scale and an optional
/// bias. The mean and the inverse standard deviation are results 1 and 2.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LayerNorm {
    /// The first normalized axis.
    pub axis: i64,
    /// What is added to the variance.
    pub epsilon: f32,
    /// The dtype of the statistics.
    pub stash: DataType,
}

/// Divides by the root mean square over the axes from `axis` on. The operands are the input and a
/// scale, whose dtype the result has. The inverse of the divisor is result 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RmsNorm {
    /// The first normalized axis.
    pub axis: i64,
    /// What is added to the mean square.
    pub epsilon: f32,
    /// The dtype of the statistics.
    pub stash: DataType,
}

fn infer_rows(cx: &mut Infer, axis: i64, stash: DataType) -> Inferred {
    (1..cx.result_count()).for_each(|result| cx.set_dtype(result, stash));
    let (shape, axis) = (cx.shape(0)?, cx.axis(0, axis)?);
    expect_broadcasts_to(cx, 1, "scale", shape)?;
    expect_broadcasts_to(cx, 2, "bias", shape)?;
    for result in 1..cx.result_count() {
        let mut reduced = shape.to_vec();
        reduced[axis..].fill(Dim::ONE);
        cx.set_shape(result, reduced)?;
    }
    cx.copy_shape(0, 0)
}

/// A normalization of each row, where a row is all that follows `axis`.
pub(super) struct Rows<'a> {
    pub input: &'a Tensor,
    pub scale: &'a Tensor,
    pub bias: Option<&'a Tensor>,
    pub axis: i64,
    pub epsilon: f32,
    pub centers: bool,
}

impl Rows<'_> {
    /// The normalized input, and the mean and the inverse deviation of each row.
    pub fn normalize(&self) -> Result<[Tensor; 3], RunError> {
        with_real!(self.input.dtype(), T => self.normalize_as::<T>())
    }

    fn normalize_as<T: Real>(&self) -> Result<[Tensor; 3], RunError> {
        let shape = self.input.shape();
        let axis = axis_within(self.axis, shape.len())?;
        let row_len: usize = shape[axis..].iter().product();
        // Broadcasting to whole rows is enough: those repeat.
        let in_rows = |operand: &Tensor| {
            operand.broadcast_to(&shape[axis.min(shape.len() - operand.rank())..])
        };
        let (scale, bias) = (in_rows(self.scale)?, self.bias.map(in_rows).transpose()?);
        let (input, scale) = (values::<T>(self.input)?, values::<T>(&scale)?);
        let bias = bias.as_ref().map(values::<T>).transpose()?;

        let row = |index: usize| &input[index * row_len..][..row_len];
        let (mut means, mut factors) = (zeroed::<T>(&shape[..axis])?, zeroed::<T>(&shape[..axis])?);
        for (index, (mean, factor)) in means.iter_mut().zip(&mut factors).enumerate() {
            let moments = match self.centers {
                true => Moments::of(row(index), self.epsilon),
                false => Moments::about(T::ZERO, row(index), self.epsilon),
            };
            (*mean, *factor) = (moments.mean, moments.inverse_deviation);
        }
        let mut output = zeroed::<T>(shape)?;
        for_each_chunk(&mut output, row_len, 1, &|index, slots| {
            let (start, mean, factor) = (index * row_len, means[index], factors[index]);
            let scaled = row(index).iter().zip(&scale[start % scale.len()..]);
            for (slot, (&value, &scale)) in slots.iter_mut().zip(scaled) {
                *slot = (value - mean) * factor * scale;
            }
            if let Some(bias) = &bias {
                let bias = &bias[start % bias.len()..];
                slots.iter_mut().zip(bias).for_each(|(slot, &bias)| *slot += bias);
            }
        });
        Ok([Tensor::new(shape, output)?, Tensor::vector(means), Tensor::vector(factors)])
    }
}

impl Op for LayerNorm {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        infer_rows(cx, self.axis, self.stash)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (input, scale, bias) = (cx.tensor(0)?, cx.tensor(1)?, cx.optional(2));
        let rows =
            Rows { input, scale, bias, axis: self.axis, epsilon: self.epsilon, centers: true };
        (0..).zip(rows.normalize()?).try_for_each(|(result, tensor)| give(cx, result, &tensor))
    }

    fn memory(&self, _: &Typed) -> Memory {
        Memory::OverwritesFirst
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        cut.widened(cut.operands.axis(0, self.axis).ok()?..cut.rank()).elementwise()
    }
}

impl Op for RmsNorm {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, cx.dtype(1).ok());
        infer_rows(cx, self.axis, self.stash)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (input, scale) = (cx.tensor(0)?, cx.tensor(1)?);
        let rows = Rows {
            input,
            scale,
            bias: None,
            axis: self.axis,
            epsilon: self.epsilon,
            centers: false,
        };
        let [output, _, factors] = rows.normalize()?;
        give(cx, 0, &output)?;
        give(cx, 1, &factors)
    }

    fn memory(&self, _: &Typed) -> Memory {
        Memory::OverwritesFirst
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        cut.widened(cut.operands.axis(0, self.axis).ok()?..cut.rank()).elementwise()
    }
}
