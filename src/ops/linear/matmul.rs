//! Products of stacks of matrices.

use crate::dim::Dim;
use crate::op::{Cut, Infer, Inferred, Op, Operands, Piece, Ran, Run, RunError, Stop, Typed};
use crate::ops::broadcast::broadcast_shapes;
use crate::ops::support::{
    Factor, Matrix, agreed, for_each_chunk, give, multiply_add, values, with_real, zeroed,
};
use crate::region::Region;
use crate::tensor::Tensor;

/// Multiplies matrices as `numpy.matmul` does: leading axes broadcast, and a vector is a row on
/// the left and a column on the right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatMul;

impl MatMul {
    /// The dims of the product of the first operand and the one at `position`.
    pub(crate) fn result_shape(cx: &Operands, position: usize) -> Result<Vec<Dim>, Stop> {
        let (left, right) = (cx.shape_of_at_least(0, 1)?, cx.shape_of_at_least(position, 1)?);
        let (left_stack, right_stack) = (stack_of(left), stack_of(right));
        agreed(cx, "inner dims", (0, left.len() - 1), (position, right_stack.len()))?;
        let mut shape = broadcast_shapes(&[(0, left_stack), (position, right_stack)])?;
        shape.extend_from_slice(&left[left_stack.len()..left.len() - 1]);
        shape.extend_from_slice(&right[right_stack.len() + 1..]);
        Ok(shape)
    }

    /// Each element of the result takes one multiplication for each along the first operand's
    /// last axis.
    pub(crate) fn count_multiplications(node: &Typed) -> Option<Dim> {
        let depth = node.operands().shape(0).ok()?.last()?;
        Some(node.result_shape(0)?.iter().product::<Dim>() * depth)
    }

    /// The product of operands that fit, in `shape`. It has the dtype that it was computed in.
    pub(crate) fn product(
        left: &Tensor,
        right: &Tensor,
        shape: &[usize],
    ) -> Result<Tensor, RunError> {
        if left.dtype().is_integer() {
            return multiply::<i64>(left, right, shape);
        }
        with_real!(left.dtype(), T => multiply::<T>(left, right, shape))
    }

    /// The piece of a product whose right operand is at `position`. Each sum stays whole.
    pub(crate) fn piece_of_product(cut: &Cut, position: usize) -> Option<Piece> {
        let (left, right) = (cut.operand_sizes(0)?, cut.operand_sizes(position)?);
        let (rows, columns) = (cut.rank().checked_sub(2)?, cut.rank() - 1);
        let stack = Region::new(cut.region.axes().take(rows));
        let need = |sizes: &[usize], matrix: [std::ops::Range<usize>; 2]| {
            let stacked = stack.broadcast_from(&sizes[..sizes.len().checked_sub(2)?])?;
            Some(Region::new(stacked.axes().chain(matrix)))
        };
        let depth = 0..*left.last()?;
        let piece = cut.piece().reading(0, need(&left, [cut.region.axis(rows), depth.clone()])?);
        Some(piece.reading(position, need(&right, [depth, cut.region.axis(columns)])?))
    }
}

/// The axes before those of the matrices.
fn stack_of<T>(shape: &[T]) -> &[T] {
    &shape[..shape.len().saturating_sub(2)]
}

fn multiply<T: Factor>(left: &Tensor, right: &Tensor, shape: &[usize]) -> Result<Tensor, RunError> {
    let mut output = zeroed::<T>(shape)?;
    if left.is_empty() || right.is_empty() {
        return Ok(Tensor::new(shape, output)?);
    }
    let (left_stack, right_stack) = (stack_of(left.shape()), stack_of(right.shape()));
    let depth = left.shape()[left.rank() - 1];
    let columns = right.shape()[right_stack.len() + 1..].iter().product();
    let (left, right) = (values::<T>(left)?, values::<T>(right)?);
    if right.len() == depth * columns {
        // With one matrix on the right, the stack on the left is just more rows.
        let left = Matrix::new(&left, left.len() / depth, depth);
        multiply_add(left, Matrix::new(&right, depth, columns), &mut output, columns);
    } else {
        let stack = &shape[..left_stack.len().max(right_stack.len())];
        let rows = output.len() / stack.iter().product::<usize>() / columns;
        for_each_chunk(&mut output, rows * columns, depth / 8, &|index, sums| {
            let left = Matrix::nth(&left, source_index(index, stack, left_stack), rows, depth);
            let right =
                Matrix::nth(&right, source_index(index, stack, right_stack), depth, columns);
            multiply_add(left, right, sums, columns);
        });
    }
    Ok(Tensor::new(shape, output)?)
}

/// The flat index in `source` of what broadcasting puts at the flat `index` in `target`.
fn source_index(mut index: usize, target: &[usize], source: &[usize]) -> usize {
    let (mut found, mut stride) = (0, 1);
    for (&target_size, &source_size) in target.iter().rev().zip(source.iter().rev()) {
        found += index % target_size % source_size * stride;
        index /= target_size;
        stride *= source_size;
    }
    found
}

impl Op for MatMul {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_shape(0, Self::result_shape(cx, 1)?)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let product = Self::product(cx.tensor(0)?, cx.tensor(1)?, &cx.result_shape(0)?)?;
        give(cx, 0, &product)
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        Self::count_multiplications(node)
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        Self::piece_of_product(cut, 1)
    }
}
