//! Evenly spaced numbers.

use crate::dim::Dim;
use crate::dtype::{DataType, Number};
use crate::fault;
use crate::op::{Infer, Inferred, Op, Operands, Ran, Run, RunError, Stop};
use crate::ops::lanes::expect_single;
use crate::ops::wide::{dispatch_wide, wide_dtype, widened};
use crate::tensor::reserved;
use crate::types::MAX_TRACKED_ELEMENTS;

/// Counts from its first operand up to its second, which it leaves out, in steps of its third.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range;

/// The length for constant floats, which need not be whole.
fn float_length(operands: &Operands) -> Result<Dim, Stop> {
    let number = |position: usize| Ok::<_, Stop>(operands.floats(position)?[0]);
    let (mut span, step) = (number(1)? - number(0)?, number(2)?);
    if wide_dtype(operands.dtype(0)?) == DataType::FLOAT32 {
        span = f64::from(span as f32);
    }
    let length = (span / step).ceil();
    if !length.is_finite() {
        return Err(fault!(OperandValue, "cannot cover {span} in steps of {step}").into());
    }
    Ok(Dim::from(length.max(0.0) as i64))
}

impl Op for Range {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        (0..3).try_for_each(|position| expect_single(cx, position))?;
        cx.set_rank(0, 1)?;
        if cx.dtype(0)?.is_float() && (0..3).all(|position| cx.constant(position).is_ok()) {
            return cx.set_shape(0, [float_length(cx)?]);
        }
        let number = |position| {
            Ok::<_, Stop>(cx.fact(position)?.elements().ok_or(Stop::Unknown)?[0].clone())
        };
        let (start, limit, step) = (number(0)?, number(1)?, number(2)?);
        if step == 0 {
            return Err(fault!(OperandValue, "has a step of 0").operand(2).into());
        }
        let length = (limit - &start).ceil_div(&step).maximum(&Dim::ZERO);
        let count = length.as_usize().filter(|&count| count <= MAX_TRACKED_ELEMENTS);
        cx.set_shape(0, [length])?;
        let indices = 0..count.ok_or(Stop::Unknown)? as i64;
        cx.set_elements(0, indices.map(|index| &start + &step * index).collect())
    }

    fn run(&self, cx: &mut Run) -> Ran {
        dispatch_wide!(wide_dtype(cx.result_dtype(0)?), T => count::<T>(cx))?
    }
}

fn count<T: Number>(cx: &mut Run) -> Ran {
    let number = |position: usize| Ok::<T, RunError>(widened(cx.tensor(position)?)?.view()?[0]);
    let (start, step, length) = (number(0)?, number(2)?, cx.result_shape(0)?[0]);
    let mut elements = reserved(length)?;
    let element = |index| start.wrapping_add(T::from_i64(index).wrapping_mul(step));
    elements.extend((0..length as i64).map(element));
    // Some runtimes add the step over and over, and the roundings then pile up.
    let drifts = || elements.windows(2).any(|pair| pair[0].wrapping_add(step) != pair[1]);
    if cx.machine().is_err() && drifts() {
        return Err(RunError::Unsupported("steps that runtimes round differently".into()));
    }
    cx.set_elements(0, elements)
}
