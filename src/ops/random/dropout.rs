//! Dropout.

use super::generator;
use crate::dtype::DataType;
use crate::fault;
use crate::op::{Effect, Infer, Inferred, Memory, Op, Param, Ran, Run, RunError, Typed};
use crate::ops::support::give;
use crate::tensor::Tensor;

/// In training, zeroes a random share of the elements and scales up the rest. Otherwise it gives
/// its input. The second result marks the elements that were kept.
#[derive(Clone, Debug, PartialEq)]
pub struct Dropout {
    /// The share that is zeroed. It is a half if absent.
    pub ratio: Param,
    /// Whether it trains. It is absent if the op is known to change nothing.
    pub training: Param,
    /// The seed of its random numbers.
    pub seed: Option<i64>,
    /// Whether the second result is boolean. Otherwise it has the input's dtype.
    pub boolean_mask: bool,
}

impl Dropout {
    /// Whether the first result is always the input.
    pub fn is_inference(&self) -> bool {
        !self.training.is_present()
    }
}

fn single(cx: &Run, param: &Param, default: f64) -> Result<f64, RunError> {
    let Some(tensor) = cx.optional(param) else { return Ok(default) };
    match tensor.to_floats()?[..] {
        [number] => Ok(number),
        _ => Err(fault!(Rank, "needs a single number, but gets {}", tensor.len()).into()),
    }
}

impl Op for Dropout {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        if self.boolean_mask {
            cx.set_dtype(1, DataType::BOOL);
        }
        cx.copy_shape(0, 0)?;
        cx.copy_shape(1, 0)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (input, ratio) = (cx.tensor(0)?, single(cx, &self.ratio, 0.5)?);
        if single(cx, &self.training, 0.0)? == 0.0 || ratio == 0.0 {
            if cx.result_count() > 1 {
                give(cx, 1, &Tensor::scalar(true).broadcast_to(input.shape())?)?;
            }
            return cx.set(0, input.clone());
        }
        if !(0.0..1.0).contains(&ratio) {
            return Err(
                fault!(OperandValue, "needs a ratio from 0 to below 1, but gets {ratio}").into()
            );
        }
        let mut random = generator(cx, self.seed.map(|seed| seed as u64))?;
        let kept: Vec<bool> = (0..input.len()).map(|_| random.f64() >= ratio).collect();
        let scaled = |(value, &kept): (f64, &bool)| value * f64::from(kept) / (1.0 - ratio);
        cx.set_elements(0, input.to_floats()?.into_iter().zip(&kept).map(scaled).collect())?;
        cx.set_elements(1, kept)
    }

    fn effect(&self) -> Effect {
        if self.is_inference() { Effect::Pure } else { Effect::Random }
    }

    /// Runtimes disagree about the second result outside training.
    fn may_fold(&self) -> bool {
        false
    }

    fn memory(&self, _: &Typed) -> Memory {
        if self.is_inference() { Memory::view_from(0) } else { Memory::Fresh }
    }
}
