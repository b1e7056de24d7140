//! Choosing between elements.

use crate::dim::Dim;
use crate::op::{Cut, Infer, Inferred, Memory, Op, Piece, Ran, Run, Typed};
use crate::ops::broadcast::infer_broadcast;
use crate::ops::lanes::expect_single;
use crate::tensor::Tensor;

/// Takes its second operand where the first is true, and its third elsewhere, after broadcasting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Where;

impl Op for Where {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, cx.dtype(1).or(cx.dtype(2)).ok());
        infer_broadcast(cx)?;
        cx.combine_elements(&|row| match row[0].as_int() {
            Some(0) => row[2].clone(),
            Some(_) => row[1].clone(),
            None if row[1] == row[2] => row[1].clone(),
            None => Dim::UNKNOWN,
        })
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let mask = cx.tensor(0)?.broadcast_to(cx.result_shape(0)?)?;
        cx.set(0, Tensor::select(&mask, cx.tensor(1)?, cx.tensor(2)?)?)
    }

    fn memory(&self, _: &Typed) -> Memory {
        Memory::OverwritesAny
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        cut.elementwise()
    }
}

/// Keeps a triangle of each matrix in the last two axes, and zeroes the rest. A second operand
/// moves the bounding diagonal that far to the right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trilu {
    /// Whether to keep the diagonal and what lies above it, not below.
    pub upper: bool,
}

impl Op for Trilu {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        expect_single(cx, 1)?;
        cx.shape_of_at_least(0, 2)?;
        cx.copy_shape(0, 0)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let input = cx.tensor(0)?;
        let (&[.., rows, columns], false) = (input.shape(), input.is_empty()) else {
            return cx.set(0, input.clone());
        };
        let diagonal = cx.optional(1).map(Tensor::to_ints).transpose()?.map_or(0, |k| k[0]);
        let is_kept = |place: usize| {
            let offset = (place % columns) as i64 - (place / columns) as i64;
            if self.upper { offset >= diagonal } else { offset <= diagonal }
        };
        let mask = Tensor::new([rows, columns], (0..rows * columns).map(is_kept).collect())?;
        let zero = Tensor::zeros(input.dtype(), [])?;
        cx.set(0, Tensor::select(&mask.broadcast_to(input.shape())?, input, &zero)?)
    }

    fn memory(&self, _: &Typed) -> Memory {
        Memory::OverwritesFirst
    }
}
