//! Matrix products and convolutions of 8-bit numbers.
//!
//! The sums are formed in floats that are wide enough to hold every one of them exactly.

use crate::dim::Dim;
use crate::dtype::DataType;
use crate::fault;
use crate::op::{Cut, Infer, Inferred, Op, Piece, Ran, Run, RunError, Typed};
use crate::ops::broadcast::zip_with;
use crate::ops::support::{values, zero_if_empty};
use crate::ops::{Conv, MatMul};
use crate::tensor::Tensor;

/// [`MatMul`] in `s32`. The operands are two matrices and their optional zero points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatMulInteger;

/// [`MatMul`] of quantized numbers. The operands are each matrix with its scale and zero point,
/// then the scale and zero point of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QLinearMatMul;

/// A channels-first [`Conv`] in `s32`. The operands are input, weight and their optional zero points.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConvInteger(pub Conv);

/// A channels-first [`Conv`] of quantized numbers. The operands are as for [`QLinearMatMul`], then
/// an optional `s32` bias.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QLinearConv(pub Conv);

/// A scale or zero point, ready to broadcast. A vector runs along the axis that has
/// `trailing_axes` after it.
fn aligned(parameter: &Tensor, trailing_axes: usize) -> Result<Tensor, RunError> {
    let shape = match parameter.shape() {
        _ if parameter.len() == 1 => Vec::new(),
        &[len] => [len].into_iter().chain(std::iter::repeat_n(1, trailing_axes)).collect(),
        shape => shape.to_vec(),
    };
    Ok(parameter.reshaped(shape)?)
}

/// The piece of a product with its right operand at `right`, if the parameters at `single` are one
/// number each, and those at `per_column` at most lists.
fn quantized_product_piece(
    cut: &Cut,
    right: usize,
    single: &[usize],
    per_column: &[usize],
) -> Option<Piece> {
    let is_single = |&position: &usize| cut.whole(position).is_none_or(|all| all.len() == 1);
    let is_list = |&position: &usize| cut.whole(position).is_none_or(|all| all.rank() <= 1);
    let piece = MatMul::piece_of_product(cut, right)?;
    (single.iter().all(is_single) && per_column.iter().all(is_list))
        .then(|| piece.narrowing_lists(per_column, cut.region.axis(cut.rank() - 1)))
}

/// The operand at `position` less the zero point at `zero_point`, in `f64`.
fn centered(
    cx: &Run,
    (position, zero_point): (usize, usize),
    trailing_axes: usize,
) -> Result<Tensor, RunError> {
    let operand = cx.tensor(position)?;
    let Some(zero_point) = cx.optional(zero_point) else {
        return Ok(operand.cast(DataType::FLOAT64)?);
    };
    let zeros = aligned(zero_point, trailing_axes)?.cast(DataType::FLOAT64)?;
    let differences = match operand.dtype() {
        DataType::U8 => zip_with(operand, &zeros, |number: u8, zero: f64| f64::from(number) - zero),
        DataType::S8 => zip_with(operand, &zeros, |number: i8, zero: f64| f64::from(number) - zero),
        _ => zip_with(&operand.cast(DataType::FLOAT64)?, &zeros, |number: f64, zero: f64| {
            number - zero
        }),
    }?;
    if differences.shape() != operand.shape() {
        let (found, shape) = (zero_point.shape(), operand.shape());
        return Err(
            fault!(Broadcast, "cannot broadcast a zero point from {found:?} to {shape:?}").into()
        );
    }
    Ok(differences)
}

/// The product of two operands, each given with the position of its zero point.
fn centered_product(
    cx: &Run,
    left: (usize, usize),
    right: (usize, usize),
) -> Result<Tensor, RunError> {
    let (left, right) = (centered(cx, left, 1)?, centered(cx, right, 0)?);
    MatMul::product(&left, &right, &cx.result_shape(0)?)
}

fn centered_convolution(
    cx: &Run,
    conv: &Conv,
    [input, weight]: [(usize, usize); 2],
    bias: Option<&Tensor>,
) -> Result<Tensor, RunError> {
    let shape = cx.result_shape(0)?;
    let input = centered(cx, input, shape.len() - 2)?;
    conv.convolve::<f64>(&input, &centered(cx, weight, shape.len() - 1)?, bias, &shape)
}

/// Gives exact sums as `s32`, which wraps around.
fn give_wrapped(cx: &mut Run, sums: &Tensor) -> Ran {
    cx.set_elements(0, sums.view::<f64>()?.iter().map(|&sum| sum as i64 as i32).collect())
}

/// Scales sums to the result's quantization. `trailing_axes` places the scales of the two factors.
fn requantize(cx: &mut Run, sums: &Tensor, trailing_axes: [usize; 2]) -> Ran {
    let parameter = |position, trailing_axes| -> Result<Vec<f32>, RunError> {
        let parameter = aligned(cx.tensor(position)?, trailing_axes)?.broadcast_to(sums.shape())?;
        Ok(values(&parameter)?.into_owned())
    };
    let (left, right) = (parameter(1, trailing_axes[0])?, parameter(4, trailing_axes[1])?);
    let (scale, zero_point) = (parameter(6, trailing_axes[0])?, parameter(7, trailing_axes[0])?);
    let range = cx.result_dtype(0)?.integer_range();
    let quantize = |(at, &sum): (usize, &f64)| {
        let scaled = sum as f32 * (left[at] * right[at] / scale[at]);
        range.as_ref().map_or(scaled + zero_point[at], |range| {
            let rounded = scaled.round_ties_even() + zero_point[at];
            rounded.clamp(*range.start() as f32, *range.end() as f32)
        })
    };
    cx.set_elements(0, sums.view::<f64>()?.iter().enumerate().map(quantize).collect())
}

impl Op for MatMulInteger {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, DataType::S32);
        cx.set_shape(0, MatMul::result_shape(cx, 1)?)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        give_wrapped(cx, &centered_product(cx, (0, 2), (1, 3))?)
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        MatMul::count_multiplications(node)
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        quantized_product_piece(cut, 1, &[2], &[3])
    }
}

impl Op for QLinearMatMul {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, cx.dtype(7).ok());
        cx.set_shape(0, MatMul::result_shape(cx, 3)?)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        requantize(cx, &centered_product(cx, (0, 2), (3, 5))?, [1, 0])
    }

    /// Runtimes round the scaled sums differently.
    fn may_fold(&self) -> bool {
        false
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        MatMul::count_multiplications(node)
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        quantized_product_piece(cut, 3, &[1, 2, 6, 7], &[4, 5])
    }
}

impl Op for ConvInteger {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, DataType::S32);
        cx.set_shape(0, self.0.result_shape(cx, 1, None)?)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        zero_if_empty(cx, |cx| {
            give_wrapped(cx, &centered_convolution(cx, &self.0, [(0, 2), (1, 3)], None)?)
        })
    }

    fn may_fold(&self) -> bool {
        self.0.may_fold()
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        self.0.count_multiplications(node, 1)
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        let (piece, conv) = self.0.piece_with(cut, 1, &[3])?;
        Some(piece.computed_by(Self(conv)))
    }
}

impl Op for QLinearConv {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, cx.dtype(7).ok());
        cx.set_shape(0, self.0.result_shape(cx, 3, Some(8))?)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        zero_if_empty(cx, |cx| {
            let sums = centered_convolution(cx, &self.0, [(0, 2), (3, 5)], cx.optional(8))?;
            requantize(cx, &sums, [sums.rank() - 2; 2])
        })
    }

    /// Runtimes round the scaled sums differently.
    fn may_fold(&self) -> bool {
        false
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        self.0.count_multiplications(node, 3)
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        let (piece, conv) = self.0.piece_with(cut, 3, &[4, 5, 8])?;
        Some(piece.computed_by(Self(conv)))
    }
}
