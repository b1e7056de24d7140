//! Ops that pick or repeat elements.

use std::sync::Arc;

use super::define::{Decoded, computed, define, moved, plain, scaled, settled};
use crate::dtype::DataType::{FLOAT32, S64};
use crate::op::{Decode, Dialect, Op, Operands, Param, Stop};
use crate::ops::{
    Arithmetic, Cast, Compare, Concat, Declared, Expand, Gather, GatherND, NonZero, OneHot,
    Quantized, Range, Recipe, Reshape, ReverseSequence, ScatterND, ScatterReduction, Tile,
    Transpose, Where,
};
use crate::tensor::Tensor;
use crate::types::Permutation;

pub(super) fn add(ops: &mut Dialect) {
    define(ops, "GATHER", "params: T, indices: I -> output: T", |node| {
        match node.get::<i64>("batch_dims")? {
            0 => moved(node, Arc::new(Gather { axis: node.get("axis")? })),
            _ => plain(Declared::of(node)),
        }
    });
    define(ops, "GATHER_ND", "params: T, indices: I -> output: T", |node| {
        moved(node, Arc::new(GatherND { batch_rank: 0 }))
    });
    define(ops, "EMBEDDING_LOOKUP", "ids: s32, table: T -> output: U", embedding_lookup);
    define(ops, "TILE", "input: T, multiples: I -> output: T", |node| {
        moved(node, Arc::new(Tile { repeats: Param::Operand(1) }))
    });
    define(ops, "BROADCAST_TO", "input: T, shape: I -> output: T", |node| {
        moved(node, Arc::new(Expand { shape: Param::Operand(1) }))
    });
    define(ops, "FILL", "dims: I, value: T -> output: T", |node| {
        moved(node, Arc::new(Recipe::new(2).with(Expand { shape: Param::Operand(1) }, &[1, 0])))
    });
    define(ops, "RANGE", "start: N, limit: N, delta: N -> output: N", |_| plain(Range));
    define(ops, "WHERE", "condition: T -> indices: s64", |_| {
        plain(Recipe::new(1).then(NonZero).then(Transpose::new(Permutation::moving(2, 1, 0))))
    });
    define(ops, "ONE_HOT", "indices: I, depth: s32, on: T, off: T -> output: T", |node| {
        moved(node, Arc::new(one_hot(node.get("axis")?)))
    });
    define(ops, "SCATTER_ND", "indices: I, updates: T, shape: I -> output: T", |node| {
        computed(node, settled(node, scatter)?, Arithmetic::Unknown)
    });
    define(ops, "REVERSE_SEQUENCE", "input: T, lengths: I -> output: T", |node| {
        let (batch_axis, time_axis) = (node.get("batch_dim")?, node.get("seq_dim")?);
        moved(node, Arc::new(ReverseSequence { batch_axis, time_axis }))
    });
}

/// A quantized table may give floats.
fn embedding_lookup(node: &Decode) -> Decoded {
    let (rows, dtype) = (Gather { axis: 0 }, node.declared_result(0).and_then(|ty| ty.dtype()));
    if dtype != Some(FLOAT32) || node.dtype(1) == Ok(FLOAT32) {
        return moved(node, Arc::new(Recipe::new(2).with(rows, &[1, 0])));
    }
    let of_node = scaled(node, Arc::new(Cast::new(FLOAT32)), Arithmetic::Convert);
    let dequantize = Quantized { operands: of_node.operands[1..].into(), ..of_node };
    plain(Recipe::new(2).then(dequantize).with(rows, &[2, 0]))
}

/// A negative index is on nowhere, like one past the depth.
fn one_hot(axis: i64) -> Recipe {
    let mut recipe = Recipe::new(4);
    let [indices, depth] = [0, 1].map(|operand| recipe.add(Cast::new(S64), &[operand]));
    let zero = recipe.constant(Tensor::scalar(0i64));
    let is_negative = recipe.add(Compare::Less, &[indices, zero]);
    let indices = recipe.add(Where, &[is_negative, depth, indices]);
    let as_vector = Reshape { target: Param::ints([1]), zero_copies: false };
    let off_and_on = [3, 2].map(|operand| recipe.add(as_vector.clone(), &[operand]));
    let pair = recipe.add(Concat { axis: 0 }, &off_and_on);
    recipe.with(OneHot { axis }, &[indices, depth, pair])
}

/// Updates add up, from zeros.
fn scatter(operands: &Operands) -> Result<Arc<dyn Op>, Stop> {
    let mut recipe = Recipe::new(3);
    let zero = recipe.constant(Tensor::zeros(operands.dtype(1)?, [])?);
    let zeros = recipe.add(Expand { shape: Param::Operand(1) }, &[zero, 2]);
    Ok(Arc::new(recipe.with(ScatterND { reduction: ScatterReduction::Add }, &[zeros, 0, 1])))
}
