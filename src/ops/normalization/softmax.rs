//! Softmax and its relatives.

use crate::op::{
    Cut, Infer, Inferred, Memory, Op, Operands, Piece, Ran, Run, RunError, Typed, axis_within,
};
use crate::ops::lanes::Lanes;
use crate::ops::support::{Real, for_each_chunk, give, sum_by, values, with_real, zero_if_empty};
use crate::tensor::Tensor;

/// What a [`Softmax`] gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SoftmaxKind {
    /// Probabilities.
    Softmax,
    /// Their logarithms.
    Log,
    /// 1 for the first maximum, and 0 elsewhere.
    Hard,
}

/// Turns scores into probabilities along an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Softmax {
    /// The axis.
    pub axis: i64,
    /// What it gives.
    pub kind: SoftmaxKind,
    /// Whether all axes from `axis` on count as one.
    pub flattens: bool,
}

impl Softmax {
    /// Plain softmax along one axis.
    pub fn along(axis: i64) -> Self {
        Self { axis, kind: SoftmaxKind::Softmax, flattens: false }
    }

    /// The axis with which the op means the same where `flattens` is as given, if there is one.
    pub fn axis_if(&self, flattens: bool, operands: &Operands) -> Option<i64> {
        if flattens == self.flattens || self.axis == -1 {
            return Some(self.axis);
        }
        let (shape, first) = (operands.shape(0).ok()?, operands.axis(0, self.axis).ok()?);
        let mut wide = (first..shape.len()).filter(|&axis| shape[axis] != 1);
        let axis = if self.flattens { wide.next().unwrap_or(first) } else { first };
        wide.all(|wide| wide == axis).then_some(axis as i64)
    }

    /// Applies the op to a non-empty `input`, in the dtype that it is computed in.
    pub(crate) fn apply<T: Real>(&self, input: &Tensor) -> Result<Tensor, RunError> {
        let Lanes { outer, len, inner } =
            Lanes::along(input.shape(), axis_within(self.axis, input.rank())?);
        let (len, inner) = if self.flattens { (len * inner, 1) } else { (len, inner) };
        let rows = input.reshaped([outer, len, inner])?.transposed([0, 2, 1])?;
        let mut rows = values::<T>(&rows)?.into_owned();
        for_each_chunk(&mut rows, len, 8, &|_, row| match self.kind {
            SoftmaxKind::Softmax => softmax_in_place(row),
            SoftmaxKind::Log => log_softmax_in_place(row),
            SoftmaxKind::Hard => {
                let best = first_maximum(row);
                row.fill(T::ZERO);
                row[best] = T::ONE;
            }
        });
        Ok(Tensor::new([outer, inner, len], rows)?.transposed([0, 2, 1])?)
    }
}

fn first_maximum<T: Real>(row: &[T]) -> usize {
    (1..row.len()).fold(0, |best, index| if row[index] > row[best] { index } else { best })
}

/// Turns a row of scores into probabilities.
pub(crate) fn softmax_in_place<T: Real>(row: &mut [T]) {
    let largest = row.iter().copied().fold(T::LOWEST, T::max);
    row.iter_mut().for_each(|score| *score = (*score - largest).exp());
    let total = sum_by(row, |weight| weight);
    row.iter_mut().for_each(|weight| *weight /= total);
}

/// The maximum's own term is left out of the sum, so that a tiny rest is not lost beside its 1.
fn log_softmax_in_place<T: Real>(row: &mut [T]) {
    let best = first_maximum(row);
    let largest = row[best];
    let weight = |score: T| (score - largest).exp();
    let log_total = (sum_by(&row[..best], weight) + sum_by(&row[best + 1..], weight)).ln_1p();
    row.iter_mut().for_each(|score| *score = *score - largest - log_total);
}

impl Op for Softmax {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.axis(0, self.axis)?;
        cx.copy_shape(0, 0)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let input = cx.tensor(0)?;
        zero_if_empty(cx, |cx| {
            give(cx, 0, &with_real!(input.dtype(), T => self.apply::<T>(input))?)
        })
    }

    fn memory(&self, _: &Typed) -> Memory {
        if self.kind == SoftmaxKind::Hard { Memory::Fresh } else { Memory::OverwritesFirst }
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        let axis = cut.operands.axis(0, self.axis).ok()?;
        Some(cut.widened(axis..if self.flattens { cut.rank() } else { axis + 1 }).aligned())
    }
}
