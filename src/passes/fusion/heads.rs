//! Letting a fused Attention repeat, cut and rejoin its heads itself.

use crate::dim::Dim;
use crate::ir::{Value, ValueId, View};
use crate::op::Param;
use crate::ops::{Attention, Expand, Gather, Split, Transpose};
use crate::passes::matching::transposed;
use crate::passes::targets::{nonzero_after, reshape_to};
use crate::rewrite::{Patch, Rewrite};
use crate::types::same_dims;

/// Exchanges tokens and heads.
const HEADS_FIRST: [usize; 4] = [0, 2, 1, 3];
/// Makes `[3, batch, heads, tokens, size]` of queries, keys and values that were projected as one.
const PARTS_FIRST: [usize; 5] = [2, 0, 3, 1, 4];

/// An attention of rank 4 with no cache, and with only its first result.
fn is_plain(attention: View<Attention>) -> bool {
    attention.node.operands().len() <= 4
        && attention.node.results().flatten().count() == 1
        && attention.input().rank() == Some(4)
}

/// Keys and values whose heads are each repeated, for grouped queries, need not be.
pub(super) fn share_key_heads(attention: View<Attention>, patch: &mut Patch) -> Rewrite {
    let (keys, values) = unrepeated(attention.operand(1)).zip(unrepeated(attention.operand(2)))?;
    (is_plain(attention) && keys.shape()?[1] == values.shape()?[1]).then_some(())?;
    let operands = [Some(attention.input()), Some(keys), Some(values), attention.node.operand(3)];
    let shared = patch.emit(*attention, operands.map(|operand| operand.map(Value::id)))?;
    patch.replace(attention.result()).with(shared)
}

/// `[batch, heads, length, size]`, if `value` is that with each head repeated.
fn unrepeated(value: Value<'_>) -> Option<Value<'_>> {
    let expand = value.node()?.reshaped_operand()?.producer::<Expand>()?;
    let source = expand.input().node()?.reshaped_operand()?;
    let ([batch, heads, length, size], [_, _, repeats, ..]) =
        (source.shape()?, expand.result().shape()?)
    else {
        return None;
    };
    let with_repeats = |repeats: &Dim| [batch, heads, repeats, length, size].map(Dim::clone);
    let is_repetition = same_dims(expand.input().shape()?, &with_repeats(&Dim::ONE))
        && same_dims(expand.result().shape()?, &with_repeats(repeats))
        && same_dims(value.shape()?, &[batch, &(heads * repeats), length, size].map(Dim::clone));
    is_repetition.then_some(source)
}

/// The op also takes and gives `[batch, tokens, heads * size]`, which saves eight nodes.
pub(super) fn keep_heads_together(attention: View<Attention>, patch: &mut Patch) -> Rewrite {
    let swap = attention.result().only_user()?.view::<Transpose>().filter(|swap| {
        swap.permutation.as_ref().is_some_and(|order| order.axes() == HEADS_FIRST)
    })?;
    let merge = swap
        .result()
        .only_user()
        .filter(|merge| merge.reshaped_operand() == Some(swap.result()) && is_plain(attention))?;
    let heads = |position: usize| attention.operand(position).shape()?[1].as_usize();
    let operands = [0, 1, 2].map(|position| attention.operand(position));
    let [queries, keys, values] = match operands.map(before_cutting) {
        [Some(queries), Some(keys), Some(values)] => [queries, keys, values].map(Value::id),
        _ => split_projection(operands, patch)?,
    };
    let op = Attention { q_heads: Some(heads(0)?), kv_heads: Some(heads(1)?), ..*attention };
    let fused = patch.emit(
        op,
        [Some(queries), Some(keys), Some(values), attention.node.operand(3).map(Value::id)],
    )?;
    let result = merge.result(0)?;
    let merged = reshape_to(patch, fused, result.shape()?, &nonzero_after(merge))?;
    patch.replace(result).with(merged)
}

/// The tensor of rank 3 whose last axis a reshape cuts up to give `cut`.
fn uncut(cut: Value<'_>) -> Option<Value<'_>> {
    let source = cut.node()?.reshaped_operand().filter(|source| source.rank() == Some(3))?;
    same_dims(&source.shape()?[..2], &cut.shape()?[..2]).then_some(source)
}

fn before_cutting(heads: Value<'_>) -> Option<Value<'_>> {
    uncut(transposed(heads).filter(|(_, order)| order.axes() == HEADS_FIRST)?.0)
}

/// The three parts of one projection, if `operands` are those in order, each cut into heads.
fn split_projection(operands: [Value; 3], patch: &mut Patch) -> Option<[ValueId; 3]> {
    let parts = operands[0].node()?.operand(0)?;
    let is_part = |(index, operand): (usize, &Value)| {
        operand.producer::<Gather>().is_some_and(|gather| {
            gather.axis == 0
                && gather.input() == parts
                && gather.operand(1).fact().ints() == Some(vec![index as i64])
        })
    };
    (operands.iter().enumerate().all(is_part) && parts.shape()?[0] == 3).then_some(())?;
    let projection = uncut(transposed(parts).filter(|(_, order)| order.axes() == PARTS_FIRST)?.0)?;
    let width = projection.shape()?[2].as_usize()? / 3;
    patch.emit_many(
        Split { axis: 2, sizes: Param::sizes([width; 3]) },
        &[Some(projection.id())],
        3,
    )?[..]
        .try_into()
        .ok()
}
