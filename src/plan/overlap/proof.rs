//! Proving an overlap by stepping through a kernel's loops. It knows nothing of safe distances.

use itertools::{Itertools, iproduct};

use crate::ir::{Node, Value};
use crate::ops::{Conv, Pad, PadMode, Pool, Window};
use crate::types::Layout;

/// A kernel at work on two buffers in one memory.
struct Kernel {
    /// The address of the operand, and the bytes of each element.
    operand: u64,
    read_bytes: u64,
    /// The address of the next write, and the bytes of each.
    next: u64,
    written_bytes: u64,
}

impl Kernel {
    /// Reads the operand from element `lowest` on, if at all, and writes one element. Says whether
    /// the read was above everything written.
    fn step(&mut self, lowest: Option<usize>) -> bool {
        let is_intact =
            lowest.is_none_or(|lowest| self.next <= self.operand + lowest as u64 * self.read_bytes);
        self.next += self.written_bytes;
        is_intact
    }

    /// Loops over images, rows, columns and channels, each of which reads its group in a window.
    fn slide(
        &mut self,
        node: Node,
        window: &Window,
        taps: &[usize],
        groups: usize,
    ) -> Option<bool> {
        let sizes = |value: Option<Value>| <[usize; 4]>::try_from(&value?.ty().sizes()?[..]).ok();
        let ([_, height, width, depth], [images, rows, columns, channels]) =
            (sizes(node.operand(0))?, sizes(node.result(0))?);
        let first_inside = |axis: usize, size: usize, position: usize| {
            let (start, (padding, _)) =
                (position * window.stride(axis), window.pads(axis, size, taps[axis]));
            let mut inside = (0..taps[axis])
                .filter_map(|tap| (start + tap * window.dilation(axis)).checked_sub(padding));
            inside.find(|&index| index < size)
        };
        let group_starts = (0..channels)
            .map(|channel| channel / (channels / groups) * (depth / groups))
            .collect_vec();
        Some(iproduct!(0..images, 0..rows, 0..columns).all(|(image, row, column)| {
            let corner = first_inside(0, height, row).zip(first_inside(1, width, column));
            let pixel = corner.map(|(y, x)| ((image * height + y) * width + x) * depth);
            group_starts.iter().all(|start| self.step(pixel.map(|pixel| pixel + start)))
        }))
    }

    /// Loops over the result, and copies the operand's next element wherever there is no border.
    fn pad(&mut self, node: Node, pad: &Pad) -> Option<bool> {
        let (input, output) = (node.operand(0)?.ty().sizes()?, node.result(0)?.ty().sizes()?);
        let widths = pad.resolve(&node.typed().operands()).ok()?;
        let befores: Vec<usize> = widths
            .iter()
            .map(|(before, after)| after.as_usize().and(before.as_usize()))
            .collect::<Option<_>>()?;
        let is_inside = |axis: usize, index: usize| {
            (befores[axis]..befores[axis] + input[axis]).contains(&index)
        };
        let (last, mut unread) = (output.len().checked_sub(1)?, 0..);
        Some(output[..last].iter().map(|&size| 0..size).multi_cartesian_product().all(|lane| {
            let is_lane_inside =
                lane.into_iter().enumerate().all(|(axis, index)| is_inside(axis, index));
            (0..output[last]).all(|index| {
                self.step(if is_lane_inside && is_inside(last, index) {
                    unread.next()
                } else {
                    None
                })
            })
        }))
    }
}

/// Whether a kernel that writes the result of `node` in order, from the address `result`, reads each
/// element of the first operand at the address `operand` before it overwrites it.
pub(in crate::plan) fn reads_before_overwriting(node: Node, operand: u64, result: u64) -> bool {
    let run = || {
        let bytes = |value: Option<Value>| {
            Some(u64::from(value?.dtype()?.bits().filter(|bits| bits % 8 == 0)? / 8))
        };
        let mut kernel = Kernel {
            operand,
            read_bytes: bytes(node.operand(0))?,
            next: result,
            written_bytes: bytes(node.result(0))?,
        };
        let op = node.op()?.unwrapped();
        if let Some(conv) = op.downcast::<Conv>().filter(|conv| conv.layout == Layout::ChannelsLast)
        {
            let weight = node.operand(1)?.ty().sizes()?;
            kernel.slide(
                node,
                &conv.window,
                &weight[conv.filter.spatial_axes(weight.len())],
                conv.groups,
            )
        } else if let Some(pool) =
            op.downcast::<Pool>().filter(|pool| pool.layout == Layout::ChannelsLast)
        {
            kernel.slide(
                node,
                &pool.window,
                &pool.window.kernel,
                node.result(0)?.shape()?.last()?.as_usize()?,
            )
        } else {
            kernel.pad(node, op.downcast::<Pad>().filter(|pad| pad.mode == PadMode::Constant)?)
        }
    };
    run() == Some(true)
}
