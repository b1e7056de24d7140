//! Normalizations without weights.

use itertools::Itertools;

use crate::op::{Infer, Inferred, Op, Operands, Param, Ran, Run, Stop, Typed};
use crate::ops::lanes::{Lanes, input_and_axis};
use crate::ops::support::{give, zero_if_empty};
use crate::tensor::Tensor;
use crate::types::Permutation;

/// Divides each element by `(bias + alpha · mean square)^beta`, over `size` neighbouring channels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LocalResponseNorm {
    /// The axis of the channels.
    pub axis: i64,
    /// The number of channels in the mean. Of an even number, more lie after the element.
    pub size: usize,
    /// The factor of the mean square.
    pub alpha: f32,
    /// The exponent.
    pub beta: f32,
    /// What is added before the exponent applies.
    pub bias: f32,
}

/// Divides each lane along `axis` by its norm. A lane of zeros stays as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LpNorm {
    /// The axis.
    pub axis: i64,
    /// The order of the norm.
    pub order: usize,
}

/// Subtracts the mean over `axes`, and divides by the standard deviation.
#[derive(Clone, Debug, PartialEq)]
pub struct MeanVarianceNorm {
    /// The axes. If there are none, all.
    pub axes: Vec<i64>,
    /// What is added to the standard deviation.
    pub epsilon: f32,
}

/// Gives the input after `change` has been applied to each lane along `axis`.
fn map_lanes(cx: &mut Run, axis: i64, change: &dyn Fn(&mut [f64])) -> Ran {
    let (input, axis) = input_and_axis(cx, axis)?;
    let (lanes, mut elements) = (Lanes::along(input.shape(), axis), input.to_floats()?);
    for start in lanes.starts() {
        let mut lane = lanes.positions(start).map(|at| elements[at]).collect_vec();
        change(&mut lane);
        lanes.positions(start).zip(lane).for_each(|(at, value)| elements[at] = value);
    }
    cx.set_elements(0, elements)
}

impl Op for LocalResponseNorm {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.axis(0, self.axis)?;
        cx.copy_shape(0, 0)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let [alpha, beta, bias] = [self.alpha, self.beta, self.bias].map(f64::from);
        map_lanes(cx, self.axis, &|lane| {
            let squares = lane.iter().map(|value| value * value).collect_vec();
            for (channel, value) in lane.iter_mut().enumerate() {
                let first = channel.saturating_sub(self.size.saturating_sub(1) / 2);
                let sum: f64 =
                    squares[first..squares.len().min(channel + self.size / 2 + 1)].iter().sum();
                *value /= (bias + alpha * sum / self.size as f64).powf(beta);
            }
        })
    }

    fn steps(&self, node: &Typed) -> Option<usize> {
        node.steps_per_element(self.size)
    }
}

impl Op for LpNorm {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.axis(0, self.axis)?;
        cx.copy_shape(0, 0)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let order = self.order as f64;
        map_lanes(cx, self.axis, &|lane| {
            // Dividing by the largest first keeps the powers in range.
            let largest = lane.iter().fold(0.0, |largest, value| value.abs().max(largest));
            if largest == 0.0 {
                return;
            }
            let unit = if largest.is_finite() { largest } else { 1.0 };
            let sum: f64 = lane.iter().map(|value| (value / unit).abs().powf(order)).sum();
            let norm = sum.powf(order.recip());
            lane.iter_mut().for_each(|value| *value = *value / unit / norm);
        })
    }
}

impl MeanVarianceNorm {
    fn axes(&self, cx: &Operands) -> Result<Vec<usize>, Stop> {
        match &self.axes[..] {
            [] => Ok((0..cx.rank(0)?).collect()),
            axes => cx.axes(&Param::ints(axes.iter().copied()), cx.rank(0)?),
        }
    }
}

impl Op for MeanVarianceNorm {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        self.axes(cx)?;
        cx.copy_shape(0, 0)
    }

    /// Runtimes disagree where the variance is 0.
    fn may_fold(&self) -> bool {
        false
    }

    fn run(&self, cx: &mut Run) -> Ran {
        zero_if_empty(cx, |cx| {
            let (input, axes) = (cx.tensor(0)?, cx.with_operands(|operands| self.axes(&operands))?);
            let order = (0..input.rank()).sorted_by_key(|axis| axes.contains(axis));
            let order = Permutation::new(order).expect("sorting keeps each axis once");
            let rows = input.transposed(order.axes())?;
            let mut elements = rows.to_floats()?;
            for row in elements.chunks_mut(axes.iter().map(|&axis| input.shape()[axis]).product()) {
                let mean = row.iter().sum::<f64>() / row.len() as f64;
                let variance =
                    row.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / row.len() as f64;
                let divisor = variance.sqrt() + f64::from(self.epsilon);
                row.iter_mut().for_each(|value| *value = (*value - mean) / divisor);
            }
            give(cx, 0, &Tensor::new(rows.shape(), elements)?.transposed(order.inverse().axes())?)
        })
    }
}
