//! What a tensor of indices names, which is the same for a gather and for a scatter.

use crate::dim::Dim;
use crate::fault;
use crate::op::{Inferred, Operands, RunError, Stop};
use crate::ops::lanes::{agreed, check_indices, expect_same_rank, index_within};
use crate::tensor::{Tensor, reserved};

/// Runs of elements in a tensor.
pub(super) struct Places {
    /// The flat position of each.
    pub starts: Vec<usize>,
    pub run_len: usize,
}

impl Places {
    /// For each of `indices`, the element at its own place, moved along `axis` to that index.
    pub fn of_elements(data: &Tensor, indices: &Tensor, axis: usize) -> Result<Self, RunError> {
        let strides = data.strides();
        let mut starts = vec![0; usize::from(!indices.is_empty())];
        for (other, &size) in indices.shape().iter().enumerate() {
            let stride = if other == axis { 0 } else { strides[other] as usize };
            let mut longer = Vec::with_capacity(starts.len() * size);
            starts
                .iter()
                .for_each(|&start| longer.extend((0..size).map(|index| start + index * stride)));
            starts = longer;
        }
        let (size, stride) = (data.shape()[axis], strides[axis] as usize);
        for (start, index) in starts.iter_mut().zip(indices.to_ints()?) {
            let is_plain = (0..size as i64).contains(&index);
            *start += if is_plain { index as usize } else { index_within(index, size)? } * stride;
        }
        Ok(Self { starts, run_len: 1 })
    }

    /// For each row of `indices`, the slice whose leading indices, after the batch axes, it lists.
    pub fn of_slices(data: &Tensor, indices: &Tensor, batch_rank: usize) -> Result<Self, RunError> {
        let (&depth, rows) = indices.shape().split_last().ok_or(RunError::Incomplete)?;
        let (indexed, rest) = data.shape()[batch_rank..].split_at(depth);
        let rows_per_batch: usize = rows[batch_rank..].iter().product();
        let (count, run_len): (usize, usize) = (rows.iter().product(), rest.iter().product());
        let (indices, mut starts) = (indices.to_ints()?, reserved(count)?);
        for row in 0..count {
            let mut slice = row / rows_per_batch;
            for (&index, &size) in indices[row * depth..].iter().zip(indexed) {
                slice = slice * size + index_within(index, size)?;
            }
            starts.push(slice * run_len);
        }
        Ok(Self { starts, run_len })
    }
}

/// Checks the first two operands for [`Places::of_elements`].
pub(super) fn check_elements(operands: &Operands, axis: i64) -> Inferred {
    expect_same_rank(operands, 0, 1)?;
    let (Ok(data), Ok(indices)) = (operands.shape(0), operands.shape(1)) else { return Ok(()) };
    let axis = operands.axis(0, axis)?;
    let exceeds = |&other: &usize| other != axis && data[other].prove_lt(&indices[other]).holds();
    if let Some(other) = (0..data.len()).find(exceeds) {
        let (count, size) = (&indices[other], &data[other]);
        let fault = fault!(DimMismatch, "has {count} indices on axis {other}, of size {size}");
        return Err(fault.dim(0, other).dim(1, other).into());
    }
    Ok(check_indices(operands, axis)?)
}

/// The shape of all that the first two operands name as [`Places::of_slices`].
pub(super) fn shape_of_slices(operands: &Operands, batch_rank: usize) -> Result<Vec<Dim>, Stop> {
    let indices = operands.shape_of_at_least(1, batch_rank + 1)?;
    let (depth, rows) = indices.split_last().ok_or(Stop::Unknown)?;
    let named = batch_rank + depth.as_usize().ok_or(Stop::Unknown)?;
    let data = operands.shape_of_at_least(0, named)?;
    if let Some(axis) = (0..batch_rank).find(|&axis| agreed(&data[axis], &rows[axis]).is_none()) {
        let (a, b) = (&data[axis], &rows[axis]);
        let fault = fault!(DimMismatch, "has a batch of {a} in its data, but {b} in its indices");
        return Err(fault.dim(0, axis).dim(1, axis).into());
    }
    Ok([rows, &data[named..]].concat())
}
