//! Seeing a tensor as lanes along one axis, and indexing along that axis.

use std::ops::Range;

use crate::diag::Fault;
use crate::dim::Dim;
use crate::fault;
use crate::op::{Operands, Run, RunError, axis_within};
use crate::tensor::{Tensor, TensorError, element_count, reserved};
use crate::types::Sizes;

/// A shape as three sizes: before an axis, along it, and after it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lanes {
    pub outer: usize,
    pub len: usize,
    pub inner: usize,
}

impl Lanes {
    pub fn along(shape: &[usize], axis: usize) -> Self {
        Self::across(shape, axis..axis + 1)
    }

    /// Lanes that run through several neighbouring axes.
    pub fn across(shape: &[usize], axes: Range<usize>) -> Self {
        Self {
            outer: shape[..axes.start].iter().product(),
            inner: shape[axes.end..].iter().product(),
            len: shape[axes].iter().product(),
        }
    }

    /// The flat position of each lane's first element. Empty lanes have none.
    pub fn starts(self) -> impl Iterator<Item = usize> {
        let outer = if self.len * self.inner == 0 { 0 } else { self.outer };
        (0..outer).flat_map(move |block| {
            (0..self.inner).map(move |lane| block * self.len * self.inner + lane)
        })
    }

    /// The flat positions of the lane that begins at `start`.
    pub fn positions(self, start: usize) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.len).map(move |index| start + index * self.inner)
    }
}

/// A kernel's first operand, and `axis` of it counted from the start.
pub(crate) fn input_and_axis<'a>(cx: &Run<'a>, axis: i64) -> Result<(&'a Tensor, usize), RunError> {
    let input = cx.tensor(0)?;
    Ok((input, axis_within(axis, input.rank())?))
}

/// `shape` with another size on one axis.
pub(crate) fn resized(shape: &[usize], axis: usize, size: usize) -> Sizes {
    let mut shape = Sizes::from_slice(shape);
    shape[axis] = size;
    shape
}

/// `index` on an axis of `size`, counted from the end if it is negative.
pub(crate) fn index_within(index: i64, size: usize) -> Result<usize, Fault> {
    let from_start = if index < 0 { index + size as i64 } else { index };
    let within = usize::try_from(from_start).ok().filter(|&index| index < size);
    within.ok_or_else(|| fault!(IndexOutOfRange, "has the index {index} on an axis of size {size}"))
}

/// Checks the second operand, if it is a modest constant, as indices along `axis` of the first.
pub(crate) fn check_indices(operands: &Operands, axis: usize) -> Result<(), Fault> {
    const MOST_INDICES_READ: usize = 4096;
    let size = operands.shape(0).ok().and_then(|shape| shape[axis].as_usize());
    let indices = operands.constant(1).ok().filter(|indices| indices.len() <= MOST_INDICES_READ);
    let (Some(size), Some(Ok(indices))) = (size, indices.map(Tensor::to_ints)) else {
        return Ok(());
    };
    let check = |index| index_within(index, size).map(drop);
    indices.into_iter().try_for_each(check).map_err(|fault| fault.dim(0, axis).operand(1))
}

/// The slices along `axis` that `indices` name, in that order.
pub(crate) fn take_along(
    tensor: &Tensor,
    axis: usize,
    indices: impl ExactSizeIterator<Item = usize> + Clone,
) -> Result<Tensor, TensorError> {
    let Lanes { outer, len, inner } = Lanes::along(tensor.shape(), axis);
    let shape = resized(tensor.shape(), axis, indices.len());
    if element_count(&shape)? == 0 {
        return Tensor::zeros(tensor.dtype(), shape);
    }
    let mut starts = reserved(outer * indices.len())?;
    for block in 0..outer {
        starts.extend(indices.clone().map(|index| (block * len + index) * inner));
    }
    tensor.take(starts, inner, shape)
}

/// The part of a tensor whose index along `axis` lies in `range`.
pub(crate) fn narrow(
    tensor: &Tensor,
    axis: usize,
    range: Range<usize>,
) -> Result<Tensor, TensorError> {
    let strides = tensor.strides();
    let shape = resized(tensor.shape(), axis, range.len());
    tensor.strided(shape, range.start * strides[axis] as usize, &strides)
}

/// The slice at `index` along `axis`, without that axis.
pub(crate) fn slice_at(tensor: &Tensor, axis: usize, index: usize) -> Result<Tensor, TensorError> {
    let shape = [&tensor.shape()[..axis], &tensor.shape()[axis + 1..]].concat();
    narrow(tensor, axis, index..index + 1)?.reshaped(shape)
}

/// Joins tensors of one shape along a new axis.
pub(crate) fn stack(items: &[Tensor], axis: usize) -> Result<Tensor, TensorError> {
    let lifted = |item: &Tensor| {
        let (before, after) = item.shape().split_at(axis.min(item.rank()));
        item.reshaped([before, &[1], after].concat())
    };
    let parts: Vec<Tensor> = items.iter().map(lifted).collect::<Result<_, _>>()?;
    Tensor::concat(&parts.iter().collect::<Vec<_>>(), axis)
}

/// Where a box of `part` at `corner` starts within `whole`, if its elements lie there in one run.
pub(crate) fn run_start(whole: &[usize], corner: &[usize], part: &[usize]) -> Option<usize> {
    let first_long = part.iter().position(|&size| size != 1).map_or(part.len(), |axis| axis + 1);
    let is_one_run = part[first_long..] == whole[first_long..] && element_count(part).ok()? > 0;
    element_count(whole).ok()?;
    is_one_run
        .then(|| whole.iter().zip(corner).fold(0, |start, (size, index)| start * size + index))
}

/// The more telling of two dims that stand for the same size, unless they provably differ.
pub(crate) fn agreed<'a>(a: &'a Dim, b: &'a Dim) -> Option<&'a Dim> {
    if a == b {
        return Some(a);
    }
    let vagueness =
        |dim: &Dim| (dim.as_int().is_none(), dim.is_unknown(), dim.has_fresh(), dim.complexity());
    (!a.differs_unless_empty(b)).then(|| if vagueness(b) < vagueness(a) { b } else { a })
}

/// Checks that an operand has as many axes as the operand `like`.
pub(crate) fn expect_same_rank(
    operands: &Operands,
    like: usize,
    operand: usize,
) -> Result<(), Fault> {
    match (operands.rank(like), operands.rank(operand)) {
        (Ok(a), Ok(b)) if a != b => {
            let fault = fault!(Rank, "needs operands of one rank, but gets ranks {a} and {b}");
            Err(fault.operand(like).operand(operand))
        }
        _ => Ok(()),
    }
}

/// Checks that two operands have one shape, apart from the axis `except`.
pub(crate) fn expect_same_dims(
    operands: &Operands,
    [first, second]: [usize; 2],
    except: Option<usize>,
) -> Result<(), Fault> {
    expect_same_rank(operands, first, second)?;
    let (Ok(left), Ok(right)) = (operands.shape(first), operands.shape(second)) else {
        return Ok(());
    };
    let differs =
        |&axis: &usize| Some(axis) != except && agreed(&left[axis], &right[axis]).is_none();
    let Some(axis) = (0..left.len()).find(differs) else { return Ok(()) };
    let (a, b) = (&left[axis], &right[axis]);
    let fault = fault!(DimMismatch, "needs one size on axis {axis}, but gets {a} and {b}");
    Err(fault.dim(first, axis).dim(second, axis))
}

/// Checks that an operand, if it is present, can hold exactly one element.
pub(crate) fn expect_single(operands: &Operands, operand: usize) -> Result<(), Fault> {
    match operands.ty(operand).ok().and_then(|ty| ty.element_count()) {
        None | Some(1) => Ok(()),
        Some(count) => {
            Err(fault!(Rank, "needs a single element, but gets {count}").operand(operand))
        }
    }
}
