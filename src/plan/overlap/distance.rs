//! The least distance at which a result may start below its operand.
//!
//! Before an element is computed, all earlier ones are written. So the distance is the most by which
//! an element's offset in the result exceeds the lowest offset that it reads. Both offsets are sums
//! over the axes, so each axis gives its own share.

use crate::ir::Node;
use crate::ops::{Conv, Pad, PadMode, Pool, Window};
use crate::types::{Layout, Sizes};

/// How the lowest index that is read moves along one axis of the result.
#[derive(Clone, Copy)]
struct Advance {
    /// It moves by `stride` once in every `period` indices.
    stride: usize,
    period: usize,
    /// It starts this far before the operand.
    padding: usize,
}

impl Advance {
    const IN_STEP: Self = Self { stride: 1, period: 1, padding: 0 };

    /// The most by which the result gets ahead along an axis of `size`, given the bytes per index.
    /// The lead grows within the padding, and is linear beyond it.
    fn lead(self, size: usize, written: i128, read: i128) -> i128 {
        let turn = self.padding / self.stride;
        let lead_at = |index: usize| {
            let lowest =
                ((index / self.period) as i128 * self.stride as i128 - self.padding as i128).max(0);
            index as i128 * written - lowest * read
        };
        let corners = [self.period - 1, turn, turn.saturating_add(1), size - 1];
        corners.into_iter().map(|index| lead_at(index.min(size - 1))).max().unwrap_or(0)
    }
}

/// The distance in bytes, for a channels-last convolution or pool, or a constant border.
pub(super) fn safe_distance(node: Node) -> Option<u64> {
    let (operand, result) = (node.operand(0)?, node.result(0)?);
    let (input, output) = (operand.ty().sizes()?, result.ty().sizes()?);
    if input.contains(&0) || output.contains(&0) {
        return None;
    }
    let element_bytes = |bits: u32| bits.is_multiple_of(8).then_some(i128::from(bits / 8));
    let (mut read, mut written) =
        (element_bytes(operand.dtype()?.bits()?)?, element_bytes(result.dtype()?.bits()?)?);
    let mut distance = 0;
    for (axis, advance) in advances(node, &input, &output)?.into_iter().enumerate().rev() {
        distance += advance.lead(output[axis], written, read);
        (read, written) = (read * input[axis] as i128, written * output[axis] as i128);
    }
    distance.try_into().ok()
}

fn advances(node: Node, input: &Sizes, output: &Sizes) -> Option<Vec<Advance>> {
    let (op, rank) = (node.op()?.unwrapped(), input.len());
    let sliding = |layout: Layout, window: &Window, kernel: &[usize], channels: Advance| {
        let spatial = kernel.iter().enumerate().map(|(axis, &taps)| Advance {
            stride: window.stride(axis),
            period: 1,
            padding: window.pads(axis, input[axis + 1], taps).0,
        });
        (layout == Layout::ChannelsLast)
            .then(|| [Advance::IN_STEP].into_iter().chain(spatial).chain([channels]).collect())
    };
    if let Some(conv) = op.downcast::<Conv>() {
        let (stride, period) = (input[rank - 1] / conv.groups, output[rank - 1] / conv.groups);
        let kernel = &node.operand(1)?.ty().sizes()?[conv.filter.spatial_axes(rank)];
        return sliding(conv.layout, &conv.window, kernel, Advance { stride, period, padding: 0 });
    }
    if let Some(pool) = op.downcast::<Pool>() {
        return sliding(pool.layout, &pool.window, &pool.window.kernel, Advance::IN_STEP);
    }
    let pad = op.downcast::<Pad>().filter(|pad| pad.mode == PadMode::Constant)?;
    let widths = pad.resolve(&node.typed().operands()).ok()?;
    widths
        .iter()
        .map(|(before, after)| {
            Some(Advance { padding: after.as_usize().and(before.as_usize())?, ..Advance::IN_STEP })
        })
        .collect()
}
