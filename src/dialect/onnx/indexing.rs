//! Ops that read and write by index.

use super::classes::*;
use crate::op::Dialect;
use crate::ops::Gather;

pub(super) fn add(ops: &mut Dialect) {
    ops.add("Gather", 1.., "data: T, indices: s32|s64 -> output: T")
        .with(and_bfloat(CLASSIC, 13))
        .default("axis", 0)
        .decode(|node| Ok(Gather { axis: node.get("axis")? }));
    ops.emits(|op: &Gather, cx| Some(cx.node("Gather").with_unless("axis", op.axis, 0)));
}
