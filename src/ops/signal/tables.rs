//! Windows and filter banks.

use std::f64::consts::TAU;

use crate::dtype::DataType;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Run, RunError};
use crate::ops::lanes::expect_single;
use crate::ops::support::{zero_if_empty, zeroed};

/// The window `a - b · cos(x) + c · cos(2x)` over one turn. The operand is its length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CosineWindow {
    /// `a`, `b` and `c`.
    pub coefficients: [f64; 3],
    /// Whether the turn ends one element after the last. Otherwise it ends on the last.
    pub periodic: bool,
    /// The result's dtype.
    pub dtype: DataType,
}

/// The matrix that turns a one-sided spectrum into mel bands. The operands are the number of bands,
/// the length of the transform, the sample rate, and the lowest and the highest frequency.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MelWeights {
    /// The result's dtype.
    pub dtype: DataType,
}

impl Op for CosineWindow {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, self.dtype);
        cx.set_shape(0, [cx.scalar_dim(0)?])
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let mut window = zeroed::<f64>(&cx.result_shape(0)?)?;
        let period = window.len() as f64 - f64::from(!self.periodic);
        let [a, b, c] = self.coefficients;
        for (index, slot) in window.iter_mut().enumerate() {
            let angle = TAU * index as f64 / period;
            *slot = a - b * angle.cos() + c * (2.0 * angle).cos();
        }
        cx.set_elements(0, window)
    }
}

impl Op for MelWeights {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, self.dtype);
        (2..5).try_for_each(|position| expect_single(cx, position))?;
        cx.set_shape(0, [cx.scalar_dim(1)?.floor_div(&2.into()) + 1, cx.scalar_dim(0)?])
    }

    fn run(&self, cx: &mut Run) -> Ran {
        zero_if_empty(cx, |cx| {
            let number = |position| Ok::<_, RunError>(cx.tensor(position)?.to_floats()?[0]);
            let (length, rate, lowest, highest) = (number(1)?, number(2)?, number(3)?, number(4)?);
            let shape = cx.result_shape(0)?;
            let (bins, bands) = (shape[0], shape[1]);
            let bin_of = |hertz: f64| ((length + 1.0) * hertz / rate).floor();
            if ![lowest, highest].iter().all(|&hertz| (0.0..bins as f64).contains(&bin_of(hertz))) {
                let fault = fault!(
                    OperandValue,
                    "has no bins for {lowest} to {highest} Hz at a rate of {rate}"
                );
                return Err(fault.into());
            }
            // The mel scale is this logarithm, up to a factor that cancels.
            let [low, high] = [lowest, highest].map(|hertz| (hertz / 700.0).ln_1p());
            let edge = |index: usize| {
                let mel = low + (high - low) * index as f64 / (bands + 2) as f64;
                (bin_of(700.0 * mel.exp_m1()) as usize).min(bins - 1)
            };
            let mut weights = zeroed::<f64>(&shape)?;
            for band in 0..bands {
                let [start, peak, end] = [band, band + 1, band + 2].map(edge);
                for bin in start..peak {
                    weights[bin * bands + band] = (bin - start) as f64 / (peak - start) as f64;
                }
                weights[peak * bands + band] = 1.0;
                for bin in peak..end {
                    weights[bin * bands + band] = (end - bin) as f64 / (end - peak) as f64;
                }
            }
            cx.set_elements(0, weights)
        })
    }
}
