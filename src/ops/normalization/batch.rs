//! Batch normalization.

use super::Moments;
use crate::dim::Dim;
use crate::op::{Cut, Infer, Inferred, Memory, Op, Piece, Ran, Run, RunError, Typed};
use crate::ops::support::{
    Real, expect_shape, for_each_chunk, known_of, sum_by, values, with_real, zeroed,
};

/// Standardizes each channel, which is axis 1. The operands are the input, a scale, a bias, a mean
/// and a variance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BatchNorm {
    /// What is added to the variance.
    pub epsilon: f32,
    /// The share of the given mean and variance in the running ones.
    pub momentum: f32,
    /// Whether the batch's own statistics are used. The running ones are then results 1 and 2.
    pub training: bool,
    /// Whether each spatial position has statistics of its own.
    pub per_position: bool,
}

impl Default for BatchNorm {
    fn default() -> Self {
        Self { epsilon: 1e-5, momentum: 0.9, training: false, per_position: false }
    }
}

impl BatchNorm {
    fn normalize<T: Real>(&self, cx: &mut Run) -> Ran {
        let operand = |position| Ok::<_, RunError>(values::<T>(cx.tensor(position)?)?);
        let (input, scale, bias) = (operand(0)?, operand(1)?, operand(2)?);
        let (mut mean, mut variance) = (operand(3)?, operand(4)?);
        let (shape, channels) = (cx.tensor(0)?.shape(), scale.len());
        let plane_len = if self.per_position { 1 } else { shape.iter().skip(2).product() };
        if self.training {
            let statistics = |channel| statistics(&input, plane_len, channels, channel);
            let (own_mean, own_variance): (Vec<T>, Vec<T>) = (0..channels).map(statistics).unzip();
            cx.set_elements(1, self.running(&mean, &own_mean))?;
            cx.set_elements(2, self.running(&variance, &own_variance))?;
            (mean, variance) = (own_mean.into(), own_variance.into());
        }
        let mut output = zeroed::<T>(shape)?;
        for_each_chunk(&mut output, plane_len, 1, &|index, slots| {
            let channel = index % channels;
            let moments = Moments::from_variance(mean[channel], variance[channel], self.epsilon);
            moments.apply(&input[index * plane_len..], scale[channel], bias[channel], slots);
        });
        cx.set_elements(0, output)
    }

    fn running<T: Real>(&self, given: &[T], own: &[T]) -> Vec<T> {
        let momentum = T::from_single(self.momentum);
        let blend = |(&given, &own): (&T, &T)| given * momentum + own * (T::ONE - momentum);
        given.iter().zip(own).map(blend).collect()
    }
}

/// The mean and the variance of one channel over the whole batch.
fn statistics<T: Real>(input: &[T], plane_len: usize, channels: usize, channel: usize) -> (T, T) {
    let planes = || input.chunks(plane_len.max(1)).skip(channel).step_by(channels);
    let count = T::from_count(input.len() / channels);
    let mean = planes().map(|plane| sum_by(plane, |value| value)).sum::<T>() / count;
    let squares = planes().map(|plane| sum_by(plane, |value| (value - mean) * (value - mean)));
    (mean, squares.sum::<T>() / count)
}

impl Op for BatchNorm {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        for result in 1..cx.result_count() {
            cx.set_dtype(result, cx.dtype(3).ok());
            cx.copy_shape(result, 3).ok();
        }
        let mut shape = cx.shape_of_at_least(0, 1)?.to_vec();
        let mut expected = match &shape[1..] {
            [] => vec![Dim::ONE],
            sample if self.per_position => sample.to_vec(),
            sample => sample[..1].to_vec(),
        };
        for (position, name) in (1..).zip(["scale", "bias", "mean", "variance"]) {
            expect_shape(cx, position, name, &expected)?;
            if let Ok(found) = cx.shape(position) {
                expected[0] = known_of(&expected[0], &found[0]);
            }
        }
        if let Some(channels) = shape.get_mut(1) {
            *channels = expected.swap_remove(0);
        }
        cx.set_shape(0, shape)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        if self.training && cx.result_count() > 3 {
            return Err(RunError::Unsupported("the saved mean and variance".into()));
        }
        with_real!(cx.result_dtype(0)?, T => self.normalize::<T>(cx))
    }

    fn may_fold(&self) -> bool {
        !self.training
    }

    fn memory(&self, _: &Typed) -> Memory {
        if self.training { Memory::Fresh } else { Memory::OverwritesFirst }
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        let is_per_channel = !self.training && !self.per_position && cut.rank() > 1;
        is_per_channel.then(|| cut.aligned().narrowing_lists(&[1, 2, 3, 4], cut.region.axis(1)))
    }
}
