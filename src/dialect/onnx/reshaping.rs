//! Ops that give their operand's elements another shape.

use super::classes::{FLOAT8S, movable};
use crate::attribute::AttributeKind::Ints;
use crate::fault;
use crate::op::{Dialect, Param};
use crate::ops::{Identity, Reshape, Transpose};
use crate::types::Permutation;

pub(super) fn add(ops: &mut Dialect) {
    ops.add("Identity", 1.., "input: any -> output: any").op(Identity);

    ops.add("Reshape", 5.., "data: T, shape: s64 -> reshaped: T")
        .with(movable)
        .types_since(19, "T", FLOAT8S)
        .default("allowzero", 0)
        .during(14..)
        .decode(|node| {
            Ok(Reshape { target: Param::Operand(1), zero_copies: !node.get::<bool>("allowzero")? })
        });
    ops.emits(|op: &Reshape, cx| {
        let node = cx.node_with_first("Reshape", 1).operand(&op.target);
        Some(node.with_unless("allowzero", op.needs_literal_zeros(cx), false))
    });

    ops.add("Transpose", 1.., "data: T -> transposed: T")
        .with(movable)
        .optional("perm", Ints)
        .decode(|node| {
            let checked = |axes: Vec<usize>| {
                let fault = || fault!(Axis, "needs each axis once in `perm`, but gets {axes:?}");
                Permutation::new(axes.iter().copied()).ok_or_else(fault)
            };
            let given = node.optional("perm")?.map(checked).transpose()?;
            Ok(Transpose {
                permutation: given.or_else(|| node.rank(0).ok().map(Permutation::reversed)),
            })
        });
    ops.emits(|op: &Transpose, cx| {
        Some(cx.node("Transpose").with("perm", op.permutation.as_ref()?.axes()))
    });
}
