//! Collapsing chains of nodes that only change a shape.

use crate::dim::Dim;
use crate::ir::{Node, Value, ValueId, View};
use crate::ops::{Binary, Gather, Gemm, Identity, MatMul, Reduce, Reshape, Unary, vanishes_with};
use crate::passes::matching::{inner, inner_node};
use crate::passes::targets::{nonzero_after, reshape_to};
use crate::rewrite::{Patch, Rewrite, Rules};
use crate::types::{same_dims, sizes_of};

pub fn reshapes() -> Rules {
    Rules::new(
        "reshapes",
        "Collapses chains of Reshape, Squeeze, Unsqueeze and Flatten, and pairs that cancel.",
    )
    .on_any(merge_reshapes)
    .on_any(cancel_around_unary)
    .on_any(cancel_around_gemm)
    .on_any(reshape_the_indices)
    .on_any(keep_reduced_axes)
}

/// The operand and the result of a node that only changes a shape.
fn reshaping(node: Node<'_>) -> Option<(Value<'_>, Value<'_>)> {
    node.reshaped_operand().filter(|_| node.view::<Identity>().is_none()).zip(node.result(0))
}

fn merge_reshapes(outer: Node, patch: &mut Patch) -> Rewrite {
    let inner = outer.operand(0)?.node()?;
    let ((_, result), (source, _)) = (reshaping(outer)?, reshaping(inner)?);
    let nonzero = nonzero_after(outer) * nonzero_after(inner);
    let constant = result.shape().and_then(|dims| reshape_to(patch, source.id(), dims, &nonzero));
    let Some(merged) = constant.or_else(|| reuse_target(outer.view()?, source, patch)) else {
        return patch.refuse("a 0 or -1 in the merged target could mean something else");
    };
    patch.replace(result).with(merged)
}

/// Applies the target of `reshape` to `source`, if no entry can copy a dim that differs there.
fn reuse_target(reshape: View<Reshape>, source: Value, patch: &mut Patch) -> Option<ValueId> {
    let (typed, target) = (reshape.node.typed(), reshape.node.operand(1).map(Value::id));
    let entries = typed.operands().dims(&reshape.target).ok();
    let dim =
        |value: Value<'_>, axis: usize| value.shape().and_then(|shape| shape.get(axis).cloned());
    let means_the_same =
        |(axis, entry): (usize, &Dim)| match (dim(source, axis), dim(reshape.input(), axis)) {
            _ if entry.as_int().is_some_and(|size| size != 0)
                || Dim::ZERO.prove_lt(entry).holds() =>
            {
                true
            }
            (Some(new), Some(old)) => {
                new.prove_eq(&old).holds()
                    || !entry.is_unknown()
                        && vanishes_with(&new, entry)
                        && vanishes_with(&old, entry)
            }
            _ => false,
        };
    if !reshape.zero_copies || entries.as_ref()?.iter().enumerate().all(means_the_same) {
        return patch.emit(reshape.op.clone(), [Some(source.id()), target]);
    }
    same_dims(&entries?, reshape.result().shape()?).then_some(())?;
    patch.emit(
        Reshape { target: reshape.target.clone(), zero_copies: false },
        [Some(source.id()), target],
    )
}

/// An element-wise op of one operand does not care about the shape, so reshapes around it merge.
fn cancel_around_unary(outer: Node, patch: &mut Patch) -> Rewrite {
    let unary = inner::<Unary>(outer.operand(0)?)?;
    let before = inner_node(unary.input())?;
    let ((_, result), (source, _)) = (reshaping(outer)?, reshaping(before)?);
    let applied = patch.copy_with(unary.node, 0, source)?;
    let merged = reshape_to(
        patch,
        applied,
        result.shape()?,
        &(nonzero_after(outer) * nonzero_after(before)),
    )?;
    patch.replace(result).with(merged)
}

/// Flattening rows for a Gemm and restoring them is a MatMul, which needs no computed shape.
fn cancel_around_gemm(outer: Node, patch: &mut Patch) -> Rewrite {
    let gemm = inner::<Gemm>(outer.operand(0)?)?;
    let ((_, result), (source, rows)) = (reshaping(outer)?, reshaping(gemm.input().node()?)?);
    let ((depth, batch), (width, result_batch)) =
        (source.shape()?.split_last()?, result.shape()?.split_last()?);
    let keeps_rows = same_dims(batch, result_batch)
        && *depth == rows.shape()?[1]
        && *width == gemm.result().shape()?[1];
    let (weight, bias) = (gemm.operand(1), gemm.node.operand(2));
    let is_plain = *gemm == Gemm::default();
    (keeps_rows && is_plain && bias.is_none_or(|bias| bias.rank().is_some_and(|rank| rank <= 1)))
        .then_some(())?;
    let product = patch.emit(MatMul, [source, weight])?;
    let sum = bias.map_or(Some(product), |bias| patch.emit(Binary::Add, [product, bias.id()]))?;
    patch.replace(result).with(sum)
}

/// Axes that a reshape adds or drops where a Gather put its constant indices go on the indices.
fn reshape_the_indices(outer: Node, patch: &mut Patch) -> Rewrite {
    let gather = inner::<Gather>(outer.operand(0)?)?;
    let (indices, (_, result)) = (gather.operand(1).constant()?, reshaping(outer)?);
    let axis = gather.node.typed().operands().axis(0, gather.axis).ok()?;
    let (data, dims) = (gather.input().shape()?, result.shape()?);
    let (before, after) = (&data[..axis], &data[axis + 1..]);
    let middle = sizes_of(dims.strip_prefix(before)?.strip_suffix(after)?)?;
    let indices = patch.constant(indices.reshaped(middle).ok()?);
    let direct = patch.emit(Gather { axis: axis as i64 }, [gather.input().id(), indices])?;
    patch.replace(result).with(direct)
}

/// A reduction can itself keep or drop the axes that a reshape adds back or drops.
fn keep_reduced_axes(outer: Node, patch: &mut Patch) -> Rewrite {
    let reduce = inner::<Reduce>(outer.operand(0)?)?;
    let (_, result) = reshaping(outer)?;
    let operands = reduce.node.operands().map(|operand| operand.map(Value::id));
    let direct =
        patch.emit(Reduce { keep_dims: !reduce.keep_dims, ..reduce.op.clone() }, operands)?;
    patch.fact(direct).ty.has_shape_of(result.ty()).then_some(())?;
    patch.replace(result).with(direct)
}
