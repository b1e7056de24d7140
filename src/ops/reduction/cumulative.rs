//! Running totals along an axis.

use itertools::Either;

use crate::dtype::Number;
use crate::op::{Infer, Inferred, Op, Param, Ran, Run};
use crate::ops::lanes::{Lanes, input_and_axis};
use crate::ops::wide::{dispatch_wide, widened};
use crate::tensor::{Tensor, TensorError};

/// Combines each element with all before it along an axis.
#[derive(Clone, Debug, PartialEq)]
pub struct Cumulative {
    /// How they combine.
    pub kind: CumulativeKind,
    /// The axis, a single number.
    pub axis: Param,
    /// Whether an element is left out of its own total.
    pub exclusive: bool,
    /// Whether to start from the end.
    pub reverse: bool,
}

/// How a [`Cumulative`] combines elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CumulativeKind {
    /// The sum.
    Sum,
    /// The product.
    Prod,
    /// The logarithm of the sum of exponentials.
    LogSumExp,
}

impl Cumulative {
    fn apply<T: Number>(&self, input: &Tensor, axis: usize) -> Result<Tensor, TensorError> {
        let (neutral, combine): (T, fn(T, T) -> T) = match self.kind {
            CumulativeKind::Sum => (T::ZERO, T::wrapping_add),
            CumulativeKind::Prod => (T::ONE, T::wrapping_mul),
            CumulativeKind::LogSumExp => {
                (T::LOWEST, |a, b| T::from_f64(log_add_exp(a.as_f64(), b.as_f64())))
            }
        };
        let (mut elements, lanes) =
            (input.view::<T>()?.into_owned(), Lanes::along(input.shape(), axis));
        for lane in lanes.starts().map(|start| lanes.positions(start)) {
            let mut total = neutral;
            for place in if self.reverse { Either::Left(lane.rev()) } else { Either::Right(lane) } {
                let next = combine(total, elements[place]);
                elements[place] = if self.exclusive { total } else { next };
                total = next;
            }
        }
        Tensor::new(input.shape(), elements)
    }
}

fn log_add_exp(a: f64, b: f64) -> f64 {
    let peak = a.greater(b);
    if peak.is_finite() { peak + (a.lesser(b) - peak).exp().ln_1p() } else { peak }
}

impl Op for Cumulative {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        if let Some(axis) = cx.scalar_dim(&self.axis)?.as_int() {
            cx.axis(0, axis)?;
        }
        cx.copy_shape(0, 0)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (input, axis) = input_and_axis(cx, cx.tensor(&self.axis)?.to_ints()?[0])?;
        let wide = widened(input)?;
        let totals = dispatch_wide!(wide.dtype(), T => self.apply::<T>(&wide, axis))??;
        cx.set(0, totals.cast(input.dtype())?)
    }
}
