//! Bounding elements.

use super::held_by;
use crate::dim::Dim;
use crate::dtype::Number;
use crate::op::{Cut, Infer, Inferred, Memory, Op, Param, Piece, Ran, Run, Stop, Typed};
use crate::ops::lanes::expect_single;
use crate::ops::wide::{dispatch_wide, map_with, widened};
use crate::tensor::{Tensor, TensorError};
use crate::types::Contents;

/// Raises each element to `min`, then lowers it to `max`.
#[derive(Clone, Debug, PartialEq)]
pub struct Clip {
    /// The lower bound, a single number.
    pub min: Param,
    /// The upper bound, a single number.
    pub max: Param,
}

impl Clip {
    fn follow_elements(&self, cx: &mut Infer) -> Inferred {
        let Contents::Symbolic(elements) = &cx.fact(0)?.contents else { return Ok(()) };
        let bound = |param: &Param, open: i64| match param {
            Param::Absent => Ok(Dim::from(open)),
            Param::Operand(position) => cx
                .fact(*position)?
                .elements()
                .and_then(|all| all.first().cloned())
                .ok_or(Stop::Unknown),
            Param::Fixed(_) => Ok(cx.scalar_dim(param)?),
        };
        let (min, max) = (bound(&self.min, i64::MIN)?, bound(&self.max, i64::MAX)?);
        let dtype = cx.dtype(0)?;
        let clipped = elements.iter().map(|x| held_by(dtype, x.maximum(&min).minimum(&max)));
        cx.set_elements(0, clipped.collect())
    }
}

impl Op for Clip {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        for bound in [&self.min, &self.max] {
            if let Param::Operand(position) = bound {
                expect_single(cx, *position)?;
            }
        }
        cx.copy_shape(0, 0)?;
        self.follow_elements(cx)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let input = widened(cx.tensor(0)?)?;
        let (min, max) = (cx.optional(&self.min), cx.optional(&self.max));
        let clipped = dispatch_wide!(input.dtype(), T => clip::<T>(&input, min, max))??;
        cx.set(0, clipped.cast(cx.result_dtype(0)?)?)
    }

    fn memory(&self, _: &Typed) -> Memory {
        Memory::OverwritesFirst
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        Some(cut.aligned())
    }
}

fn clip<T: Number>(
    input: &Tensor,
    min: Option<&Tensor>,
    max: Option<&Tensor>,
) -> Result<Tensor, TensorError> {
    let read = |bound: Option<&Tensor>, open: T| -> Result<T, TensorError> {
        let Some(bound) = bound else { return Ok(open) };
        Ok(bound.cast(T::DATA_TYPE)?.view()?.first().copied().unwrap_or(open))
    };
    let (min, max) = (read(min, T::LOWEST)?, read(max, T::HIGHEST)?);
    map_with(input, |x: T| {
        let raised = if x < min { min } else { x };
        if raised > max { max } else { raised }
    })
}
