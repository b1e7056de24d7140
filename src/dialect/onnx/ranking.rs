//! Ops that depend on the order of elements alone.

use super::classes::*;
use crate::attribute::AttributeKind::Int;
use crate::op::{Dialect, Param};
use crate::ops::{ArgExtreme, TopK, Unique};

pub(super) fn add(ops: &mut Dialect) {
    for (name, largest) in [("ArgMax", true), ("ArgMin", false)] {
        ops.add(name, 1.., "data: T -> reduced: s64")
            .with(and_bfloat(NUMBERS, 13))
            .default("axis", 0)
            .default("keepdims", 1)
            .default("select_last_index", 0)
            .during(12..)
            .decode(move |node| {
                Ok(ArgExtreme {
                    largest,
                    axis: node.get("axis")?,
                    keep_dims: node.get("keepdims")?,
                    last_wins: node.get("select_last_index")?,
                })
            });
    }
    ops.emits(|op: &ArgExtreme, cx| {
        let node = cx.node(if op.largest { "ArgMax" } else { "ArgMin" });
        let node = node.with("axis", spelled_axis(cx, op.axis)).with("keepdims", op.keep_dims);
        Some(node.with_unless("select_last_index", op.last_wins, false))
    });

    ops.add("TopK", 1.., "X: T, K: s64@10 -> Values: T, Indices: s64")
        .with(and_bfloat(FLOATS, 24))
        .types_since(11, "T", INTEGERS)
        .default("axis", -1)
        .required("k", Int)
        .during(1..10)
        .default("largest", 1)
        .during(11..)
        .default("sorted", 1)
        .during(11..)
        .decode(|node| {
            Ok(TopK {
                k: node.param("k", 1),
                axis: node.get("axis")?,
                largest: node.get("largest")?,
                sorted: node.get("sorted")?,
            })
        });
    ops.emits(|op: &TopK, cx| {
        let node = cx.node_with_first("TopK", 1).with("axis", op.axis);
        let node =
            node.with_unless("largest", op.largest, true).with_unless("sorted", op.sorted, true);
        Some(match &op.k {
            k if cx.version < 10 => node.with("k", *cx.ints(k).ok()?.first()?),
            Param::Fixed(k) => node.operand(&Param::Fixed(k.reshaped([1]).ok()?)),
            k => node.operand(k),
        })
    });

    ops.add("Unique", 11.., "X: T -> Y: T, indices?: s64, inverse_indices?: s64, counts?: s64")
        .with(and_bfloat(CLASSIC, 28))
        .optional("axis", Int)
        .default("sorted", 1)
        .decode(|node| Ok(Unique { axis: node.optional("axis")?, sorted: node.get("sorted")? }));
    ops.emits(|op: &Unique, cx| {
        Some(with_some(cx.node("Unique"), "axis", op.axis).with("sorted", op.sorted))
    });
}
