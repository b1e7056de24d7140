//! Converting between real numbers and their quantized form.

use crate::diag::Fault;
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::fault;
use crate::op::{
    Cut, Infer, Inferred, Memory, Op, Operands, Piece, Ran, Run, RunError, Typed, axis_within,
};
use crate::ops::lanes::Lanes;
use crate::ops::support::{expect_shape, for_each_chunk, optional_values, values, zeroed};
use crate::tensor::{CastOptions, Tensor};

/// `input / scale + zero_point`, rounded to `dtype`. The zero point is optional.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quantize {
    /// The axis along which scales differ, if there is more than one.
    pub axis: i64,
    /// How many elements along `axis` share a scale. With 0, scales have that one axis only.
    pub block_size: usize,
    /// The result's dtype. Without it, that is the zero point's, or else `u8`.
    pub dtype: Option<DataType>,
    /// Whether an 8-bit float takes the nearest finite value for one out of its range.
    pub saturate: bool,
    /// The dtype of the division. Without it, that is the scale's.
    pub precision: Option<DataType>,
}

/// `(input - zero_point) · scale`. The operands are the input, the scale and an optional zero point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dequantize {
    /// The axis along which scales differ, if there is more than one.
    pub axis: i64,
    /// How many elements along `axis` share a scale. With 0, scales have that one axis only.
    pub block_size: usize,
    /// The result's dtype. Without it, that is the scale's.
    pub dtype: Option<DataType>,
}

/// Checks the scale and the zero point against the input, whose shape the result has.
fn infer_scaled(cx: &mut Infer, axis: i64, block_size: usize) -> Inferred {
    cx.copy_shape(0, 0)?;
    let (input, scale) = (cx.shape(0)?, cx.shape(1)?);
    let may_be_single = |dims: &[Dim]| dims.iter().all(|dim| !dim.differs_unless_empty(&Dim::ONE));
    if scale.len() <= 1 && may_be_single(scale) && cx.shape(2).ok().is_none_or(may_be_single) {
        return Ok(());
    }
    expect_shape(cx, 2, "zero point", scale)?;
    let axis = cx.axis(0, axis)?;
    if block_size == 0 {
        return Ok(expect_shape(cx, 1, "scale", &input[axis..=axis])?);
    }
    let mut blocks = input.to_vec();
    blocks[axis] = input[axis].ceil_div(&block_size.into());
    Ok(expect_shape(cx, 1, "scale", &blocks)?)
}

/// The scales and zero points are cut as the elements are, except along an axis of blocks.
fn scaled_piece(cut: &Cut, axis: i64, block_size: usize) -> Option<Piece> {
    if cut.whole(1)?.len() == 1 {
        return Some(cut.aligned());
    }
    let axis = cut.operands.axis(0, axis).ok()?;
    if block_size == 0 {
        return Some(cut.aligned().narrowing_lists(&[1, 2], cut.region.axis(axis)));
    }
    let cut = cut.widened([axis]);
    cut.operands.present().skip(1).try_fold(cut.aligned(), |piece, position| {
        let blocks = cut.whole(position)?.axis(axis);
        Some(piece.reading(position, cut.region.clone().with_axis(axis, blocks)))
    })
}

/// Applies `convert` to each element of the input, with its scale and its zero point.
fn map_scaled(
    cx: &Run,
    input: &Tensor,
    scale: &Tensor,
    (axis, block_size): (i64, usize),
    convert: impl Fn(f32, f32, f32) -> f32 + Sync,
) -> Result<Tensor, RunError> {
    let (shape, elements, scales) = (input.shape(), values::<f32>(input)?, values::<f32>(scale)?);
    let zero_points = optional_values::<f32>(cx, 2)?;
    let zero_point = |at: usize| zero_points.as_ref().map_or(0.0, |points| points[at]);
    let Lanes { len, inner, .. } = match scales.len() {
        1 => Lanes { outer: 1, len: 1, inner: elements.len() },
        _ => Lanes::along(shape, axis_within(axis, shape.len())?),
    };
    let mut output = zeroed::<f32>(shape)?;
    for_each_chunk(&mut output, len * inner, 2, &|outer, slots| {
        let rows = elements[outer * len * inner..].chunks(inner).zip(slots.chunks_mut(inner));
        for (index, (row, slots)) in rows.enumerate() {
            let pairs = slots.iter_mut().zip(row);
            if block_size == 0 || scales.len() == 1 {
                let (scale, zero_point) = (scales[index], zero_point(index));
                pairs.for_each(|(slot, &value)| *slot = convert(value, scale, zero_point));
            } else {
                let first = (outer * len.div_ceil(block_size) + index / block_size) * inner;
                for (at, (slot, &value)) in (first..).zip(pairs) {
                    *slot = convert(value, scales[at], zero_point(at));
                }
            }
        }
    });
    Ok(Tensor::new(shape, output)?)
}

impl Quantize {
    fn result_dtype(&self, cx: &Operands) -> Result<Option<DataType>, Fault> {
        match (self.dtype, cx.dtype(2).ok()) {
            (Some(stated), Some(found)) if stated != found => {
                Err(fault!(DtypeMismatch, "gives {stated}, but its zero point is {found}")
                    .operand(2))
            }
            (stated, found) => Ok(stated.or(found).or((!cx.has(2)).then_some(DataType::U8))),
        }
    }
}

/// Rounds to the nearest value of a 16-bit float `dtype`. Any other leaves the value alone.
fn rounded_to(dtype: DataType, value: f32) -> f32 {
    match dtype {
        DataType::FLOAT16 => half::f16::from_f32(value).to_f32(),
        DataType::BFLOAT16 => half::bf16::from_f32(value).to_f32(),
        _ => value,
    }
}

impl Op for Quantize {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, self.result_dtype(cx)?);
        infer_scaled(cx, self.axis, self.block_size)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (input, scale, dtype) = (cx.tensor(0)?, cx.tensor(1)?, cx.result_dtype(0)?);
        let precision = self.precision.unwrap_or(scale.dtype());
        if precision == DataType::FLOAT64 {
            return Err(RunError::Unsupported("division in f64".into()));
        }
        let range = dtype.integer_range().map(|range| (*range.start() as f32, *range.end() as f32));
        // An 8-bit float has no zero point but 0, and keeps the sign of a negative zero.
        let adds_zero_point = cx.optional(2).is_some() && dtype.bits() < Some(8);
        let round = |value| rounded_to(precision, value);
        let quantize = |value: f32, scale: f32, zero_point: f32| {
            let quotient = round(round(value) / round(scale));
            match range {
                Some((low, high)) => (quotient.round_ties_even() + zero_point).clamp(low, high),
                None if adds_zero_point => quotient + zero_point,
                None => quotient,
            }
        };
        let output = map_scaled(cx, input, scale, (self.axis, self.block_size), quantize)?;
        let options = CastOptions { saturate: self.saturate, ..CastOptions::default() };
        cx.set(0, output.cast_with(dtype, options)?)
    }

    fn memory(&self, _: &Typed) -> Memory {
        Memory::OverwritesFirst
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        scaled_piece(cut, self.axis, self.block_size)
    }
}

impl Op for Dequantize {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, self.dtype.or(cx.dtype(1).ok()));
        infer_scaled(cx, self.axis, self.block_size)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (input, scale) = (cx.tensor(0)?, cx.tensor(1)?);
        let dequantize = |value: f32, scale: f32, zero_point: f32| (value - zero_point) * scale;
        let output = map_scaled(cx, input, scale, (self.axis, self.block_size), dequantize)?;
        cx.set(0, output.cast(cx.result_dtype(0)?)?)
    }

    /// The node is how a model says that a weight is quantized.
    fn may_fold(&self) -> bool {
        false
    }

    fn memory(&self, _: &Typed) -> Memory {
        Memory::OverwritesFirst
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        scaled_piece(cut, self.axis, self.block_size)
    }
}
