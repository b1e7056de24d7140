//! Resizing images with TFLite's rounding.

use itertools::iproduct;

use crate::dtype::Number;
use crate::fault;
use crate::op::{Cut, Infer, Inferred, Op, Piece, Ran, Run, RunError};
use crate::ops::lanes::take_along;
use crate::ops::support::{values, zeroed};

/// The bits after the point of a position among integers.
const FRACTION_BITS: i64 = 10;
const UNIT: i64 = 1 << FRACTION_BITS;

/// Gives an NHWC image the height and width in its second operand. It differs from [`Resize`](super::Resize) in how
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

    /// Where the centre or the start of a pixel lies in the input.
    fn position(&self, index: usize, input: usize, output: usize) -> f32 {
        let (from, to) = self.spans(input, output);
        (index as f32 + if self.half_pixel { 0.5 } else { 0.0 }) * (from as f32 / to as f32)
    }

    fn nearest(&self, index: usize, input: usize, output: usize) -> usize {
        let position = self.position(index, input, output);
        let nearest = if self.align_corners { position.round() } else { position.floor() };
        (nearest as usize).min(input - 1)
    }

    /// The two neighbours of a position, each with its weight.
    fn neighbours(&self, index: usize, input: usize, output: usize) -> [(usize, f32); 2] {
        let position =
            self.position(index, input, output) - if self.half_pixel { 0.5 } else { 0.0 };
        let [lower, upper] =
            [position.floor(), position.ceil()].map(|at| (at as usize).min(input - 1));
        let weight = position - lower as f32;
        [(lower, 1.0 - weight), (upper, weight)]
    }

    /// The same in fixed point.
    fn fixed_neighbours(&self, index: usize, input: usize, output: usize) -> [(usize, i64); 2] {
        let (from, to) = self.spans(input, output);
        let step = (UNIT * from as i64 + to as i64 / 2) / to as i64;
        let position = index as i64 * step + if self.half_pixel { step / 2 - UNIT / 2 } else { 0 };
        let [lower, upper] =
            [position, position + UNIT - 1].map(|at| (at / UNIT).clamp(0, input as i64 - 1));
        let weight = position - lower * UNIT;
        [(lower as usize, UNIT - weight), (upper as usize, weight)]
    }
}

/// The weighted sum of four pixels for each of the result's, in the order that TFLite adds them.
fn blend<T: Number>(
    cx: &Run,
    neighbours: &dyn Fn(usize, usize, usize) -> [(usize, T); 2],
) -> Result<Vec<T>, RunError> {
    let (input, shape) = (cx.tensor(0)?, cx.result_shape(0)?);
    let (pixels, mut output) = (values::<T>(input)?, zeroed::<T>(&shape)?);
    let (height, width, channels) = (input.shape()[1], input.shape()[2], shape[3]);
    let places = iproduct!(0..shape[0], 0..shape[1], 0..shape[2]);
    for ((image, y, x), sums) in places.zip(output.chunks_mut(channels)) {
        let corners = iproduct!(neighbours(x, width, shape[2]), neighbours(y, height, shape[1]));
        for ((column, across), (row, down)) in corners {
            let pixel = &pixels[((image * height + row) * width + column) * channels..];
            for (sum, value) in sums.iter_mut().zip(pixel) {
                *sum = sum.wrapping_add(value.wrapping_mul(down).wrapping_mul(across));
            }
        }
    }
    Ok(output)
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
        if self.is_bilinear && input.dtype().is_integer() && input.dtype().is_signed() {
            let sums = blend(cx, &|index, from, to| self.fixed_neighbours(index, from, to))?;
            let rounded =
                |sum: i64| sum.saturating_add(sum.signum() * UNIT * UNIT / 2) / (UNIT * UNIT);
            return cx.set_elements(0, sums.into_iter().map(rounded).collect());
        } else if self.is_bilinear {
            let sums = blend(cx, &|index, from, to| self.neighbours(index, from, to))?;
            let rounding = if input.dtype().is_float() { 0.0 } else { 0.5 };
            return cx.set_elements(0, sums.into_iter().map(|sum| sum + rounding).collect());
        }
        let mut result = input.clone();
        for axis in [1, 2] {
            let nearest = |index| self.nearest(index, input.shape()[axis], shape[axis]);
            result = take_along(&result, axis, (0..shape[axis]).map(nearest))?;
        }
        cx.set(0, result)
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        Some(cut.widened(1..3).piece().narrowing(0, 0, cut.region.axis(0)).narrowing(
            0,
            3,
            cut.region.axis(3),
        ))
    }
}
