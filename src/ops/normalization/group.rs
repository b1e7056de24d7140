//! Normalizing groups of channels within each sample.

use super::Moments;
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::op::{Cut, Infer, Inferred, Memory, Op, Piece, Ran, Run, Typed};
use crate::ops::support::{
    Real, expect_shape, for_each_chunk, split_evenly, values, with_real, zero_if_empty, zeroed,
};

/// Standardizes each channel of each sample. The operands are the input, a scale and a bias.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct InstanceNorm {
    /// What is added to the variance.
    pub epsilon: f32,
}

/// Standardizes each group of channels of each sample. The operands are the input, a scale and a
/// bias.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GroupNorm {
    /// The number of groups.
    pub groups: usize,
    /// What is added to the variance.
    pub epsilon: f32,
    /// The least precision of the statistics.
    pub stash: DataType,
    /// Whether scale and bias have an element for each group, not for each channel.
    pub scales_groups: bool,
}

fn expect_scale_and_bias(cx: &mut Infer, count: Dim) -> Inferred {
    let expected = [count];
    expect_shape(cx, 1, "scale", &expected)?;
    expect_shape(cx, 2, "bias", &expected)?;
    cx.copy_shape(0, 0)
}

fn normalize<T: Real>(cx: &mut Run, groups: usize, epsilon: f32) -> Ran {
    let shape = cx.tensor(0)?.shape();
    let input = values::<T>(cx.tensor(0)?)?;
    let (scale, bias) = (values::<T>(cx.tensor(1)?)?, values::<T>(cx.tensor(2)?)?);
    let sample_len = input.len() / shape[0];
    let (group_len, scaled_len) = (sample_len / groups, sample_len / scale.len());
    let mut output = zeroed::<T>(shape)?;
    for_each_chunk(&mut output, group_len, 3, &|index, slots| {
        let group = &input[index * group_len..][..group_len];
        let moments = Moments::of(group, epsilon);
        let parts = group.chunks(scaled_len).zip(slots.chunks_mut(scaled_len));
        for (channel, (part, slots)) in (index % groups * (group_len / scaled_len)..).zip(parts) {
            moments.apply(part, scale[channel], bias[channel], slots);
        }
    });
    cx.set_elements(0, output)
}

impl Op for InstanceNorm {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let channels = cx.shape_of_at_least(0, 2)?[1].clone();
        expect_scale_and_bias(cx, channels)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let input = cx.tensor(0)?;
        zero_if_empty(
            cx,
            |cx| with_real!(input.dtype(), T => normalize::<T>(cx, input.shape()[1], self.epsilon)),
        )
    }

    fn memory(&self, _: &Typed) -> Memory {
        Memory::OverwritesFirst
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        Some(cut.widened(2..cut.rank()).aligned().narrowing_lists(&[1, 2], cut.region.axis(1)))
    }
}

impl Op for GroupNorm {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let channels = cx.shape_of_at_least(0, 2)?[1].clone();
        split_evenly(cx, (0, 1), self.groups, "groups")?;
        expect_scale_and_bias(cx, if self.scales_groups { self.groups.into() } else { channels })
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let dtype = if self.stash == DataType::FLOAT64 { self.stash } else { cx.result_dtype(0)? };
        zero_if_empty(
            cx,
            |cx| with_real!(dtype, T => normalize::<T>(cx, self.groups, self.epsilon)),
        )
    }

    fn memory(&self, _: &Typed) -> Memory {
        Memory::OverwritesFirst
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        Some(cut.widened(1..cut.rank()).aligned())
    }
}
