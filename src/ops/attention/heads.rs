//! Operands that are divided into heads.

use crate::diag::Fault;
use crate::dim::Dim;
use crate::fault;
use crate::op::{Operands, RunError};
use crate::ops::support::{agreed, expect_shape, split_evenly};
use crate::tensor::Tensor;

/// The dims of queries, keys or values.
#[derive(Clone, Debug)]
pub(super) struct HeadDims {
    pub batch: Dim,
    pub heads: Dim,
    pub length: Dim,
    pub size: Dim,
}

impl HeadDims {
    /// Reads an operand that is `[batch, heads, length, size]`, or `[batch, length, heads · size]`
    /// with the given number of heads.
    pub fn read(cx: &Operands, operand: usize, heads: Option<usize>) -> Result<Self, Fault> {
        let [batch, heads, length, size] = match (cx.shape(operand), heads) {
            (Ok([batch, length, _]), Some(heads)) => {
                let size = split_evenly(cx, (operand, 2), heads, "heads")?;
                [batch.clone(), heads.into(), length.clone(), size]
            }
            (Ok([_, _, _]), None) => {
                let fault =
                    fault!(MissingAttribute, "needs a number of heads for an operand of rank 3");
                return Err(fault.operand(operand));
            }
            _ => cx.ranked(operand)?,
        };
        Ok(Self { batch, heads, length, size })
    }

    /// The dims with the heads on an axis of their own.
    pub fn split(&self) -> [Dim; 4] {
        [&self.batch, &self.heads, &self.length, &self.size].map(Dim::clone)
    }

    /// The dims with the heads side by side on the last axis.
    pub fn merged(&self) -> [Dim; 3] {
        [self.batch.clone(), self.length.clone(), &self.heads * &self.size]
    }

    /// The same dims with another length.
    pub fn with_length(&self, length: Dim) -> Self {
        Self { length, ..self.clone() }
    }
}

/// Checks that two operands agree in a size that is worked out from their dims.
pub(super) fn expect_equal(
    what: &str,
    (first, one): (usize, &Dim),
    (second, other): (usize, &Dim),
) -> Result<(), Fault> {
    if one.differs_unless_empty(other) {
        let fault = fault!(DimMismatch, "needs equal {what}, but gets {one} and {other}");
        return Err(fault.operand(first).operand(second));
    }
    Ok(())
}

/// Checks that queries, keys and values, which are the first three operands, fit together.
pub(super) fn check_heads([query, key, value]: [&HeadDims; 3]) -> Result<(), Fault> {
    expect_equal("batch sizes", (0, &query.batch), (1, &key.batch))?;
    expect_equal("batch sizes", (0, &query.batch), (2, &value.batch))?;
    expect_equal("head sizes", (0, &query.size), (1, &key.size))?;
    expect_equal("numbers of heads", (1, &key.heads), (2, &value.heads))?;
    expect_equal("sequence lengths", (1, &key.length), (2, &value.length))?;
    match (query.heads.as_usize(), key.heads.as_usize()) {
        (Some(queries), Some(keys)) if !queries.is_multiple_of(keys) => {
            let fault =
                fault!(ElementCount, "cannot share {keys} key heads among {queries} query heads");
            Err(fault.operand(0).operand(1))
        }
        _ => Ok(()),
    }
}

/// The tensor as `[batch, heads, length, size]`, which it already is unless it has rank 3.
pub(super) fn split_heads(tensor: &Tensor, heads: Option<usize>) -> Result<Tensor, RunError> {
    let (&[batch, length, width], Some(heads)) = (tensor.shape(), heads) else {
        return Ok(tensor.clone());
    };
    Ok(tensor.reshaped([batch, length, heads, width / heads])?.transposed([0, 2, 1, 3])?)
}

/// Undoes [`split_heads`] for a result of `rank`, but for the final reshaping.
pub(super) fn merge_heads(tensor: &Tensor, rank: usize) -> Result<Tensor, RunError> {
    Ok(if rank == 4 { tensor.clone() } else { tensor.transposed([0, 2, 1, 3])? })
}

/// Keys or values with their heads split, after those of the `past`.
pub(super) fn after_past(past: Option<&Tensor>, current: Tensor) -> Result<Tensor, RunError> {
    let Some(past) = past else { return Ok(current) };
    Ok(Tensor::concat(&[past, &current], 2)?)
}

/// The sizes of a tensor whose heads are split.
pub(super) fn head_sizes(tensor: &Tensor) -> Result<[usize; 4], RunError> {
    tensor.shape().try_into().map_err(|_| RunError::Incomplete)
}

/// The length of the past keys and values, which are the operand at `first` and the next.
pub(super) fn past_length(
    cx: &Operands,
    first: usize,
    [key, value]: [&HeadDims; 2],
) -> Result<Dim, Fault> {
    if cx.has(first) != cx.has(first + 1) {
        return Err(fault!(OperandCount, "needs past keys and past values together"));
    }
    if !cx.has(first) {
        return Ok(Dim::ZERO);
    }
    expect_shape(cx, first, "past keys", &key.with_length(Dim::UNKNOWN).split())?;
    expect_shape(cx, first + 1, "past values", &value.with_length(Dim::UNKNOWN).split())?;
    agreed(cx, "past lengths", (first, 2), (first + 1, 2))
}

/// The multiplications of attention over these queries, keys and values.
pub(super) fn count_multiplications([query, key, value]: [HeadDims; 3]) -> Dim {
    query.batch * query.heads * query.length * key.length * (query.size + value.size)
}
