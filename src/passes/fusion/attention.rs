//! Attention: two matrix products around a softmax.

use rustc_hash::FxHashSet;

use super::heads::{keep_heads_together, share_key_heads};
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::ir::{Node, Value, ValueId, View};
use crate::op::Param;
use crate::ops::{
    Attention, Binary, Concat, ConstantOfShape, Expand, MatMul, ShapeOf, Softmax, SoftmaxKind,
    Transpose, Unary, Where,
};
use crate::passes::arithmetic::MILD_FACTORS;
use crate::passes::matching::{
    either_way, inner, scalar_for, scalar_like, scaling, under_pair, unscaled,
};
use crate::rewrite::{Patch, Rewrite, Rules};
use crate::types::{Permutation, same_dims};

/// A mask that is computed by more nodes than this is not looked into.
const MAX_MASK_NODES: usize = 256;

pub fn attention() -> Rules {
    Rules::new(
        "fuse-attention",
        "Fuses Attention, with its mask, shared key heads and the cutting into heads.",
    )
    .on(fuse_attention)
    .on(share_key_heads)
    .on(keep_heads_together)
}

enum Mask<'m> {
    Added(Value<'m>),
    Filled(Hidden<'m>),
}

/// A Where that puts a number so low in place of scores that adding it to them would give the same.
#[derive(Clone, Copy)]
struct Hidden<'m> {
    select: View<'m, Where>,
    scores: Value<'m>,
    fill: f64,
}

impl<'m> Hidden<'m> {
    const HIGHEST_FILL: f64 = -1e30;

    fn by(select: View<'m, Where>) -> Option<Self> {
        either_way([select.operand(1), select.operand(2)], |scores, fill| {
            Some(Self {
                select,
                scores,
                fill: scalar_for(fill, scores).filter(|&fill| fill <= Self::HIGHEST_FILL)?,
            })
        })
    }

    fn as_addend(self, patch: &mut Patch) -> Option<ValueId> {
        let zero = scalar_like(patch, self.scores, 0.0)?;
        patch.copy_with(
            self.select.node,
            if self.select.operand(1) == self.scores { 1 } else { 2 },
            zero,
        )
    }
}

/// `softmax(scale * q @ kᵀ + mask) @ v`, with the scale anywhere.
fn fuse_attention(root: View<MatMul>, patch: &mut Patch) -> Rewrite {
    let softmax = inner::<Softmax>(root.input())
        .filter(|softmax| softmax.kind == SoftmaxKind::Softmax && matches!(softmax.axis, -1 | 3))?;
    let scores = |value| {
        Some(unscaled(value)).and_then(|(product, scale)| Some((inner::<MatMul>(product)?, scale)))
    };
    let hidden = inner::<Where>(softmax.input()).and_then(Hidden::by);
    let ((product, scale), mask) = match (under_pair(softmax.input(), Binary::Add), hidden) {
        (Some(terms), _) => {
            either_way(terms, |product, mask| Some((scores(product)?, Some(Mask::Added(mask)))))?
        }
        (None, Some(hidden)) => (scores(hidden.scores)?, Some(Mask::Filled(hidden))),
        (None, None) => (scores(softmax.input())?, None),
    };
    let ((queries, query_scale), (keys, key_scale), values) =
        (unscaled(product.operand(0)), unscaled(product.operand(1)), root.operand(1));
    let scale = scale * query_scale * key_scale;
    let outer = root.result().shape().filter(|shape| shape.len() == 4)?.get(..3)?;
    let has_heads = |operand: Value, dims: usize| {
        operand
            .shape()
            .is_some_and(|shape| shape.len() == 4 && same_dims(&shape[..dims], &outer[..dims]))
    };
    patch.require(
        has_heads(queries, 3) && has_heads(keys, 2) && has_heads(values, 2),
        "the batch, the heads or the queries may broadcast",
    )?;
    let key_count = &keys.shape()?[3];
    patch.require(
        mask.is_none()
            || key_count.prove_eq(&values.shape()?[2]).holds()
            || key_count.prove_eq(&Dim::ONE).fails(),
        "the mask may broadcast a single key",
    )?;
    patch.require(
        queries.dtype() == Some(DataType::FLOAT32) && MILD_FACTORS.contains(&scale),
        "it is not in f32, or its scale is unusual",
    )?;

    let keys = patch.emit(Transpose::new(Permutation::swapping(4, 2, 3)), [keys])?;
    let mask =
        mask.map_or(Some(None), |mask| fitted_mask(mask, queries, values, patch).map(Some))?;
    let fused = patch.emit(
        Attention { scale: Some(scale as f32), ..Attention::default() },
        [Some(queries.id()), Some(keys), Some(values.id()), mask],
    )?;
    patch.replace(root.result()).with(fused)
}

/// The mask as the fused op needs it: with a row for each query and a column for each key.
///
/// Where a whole row is masked, a softmax gives NaN for -inf and equal weights for the lowest
/// float, while the fused op gives zeros for both. So -inf is refused, and the lowest float is
/// raised by one step, which changes no weight.
fn fitted_mask(mask: Mask, queries: Value, values: Value, patch: &mut Patch) -> Option<ValueId> {
    let (mut fitted, lowest) = match mask {
        Mask::Added(mask) => (mask.id(), lowest_in_whole_row(mask)),
        Mask::Filled(hidden) => (hidden.as_addend(patch)?, Some(hidden.fill)),
    };
    let Some(lowest) = lowest.filter(|lowest| lowest.is_finite()) else {
        return patch.refuse("the mask may be -inf for a whole row");
    };

    if lowest == f64::from(f32::MIN) {
        let just_below_one = scalar_like(patch, queries, 1f32.next_down().into())?;
        fitted = patch.emit(Binary::Mul, [fitted, just_below_one])?;
    }
    let lengths = [queries.shape()?[2].clone(), values.shape()?[2].clone()];
    if patch.shape(fitted)?.last_chunk::<2>().is_some_and(|last| same_dims(last, &lengths)) {
        return Some(fitted);
    }
    let lengths: Vec<ValueId> = [queries, values]
        .into_iter()
        .map(|operand| patch.emit(ShapeOf { start: 2, end: Some(3) }, [operand]))
        .collect::<Option<_>>()?;
    let shape = patch.emit(Concat { axis: 0 }, lengths)?;
    patch.emit(Expand { shape: Param::Operand(1) }, [fitted, shape])
}

/// The lowest number that can fill a row of a constant mask, or the lowest constant that a
/// computed one is made from. `None` if it is made from floats that the caller gives, or by
/// a node that can make an infinity of its own.
fn lowest_in_whole_row(mask: Value) -> Option<f64> {
    if let Some(constant) = mask.constant() {
        let numbers = constant.to_floats().ok()?;
        let rows = numbers.chunks(constant.shape().last().map_or(1, |&width| width.max(1)));
        return Some(
            rows.map(|row| row.iter().copied().fold(f64::NEG_INFINITY, f64::max))
                .fold(0.0, f64::min),
        );
    }
    let (mut pending, mut seen, mut lowest) = (vec![mask], FxHashSet::default(), 0f64);
    while let Some(value) = pending.pop() {
        match value.constant().or_else(|| Some(&value.producer::<ConstantOfShape>()?.op.value)) {
            _ if !value.dtype()?.is_float() || !seen.insert(value.id()) => {}
            Some(constant) => {
                lowest = constant
                    .to_floats()
                    .ok()?
                    .into_iter()
                    .fold(lowest, |lowest, number| lowest.min(-number.abs()))
            }
            None => {
                let node = value.node().filter(|_| seen.len() < MAX_MASK_NODES)?;
                pending.extend(keeps_finite(node).then(|| node.operands().flatten())?);
            }
        }
    }
    Some(lowest)
}

/// A logarithm or a quotient makes an infinity of 0, and some ops are not seen through at all.
fn keeps_finite(node: Node) -> bool {
    let is_quotient = node.is(&Binary::Div) && scaling(node).is_none_or(|(_, by)| by.is_infinite());
    node.op().is_some()
        && node.bodies().len() == 0
        && !is_quotient
        && !node.is(&Binary::Pow)
        && node.view::<Unary>().is_none_or(|unary| matches!(*unary, Unary::Neg | Unary::Abs))
}
