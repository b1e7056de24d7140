//! Ops that rescale elements by statistics of their neighbours.

mod batch;
mod group;
mod layer;
mod loss;
mod skip;
mod softmax;
mod unweighted;

pub use batch::BatchNorm;
pub use group::{GroupNorm, InstanceNorm};
pub use layer::{LayerNorm, RmsNorm};
pub use loss::{LogLikelihoodLoss, LossReduction};
pub use skip::SkipNorm;
pub(crate) use softmax::softmax_in_place;
pub use softmax::{Softmax, SoftmaxKind};
pub use unweighted::{LocalResponseNorm, LpNorm, MeanVarianceNorm};

use crate::ops::support::{Real, sum_by};

/// The mean of some elements, and the factor that gives them a variance of 1.
#[derive(Clone, Copy)]
struct Moments<T> {
    mean: T,
    inverse_deviation: T,
}

impl<T: Real> Moments<T> {
    fn of(elements: &[T], epsilon: f32) -> Self {
        let mean = sum_by(elements, |value| value) / T::from_count(elements.len());
        Self::about(mean, elements, epsilon)
    }

    /// The moments of elements whose mean is taken to be `mean`.
    fn about(mean: T, elements: &[T], epsilon: f32) -> Self {
        let squares = sum_by(elements, |value| (value - mean) * (value - mean));
        Self::from_variance(mean, squares / T::from_count(elements.len()), epsilon)
    }

    fn from_variance(mean: T, variance: T, epsilon: f32) -> Self {
        Self { mean, inverse_deviation: (variance + T::from_single(epsilon)).sqrt().recip() }
    }

    /// Standardizes `elements` into `slots`, with one scale and one bias for all.
    fn apply(self, elements: &[T], scale: T, bias: T, slots: &mut [T]) {
        let factor = self.inverse_deviation * scale;
        for (slot, &value) in slots.iter_mut().zip(elements) {
            *slot = (value - self.mean) * factor + bias;
        }
    }
}
