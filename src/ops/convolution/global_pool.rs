//! Reducing each channel of a feature map to one number.

use super::{PoolKind, channels_first_input, feature_map};
use crate::dim::Dim;
use crate::op::{Cut, Infer, Inferred, Op, Piece, Ran, Run};
use crate::ops::support::{Real, sum_by, values, with_real, zeroed};
use crate::tensor::Tensor;
use crate::types::Layout;

/// A pool whose one window is the whole input. The spatial axes stay, with size 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GlobalPool {
    /// What it makes of a channel. There is no padding to count.
    pub kind: PoolKind,
    /// The layout of the input and of the result.
    pub layout: Layout,
}

impl GlobalPool {
    fn reduce<T: Real>(&self, plane: &[T]) -> T {
        match self.kind {
            PoolKind::Max => plane.iter().copied().fold(T::LOWEST, T::greater),
            PoolKind::Average { .. } => sum_by(plane, |value| value) / T::from_count(plane.len()),
            PoolKind::Lp(order) => {
                let order = T::from_count(order);
                sum_by(plane, |value| value.abs().powf(order)).powf(order.recip())
            }
        }
    }

    fn pool<T: Real>(&self, cx: &mut Run, input: &Tensor) -> Ran {
        let (channels, spatial) = input.shape().split_at(2);
        let (elements, plane_len) = (values::<T>(input)?, spatial.iter().product());
        let mut output = zeroed(channels)?;
        for (index, slot) in output.iter_mut().enumerate() {
            *slot = self.reduce(&elements[index * plane_len..][..plane_len]);
        }
        cx.set_elements(0, output)
    }
}

impl Op for GlobalPool {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let input = cx.shape_of_at_least(0, 2)?;
        let channels = input[self.layout.channel_axis(input.len())].clone();
        let spatial = vec![Dim::ONE; input.len() - 2];
        cx.set_shape(0, feature_map(self.layout, input[0].clone(), channels, spatial))
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let input = channels_first_input(cx, self.layout)?;
        with_real!(input.dtype(), T => self.pool::<T>(cx, &input))
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        let kept = [0, self.layout.channel_axis(cut.rank())].into_iter();
        Some(kept.fold(cut.piece(), |piece, axis| piece.narrowing(0, axis, cut.region.axis(axis))))
    }
}
