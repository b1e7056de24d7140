//! Ops that depend on the order of elements alone.

use itertools::Itertools;

use crate::dim::Dim;
use crate::dtype::{ByteString, DataType, Number};
use crate::fault;
use crate::op::{Infer, Inferred, Op, Param, Ran, Run, axis_within};
use crate::ops::lanes::{Lanes, input_and_axis, take_along};
use crate::ops::wide::{dispatch_wide, widened};
use crate::tensor::{Tensor, TensorError, reserved};
use crate::types::Permutation;

/// An integer for each element, in the same order. NaN comes last, and the two zeros are one.
fn sort_keys(tensor: &Tensor) -> Result<Vec<i64>, TensorError> {
    Ok(match tensor.dtype() {
        DataType::U64 => tensor.view::<u64>()?.iter().map(|&x| x as i64 ^ i64::MIN).collect(),
        DataType::STRING => {
            let texts = tensor.view::<ByteString>()?;
            let sorted = texts.iter().map(|text| &text[..]).sorted().collect_vec();
            texts
                .iter()
                .map(|text| sorted.partition_point(|other| *other < &text[..]) as i64)
                .collect()
        }
        dtype if dtype.is_float() => {
            let key = |x: f64| match x.abs().to_bits() as i64 {
                _ if x.is_nan() => i64::MAX,
                magnitude if x < 0.0 => -magnitude,
                magnitude => magnitude,
            };
            tensor.to_floats()?.into_iter().map(key).collect()
        }
        _ => tensor.to_ints()?,
    })
}

/// Finds the index of the largest or smallest element along an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArgExtreme {
    /// Whether it is the largest.
    pub largest: bool,
    /// The axis.
    pub axis: i64,
    /// Whether the axis stays, with size 1.
    pub keep_dims: bool,
    /// Whether the last of equal elements wins, not the first.
    pub last_wins: bool,
}

impl ArgExtreme {
    /// NaN beats nothing, and nothing beats it.
    fn winners<T: Number>(&self, elements: &[T], lanes: Lanes) -> Vec<i64> {
        let beats = |rival: T, best: T| {
            (if self.largest { rival > best } else { rival < best })
                || (self.last_wins && rival == best)
        };
        let winner = |start: usize| {
            let (mut winner, mut best) = (0, elements[start]);
            for (index, place) in lanes.positions(start).enumerate() {
                if beats(elements[place], best) {
                    (winner, best) = (index as i64, elements[place]);
                }
            }
            winner
        };
        lanes.starts().map(winner).collect()
    }
}

impl Op for ArgExtreme {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, DataType::S64);
        let (axis, mut shape) = (cx.axis(0, self.axis)?, cx.shape(0)?.to_vec());
        shape.splice(axis..=axis, self.keep_dims.then_some(Dim::ONE));
        cx.set_shape(0, shape)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (input, axis) = input_and_axis(cx, self.axis)?;
        let (input, lanes) = (widened(input)?, Lanes::along(input.shape(), axis));
        if lanes.len == 0 && lanes.outer * lanes.inner > 0 {
            return Err(fault!(OperandValue, "has no element to choose").dim(0, axis).into());
        }
        cx.set_elements(
            0,
            dispatch_wide!(input.dtype(), T => self.winners::<T>(&input.view()?, lanes))?,
        )
    }
}

/// Gives the `k` largest or smallest elements along an axis, in order, and their indices. Of equal
/// elements the earlier comes first.
#[derive(Clone, Debug, PartialEq)]
pub struct TopK {
    /// How many, a single number.
    pub k: Param,
    /// The axis.
    pub axis: i64,
    /// Whether they are the largest.
    pub largest: bool,
    /// Whether their order is promised.
    pub sorted: bool,
}

impl Op for TopK {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(1, DataType::S64);
        let k = cx.scalar_dim(&self.k)?;
        let (axis, mut shape) = (cx.axis(0, self.axis)?, cx.shape(0)?.to_vec());
        if shape[axis].prove_lt(&k).holds() {
            let fault = fault!(OperandValue, "takes {k} elements from an axis of {}", shape[axis]);
            return Err(fault.dim(0, axis).into());
        }
        shape[axis] = k;
        cx.set_shape(0, shape.as_slice())?;
        cx.set_shape(1, shape)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let ((input, axis), shape) = (input_and_axis(cx, self.axis)?, cx.result_shape(0)?);
        let (lanes, tops) = (Lanes::along(input.shape(), axis), Lanes::along(&shape, axis));
        let keys = sort_keys(input)?;
        let key = |place: usize| if self.largest { !keys[place] } else { keys[place] };
        let count = shape.iter().product();
        let (mut places, mut indices, mut entries) = (vec![0; count], vec![0; count], Vec::new());
        for (start, top_start) in lanes.starts().zip(tops.starts()) {
            entries.clear();
            entries.extend(lanes.positions(start).map(key).zip(0_usize..));
            entries.select_nth_unstable(tops.len - 1);
            entries[..tops.len].sort_unstable();
            for (target, &(_, index)) in tops.positions(top_start).zip(&entries) {
                (places[target], indices[target]) = (start + index * lanes.inner, index as i64);
            }
        }
        cx.set(0, input.take(places, 1, shape)?)?;
        cx.set_elements(1, indices)
    }

    fn may_fold(&self) -> bool {
        self.sorted
    }
}

/// Gives the distinct slices along an axis; where each first stands; which of them each slice of
/// the operand is; and how often each occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unique {
    /// The axis. Without one, the operand is flattened first.
    pub axis: Option<i64>,
    /// Whether they ascend, and do not come in the order in which they first stand.
    pub sorted: bool,
}

impl Op for Unique {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        for result in 1..4 {
            cx.set_dtype(result, DataType::S64);
            cx.set_rank(result, 1)?;
        }
        let Some(axis) = self.axis else {
            cx.set_rank(0, 1)?;
            return cx.set_shape(2, [cx.shape(0)?.iter().product::<Dim>()]);
        };
        let (axis, mut shape) = (cx.axis(0, axis)?, cx.shape(0)?.to_vec());
        cx.set_shape(2, [std::mem::replace(&mut shape[axis], Dim::UNKNOWN)])?;
        cx.set_shape(0, shape)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let input = cx.tensor(0)?;
        let input =
            if self.axis.is_some() { input.clone() } else { input.reshaped([input.len()])? };
        let axis = axis_within(self.axis.unwrap_or(0), input.rank())?;
        let keys =
            sort_keys(&input.transposed(Permutation::moving(input.rank(), axis, 0).axes())?)?;
        let count = input.shape()[axis];
        let width = keys.len() / count.max(1);
        let slice = |index: &usize| &keys[index * width..][..width];

        let mut order = reserved(count)?;
        order.extend(0..count);
        order.sort_by_key(slice);
        let mut groups = order.chunk_by(|a, b| slice(a) == slice(b)).collect_vec();
        if !self.sorted {
            groups.sort_unstable_by_key(|group| group[0]);
        }
        let mut inverse = vec![0; count];
        for (number, group) in groups.iter().enumerate() {
            group.iter().for_each(|&index| inverse[index] = number as i64);
        }
        cx.set(0, take_along(&input, axis, groups.iter().map(|group| group[0]))?)?;
        cx.set(1, Tensor::vector(groups.iter().map(|group| group[0] as i64).collect()))?;
        cx.set(2, Tensor::vector(inverse))?;
        cx.set(3, Tensor::vector(groups.iter().map(|group| group.len() as i64).collect()))
    }
}
