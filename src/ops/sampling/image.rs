//! Resizing images with TFLite's rounding.

use itertools::iproduct;

use super::{AspectPolicy, Coordinates, Interpolation, Resize};
use crate::fault;
use crate::op::{Infer, Inferred, Op, Param, Ran, Run, RunError};
use crate::ops::lanes::take_along;
use crate::ops::support::{values, zeroed};

/// The bits after the point of a position among integers.
const FRACTION_BITS: i64 = 10;
const UNIT: i64 = 1 << FRACTION_BITS;

/// Gives an NHWC image the height and width in its second operand. It differs from [`Resize`] in how
/// it rounds positions, which decides the pixel that is picked, and in having an integer kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResizeImage {
    /// Whether it blends four pixels. Otherwise it picks one.
    pub is_bilinear: bool,
    /// Whether the corner pixels coincide.
    pub align_corners: bool,
    /// Whether positions are those of the pixels' centres.
    pub half_pixel: bool,
}

impl ResizeImage {
    /// The lengths in the input and in the result that match.
    fn spans(&self, input: usize, output: usize) -> (usize, usize) {
        if self.align_corners && output > 1 { (input - 1, output - 1) } else { (input, output) }
    }

    fn nearest(&self, index: usize, input: usize, output: usize) -> usize {
        let (from, to) = self.spans(input, output);
        let position =
            (index as f32 + if self.half_pixel { 0.5 } else { 0.0 }) * (from as f32 / to as f32);
        (if self.align_corners { position.round() } else { position.floor() } as usize)
            .min(input - 1)
    }

    /// The two neighbours of a position, each with its weight in fixed point.
    fn neighbours(&self, index: usize, input: usize, output: usize) -> [(usize, i64); 2] {
        let (from, to) = self.spans(input, output);
        let step = (UNIT * from as i64 + to as i64 / 2) / to as i64;
        let position = index as i64 * step + if self.half_pixel { step / 2 - UNIT / 2 } else { 0 };
        let [lower, upper] =
            [position, position + UNIT - 1].map(|at| (at / UNIT).clamp(0, input as i64 - 1));
        let weight = position - lower * UNIT;
        [(lower as usize, UNIT - weight), (upper as usize, weight)]
    }

    fn blend_integers(&self, cx: &mut Run) -> Ran {
        let (input, shape) = (cx.tensor(0)?, cx.result_shape(0)?);
        let (pixels, mut output) = (values::<i64>(input)?, zeroed::<i64>(&shape)?);
        let (height, width, channels) = (input.shape()[1], input.shape()[2], shape[3]);
        let places = iproduct!(0..shape[0], 0..shape[1], 0..shape[2]);
        for ((image, y, x), sums) in places.zip(output.chunks_mut(channels)) {
            let corners = iproduct!(
                self.neighbours(y, height, shape[1]),
                self.neighbours(x, width, shape[2])
            );
            for ((row, row_weight), (column, weight)) in corners {
                let pixel = &pixels[((image * height + row) * width + column) * channels..];
                sums.iter_mut()
                    .zip(pixel)
                    .for_each(|(sum, value)| *sum += value * row_weight * weight);
            }
        }
        let whole = UNIT * UNIT;
        output.iter_mut().for_each(|sum| *sum = (*sum + sum.signum() * whole / 2) / whole);
        cx.set_elements(0, output)
    }

    fn as_resize(&self) -> Resize {
        Resize {
            interpolation: Interpolation::Linear,
            coordinates: match (self.align_corners, self.half_pixel) {
                (true, _) => Coordinates::AlignCorners,
                (_, true) => Coordinates::HalfPixel,
                _ => Coordinates::Asymmetric,
            },
            axes: Param::sizes([1, 2]),
            scales: Param::Absent,
            sizes: Param::Operand(1),
            aspect: AspectPolicy::Stretch,
            region: Param::Absent,
            extrapolation: 0.0,
            antialias: false,
            exclude_outside: false,
        }
    }
}

impl Op for ResizeImage {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let [batch, _, _, channels] = cx.ranked(0)?;
        cx.set_rank(0, 4)?;
        match &*cx.dims(1)? {
            [height, width] => cx.set_shape(0, [batch, height.clone(), width.clone(), channels]),
            sizes => {
                Err(fault!(Rank, "needs a height and a width, but gets {} sizes", sizes.len())
                    .operand(1)
                    .into())
            }
        }
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (input, shape) = (cx.tensor(0)?, cx.result_shape(0)?);
        if input.is_empty() || shape.contains(&0) {
            return Err(RunError::Unsupported("empty images".into()));
        }
        if self.is_bilinear {
            let is_float = input.dtype().is_float();
            return if is_float { self.as_resize().run(cx) } else { self.blend_integers(cx) };
        }
        let mut result = input.clone();
        for axis in [1, 2] {
            let nearest = |index| self.nearest(index, input.shape()[axis], shape[axis]);
            result = take_along(&result, axis, (0..shape[axis]).map(nearest))?;
        }
        cx.set(0, result)
    }
}
