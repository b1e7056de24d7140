//! Convolution.

use super::filter::Filtering;
use super::sweep::Sweep;
use super::{FilterLayout, Padding, Window};
use super::{channels_first_input, channels_first_shape, feature_map, give_in_layout};
use crate::dim::Dim;
use crate::fault;
use crate::op::{Cut, Infer, Inferred, Op, Operands, Piece, Ran, Run, RunError, Stop, Typed};
use crate::ops::support::{
    Matrix, Real, expect_shape, for_each_chunk, multiply_add, split_evenly, values, with_real,
    zero_if_empty, zeroed,
};
use crate::tensor::Tensor;
use crate::types::Layout;

/// Convolves its input with a weight, and adds a bias if there is a third operand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conv {
    /// The layout of the input and of the result.
    pub layout: Layout,
    /// The layout of the weight, whose input channels are those of one group.
    pub filter: FilterLayout,
    /// How the weight moves over the input.
    pub window: Window,
    /// The number of groups of channels that are convolved apart.
    pub groups: usize,
}

impl Conv {
    /// The result's dims, with the weight and the bias at these positions.
    pub(crate) fn result_shape(
        &self,
        cx: &Operands,
        weight: usize,
        bias: Option<usize>,
    ) -> Result<Vec<Dim>, Stop> {
        let dims = Filtering::read(cx, weight, self.filter, &self.window)?;
        let rank = dims.rank();
        let (input_axis, output_axis) =
            (self.filter.input_axis(rank), self.filter.output_axis(rank));
        let expected = &dims.weight[input_axis] * Dim::from(self.groups);
        dims.expect_channels(self.layout.channel_axis(rank), &expected, (weight, input_axis))?;
        split_evenly(cx, (weight, output_axis), self.groups, "groups")?;
        let channels = &dims.weight[output_axis];
        if let Some(bias) = bias {
            expect_shape(cx, bias, "bias", std::slice::from_ref(channels))?;
        }

        let mut spatial = Vec::with_capacity(rank);
        for (index, axis) in self.layout.spatial_axes(rank).enumerate() {
            let (input, kernel) = (&dims.input[axis], &dims.kernel[index]);
            let size = self.window.output_size(index, input, kernel);
            if size.as_int().is_some_and(|size| size <= 0) && *input != 0 {
                let extent = self.window.symbolic_extent(index, kernel);
                let fault =
                    fault!(NegativeSize, "cannot fit a window of {extent} in an axis of {input}");
                return Err(fault.dim(0, axis).into());
            }
            spatial.push(size);
        }
        Ok(feature_map(self.layout, dims.input[0].clone(), channels.clone(), spatial))
    }

    /// Each element of the result takes one multiplication for each weight of its channel.
    pub(crate) fn count_multiplications(&self, node: &Typed, weight: usize) -> Option<Dim> {
        let weight = node.operands().shape(weight).ok()?;
        let output_axis = self.filter.output_axis(weight.len());
        let per_element = weight.iter().enumerate().filter(|&(axis, _)| axis != output_axis);
        Some(per_element.map(|(_, dim)| dim).chain(node.result_shape(0)?).product())
    }

    /// Convolves a channels-first `input` with an OIHW `weight`, into a non-empty `shape`.
    pub(crate) fn convolve<T: Real>(
        &self,
        input: &Tensor,
        weight: &Tensor,
        bias: Option<&Tensor>,
        shape: &[usize],
    ) -> Result<Tensor, RunError> {
        let mut output = biased::<T>(shape, bias)?;
        if !input.is_empty() {
            let sweep =
                Sweep::new(&self.window, &input.shape()[2..], &weight.shape()[2..], &shape[2..])?;
            let group = Group { inputs: weight.shape()[1], outputs: shape[1] / self.groups, sweep };
            let (input, weight) = (values::<T>(input)?, values::<T>(weight)?);
            if group.inputs == 1 && self.groups > 1 {
                group.convolve_directly(&input, &weight, &mut output)?;
            } else {
                group.convolve_by_products(&input, &weight, &mut output)?;
            }
        }
        Ok(Tensor::new(shape, output)?)
    }

    /// The piece and its convolution, with the weight and the lists of a number per output channel
    /// at these positions. Channels are cut anywhere in one group, or else between groups.
    pub(crate) fn piece_with(
        &self,
        cut: &Cut,
        weight: usize,
        lists: &[usize],
    ) -> Option<(Piece, Self)> {
        let (rank, filter) = (cut.rank(), cut.operand_sizes(weight)?);
        let axis = self.layout.channel_axis(rank);
        let (inputs, outputs) =
            (filter[self.filter.input_axis(rank)], cut.sizes[axis] / self.groups);
        let wanted = cut.region.axis(axis);
        let groups = wanted.start / outputs..wanted.end.div_ceil(outputs);
        let channels =
            if groups.len() == 1 { wanted } else { groups.start * outputs..groups.end * outputs };
        let cut = cut.with_axis(axis, channels.clone());
        let (covered, window) =
            self.window.over_piece(&cut, self.layout, &filter[self.filter.spatial_axes(rank)])?;
        let piece = cut
            .piece()
            .reading(0, covered.with_axis(axis, groups.start * inputs..groups.end * inputs))
            .narrowing(weight, self.filter.output_axis(rank), channels.clone())
            .narrowing_lists(lists, channels);
        Some((piece, Self { window, groups: groups.len(), ..*self }))
    }
}

/// A channels-first feature map whose every plane holds its channel's bias.
pub(super) fn biased<T: Real>(shape: &[usize], bias: Option<&Tensor>) -> Result<Vec<T>, RunError> {
    let mut output = zeroed(shape)?;
    if let Some(bias) = bias {
        let planes = output.chunks_mut(shape[2..].iter().product());
        planes.zip(values::<T>(bias)?.iter().cycle()).for_each(|(plane, &bias)| plane.fill(bias));
    }
    Ok(output)
}

/// The channels of one group, and the window's way over each.
struct Group {
    inputs: usize,
    outputs: usize,
    sweep: Sweep,
}

impl Group {
    /// For groups of one input channel, which are too small for matrix products to pay.
    fn convolve_directly<T: Real>(&self, input: &[T], weight: &[T], output: &mut [T]) -> Ran {
        let (taps, input_len) = (self.sweep.taps(), self.sweep.input_len());
        let runs = self.sweep.runs(0..self.sweep.output_len())?;
        for_each_chunk(output, self.sweep.output_len(), taps, &|index, sums| {
            let plane = &input[index / self.outputs * input_len..][..input_len];
            let filter = &weight[index * taps % weight.len()..][..taps];
            for run in &runs {
                let factor = filter[run.tap];
                run.gather(plane, sums, |sum, value| *sum += factor * value);
            }
        });
        Ok(())
    }

    /// Lays out the windows as columns, a block at a time, and multiplies the weight by them.
    fn convolve_by_products<T: Real>(&self, input: &[T], weight: &[T], output: &mut [T]) -> Ran {
        let sweep = &self.sweep;
        let (input_len, output_len) = (sweep.input_len(), sweep.output_len());
        let depth = self.inputs * sweep.taps();
        let filters = || weight.chunks(self.outputs * depth).cycle();
        let inputs = || input.chunks(self.inputs * input_len).zip(filters());
        if sweep.is_pointwise() {
            for ((input, filter), sums) in
                inputs().zip(output.chunks_mut(self.outputs * output_len))
            {
                let filter = Matrix::new(filter, self.outputs, depth);
                multiply_add(filter, Matrix::new(input, depth, input_len), sums, output_len);
            }
            return Ok(());
        }
        for block in sweep.blocks(depth) {
            let (runs, width) = (sweep.runs(block.clone())?, block.len());
            // What the runs never write is padding, and stays zero from group to group.
            let mut columns = zeroed::<T>(&[depth, width])?;
            for ((input, filter), sums) in
                inputs().zip(output.chunks_mut(self.outputs * output_len))
            {
                for_each_chunk(&mut columns, sweep.taps() * width, 1, &|channel, rows| {
                    let plane = &input[channel * input_len..];
                    for run in &runs {
                        run.gather(plane, &mut rows[run.tap * width..], |slot, value| {
                            *slot = value
                        });
                    }
                });
                let filter = Matrix::new(filter, self.outputs, depth);
                let columns = Matrix::new(&columns, depth, width);
                multiply_add(filter, columns, &mut sums[block.start..], output_len);
            }
        }
        Ok(())
    }
}

impl Op for Conv {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_shape(0, self.result_shape(cx, 1, Some(2))?)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        zero_if_empty(cx, |cx| {
            let input = channels_first_input(cx, self.layout)?;
            let order = self.filter.permutation_to(FilterLayout::Oihw, input.rank());
            let weight = cx.tensor(1)?.transposed(order.axes())?;
            let (bias, shape) = (cx.optional(2), channels_first_shape(cx, self.layout)?);
            let output =
                with_real!(input.dtype(), T => self.convolve::<T>(&input, &weight, bias, &shape))?;
            give_in_layout(cx, 0, self.layout, &output)
        })
    }

    fn may_fold(&self) -> bool {
        self.window.is_portable()
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        self.count_multiplications(node, 1)
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        let (mut piece, mut conv) = self.piece_with(cut, 1, &[2])?;
        if let Padding::Explicit(pads) = &conv.window.padding
            && self.window.lacks_padding_of(&conv.window)
        {
            // A border copies the input. Where the result is smaller and cheap, a spare row costs less.
            if self.groups > 1 && self.window.stride(0) > 1 {
                piece = self.window.keep_over(cut, self.layout, piece)?;
                conv.window = self.window.clone();
            } else {
                piece.border = vec![(0, 0); cut.rank()];
                piece.border[self.layout.spatial_axes(cut.rank())].copy_from_slice(pads);
                conv.window.padding = Padding::default();
            }
        }
        let is_same = conv == *self && !cut.divides(self.layout.channel_axis(cut.rank()));
        Some(if is_same { piece } else { piece.computed_by(conv) })
    }
}
