//! Convolution whose taps move by learned offsets.

use super::Conv;
use super::conv::biased;
use super::sweep::Sweep;
use crate::dim::Dim;
use crate::op::{Infer, Inferred, Op, Ran, Run, Typed};
use crate::ops::sampling::{Interpolation, Stencil};
use crate::ops::support::{
    Matrix, expect_shape, multiply_add, optional_values, split_evenly, zero_if_empty, zeroed,
};

/// A channels-first convolution that reads between elements. The operands are the input, the
/// weight, an offset for each tap and axis, an optional bias, and an optional factor for each tap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeformConv {
    /// The convolution that it is when all offsets are 0.
    pub conv: Conv,
    /// The number of groups of input channels that have offsets of their own.
    pub offset_groups: usize,
}

/// Where a tap of a window reads, once `offset` moves it along each axis.
fn stencil(
    sweep: &Sweep,
    mut window: usize,
    mut tap: usize,
    offset: impl Fn(usize) -> f64,
) -> Stencil {
    let mut stencil = Stencil::default();
    for (axis, track) in sweep.tracks.iter().enumerate().rev() {
        let padded = track.padded_position(window % track.output, tap % track.kernel);
        let position = padded as f64 - track.before as f64 + offset(axis);
        stencil.add_outer_axis(track.input, Interpolation::Linear, position, |index| index);
        (window, tap) = (window / track.output, tap / track.kernel);
    }
    stencil
}

impl DeformConv {
    fn convolve(&self, cx: &mut Run) -> Ran {
        let (input, weight, shape) = (cx.tensor(0)?, cx.tensor(1)?, cx.result_shape(0)?);
        let mut output = biased::<f64>(&shape, cx.optional(3))?;
        if input.is_empty() {
            return cx.set_elements(0, output);
        }
        let sweep =
            Sweep::new(&self.conv.window, &input.shape()[2..], &weight.shape()[2..], &shape[2..])?;
        let (channels, axes) = (input.shape()[1], shape.len() - 2);
        let (taps, windows, plane_len) = (sweep.taps(), sweep.output_len(), sweep.input_len());
        let (outputs, depth) = (shape[1] / self.conv.groups, weight.shape()[1] * taps);
        let (input, weight, offsets) =
            (input.to_floats()?, weight.to_floats()?, cx.tensor(2)?.to_floats()?);
        let factors = optional_values::<f64>(cx, 4)?;

        let mut columns = zeroed::<f64>(&[channels, taps, windows])?;
        for (sample, output) in output.chunks_mut(shape[1] * windows).enumerate() {
            for (row, slots) in columns.chunks_mut(windows).enumerate() {
                let (plane, tap) = (sample * channels + row / taps, row % taps);
                let shared = plane / (channels / self.offset_groups) * taps + tap;
                for (window, slot) in slots.iter_mut().enumerate() {
                    let offset = |axis| offsets[(shared * axes + axis) * windows + window];
                    let factor = factors.as_ref().map_or(1.0, |all| all[shared * windows + window]);
                    *slot = stencil(&sweep, window, tap, offset).read(&input[plane * plane_len..])
                        * factor;
                }
            }
            for (group, sums) in output.chunks_mut(outputs * windows).enumerate() {
                let filter = Matrix::nth(&weight, group, outputs, depth);
                multiply_add(filter, Matrix::nth(&columns, group, depth, windows), sums, windows);
            }
        }
        cx.set_elements(0, output)
    }
}

impl Op for DeformConv {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let shape = self.conv.result_shape(cx, 1, Some(3))?;
        split_evenly(cx, (0, 1), self.offset_groups, "offset groups")?;
        let mut expected = shape.clone();
        let taps = cx.shape(1).map_or(Dim::UNKNOWN, |weight| weight[2..].iter().product());
        expected[1] = taps * Dim::from(self.offset_groups);
        expect_shape(cx, 4, "mask", &expected)?;
        expected[1] = &expected[1] * Dim::from(shape.len() - 2);
        expect_shape(cx, 2, "offsets", &expected)?;
        cx.set_shape(0, shape)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        zero_if_empty(cx, |cx| self.convolve(cx))
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        self.conv.multiplications(node)
    }
}
