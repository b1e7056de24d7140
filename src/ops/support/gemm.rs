//! The one matrix product behind MatMul, convolutions, attention and recurrent layers.

use rayon::prelude::*;

use crate::dtype::Number;

/// A product with fewer multiplications than this stays on one thread.
const PARALLEL_MULTIPLICATIONS: usize = 1 << 21;

/// A strided view of elements as a matrix. All of it lies within `elements`.
#[derive(Clone, Copy)]
pub(crate) struct Matrix<'a, T> {
    elements: &'a [T],
    rows: usize,
    columns: usize,
    row_stride: usize,
    column_stride: usize,
}

impl<'a, T> Matrix<'a, T> {
    /// The row-major matrix at the start of `elements`.
    pub fn new(elements: &'a [T], rows: usize, columns: usize) -> Self {
        Self::with_row_stride(elements, rows, columns, columns)
    }

    /// The row-major matrix with this `index` among those that fill `elements`.
    pub fn nth(elements: &'a [T], index: usize, rows: usize, columns: usize) -> Self {
        Self::new(&elements[index * rows * columns..], rows, columns)
    }

    /// A matrix whose rows start `row_stride` elements apart.
    pub fn with_row_stride(
        elements: &'a [T],
        rows: usize,
        columns: usize,
        row_stride: usize,
    ) -> Self {
        assert!(fits(elements.len(), rows, columns, row_stride));
        Self { elements, rows, columns, row_stride, column_stride: 1 }
    }

    /// The same elements, with rows as columns.
    pub fn transposed(self) -> Self {
        Self {
            rows: self.columns,
            columns: self.rows,
            row_stride: self.column_stride,
            column_stride: self.row_stride,
            ..self
        }
    }

    /// The rows from `start` on, and at most `count` of them.
    fn band(self, start: usize, count: usize) -> Self {
        let elements = &self.elements[start * self.row_stride..];
        Self { elements, rows: count.min(self.rows - start), ..self }
    }
}

fn fits(len: usize, rows: usize, columns: usize, row_stride: usize) -> bool {
    let end = || (rows - 1).checked_mul(row_stride)?.checked_add(columns);
    rows == 0 || columns == 0 || (columns <= row_stride && end().is_some_and(|end| end <= len))
}

/// The signature of `matrixmultiply`'s products.
#[rustfmt::skip]
type Packed<T> = unsafe fn(
    usize, usize, usize, T, *const T, isize, isize, *const T, isize, isize, T, *mut T, isize, isize,
);

/// An element of matrices that can be multiplied.
pub(crate) trait Factor: Number {
    /// The cache-blocked product, if there is one for this type.
    const PACKED: Option<Packed<Self>>;
}

impl Factor for f32 {
    const PACKED: Option<Packed<Self>> = Some(matrixmultiply::sgemm);
}

impl Factor for f64 {
    const PACKED: Option<Packed<Self>> = Some(matrixmultiply::dgemm);
}

/// Narrower integers wrap to the same bits, so one type serves them all.
impl Factor for i64 {
    const PACKED: Option<Packed<Self>> = None;
}

/// Adds `left × right` to the matrix at the start of `sums`, whose rows are `row_stride` apart.
pub(crate) fn multiply_add<T: Factor>(
    left: Matrix<T>,
    right: Matrix<T>,
    sums: &mut [T],
    row_stride: usize,
) {
    let (rows, depth, columns) = (left.rows, left.columns, right.columns);
    assert!(depth == right.rows && fits(sums.len(), rows, columns, row_stride));
    let multiplications = rows.saturating_mul(depth).saturating_mul(columns);
    if multiplications == 0 {
        return;
    }
    let sums = &mut sums[..(rows - 1) * row_stride + columns];
    // Packing `right` costs as much as using it for a few rows.
    let Some(packed) = T::PACKED.filter(|_| rows > 2) else {
        for (row, sums) in sums.chunks_mut(row_stride).enumerate() {
            multiply_row(left.band(row, 1), right, &mut sums[..columns]);
        }
        return;
    };

    let threads =
        if multiplications < PARALLEL_MULTIPLICATIONS { 1 } else { rayon::current_num_threads() };
    let splits_rows = rows >= columns;
    let band = rows.max(columns).div_ceil(threads).next_multiple_of(16);
    let target = Shared(sums.as_mut_ptr());
    let multiply_band = |index: usize| {
        let start = index * band;
        let (left, right, offset) = match splits_rows {
            true => (left.band(start, band), right, start * row_stride),
            false => (left, right.transposed().band(start, band).transposed(), start),
        };
        // SAFETY: a `Matrix` lies within its elements, and the assertion above puts the result
        // within `sums`, with rows that do not overlap. Each band writes only its own part.
        unsafe {
            packed(
                left.rows,
                depth,
                right.columns,
                T::ONE,
                left.elements.as_ptr(),
                left.row_stride as isize,
                left.column_stride as isize,
                right.elements.as_ptr(),
                right.row_stride as isize,
                right.column_stride as isize,
                T::ONE,
                target.pointer().add(offset),
                row_stride as isize,
                1,
            );
        }
    };
    match rows.max(columns).div_ceil(band) {
        1 => multiply_band(0),
        bands => in_parallel(bands, &multiply_band),
    }
}

fn in_parallel(count: usize, work: &(dyn Fn(usize) + Sync)) {
    (0..count).into_par_iter().for_each(work);
}

/// The start of a result whose bands are written by different threads.
struct Shared<T>(*mut T);

// SAFETY: `multiply_add` gives each thread elements that no other touches.
unsafe impl<T: Send> Sync for Shared<T> {}

impl<T> Shared<T> {
    fn pointer(&self) -> *mut T {
        self.0
    }
}

/// Adds the product of one row and `right`, which is read once in the order it lies in.
fn multiply_row<T: Factor>(row: Matrix<T>, right: Matrix<T>, sums: &mut [T]) {
    let factors = row.elements.iter().step_by(row.column_stride).take(row.columns).copied();
    // A single column that was transposed has both strides 1.
    if right.column_stride == 1 && right.row_stride >= right.columns {
        for (factor, terms) in factors.zip(right.elements.chunks(right.row_stride)) {
            for (sum, &term) in sums.iter_mut().zip(terms) {
                *sum = sum.wrapping_add(factor.wrapping_mul(term));
            }
        }
    } else {
        let factors: Vec<T> = factors.collect();
        for (sum, column) in sums.iter_mut().zip(right.elements.chunks(right.column_stride)) {
            *sum = sum.wrapping_add(dot(&factors, &column[..factors.len()]));
        }
    }
}

fn dot<T: Factor>(left: &[T], right: &[T]) -> T {
    let ((left_blocks, left_rest), (right_blocks, right_rest)) =
        (left.as_chunks::<16>(), right.as_chunks::<16>());
    let mut lanes = [T::ZERO; 16];
    let mut add = |left: &[T], right: &[T]| {
        for ((lane, &left), &right) in lanes.iter_mut().zip(left).zip(right) {
            *lane = lane.wrapping_add(left.wrapping_mul(right));
        }
    };
    left_blocks.iter().zip(right_blocks).for_each(|(left, right)| add(left, right));
    add(left_rest, right_rest);
    lanes.into_iter().fold(T::ZERO, T::wrapping_add)
}
