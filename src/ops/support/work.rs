//! Dividing a kernel's work, and handing over its results.

use rayon::prelude::*;

use crate::op::{Op, Ran, Run, RunError, evaluate};
use crate::tensor::Tensor;
use crate::types::Datum;

/// Fewer steps than this are done sooner than other threads are woken.
const PARALLEL_STEPS: usize = 1 << 18;

/// Calls `work` with the index and the items of each chunk, on all cores if there is much to do.
/// Each item costs about `steps_per_item` arithmetic operations.
pub(crate) fn for_each_chunk<T: Send>(
    items: &mut [T],
    chunk_len: usize,
    steps_per_item: usize,
    work: &(dyn Fn(usize, &mut [T]) + Sync),
) {
    let chunk_len = chunk_len.max(1);
    if items.len().saturating_mul(steps_per_item) < PARALLEL_STEPS || items.len() <= chunk_len {
        items.chunks_mut(chunk_len).enumerate().for_each(|(index, chunk)| work(index, chunk));
    } else {
        items.par_chunks_mut(chunk_len).enumerate().for_each(|(index, chunk)| work(index, chunk));
    }
}

/// Gives `tensor` as a result, in the shape and the dtype that the type rule stated.
pub(crate) fn give(cx: &mut Run, result: usize, tensor: &Tensor) -> Ran {
    if result >= cx.result_count() {
        return Ok(());
    }
    cx.set(result, tensor.reshaped(cx.result_shape(result)?)?.cast(cx.result_dtype(result)?)?)
}

/// Fills every result with zeros.
fn give_zeros(cx: &mut Run) -> Ran {
    (0..cx.result_count()).try_for_each(|result| {
        cx.set(result, Tensor::zeros(cx.result_dtype(result)?, cx.result_shape(result)?)?)
    })
}

/// Runs `kernel`, unless the first result has no elements and there is nothing to compute.
pub(crate) fn zero_if_empty(cx: &mut Run, kernel: impl FnOnce(&mut Run) -> Ran) -> Ran {
    if cx.result_shape(0)?.contains(&0) { give_zeros(cx) } else { kernel(cx) }
}

/// The first result of another op, for a kernel that is made of several.
pub(crate) fn apply(op: &dyn Op, operands: &[&Tensor]) -> Result<Tensor, RunError> {
    let data: Vec<Datum> = operands.iter().map(|&tensor| tensor.clone().into()).collect();
    let results = evaluate(op, &data.iter().map(Some).collect::<Vec<_>>(), 1, None)?;
    results[0].as_ref().and_then(Datum::as_tensor).cloned().ok_or(RunError::Incomplete)
}
