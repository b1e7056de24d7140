//! Writing updates into a copy of a tensor.

use std::ops::AddAssign;

use super::places::{Places, check_elements, shape_of_slices};
use crate::dtype::{Integer, Number};
use crate::fault;
use crate::op::{Infer, Inferred, Memory, Op, Ran, Run, RunError, Stop, Typed};
use crate::ops::lanes::{Lanes, agreed, expect_same_dims, input_and_axis};
use crate::ops::wide::{dispatch_wide, dispatch_wide_integer, widened};
use crate::tensor::{Tensor, TensorError};
use crate::types::ShapeText;

/// How an update meets the element that is there. Updates apply in row-major order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the plain variants have the names of their functions")]
pub enum ScatterReduction {
    /// The update takes its place.
    Replace,
    Add,
    Sub,
    Mul,
    Min,
    Max,
    /// The mean of the element and all its updates, which for integers is rounded down.
    Mean,
    /// Bitwise, on integers only.
    And,
    /// Bitwise, on integers only.
    Or,
    /// Bitwise, on integers only.
    Xor,
}

impl ScatterReduction {
    fn is_bitwise(self) -> bool {
        matches!(self, Self::And | Self::Or | Self::Xor)
    }

    /// States the result, which has the data's type.
    fn infer(self, cx: &mut Infer) -> Inferred {
        if let Some(dtype) =
            cx.dtype(0).ok().filter(|dtype| self.is_bitwise() && !dtype.is_integer())
        {
            let fault = fault!(DtypeNotAllowed, "combines bits of integers only, not of {dtype}");
            return Err(fault.operand(0).into());
        }
        cx.copy_shape(0, 0)
    }

    fn apply(self, data: &Tensor, places: &Places, updates: &Tensor) -> Result<Tensor, RunError> {
        if self == Self::Replace {
            return Ok(data.overwritten(&places.starts, places.run_len, updates)?);
        }
        let (old, new) = (widened(data)?, widened(updates)?);
        let result = match old.dtype() {
            dtype if self.is_bitwise() => {
                dispatch_wide_integer!(dtype, T => self.on_bits::<T>(&old, places, &new))??
            }
            dtype if self == Self::Mean && dtype.is_float() => float_mean(&old, places, &new)?,
            dtype if self == Self::Mean => {
                dispatch_wide_integer!(dtype, T => integer_mean::<T>(&old, places, &new))??
            }
            dtype => dispatch_wide!(dtype, T => self.on_numbers::<T>(&old, places, &new))??,
        };
        Ok(result.cast(data.dtype())?)
    }

    fn on_numbers<T: Number>(self, data: &Tensor, places: &Places, updates: &Tensor) -> Scattered {
        match self {
            Self::Sub => scatter(data, places, updates, T::wrapping_sub),
            Self::Mul => scatter(data, places, updates, T::wrapping_mul),
            Self::Min => scatter(data, places, updates, T::lesser),
            Self::Max => scatter(data, places, updates, T::greater),
            _ => scatter(data, places, updates, T::wrapping_add),
        }
    }

    fn on_bits<T: Integer>(self, data: &Tensor, places: &Places, updates: &Tensor) -> Scattered {
        match self {
            Self::And => scatter(data, places, updates, T::bitand),
            Self::Or => scatter(data, places, updates, T::bitor),
            _ => scatter(data, places, updates, T::bitxor),
        }
    }
}

type Scattered = Result<Tensor, TensorError>;

fn scatter<T: Number>(
    data: &Tensor,
    places: &Places,
    updates: &Tensor,
    combine: impl Fn(T, T) -> T,
) -> Scattered {
    let (mut elements, updates) = (data.view::<T>()?.into_owned(), updates.view::<T>()?);
    let apply = |element: &mut T, update: &T| *element = combine(*element, *update);
    if places.run_len == 1 {
        places
            .starts
            .iter()
            .zip(updates.iter())
            .for_each(|(&place, update)| apply(&mut elements[place], update));
    } else {
        for (&start, run) in places.starts.iter().zip(updates.chunks(places.run_len.max(1))) {
            elements[start..]
                .iter_mut()
                .zip(run)
                .for_each(|(element, update)| apply(element, update));
        }
    }
    Tensor::new(data.shape(), elements)
}

/// Each element's total with its updates, and the number of terms in it.
fn totals<T: AddAssign>(
    data: impl Iterator<Item = T>,
    places: &Places,
    updates: impl Iterator<Item = T>,
) -> std::vec::IntoIter<(T, i64)> {
    let mut totals: Vec<(T, i64)> = data.map(|element| (element, 1)).collect();
    let targets = places.starts.iter().flat_map(|&start| start..start + places.run_len);
    for (target, update) in targets.zip(updates) {
        totals[target].0 += update;
        totals[target].1 += 1;
    }
    totals.into_iter()
}

fn float_mean(data: &Tensor, places: &Places, updates: &Tensor) -> Scattered {
    let totals = totals(data.to_floats()?.into_iter(), places, updates.to_floats()?.into_iter());
    Tensor::new(data.shape(), totals.map(|(sum, count)| sum / count as f64).collect())
}

fn integer_mean<T: Integer>(data: &Tensor, places: &Places, updates: &Tensor) -> Scattered {
    let (old, new, exact) = (data.view::<T>()?, updates.view::<T>()?, |&x: &T| x.into());
    let totals = totals::<i128>(old.iter().map(exact), places, new.iter().map(exact));
    let mean = |(sum, count): (i128, i64)| T::from_i64(sum.div_euclid(count.into()) as i64);
    Tensor::new(data.shape(), totals.map(mean).collect())
}

/// Writes its third operand where [`GatherElements`](super::GatherElements) would read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScatterElements {
    /// The axis along which the indices count.
    pub axis: i64,
    /// How an update meets the element that is there.
    pub reduction: ScatterReduction,
}

impl Op for ScatterElements {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        check_elements(cx, self.axis)?;
        expect_same_dims(cx, [1, 2], None)?;
        self.reduction.infer(cx)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (data, axis) = input_and_axis(cx, self.axis)?;
        let places = Places::of_elements(data, cx.tensor(1)?, axis)?;
        cx.set(0, self.reduction.apply(data, &places, cx.tensor(2)?)?)
    }

    fn memory(&self, _: &Typed) -> Memory {
        Memory::OverwritesFirst
    }
}

/// Writes its third operand where [`GatherND`](super::GatherND) would read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScatterND {
    /// How an update meets the element that is there.
    pub reduction: ScatterReduction,
}

impl Op for ScatterND {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        match self.reduction.infer(cx) {
            Ok(()) | Err(Stop::Unknown) => {}
            fault => return fault,
        }
        let (named, updates) = (shape_of_slices(cx, 0)?, cx.shape(2)?);
        if named.len() != updates.len()
            || named.iter().zip(updates).any(|(a, b)| agreed(a, b).is_none())
        {
            let (named, updates) = (ShapeText(&named), ShapeText(updates));
            let fault = fault!(DimMismatch, "needs updates of shape {named}, but gets {updates}");
            return Err(fault.operand(1).operand(2).into());
        }
        Ok(())
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let places = Places::of_slices(cx.tensor(0)?, cx.tensor(1)?, 0)?;
        cx.set(0, self.reduction.apply(cx.tensor(0)?, &places, cx.tensor(2)?)?)
    }

    fn memory(&self, _: &Typed) -> Memory {
        Memory::OverwritesFirst
    }
}

/// Writes its second operand into a cache along `axis`, from an index that a third operand gives
/// for each entry of the first axis, or else from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TensorScatter {
    /// The axis, which is not the first.
    pub axis: i64,
    /// Whether writing goes on at the start once it reaches the end.
    pub is_circular: bool,
}

impl Op for TensorScatter {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let ([index_count], axis, cache) = (cx.ranked(2)?, cx.axis(0, self.axis)?, cx.shape(0)?);
        if axis == 0 {
            return Err(fault!(Axis, "cannot write along the batch axis").operand(0).into());
        }
        expect_same_dims(cx, [0, 1], Some(axis))?;
        if agreed(&cache[0], &index_count).is_none() {
            let fault =
                fault!(DimMismatch, "has {index_count} indices for a batch of {}", cache[0]);
            return Err(fault.dim(0, 0).dim(2, 0).into());
        }
        cx.copy_shape(0, 0)?;
        let (room, written) = (&cache[axis], &cx.shape(1)?[axis]);
        if room.prove_lt(written).holds() {
            let fault = fault!(DimMismatch, "writes {written} entries into a cache of {room}");
            return Err(fault.dim(0, axis).dim(1, axis).into());
        }
        Ok(())
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let ((cache, axis), update) = (input_and_axis(cx, self.axis)?, cx.tensor(1)?);
        if update.is_empty() {
            return cx.set(0, cache.clone());
        }
        let firsts = cx.optional(2).map(Tensor::to_ints).transpose()?;
        let Lanes { outer, len, inner } = Lanes::along(cache.shape(), axis);
        let (count, blocks_per_batch) = (update.shape()[axis], outer / cache.shape()[0]);
        let mut starts = Vec::new();
        for block in 0..outer {
            let first = firsts.as_ref().map_or(0, |firsts| firsts[block / blocks_per_batch]);
            if !self.is_circular && !(0..=(len - count) as i64).contains(&first) {
                let fault =
                    fault!(IndexOutOfRange, "writes {count} of {len} entries from {first} on");
                return Err(fault.operand(2).into());
            }
            let first = first.rem_euclid(len as i64) as usize;
            starts.extend((first..first + count).map(|index| (block * len + index % len) * inner));
        }
        cx.set(0, cache.overwritten(starts, inner, update)?)
    }
}
