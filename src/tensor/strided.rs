//! Copying a strided view of a slice into row-major order.

use std::array;
use std::ops::Range;

use smallvec::SmallVec;

/// An axis of a view: how many steps it has, and how many elements each one moves.
#[derive(Clone, Copy)]
struct Axis {
    size: usize,
    stride: isize,
}

/// A non-empty view that is known to stay in bounds, in as few axes as describe it.
pub(super) struct Walk {
    offset: usize,
    outer: SmallVec<[Axis; 6]>,
    inner: Axis,
}

/// The rows of a band that a transposing copy keeps in the cache, and the columns that it fills at once.
const BLOCK: usize = 32;
const GROUP: usize = 8;

impl Walk {
    /// `None` if the view reaches outside `len` elements. `shape` must be that of a non-empty tensor.
    pub fn new(shape: &[usize], offset: usize, strides: &[isize], len: usize) -> Option<Self> {
        let mut outer = SmallVec::<[Axis; 6]>::new();
        let (mut lowest, mut highest) = (offset, offset);
        for (&size, &stride) in shape.iter().zip(strides).filter(|(size, _)| **size > 1) {
            let end = if stride < 0 { &mut lowest } else { &mut highest };
            *end = end.checked_add_signed(stride.checked_mul(size as isize - 1)?)?;
            match outer.last_mut() {
                Some(last) if stride.checked_mul(size as isize) == Some(last.stride) => {
                    *last = Axis { size: last.size * size, stride };
                }
                _ => outer.push(Axis { size, stride }),
            }
        }
        let inner = outer.pop().unwrap_or(Axis { size: 1, stride: 1 });
        (highest < len).then_some(Self { offset, outer, inner })
    }

    /// The elements of the view, if they already lie in order.
    pub fn contiguous(&self) -> Option<Range<usize>> {
        (self.outer.is_empty() && self.inner.stride == 1)
            .then(|| self.offset..self.offset + self.inner.size)
    }

    /// Appends the view's elements to `output`.
    pub fn copy<T: Clone + Default>(&self, source: &[T], output: &mut Vec<T>) {
        let Axis { size, stride } = self.inner;
        if stride.unsigned_abs() > 1
            && let Some(dense) = self.outer.iter().rposition(|axis| axis.stride == 1)
        {
            return self.copy_blocked(dense, source, output);
        }
        for_each_start(self.offset, &self.outer, &mut |start| match stride {
            0 => output.resize(output.len() + size, source[start].clone()),
            1 => output.extend_from_slice(&source[start..start + size]),
            _ => output.extend((0..size).map(|step| source[advance(start, step, stride)].clone())),
        });
    }

    /// Copies in blocks over the inner axis and the outer axis `dense`, along which the source is
    /// contiguous, so that both sides use their cache lines in full.
    fn copy_blocked<T: Clone + Default>(&self, dense: usize, source: &[T], output: &mut Vec<T>) {
        let (before, between) = (&self.outer[..dense], &self.outer[dense + 1..]);
        let (rows, columns) = (self.outer[dense].size, self.inner.size);
        let row_len = columns * between.iter().map(|axis| axis.size).product::<usize>();
        for_each_start(self.offset, before, &mut |plane| {
            for first_row in (0..rows).step_by(BLOCK) {
                let mut written = output.len();
                output.resize(written + BLOCK.min(rows - first_row) * row_len, T::default());
                for_each_start(plane + first_row, between, &mut |start| {
                    self.copy_band(source, start, &mut output[written..], row_len);
                    written += columns;
                });
            }
        });
    }

    /// Fills the first columns of each row of `band`; row `n` starts at `start + n` in `source`.
    fn copy_band<T: Clone>(&self, source: &[T], start: usize, band: &mut [T], row_len: usize) {
        let size = self.inner.size;
        for first in (0..size - size % GROUP).step_by(GROUP) {
            self.copy_columns::<T, GROUP>(first, source, start, band, row_len);
        }
        for first in size - size % GROUP..size {
            self.copy_columns::<T, 1>(first, source, start, band, row_len);
        }
    }

    #[inline]
    fn copy_columns<T: Clone, const N: usize>(
        &self,
        first: usize,
        source: &[T],
        start: usize,
        band: &mut [T],
        row_len: usize,
    ) {
        let rows = band.len().div_ceil(row_len);
        let columns: [&[T]; N] = array::from_fn(|column| {
            &source[advance(start, first + column, self.inner.stride)..][..rows]
        });
        for (row, target) in (0..rows).zip(band.chunks_mut(row_len)) {
            for (slot, column) in target[first..][..N].iter_mut().zip(&columns) {
                *slot = column[row].clone();
            }
        }
    }
}

#[inline]
fn advance(position: usize, steps: usize, stride: isize) -> usize {
    position.wrapping_add_signed(steps as isize * stride)
}

/// Visits each position of a view in row-major order. Every axis has at least two steps, so the
/// recursion is less than 64 deep.
fn for_each_start(start: usize, axes: &[Axis], visit: &mut dyn FnMut(usize)) {
    match axes {
        [] => visit(start),
        [axis, rest @ ..] => {
            for step in 0..axis.size {
                for_each_start(advance(start, step, axis.stride), rest, visit);
            }
        }
    }
}
