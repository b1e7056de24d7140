//! Which input elements each tap of a window meets, as runs that kernels loop over.

use std::ops::Range;

use super::Window;
use crate::op::RunError;
use crate::tensor::TensorError;

/// A window's way along one axis.
#[derive(Clone, Copy, Debug)]
pub(super) struct Track {
    pub input: usize,
    pub output: usize,
    pub kernel: usize,
    pub stride: usize,
    pub dilation: usize,
    pub before: usize,
    pub after: usize,
}

impl Track {
    /// Where a tap of the window at `output` lies, counted from the start of the padding.
    pub fn padded_position(&self, output: usize, tap: usize) -> usize {
        output * self.stride + tap * self.dilation
    }

    /// The whole padded axis.
    pub fn padded(&self) -> Range<usize> {
        0..self.before + self.input + self.after
    }

    /// Whether the last window reaches past the padding.
    pub fn overhangs(&self) -> bool {
        self.taps_within(self.output.saturating_sub(1), self.padded()).len() < self.kernel
    }

    /// The part of the padded axis that holds the input.
    pub fn unpadded(&self) -> Range<usize> {
        self.before..self.before + self.input
    }

    /// The taps of the window at `output` that lie in `span` of the padded axis.
    pub fn taps_within(&self, output: usize, span: Range<usize>) -> Range<usize> {
        steps_within(output * self.stride, self.dilation, 0..self.kernel, span)
    }
}

/// Those of `steps` for which `start + step * stride` lies in `span`.
fn steps_within(
    start: usize,
    stride: usize,
    steps: Range<usize>,
    span: Range<usize>,
) -> Range<usize> {
    let reaching = |position: usize| position.saturating_sub(start).div_ceil(stride);
    reaching(span.start).max(steps.start)..reaching(span.end).min(steps.end)
}

/// Neighbouring windows whose tap number `tap` meets the input. Positions are flat, in one plane.
#[derive(Clone, Copy, Debug)]
pub(super) struct TapRun {
    pub tap: usize,
    /// The first window, counted from the start of the range that was asked for.
    pub output: usize,
    /// The element that the first window meets.
    pub input: usize,
    len: usize,
    stride: usize,
}

impl TapRun {
    /// Calls `visit` with each window's slot in `outputs`, and the element that it meets.
    #[inline]
    pub fn gather<T: Copy, U>(&self, plane: &[T], outputs: &mut [U], visit: impl Fn(&mut U, T)) {
        let slots = outputs[self.output..][..self.len].iter_mut();
        let inputs = &plane[self.input..];
        if self.stride == 1 {
            slots.zip(inputs).for_each(|(slot, &value)| visit(slot, value));
        } else {
            slots.zip(inputs.chunks(self.stride)).for_each(|(slot, step)| visit(slot, step[0]));
        }
    }

    /// Each window, with the position that it meets.
    pub fn positions(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.len).map(|step| (self.output + step, self.input + step * self.stride))
    }
}

/// A window's way over all spatial axes, of which there is at least one.
#[derive(Clone, Debug)]
pub(super) struct Sweep {
    pub tracks: Vec<Track>,
}

impl Sweep {
    /// The sweep that `window` makes. The sizes are those of the spatial axes.
    pub fn new(
        window: &Window,
        input: &[usize],
        kernel: &[usize],
        output: &[usize],
    ) -> Result<Self, RunError> {
        Self::padded(window, [input, kernel, output], |axis| {
            window.pads(axis, input[axis], kernel[axis])
        })
    }

    /// Like [`new`](Self::new), with the padding that `pads` gives for each axis.
    pub fn padded(
        window: &Window,
        [input, kernel, output]: [&[usize]; 3],
        pads: impl Fn(usize) -> (usize, usize),
    ) -> Result<Self, RunError> {
        crate::tensor::element_count(kernel)?;
        let track = |axis: usize| {
            let (before, after) = pads(axis);
            Track {
                input: input[axis],
                output: output[axis],
                kernel: kernel[axis],
                stride: window.stride(axis),
                dilation: window.dilation(axis),
                before,
                after,
            }
        };
        Ok(Self { tracks: (0..input.len()).map(track).collect() })
    }

    /// The elements in a plane of the input.
    pub fn input_len(&self) -> usize {
        self.tracks.iter().map(|track| track.input).product()
    }

    /// The number of windows.
    pub fn output_len(&self) -> usize {
        self.tracks.iter().map(|track| track.output).product()
    }

    /// The taps of one window.
    pub fn taps(&self) -> usize {
        self.tracks.iter().map(|track| track.kernel).product()
    }

    /// Whether each window is just the input element at its own position.
    pub fn is_pointwise(&self) -> bool {
        self.tracks.iter().all(|track| {
            (track.kernel, track.stride, track.before) == (1, 1, 0) && track.input == track.output
        })
    }

    /// The windows in blocks that stay in the cache when each takes `depth` elements.
    pub fn blocks(&self, depth: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        const BUDGET: usize = 1 << 19;
        let (count, block) = (self.output_len(), (BUDGET / depth.max(1)).max(128));
        (0..count).step_by(block).map(move |start| start..count.min(start + block))
    }

    /// The runs of the windows in `outputs`. Each window meets its taps in order.
    pub fn runs(&self, outputs: Range<usize>) -> Result<Vec<TapRun>, TensorError> {
        const MOST_RUNS: usize = 1 << 24;
        let mut runs = Vec::new();
        let Some((last, outer)) = self.tracks.split_last().filter(|_| !outputs.is_empty()) else {
            return Ok(runs);
        };
        for row in outputs.start / last.output..outputs.end.div_ceil(last.output) {
            let row_start = row * last.output;
            let windows =
                outputs.start.saturating_sub(row_start)..last.output.min(outputs.end - row_start);
            let first_tap = last.taps_within(windows.end - 1, last.unpadded()).start;
            let taps = first_tap..last.taps_within(windows.start, last.unpadded()).end;
            for (outer_tap, input_row) in rows_met(outer, row) {
                let count = runs.len().saturating_add(taps.len());
                if count > MOST_RUNS || runs.try_reserve(taps.len()).is_err() {
                    return Err(TensorError::OutOfMemory(
                        count.saturating_mul(size_of::<TapRun>()),
                    ));
                }
                runs.extend(taps.clone().filter_map(|tap| {
                    let offset = tap * last.dilation;
                    let met = steps_within(offset, last.stride, windows.clone(), last.unpadded());
                    (!met.is_empty()).then(|| TapRun {
                        tap: outer_tap * last.kernel + tap,
                        output: row_start + met.start - outputs.start,
                        input: input_row * last.input + last.padded_position(met.start, tap)
                            - last.before,
                        len: met.len(),
                        stride: last.stride,
                    })
                }));
            }
        }
        Ok(runs)
    }
}

/// The flat tap and the flat input position of each tap that the window `output` has in the input.
fn rows_met(tracks: &[Track], output: usize) -> Vec<(usize, usize)> {
    let Some((last, outer)) = tracks.split_last() else { return vec![(0, 0)] };
    let (outer_output, output) = (output / last.output, output % last.output);
    let extended = |(outer_tap, outer_input): (usize, usize)| {
        last.taps_within(output, last.unpadded()).map(move |tap| {
            let input = last.padded_position(output, tap) - last.before;
            (outer_tap * last.kernel + tap, outer_input * last.input + input)
        })
    };
    rows_met(outer, outer_output).into_iter().flat_map(extended).collect()
}
