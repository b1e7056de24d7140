//! Transposed convolution.

use super::conv::biased;
use super::filter::Filtering;
use super::sweep::Sweep;
use super::{FilterLayout, Padding, Window};
use super::{channels_first_input, channels_first_shape, feature_map, give_in_layout};
use crate::dim::Dim;
use crate::fault;
use crate::op::{Cut, Infer, Inferred, Op, Piece, Ran, Run, RunError, Typed};
use crate::ops::support::{
    Matrix, Real, expect_shape, for_each_chunk, multiply_add, split_evenly, values, with_real,
    zero_if_empty, zeroed,
};
use crate::tensor::Tensor;
use crate::types::Layout;

/// Spreads each input element over a window of the result, and adds a bias if there is a third
/// operand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConvTranspose {
    /// The layout of the input and of the result.
    pub layout: Layout,
    /// The layout of the weight, whose output channels are those of one group.
    pub filter: FilterLayout,
    /// How the weight moves over the result. Its padding is cut off.
    pub window: Window,
    /// The number of groups of channels that are convolved apart.
    pub groups: usize,
    /// What is added at the end of each spatial axis. If empty, nothing.
    pub output_padding: Vec<usize>,
    /// The result's spatial sizes, which then decide the padding. If empty, they follow from it.
    pub output_shape: Vec<usize>,
}

impl ConvTranspose {
    /// The size of a spatial axis before its padding is cut off.
    fn full_size(&self, axis: usize, input: &Dim, kernel: &Dim) -> Dim {
        let added = self.output_padding.get(axis).copied().unwrap_or(0);
        (input - 1) * Dim::from(self.window.stride(axis))
            + self.window.symbolic_extent(axis, kernel)
            + Dim::from(added)
    }

    fn output_size(&self, axis: usize, input: &Dim, kernel: &Dim) -> Dim {
        let full = self.full_size(axis, input, kernel);
        match (self.output_shape.get(axis), self.window.padding.explicit(axis)) {
            (Some(&size), _) => size.into(),
            (None, Some((before, after))) => full - Dim::from(before + after),
            (None, None) => full.minimum(&(input * Dim::from(self.window.stride(axis)))),
        }
    }

    /// The sweep of the convolution that this one is the transpose of.
    fn sweep(
        &self,
        input: &[usize],
        kernel: &[usize],
        output: &[usize],
    ) -> Result<Sweep, RunError> {
        Sweep::padded(&self.window, [output, kernel, input], |axis| {
            let explicit = self.window.padding.explicit(axis);
            explicit.filter(|_| self.output_shape.is_empty()).unwrap_or_else(|| {
                let full = self.full_size(axis, &input[axis].into(), &kernel[axis].into());
                let full = full.as_usize().unwrap_or(0);
                self.window.padding.split(full.saturating_sub(output[axis]))
            })
        })
    }

    /// Works on a channels-first `input` and an IOHW `weight`, for a non-empty `shape`.
    fn spread<T: Real>(
        &self,
        input: &Tensor,
        weight: &Tensor,
        bias: Option<&Tensor>,
        shape: &[usize],
    ) -> Result<Tensor, RunError> {
        let mut output = biased::<T>(shape, bias)?;
        if input.is_empty() {
            return Ok(Tensor::new(shape, output)?);
        }
        let sweep = self.sweep(&input.shape()[2..], &weight.shape()[2..], &shape[2..])?;
        let (inputs, outputs) = (input.shape()[1] / self.groups, weight.shape()[1]);
        let (input_len, output_len, taps) = (sweep.output_len(), sweep.input_len(), sweep.taps());
        let (input, weight) = (values::<T>(input)?, values::<T>(weight)?);
        for block in sweep.blocks(outputs * taps) {
            let (runs, width) = (sweep.runs(block.clone())?, block.len());
            let filters = weight.chunks(inputs * outputs * taps).cycle();
            let groups = input.chunks(inputs * input_len).zip(filters);
            for ((input, filter), planes) in groups.zip(output.chunks_mut(outputs * output_len)) {
                let mut columns = zeroed::<T>(&[outputs, taps, width])?;
                let filter = Matrix::new(filter, inputs, outputs * taps).transposed();
                let input =
                    Matrix::with_row_stride(&input[block.start..], inputs, width, input_len);
                multiply_add(filter, input, &mut columns, width);
                for_each_chunk(planes, output_len, taps * width / output_len, &|channel, plane| {
                    for run in &runs {
                        let row = &columns[(channel * taps + run.tap) * width..];
                        run.positions().for_each(|(from, to)| plane[to] += row[from]);
                    }
                });
            }
        }
        Ok(Tensor::new(shape, output)?)
    }
}

impl Op for ConvTranspose {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let dims = Filtering::read(cx, 1, self.filter, &self.window)?;
        let (rank, axes) = (dims.rank(), dims.kernel.len());
        for (name, list) in [("padding", &self.output_padding), ("sizes", &self.output_shape)] {
            if let len = list.len()
                && ![0, axes].contains(&len)
            {
                let fault = fault!(
                    Rank,
                    "has output {name} for {len} spatial axes, but its input has {axes}"
                );
                return Err(fault.operand(0).into());
            }
        }
        let input_axis = self.filter.input_axis(rank);
        let channel_axis = self.layout.channel_axis(rank);
        dims.expect_channels(channel_axis, &dims.weight[input_axis], (1, input_axis))?;
        split_evenly(cx, (1, input_axis), self.groups, "groups")?;
        let channels = &dims.weight[self.filter.output_axis(rank)] * Dim::from(self.groups);
        expect_shape(cx, 2, "bias", std::slice::from_ref(&channels))?;

        let size = |(index, axis)| self.output_size(index, &dims.input[axis], &dims.kernel[index]);
        let spatial = self.layout.spatial_axes(rank).enumerate().map(size).collect();
        cx.set_shape(0, feature_map(self.layout, dims.input[0].clone(), channels, spatial))
    }

    fn run(&self, cx: &mut Run) -> Ran {
        zero_if_empty(cx, |cx| {
            let input = channels_first_input(cx, self.layout)?;
            let order = self.filter.permutation_to(FilterLayout::Iohw, input.rank());
            let weight = cx.tensor(1)?.transposed(order.axes())?;
            let (bias, shape) = (cx.optional(2), channels_first_shape(cx, self.layout)?);
            let output =
                with_real!(input.dtype(), T => self.spread::<T>(&input, &weight, bias, &shape))?;
            give_in_layout(cx, 0, self.layout, &output)
        })
    }

    /// Each element of the input takes one multiplication for each weight of its channel.
    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        let (input, weight) = (node.operands().shape(0).ok()?, node.operands().shape(1).ok()?);
        let input_axis = self.filter.input_axis(weight.len());
        let per_element = weight.iter().enumerate().filter(|&(axis, _)| axis != input_axis);
        Some(per_element.map(|(_, dim)| dim).chain(input).product())
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        let (rank, input, filter) = (cut.rank(), cut.operand_sizes(0)?, cut.operand_sizes(1)?);
        let (channels, kernel) =
            (self.layout.channel_axis(rank), &filter[self.filter.spatial_axes(rank)]);
        let cut = cut.widened((self.groups > 1).then_some(channels));
        let mut piece = cut.piece().narrowing(0, 0, cut.region.axis(0));
        if cut.divides(channels) {
            piece = piece
                .narrowing(1, self.filter.output_axis(rank), cut.region.axis(channels))
                .narrowing_lists(&[2], cut.region.axis(channels));
        }
        if !self.layout.spatial_axes(rank).any(|axis| cut.divides(axis)) {
            return Some(piece);
        }
        let (mut pads, mut output_padding) = (Vec::new(), Vec::new());
        for (index, axis) in self.layout.spatial_axes(rank).enumerate() {
            let (before, _) =
                self.window.padding.explicit(index).filter(|_| self.output_shape.is_empty())?;
            let (stride, extent) =
                (self.window.stride(index), self.window.extent(index, kernel[index]));
            // Positions count from the start of the padding that is cut off.
            let (start, end) =
                (cut.region.lower()[axis] + before, cut.region.upper()[axis] + before);
            let read = (start + 1).saturating_sub(extent).div_ceil(stride)
                ..end.div_ceil(stride).min(input[axis]);
            let spread_end = (read.start * stride) + read.len().checked_sub(1)? * stride + extent;
            pads.push((start.checked_sub(read.start * stride)?, spread_end.saturating_sub(end)));
            output_padding
                .push(Some(end.saturating_sub(spread_end)).filter(|&added| added < stride)?);
            piece = piece.narrowing(0, axis, read);
        }
        let window = Window { padding: Padding::Explicit(pads), ..self.window.clone() };
        Some(piece.computed_by(Self { window, output_padding, ..self.clone() }))
    }
}
