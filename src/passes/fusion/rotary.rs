//! RotaryEmbedding.

use crate::dim::Dim;
use crate::dtype::DataType;
use crate::ir::{Value, ValueId, View};
use crate::op::Param;
use crate::ops::{Binary, Cast, Concat, Expand, RotaryEmbedding, ShapeOf, Slice, Squeeze, Unary};
use crate::passes::layout::Part;
use crate::passes::matching::{either_way, inner, pair, scaling, under, under_pair};
use crate::rewrite::{Patch, Rewrite, Rules};
use crate::tensor::Tensor;
use crate::types::same_dims;

/// How many element-wise nodes and reshapes may lie between a table and the Concat that doubles it.
const MAX_TABLE_DEPTH: usize = 8;

pub fn rotary() -> Rules {
    Rules::new("fuse-rotary", "Fuses RotaryEmbedding.").on(fuse_rotary)
}

/// `x * cos + concat(-x₂, x₁) * sin`, where each table is one half twice.
fn fuse_rotary(root: View<Binary>, patch: &mut Patch) -> Rewrite {
    let (x, cosines, sines) = either_way(pair(root.node, Binary::Add)?, |straight, turned| {
        let (x, sines) = either_way(under_pair(turned, Binary::Mul)?, |rotated, sines| {
            Some((unrotated(rotated)?, sines))
        })?;
        either_way(under_pair(straight, Binary::Mul)?, |same, cosines| {
            (same == x).then_some((x, cosines, sines))
        })
    })?;
    patch.require(
        x.dtype() == Some(DataType::FLOAT32) && root.result().ty().has_shape_of(x.ty()),
        "it is not in f32, or the tables broadcast it",
    )?;
    let (cosines, sines) = (half_table(cosines, x, patch)?, half_table(sines, x, patch)?);
    let fused = patch.emit(RotaryEmbedding::default(), [x.id(), cosines, sines])?;
    patch.replace(root.result()).with(fused)
}

/// `x` of rank 4, if `value` is its negated second half followed by its first.
fn unrotated(value: Value<'_>) -> Option<Value<'_>> {
    let concat = inner::<Concat>(value)
        .filter(|concat| matches!(concat.axis, -1 | 3) && concat.node.operands().len() == 2)?;
    let (second, first) =
        Part::of(under(concat.operand(0), Unary::Neg)?).zip(Part::of(concat.operand(1)))?;
    let [_, _, _, size] = first.source.shape()? else { return None };
    let half = size.as_usize().filter(|size| size % 2 == 0)? / 2;
    let are_halves = first.source == second.source
        && (first.axis, second.axis) == (3, 3)
        && first.range == (0..half)
        && second.range == (half..2 * half);
    are_halves.then_some(first.source)
}

/// Whether the two halves of the last axis of `table` are equal.
fn has_equal_halves(table: Value, depth: usize) -> Option<bool> {
    let width = table.shape()?.last()?.as_usize().filter(|&width| width > 0)?;
    if let Some(constant) = table.constant() {
        return Some(
            constant
                .to_floats()
                .ok()?
                .chunks(width)
                .all(|row| row[..width / 2] == row[width / 2..]),
        );
    }
    let node = table.node()?;
    if let Some(concat) = node.view::<Concat>() {
        let is_last_axis = concat.axis == -1 || concat.axis + 1 == table.rank()? as i64;
        return Some(
            is_last_axis && node.operands().len() == 2 && node.operand(0) == node.operand(1),
        );
    }
    let is_elementwise = node.view::<Unary>().is_some() || node.view::<Cast>().is_some();
    let source = scaling(node)
        .map(|(source, _)| source)
        .or(node.reshaped_operand())
        .or(node.operand(0).filter(|_| is_elementwise))?;
    has_equal_halves(
        Some(source).filter(|source| {
            depth > 0
                && source.shape().and_then(<[Dim]>::last) == table.shape().and_then(<[Dim]>::last)
        })?,
        depth - 1,
    )
}

/// The first half of `table` as `[batch, tokens, size / 2]`. Every layer asks for the same, and
/// the nodes merge.
fn half_table(table: Value, x: Value, patch: &mut Patch) -> Option<ValueId> {
    let (dims, shape) = (x.shape()?, table.shape()?);
    let is_per_token = shape.last_chunk::<2>().is_some_and(|last| same_dims(last, &dims[2..]))
        && shape.iter().rev().nth(2).is_none_or(|heads| *heads == 1);
    patch.require(is_per_token, "the table is not one row for each token")?;
    patch.require(
        has_equal_halves(table, MAX_TABLE_DEPTH) == Some(true),
        "the halves of the table may differ",
    )?;
    let [starts, ends, axes] =
        [0, dims[3].as_usize()? / 2, shape.len() - 1].map(|number| Param::sizes([number]));
    let mut half = patch.emit(Slice { starts, ends, axes, steps: Param::Absent }, [table])?;
    if shape.len() == 4 {
        half = patch.emit(Squeeze { axes: Param::ints([1]) }, [half])?;
        if shape[0].prove_eq(&dims[0]).holds() {
            return Some(half);
        }
    }
    let (batch, ones) = (
        patch.emit(ShapeOf { start: 0, end: Some(1) }, [x])?,
        patch.constant(Tensor::vector(vec![1i64, 1])),
    );
    let target = patch.emit(Concat { axis: 0 }, [batch, ones])?;
    patch.emit(Expand { shape: Param::Operand(1) }, [half, target])
}
