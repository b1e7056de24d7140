//! Tensors of random numbers.

use std::f64::consts::TAU;

use fastrand::Rng;

use super::generator;
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::fault;
use crate::op::{Effect, Infer, Inferred, Op, Ran, Run};
use crate::ops::normalization::softmax_in_place;
use crate::ops::support::{zero_if_empty, zeroed};

/// Where random numbers come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Distribution {
    /// Evenly from a range.
    Uniform {
        /// Its start.
        low: f32,
        /// Its end.
        high: f32,
    },
    /// The bell curve.
    Normal {
        /// Its centre.
        mean: f32,
        /// Its standard deviation.
        scale: f32,
    },
    /// 1 with the probability that the operand holds in the same place, and else 0.
    Bernoulli,
}

/// Fills a tensor with independent random numbers.
#[derive(Clone, Debug, PartialEq)]
pub struct Random {
    /// Where they come from.
    pub distribution: Distribution,
    /// The result's shape. Without it, that is the operand's.
    pub shape: Option<Vec<usize>>,
    /// The result's dtype. Without it, that is the operand's.
    pub dtype: Option<DataType>,
    /// The seed of its random numbers.
    pub seed: Option<f32>,
}

/// Draws classes for each row of its operand, which holds their unnormalized log-probabilities.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Multinomial {
    /// How many it draws for each row.
    pub samples: usize,
    /// The result's dtype.
    pub dtype: DataType,
    /// The seed of its random numbers.
    pub seed: Option<f32>,
}

fn seed_bits(seed: Option<f32>) -> Option<u64> {
    seed.map(|seed| seed.to_bits().into())
}

/// A normal deviate, by the Box–Muller transform.
fn standard_normal(random: &mut Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos()
}

impl Op for Random {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, self.dtype.or(cx.dtype(0).ok()));
        match &self.shape {
            Some(shape) => {
                cx.set_shape(0, shape.iter().copied().map(Dim::from).collect::<Vec<_>>())
            }
            None => cx.copy_shape(0, 0),
        }
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let mut random = generator(cx, seed_bits(self.seed))?;
        let mut numbers = match self.distribution {
            Distribution::Bernoulli => cx.tensor(0)?.to_floats()?,
            _ => zeroed(&cx.result_shape(0)?)?,
        };
        for number in &mut numbers {
            *number = match self.distribution {
                Distribution::Uniform { low, high } => {
                    f64::from(low) + (f64::from(high) - f64::from(low)) * random.f64()
                }
                Distribution::Normal { mean, scale } => {
                    f64::from(mean) + f64::from(scale) * standard_normal(&mut random)
                }
                Distribution::Bernoulli => f64::from(random.f64() < *number),
            };
        }
        cx.set_elements(0, numbers)
    }

    fn effect(&self) -> Effect {
        Effect::Random
    }
}

impl Op for Multinomial {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, self.dtype);
        let [batch, classes] = cx.ranked(0)?;
        if classes == 0 {
            return Err(fault!(ElementCount, "has no class to draw").dim(0, 1).into());
        }
        cx.set_shape(0, [batch, self.samples.into()])
    }

    fn run(&self, cx: &mut Run) -> Ran {
        zero_if_empty(cx, |cx| {
            let mut random = generator(cx, seed_bits(self.seed))?;
            let (mut scores, classes) = (cx.tensor(0)?.to_floats()?, cx.tensor(0)?.shape()[1]);
            let mut drawn = zeroed::<i64>(&cx.result_shape(0)?)?;
            for (row, slots) in scores.chunks_mut(classes).zip(drawn.chunks_mut(self.samples)) {
                softmax_in_place(row);
                (1..classes).for_each(|class| row[class] += row[class - 1]);
                slots.fill_with(|| {
                    let share = random.f64();
                    row[..classes - 1].partition_point(|&total| total <= share) as i64
                });
            }
            cx.set_elements(0, drawn)
        })
    }

    fn effect(&self) -> Effect {
        Effect::Random
    }
}
