//! Pooling regions of interest to a fixed size.

use std::ops::Range;

use itertools::iproduct;

use super::{Interpolation, Stencil};
use crate::diag::Fault;
use crate::dim::Dim;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Run, RunError};
use crate::ops::support::{agreed, expect_shape, zero_if_empty, zeroed};

/// No bin of a sensible region has more samples than this.
const MOST_SAMPLES: usize = 1 << 20;

/// Pools each region from samples between elements. The operands are an NCHW input, each region's
/// `x1, y1, x2, y2`, and each region's sample of the batch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RoiAlign {
    /// The height and width of the result.
    pub bins: [usize; 2],
    /// The factor from the regions' coordinates to the input's.
    pub scale: f32,
    /// The samples along each axis of a bin. With 0, one for each element that it spans.
    pub samples: usize,
    /// Whether a bin takes its largest weighted neighbour. Otherwise it averages its samples.
    pub takes_max: bool,
    /// Whether coordinates move by half an element. Otherwise a region spans at least one.
    pub half_pixel: bool,
}

/// Takes the maximum in each bin of each region. The operands are an NCHW input, and each region's
/// `sample, x1, y1, x2, y2`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MaxRoiPool {
    /// The height and width of the result.
    pub bins: [usize; 2],
    /// The factor from the regions' coordinates to the input's.
    pub scale: f32,
}

fn infer_pooled(cx: &mut Infer, regions: Dim, fields: usize, bins: [usize; 2]) -> Inferred {
    let [_, channels, _, _] = cx.ranked(0)?;
    expect_shape(cx, 1, "regions", &[regions.clone(), fields.into()])?;
    cx.set_shape(0, [regions, channels, bins[0].into(), bins[1].into()])
}

fn sample_within(sample: i64, batch: usize) -> Result<usize, Fault> {
    let within = usize::try_from(sample).ok().filter(|&sample| sample < batch);
    within.ok_or_else(|| fault!(IndexOutOfRange, "has a region in sample {sample} of {batch}"))
}

impl RoiAlign {
    /// Where a bin samples along one axis of a region.
    fn positions(
        &self,
        axis: usize,
        bounds: [f64; 2],
        bin: usize,
    ) -> impl ExactSizeIterator<Item = f64> + Clone {
        let shift = if self.half_pixel { 0.5 } else { 0.0 };
        let [start, end] = bounds.map(|bound| bound * f64::from(self.scale) - shift);
        let span = if self.half_pixel { end - start } else { (end - start).max(1.0) };
        let step = span / self.bins[axis] as f64;
        let count = if self.samples > 0 { self.samples } else { (step as f32).ceil() as usize };
        (0..count)
            .map(move |index| start + step * (bin as f64 + (index as f64 + 0.5) / count as f64))
    }

    fn pool(&self, stencils: &[Option<Stencil>], plane: &[f64]) -> f64 {
        let largest = |stencil: &Stencil| stencil.terms(plane).fold(f64::NEG_INFINITY, f64::max);
        if self.takes_max {
            let samples = stencils.iter().map(|stencil| stencil.as_ref().map_or(0.0, largest));
            return samples.reduce(f64::max).unwrap_or(0.0);
        }
        let sum: f64 = stencils.iter().flatten().map(|stencil| stencil.read(plane)).sum();
        sum / stencils.len().max(1) as f64
    }
}

/// The stencil of a point that lies at most one element outside the input, moved to its edge.
fn clamped_stencil(point: [f64; 2], sizes: [usize; 2]) -> Option<Stencil> {
    let mut stencil = Stencil::default();
    for (position, size) in point.into_iter().zip(sizes).rev() {
        if !(-1.0..=size as f64).contains(&position) {
            return None;
        }
        let last = size as i64 - 1;
        let position = position.min(last as f64).max(0.0);
        stencil.add_outer_axis(size, Interpolation::Linear, position, |index| index.min(last));
    }
    Some(stencil)
}

impl Op for RoiAlign {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.ranked::<1>(2)?;
        infer_pooled(cx, agreed(cx, "numbers of regions", (1, 0), (2, 0))?, 4, self.bins)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        zero_if_empty(cx, |cx| {
            let &[batch, channels, height, width] = cx.tensor(0)?.shape() else {
                return Err(RunError::Incomplete);
            };
            let (input, regions) = (cx.tensor(0)?.to_floats()?, cx.tensor(1)?.to_floats()?);
            let (mut output, bins) =
                (zeroed::<f64>(&cx.result_shape(0)?)?, self.bins[0] * self.bins[1]);
            let regions = regions.as_chunks().0.iter().zip(cx.tensor(2)?.to_ints()?);
            for ((&[x1, y1, x2, y2], sample), slots) in
                regions.zip(output.chunks_mut(channels * bins))
            {
                let first_plane = sample_within(sample, batch)? * channels;
                for bin in 0..bins {
                    let rows = self.positions(0, [y1, y2], bin / self.bins[1]);
                    let columns = self.positions(1, [x1, x2], bin % self.bins[1]);
                    if rows.len().max(1).saturating_mul(columns.len().max(1)) > MOST_SAMPLES {
                        return Err(RunError::Unsupported(
                            "a region with this many samples".into(),
                        ));
                    }
                    let stencil = |(y, x)| clamped_stencil([y, x], [height, width]);
                    let stencils: Vec<_> = iproduct!(rows, columns).map(stencil).collect();
                    for channel in 0..channels {
                        let plane = &input[(first_plane + channel) * height * width..];
                        slots[channel * bins + bin] = self.pool(&stencils, plane);
                    }
                }
            }
            cx.set_elements(0, output)
        })
    }
}

impl MaxRoiPool {
    /// The elements that a bin covers on an axis of `size`.
    fn span(&self, axis: usize, bounds: [f64; 2], bin: usize, size: usize) -> Range<usize> {
        let [start, end] = bounds.map(|bound| (bound as f32 * self.scale).round());
        let step = (end - start + 1.0).max(1.0) / self.bins[axis] as f32;
        let within = |offset: f32| ((start + offset) as usize).min(size);
        within((bin as f32 * step).floor())..within(((bin + 1) as f32 * step).ceil())
    }
}

impl Op for MaxRoiPool {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let [regions, _] = cx.ranked(1)?;
        infer_pooled(cx, regions, 5, self.bins)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        zero_if_empty(cx, |cx| {
            let &[batch, channels, height, width] = cx.tensor(0)?.shape() else {
                return Err(RunError::Incomplete);
            };
            let (input, regions) = (cx.tensor(0)?.to_floats()?, cx.tensor(1)?.to_floats()?);
            let (mut output, bins) =
                (zeroed::<f64>(&cx.result_shape(0)?)?, self.bins[0] * self.bins[1]);
            let regions = regions.as_chunks().0.iter().zip(output.chunks_mut(channels * bins));
            for (&[sample, x1, y1, x2, y2], slots) in regions {
                let first_plane = sample_within(sample as i64, batch)? * channels;
                for (index, slot) in slots.iter_mut().enumerate() {
                    let (plane, bin) =
                        (&input[(first_plane + index / bins) * height * width..], index % bins);
                    let rows = self.span(0, [y1, y2], bin / self.bins[1], height);
                    let columns = self.span(1, [x1, x2], bin % self.bins[1], width);
                    let covered = iproduct!(rows, columns).map(|(y, x)| plane[y * width + x]);
                    *slot = covered.reduce(f64::max).unwrap_or(0.0);
                }
            }
            cx.set_elements(0, output)
        })
    }
}
