//! The elements of tensors that a file does not simply list: variables and sparse constants.

use itertools::Itertools;

use crate::attribute::Attributes;
use crate::dtype::DataType;
use crate::ir::{DEFAULT_SHAPE, Value};
use crate::op::computed_count;
use crate::tensor::Tensor;

pub(super) fn first_contents(value: Value) -> Option<Tensor> {
    let by_default = || value.metadata().read::<Vec<usize>>(DEFAULT_SHAPE).map(Into::into);
    let (dtype, shape) = (value.dtype()?, value.ty().sizes().or_else(by_default)?);
    computed_count(&shape).ok()?;
    let zeros = Tensor::zeros(dtype, &shape).ok()?;
    if !value.is_variable() {
        return densified(value.metadata(), &zeros);
    }
    // Runtimes reset every variable before the first run, and only an `s8` to its zero point.
    match value.ty().quantization().and_then(|own| own.zero_points.first()) {
        Some(&zero) if dtype == DataType::S8 => Tensor::scalar(zero as i8).broadcast_to(shape).ok(),
        _ => Some(zeros),
    }
}

/// `zeros`, with the stored elements of a sparse tensor in their places.
fn densified(record: &Attributes, zeros: &Tensor) -> Option<Tensor> {
    let data = record
        .read::<&Tensor>("data")
        .map(Tensor::bytes)
        .transpose()
        .ok()?
        .unwrap_or_default()
        .into_owned();
    let places = places(record.read("sparsity")?, zeros)?;
    let elements = Tensor::from_bytes(zeros.dtype(), [places.len()], data.into()).ok()?;
    zeros.overwritten(places, 1, &elements).ok()
}

/// The flat position of each stored element. They are the leaves of a tree with a level for each
/// axis, and one more for each axis that is cut into blocks.
fn places(sparsity: &Attributes, dense: &Tensor) -> Option<Vec<usize>> {
    let order: Vec<usize> = sparsity.read("traversal_order")?;
    let levels: &[Attributes] = sparsity.read("dim_metadata")?;
    let strides = dense.strides().into_iter().map(|stride| stride as usize);
    let mut axes = dense.shape().iter().copied().zip(strides).collect_vec();
    for axis in sparsity.read::<Vec<usize>>("block_map").unwrap_or_default() {
        let level = levels.get(order.iter().position(|&other| other == axes.len())?)?;
        let (block, (size, stride)) = (level.read("dense_size")?, *axes.get(axis)?);
        axes[axis] = (size.checked_div(block)?, stride.checked_mul(block)?);
        axes.push((block, stride));
    }
    (order.iter().copied().sorted().eq(0..axes.len()) && levels.len() == order.len())
        .then_some(())?;

    order.iter().zip(levels).try_fold(vec![0], |parents, (&axis, level)| {
        let (size, stride) = axes[axis];
        let numbers = |name| level.read::<&Attributes>(name)?.read::<Vec<usize>>("values");
        if level.read("format").unwrap_or(0i64) == 0 {
            parents.len().checked_mul(size).filter(|&count| count <= dense.len())?;
            let children = |parent| (0..size).map(move |index| parent + index * stride);
            return Some(parents.into_iter().flat_map(children).collect());
        }
        let (segments, indices) = (numbers("array_segments")?, numbers("array_indices")?);
        let mut children = Vec::new();
        for (at, parent) in parents.into_iter().enumerate() {
            for &index in indices.get(*segments.get(at)?..*segments.get(at + 1)?)? {
                children.push((index < size).then(|| parent + index * stride)?);
            }
        }
        Some(children)
    })
}
