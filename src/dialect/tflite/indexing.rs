//! Ops that pick or repeat elements.

use std::sync::Arc;

use super::define::{computed, define, moved, plain};
use crate::op::{Dialect, Param};
use crate::ops::{Arithmetic, Declared, Expand, Gather, GatherND, Range, Recipe, Tile};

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
    define(ops, "EMBEDDING_LOOKUP", "ids: s32, table: T -> output: U", |node| {
        let core = Arc::new(Recipe::new(2).with(Gather { axis: 0 }, &[1, 0]));
        match node.declared_result(0).and_then(|ty| ty.dtype()) {
            Some(dtype) if node.dtype(1) != Ok(dtype) => computed(node, core, Arithmetic::Unknown),
            _ => moved(node, core),
        }
    });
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
}
