//! The bias and the activation that follow a linear layer.

use crate::op::{Infer, Inferred, Op, Ran, Run};
use crate::ops::support::{apply, expect_shape, give};
use crate::ops::wide::widened;
use crate::ops::{Binary, Unary};

/// Adds an optional bias along the last axis, and applies GELU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BiasGelu {
    /// Whether GELU is approximated with `tanh`.
    pub tanh: bool,
}

impl Op for BiasGelu {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let shape = cx.shape_of_at_least(0, 1)?;
        expect_shape(cx, 1, "bias", &shape[shape.len() - 1..])?;
        cx.copy_shape(0, 0)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let mut sum = widened(cx.tensor(0)?)?;
        if let Some(bias) = cx.optional(1) {
            sum = apply(&Binary::Add, &[&sum, &widened(bias)?])?;
        }
        give(cx, 0, &apply(&Unary::Gelu { tanh: self.tanh }, &[&sum])?)
    }
}
