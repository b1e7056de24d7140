//! Reducing each window of a feature map to one number.

use itertools::Itertools;

use super::sweep::{Sweep, TapRun, Track};
use super::{Window, channels_first_input, channels_first_shape, feature_map, give_in_layout};
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::fault;
use crate::op::{Cut, Infer, Inferred, Op, Piece, Ran, Run, RunError, Typed};
use crate::ops::support::{
    Real, for_each_chunk, shape_or_unknown, values, with_real, zero_if_empty, zeroed,
};
use crate::tensor::{Tensor, element_count};
use crate::types::Layout;

/// What a pool makes of a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PoolKind {
    /// Its largest element. Padding never wins.
    Max,
    /// The mean of its elements.
    Average {
        /// Whether padding counts, as zeros.
        count_padding: bool,
    },
    /// Its norm of this order.
    Lp(usize),
}

/// Reduces each window of each channel. A second result of [`PoolKind::Max`] holds the flat
/// position of each maximum in the channels-first input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pool {
    /// What it makes of a window.
    pub kind: PoolKind,
    /// The layout of the input and of the results.
    pub layout: Layout,
    /// How the window moves over the input.
    pub window: Window,
    /// Whether the positions of maxima count the spatial axes in reverse order.
    pub column_major_indices: bool,
}

impl Pool {
    /// A pool whose positions of maxima, if it has any, are row-major.
    pub fn new(kind: PoolKind, layout: Layout, window: Window) -> Self {
        Self { kind, layout, window, column_major_indices: false }
    }

    /// Runtimes divide toward zero, so a window that overhangs a small input by less than a stride
    /// still gives one output.
    fn output_size(&self, axis: usize, input: &Dim) -> Dim {
        let (window, kernel) = (&self.window, self.window.kernel[axis]);
        let pads = window.padding.explicit(axis).map(|(before, after)| before + after);
        match pads.map(|pads| window.extent(axis, kernel).saturating_sub(pads)) {
            Some(needed @ 2..) if !window.ceil_mode => {
                (input - Dim::from(needed)).trunc_div(&window.stride(axis).into()) + 1
            }
            _ => window.output_size(axis, input, &kernel.into()),
        }
    }

    fn pool<T: Real>(&self, cx: &mut Run, input: &Tensor) -> Ran {
        let shape = channels_first_shape(cx, self.layout)?;
        let sweep =
            Sweep::new(&self.window, &input.shape()[2..], &self.window.kernel, &shape[2..])?;
        let is_disputed = |track: &Track| track.dilation > 1 && track.overhangs();
        if self.kind == (PoolKind::Average { count_padding: true })
            && sweep.tracks.iter().any(is_disputed)
        {
            let what = "a dilated window past the padding, whose divisor runtimes disagree about";
            return Err(RunError::Unsupported(what.into()));
        }
        let mut output = zeroed::<T>(&shape)?;
        let (input, runs) = (values::<T>(input)?, sweep.runs(0..sweep.output_len())?);
        let plane = |index: usize| &input[index * sweep.input_len()..][..sweep.input_len()];
        let divisors: Vec<T> = match self.kind {
            PoolKind::Average { count_padding } => tap_counts(&sweep, count_padding),
            _ => Vec::new(),
        };
        for_each_chunk(&mut output, sweep.output_len(), sweep.taps(), &|index, slots| {
            self.reduce_plane(plane(index), &runs, &divisors, slots);
        });
        if cx.result_count() > 1 {
            let mut indices = zeroed::<i64>(&shape)?;
            for_each_chunk(&mut indices, sweep.output_len(), sweep.taps(), &|index, slots| {
                locate_maxima(plane(index), &runs, slots);
                for slot in slots.iter_mut().filter(|slot| **slot >= 0) {
                    *slot =
                        (index * sweep.input_len() + self.ordered(&sweep, *slot as usize)) as i64;
                }
            });
            give_in_layout(cx, 1, self.layout, &Tensor::new(&shape, indices)?)?;
        }
        give_in_layout(cx, 0, self.layout, &Tensor::new(&shape, output)?)
    }

    fn reduce_plane<T: Real>(&self, plane: &[T], runs: &[TapRun], divisors: &[T], slots: &mut [T]) {
        match self.kind {
            PoolKind::Max => {
                slots.fill(T::LOWEST);
                for run in runs {
                    run.gather(plane, slots, |best, value| {
                        *best = if value > *best { value } else { *best };
                    });
                }
            }
            PoolKind::Average { .. } => {
                runs.iter().for_each(|run| run.gather(plane, slots, |sum, value| *sum += value));
                slots.iter_mut().zip(divisors).for_each(|(sum, &divisor)| *sum /= divisor);
            }
            PoolKind::Lp(order) => {
                let order = T::from_count(order);
                for run in runs {
                    run.gather(plane, slots, |sum, value| *sum += value.abs().powf(order));
                }
                slots.iter_mut().for_each(|sum| *sum = sum.powf(order.recip()));
            }
        }
    }

    /// A row-major position in a plane, in the order that the indices use.
    fn ordered(&self, sweep: &Sweep, position: usize) -> usize {
        if !self.column_major_indices {
            return position;
        }
        let reverse = |(rest, reversed): (usize, usize), track: &Track| {
            (rest / track.input, reversed * track.input + rest % track.input)
        };
        sweep.tracks.iter().rev().fold((position, 0), reverse).1
    }
}

/// The number of taps that each window averages, and at least 1.
fn tap_counts<T: Real>(sweep: &Sweep, count_padding: bool) -> Vec<T> {
    sweep.tracks.iter().fold(vec![T::ONE], |outer, track| {
        let span = if count_padding { track.padded() } else { track.unpadded() };
        let counts = (0..track.output).map(|output| track.taps_within(output, span.clone()).len());
        let product = |(outer, count): (T, usize)| outer * T::from_count(count.max(1));
        outer.into_iter().cartesian_product(counts).map(product).collect()
    })
}

/// Finds the position of each window's first maximum, or -1 if it holds only padding.
fn locate_maxima<T: Real>(plane: &[T], runs: &[TapRun], slots: &mut [i64]) {
    slots.fill(-1);
    for (output, input) in runs.iter().flat_map(TapRun::positions) {
        if usize::try_from(slots[output]).ok().is_none_or(|best| plane[input] > plane[best]) {
            slots[output] = input as i64;
        }
    }
}

impl Op for Pool {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(1, DataType::S64);
        let rank = self.window.kernel.len() + 2;
        if rank == 2 {
            return Err(fault!(AttributeValue, "needs a kernel with at least one axis").into());
        }
        let input = shape_or_unknown(cx, 0, rank)?;
        self.window.check(rank - 2)?;
        let size = |(index, axis)| self.output_size(index, &input[axis]);
        let spatial = self.layout.spatial_axes(rank).enumerate().map(size).collect();
        let channels = input[self.layout.channel_axis(rank)].clone();
        let shape = feature_map(self.layout, input[0].clone(), channels, spatial);
        cx.set_shape(1, shape.as_slice())?;
        cx.set_shape(0, shape)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        zero_if_empty(cx, |cx| {
            let input = channels_first_input(cx, self.layout)?;
            if input.is_empty() {
                return Err(RunError::Unsupported("windows that hold only padding".into()));
            }
            with_real!(input.dtype(), T => self.pool::<T>(cx, &input))
        })
    }

    /// Runtimes also disagree about the divisor of a window that overhangs the padding.
    fn may_fold(&self) -> bool {
        let may_differ =
            self.window.ceil_mode || self.kind == PoolKind::Average { count_padding: true };
        self.window.is_portable() && (self.kind == PoolKind::Max || !may_differ)
    }

    fn steps(&self, node: &Typed) -> Option<usize> {
        node.steps_per_element(element_count(&self.window.kernel).ok()?)
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        let (covered, window) = self.window.over_piece(cut, self.layout, &self.window.kernel)?;
        let piece = cut.piece().reading(0, covered);
        match self.window.lacks_padding_of(&window) {
            true => self.window.keep_over(cut, self.layout, piece),
            false => Some(piece.computed_by(Self { window, ..*self })),
        }
    }
}
