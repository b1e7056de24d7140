//! Ops that give their operand's elements another shape.

use super::classes::*;
use crate::attribute::AttributeKind::Ints;
use crate::fault;
use crate::op::{Dialect, Param};
use crate::ops::{Flatten, Identity, Reshape, Squeeze, Transpose, Unsqueeze};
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

    ops.add("Flatten", 1.., "input: T -> output: T")
        .with(and_bfloat(FLOATS, 13))
        .types_since(9, "T", CLASSIC)
        .with(small_types("T"))
        .default("axis", 1)
        .decode(|node| Ok(Flatten { axis: node.get("axis")? }));
    ops.emits(|op: &Flatten, cx| Some(cx.node("Flatten").with("axis", spelled_axis(cx, op.axis))));

    ops.add("Squeeze", 1.., "data: T, axes?: s64@13 -> squeezed: T")
        .with(movable)
        .optional("axes", Ints)
        .during(1..13)
        .decode(|node| Ok(Squeeze { axes: node.param("axes", 1) }));
    ops.emits(|op: &Squeeze, cx| {
        cx.ints_param(cx.node_with_first("Squeeze", 1), &op.axes, "axes", 13)
    });

    ops.add("Unsqueeze", 1.., "data: T, axes: s64@13 -> expanded: T")
        .with(movable)
        .required("axes", Ints)
        .during(1..13)
        .decode(|node| Ok(Unsqueeze { axes: node.param("axes", 1) }));
    ops.emits(|op: &Unsqueeze, cx| {
        cx.ints_param(cx.node_with_first("Unsqueeze", 1), &op.axes, "axes", 13)
    });
}
