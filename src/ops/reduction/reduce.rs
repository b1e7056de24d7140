//! Combining all elements along some axes.

use itertools::Itertools;

use crate::dim::Dim;
use crate::dtype::{DataType, Number};
use crate::op::{Cut, Infer, Inferred, Op, Operands, Param, Piece, Ran, Run, RunError, Stop};
use crate::ops::elementwise::held_by;
use crate::ops::lanes::Lanes;
use crate::ops::wide::{dispatch_wide, map_with, wide_dtype, widened};
use crate::ops::{Binary, Unary};
use crate::tensor::{Tensor, TensorError, element_count, reserved};
use crate::types::Contents;

/// Combines all elements along some axes into one.
#[derive(Clone, Debug, PartialEq)]
pub struct Reduce {
    /// How they combine.
    pub kind: ReduceKind,
    /// The axes.
    pub axes: Param,
    /// Whether those axes stay, with size 1.
    pub keep_dims: bool,
    /// Whether giving no axes means none, and not all.
    pub noop_when_empty: bool,
}

/// How a [`Reduce`] combines elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReduceKind {
    /// The sum.
    Sum,
    /// The mean, which for integers is cut toward zero.
    Mean,
    /// The product.
    Prod,
    /// The least, or whether all are true.
    Min,
    /// The greatest, or whether any is true.
    Max,
    /// The sum of magnitudes.
    L1,
    /// The root of the sum of squares.
    L2,
    /// The sum of squares.
    SumSquare,
    /// The logarithm of the sum.
    LogSum,
    /// The logarithm of the sum of exponentials.
    LogSumExp,
}

impl Reduce {
    /// The axes of its operand that it reduces, in order.
    pub fn resolve(&self, operands: &Operands) -> Result<Vec<usize>, Stop> {
        if !self.axes.is_present() || operands.dims(&self.axes)?.is_empty() {
            return Ok((0..if self.noop_when_empty { 0 } else { operands.rank(0)? }).collect());
        }
        let axes = operands.ints(&self.axes)?.into_iter().map(|axis| operands.axis(0, axis));
        axes.process_results(|axes| axes.sorted().dedup().collect())
    }

    /// States what holds whichever the axes are.
    fn infer_without_axes(&self, cx: &mut Infer) -> Inferred {
        let shape = cx.shape(0)?;
        if self.keep_dims {
            let kept = |dim: &Dim| if *dim == 1 { Dim::ONE } else { Dim::UNKNOWN };
            return cx.set_shape(0, shape.iter().map(kept).collect_vec());
        }
        cx.set_rank(0, shape.len().checked_sub(cx.dims(&self.axes)?.len()).ok_or(Stop::Unknown)?)
    }

    /// Follows symbolic contents into a result of one element.
    fn follow_elements(&self, cx: &mut Infer) -> Inferred {
        let Contents::Symbolic(elements) = &cx.fact(0)?.contents else { return Ok(()) };
        let combine: fn(Dim, Dim) -> Dim = match self.kind {
            ReduceKind::Sum => |a, b| a + b,
            ReduceKind::Prod => |a, b| a * b,
            ReduceKind::Min => |a, b| a.minimum(&b),
            ReduceKind::Max => |a, b| a.maximum(&b),
            _ => return Ok(()),
        };
        let combined = elements.iter().cloned().reduce(combine).ok_or(Stop::Unknown)?;
        cx.set_elements(0, vec![held_by(cx.dtype(0)?, combined)])
    }
}

impl Op for Reduce {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        if !self.axes.is_present() && !self.noop_when_empty && !self.keep_dims {
            cx.set_rank(0, 0)?;
        }
        let axes = match self.resolve(cx) {
            Err(Stop::Unknown) => return self.infer_without_axes(cx),
            axes => axes?,
        };
        let reduced = |(axis, dim): (usize, &Dim)| match axes.contains(&axis) {
            true => self.keep_dims.then_some(Dim::ONE),
            false => Some(dim.clone()),
        };
        cx.set_shape(0, cx.shape(0)?.iter().enumerate().filter_map(reduced).collect_vec())?;
        self.follow_elements(cx)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let axes = cx.with_operands(|operands| self.resolve(&operands))?;
        let reduced = self.kind.apply(&gather_axes(cx.tensor(0)?, &axes)?)?;
        cx.set(0, reduced.cast(cx.result_dtype(0)?)?.reshaped(cx.result_shape(0)?)?)
    }

    /// Runtimes disagree about the logarithm of integers.
    fn may_fold(&self) -> bool {
        !matches!(self.kind, ReduceKind::LogSum | ReduceKind::LogSumExp)
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        let (reduced, input) = (self.resolve(&cut.operands).ok()?, cut.operand_sizes(0)?);
        let kept = (0..input.len()).filter(|axis| self.keep_dims || !reduced.contains(axis));
        let ranges = kept.zip(cut.region.axes()).filter(|(axis, _)| !reduced.contains(axis));
        Some(ranges.fold(cut.piece(), |piece, (axis, range)| piece.narrowing(0, axis, range)))
    }
}

/// The tensor with three axes, of which the middle one runs through all of `axes`.
fn gather_axes(input: &Tensor, axes: &[usize]) -> Result<Tensor, TensorError> {
    let first = axes.first().copied().unwrap_or(0);
    let (before, after) = (0..first, (first..input.rank()).filter(|axis| !axes.contains(axis)));
    let moved = input.transposed(before.chain(axes.iter().copied()).chain(after).collect_vec())?;
    let Lanes { outer, len, inner } = Lanes::across(moved.shape(), first..first + axes.len());
    moved.reshaped([outer, len, inner])
}

impl ReduceKind {
    /// Reduces the middle one of three axes, in a wide dtype.
    fn apply(self, input: &Tensor) -> Result<Tensor, RunError> {
        let (dtype, is_float) = (input.dtype(), input.dtype().is_float());
        let as_floats = || input.cast(if is_float { wide_dtype(dtype) } else { DataType::FLOAT64 });
        Ok(match self {
            Self::Sum | Self::Prod | Self::Min | Self::Max => {
                dispatch_wide!(wide_dtype(dtype), T => self.fold::<T>(&widened(input)?, dtype))??
            }
            Self::Mean => {
                let is_narrow = wide_dtype(dtype) == DataType::S32;
                let sum = Self::Sum.apply(&input.cast(if is_narrow {
                    DataType::S64
                } else {
                    dtype
                })?)?;
                let count = Tensor::from_ints(sum.dtype(), [], &[input.shape()[1] as i64])?;
                Binary::Div.apply(&sum, &count)?
            }
            Self::L1 => Self::Sum.apply(&Unary::Abs.apply(input)?)?,
            Self::SumSquare => Self::Sum.apply(&Unary::Square.apply(input)?)?,
            Self::L2 => Unary::Sqrt.apply(&Self::SumSquare.apply(&as_floats()?)?)?,
            Self::LogSum => Unary::Log.apply(&Self::Sum.apply(&as_floats()?)?)?,
            Self::LogSumExp => {
                // Taking out the peak keeps the exponentials from overflowing.
                let input = as_floats()?;
                let peak = Self::Max.apply(&input)?.cast(DataType::FLOAT64)?;
                let peak = map_with(&peak, |x: f64| if x.is_finite() { x } else { 0.0 })?;
                let peak = peak.cast(input.dtype())?;
                let shares = Unary::Exp.apply(&Binary::Sub.apply(&input, &peak)?)?;
                Binary::Add.apply(&Self::LogSum.apply(&shares)?, &peak)?
            }
        })
    }

    /// An extreme of nothing is the far end of `narrow`, the dtype that the elements came from.
    fn fold<T: Number>(self, input: &Tensor, narrow: DataType) -> Result<Tensor, TensorError> {
        let (lowest, highest) = match narrow.integer_range() {
            Some(range) => (T::from_i64(*range.start() as i64), T::from_i64(*range.end() as i64)),
            None if narrow == DataType::BOOL => (T::ZERO, T::ONE),
            None => (T::LOWEST, T::HIGHEST),
        };
        match self {
            Self::Min => fold_middle(input, highest, T::lesser),
            Self::Max => fold_middle(input, lowest, T::greater),
            Self::Prod => fold_middle(input, T::ONE, T::wrapping_mul),
            _ => fold_middle(input, T::ZERO, T::wrapping_add),
        }
    }
}

fn fold_middle<T: Number>(
    input: &Tensor,
    neutral: T,
    combine: impl Fn(T, T) -> T + Copy,
) -> Result<Tensor, TensorError> {
    let Lanes { outer, len, inner } = Lanes::along(input.shape(), 1);
    let count = element_count(&[outer, inner])?;
    let mut results = reserved(count)?;
    results.resize(count, neutral);
    let elements = input.view::<T>()?;
    let blocks = elements.chunks((len * inner).max(1));
    for (block, results) in blocks.zip(results.chunks_mut(inner.max(1))) {
        match results {
            [result] => *result = fold_run(block, neutral, combine),
            _ => block.chunks(inner).for_each(|row| accumulate(results, row, combine)),
        }
    }
    Tensor::new([outer, 1, inner], results)
}

#[inline(always)]
fn accumulate<T: Copy>(results: &mut [T], row: &[T], combine: impl Fn(T, T) -> T) {
    for (result, &element) in results.iter_mut().zip(row) {
        *result = combine(*result, element);
    }
}

/// Halving keeps the rounding error of a long sum low, and partial results let the loop vectorize.
fn fold_run<T: Copy>(run: &[T], neutral: T, combine: impl Fn(T, T) -> T + Copy) -> T {
    if run.len() > 2048 {
        let (left, right) = run.split_at(run.len() / 2);
        return combine(fold_run(left, neutral, combine), fold_run(right, neutral, combine));
    }
    let (mut partials, (rows, rest)) = ([neutral; 8], run.as_chunks::<8>());
    rows.iter().for_each(|row| accumulate(&mut partials, row, combine));
    partials.iter().chain(rest).copied().fold(neutral, combine)
}
