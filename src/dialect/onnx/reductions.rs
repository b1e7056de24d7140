//! Ops that combine the elements along axes.

use std::ops::RangeBounds;

use super::classes::*;
use crate::attribute::AttributeKind::Ints;
use crate::dtype::DataType::*;
use crate::dtype::DataTypeSet;
use crate::op::{Dialect, Entry, Param};
use crate::ops::{Cumulative, CumulativeKind, Reduce, ReduceKind};

const REDUCTIONS: [(&str, ReduceKind); 10] = [
    ("ReduceSum", ReduceKind::Sum),
    ("ReduceMean", ReduceKind::Mean),
    ("ReduceProd", ReduceKind::Prod),
    ("ReduceMin", ReduceKind::Min),
    ("ReduceMax", ReduceKind::Max),
    ("ReduceL1", ReduceKind::L1),
    ("ReduceL2", ReduceKind::L2),
    ("ReduceSumSquare", ReduceKind::SumSquare),
    ("ReduceLogSum", ReduceKind::LogSum),
    ("ReduceLogSumExp", ReduceKind::LogSumExp),
];

pub(super) fn add(ops: &mut Dialect) {
    for (name, kind) in REDUCTIONS {
        match kind {
            ReduceKind::LogSum | ReduceKind::LogSumExp => {
                add_reduce(ops, name, kind, 1..28, |entry| entry.types("T", WORDS));
                add_reduce(ops, name, kind, 28.., |entry| entry);
            }
            ReduceKind::Min | ReduceKind::Max => add_reduce(ops, name, kind, 1.., |entry| {
                let entry = entry.types("T", WORDS).types_since(20, "T", BOOL.into());
                entry.types_since(12, "T", DataTypeSet::of(&[S8, U8]))
            }),
            _ => add_reduce(ops, name, kind, 1.., |entry| entry.types("T", WORDS)),
        }
    }
    ops.emits(|op: &Reduce, cx| {
        let node = cx.node_with_first(word_for(&REDUCTIONS, op.kind)?, 1);
        let has_axes = cx.dims(&op.axes).is_ok_and(|axes| !axes.is_empty());
        let node = node.with("keepdims", op.keep_dims);
        let node = node.with_unless("noop_with_empty_axes", op.noop_when_empty && !has_axes, false);
        cx.ints_param(node, &op.axes, "axes", axes_operand_since(op.kind))
    });
    add_cumulatives(ops);
}

fn add_cumulatives(ops: &mut Dialect) {
    for (name, since, kind) in
        [("CumSum", 11, CumulativeKind::Sum), ("CumProd", 26, CumulativeKind::Prod)]
    {
        ops.add(name, since.., "x: T, axis: s32|s64 -> y: T")
            .types("T", WORDS | DataTypeSet::of(&[FLOAT32, FLOAT64]))
            .types_since(14, "T", FLOATS | BFLOAT)
            .default("exclusive", 0)
            .default("reverse", 0)
            .decode(move |node| {
                let (exclusive, reverse) = (node.get("exclusive")?, node.get("reverse")?);
                Ok(Cumulative { kind, axis: Param::Operand(1), exclusive, reverse })
            });
    }
    ops.add("LogCumSumExp", 29.., "X: T -> Y: T")
        .types("T", FLOATS | BFLOAT)
        .default("axis", 0)
        .decode(|node| {
            let (kind, axis) = (CumulativeKind::LogSumExp, node.param("axis", 1));
            Ok(Cumulative { kind, axis, exclusive: false, reverse: false })
        });
    ops.emits(|op: &Cumulative, cx| {
        let node = match op.kind {
            CumulativeKind::Sum => cx.node_with_first("CumSum", 1).operand(&op.axis),
            CumulativeKind::Prod => cx.node_with_first("CumProd", 1).operand(&op.axis),
            CumulativeKind::LogSumExp => cx
                .node_with_first("LogCumSumExp", 1)
                .with("axis", *cx.ints(&op.axis).ok()?.first()?),
        };
        Some(
            node.with_unless("exclusive", op.exclusive, false)
                .with_unless("reverse", op.reverse, false),
        )
    });
}

fn axes_operand_since(kind: ReduceKind) -> i64 {
    if kind == ReduceKind::Sum { 13 } else { 18 }
}

fn add_reduce(
    ops: &mut Dialect,
    name: &'static str,
    kind: ReduceKind,
    versions: impl RangeBounds<i64>,
    allow_integers: fn(Entry) -> Entry,
) {
    let since = axes_operand_since(kind);
    let ports = match since {
        13 => "data: T, axes?: s64@13 -> reduced: T",
        _ => "data: T, axes?: s64@18 -> reduced: T",
    };
    ops.add(name, versions, ports)
        .with(and_bfloat(FLOATS, 13))
        .with(allow_integers)
        .default("keepdims", 1)
        .optional("axes", Ints)
        .during(1..since)
        .default("noop_with_empty_axes", 0)
        .during(since..)
        .decode(move |node| {
            Ok(Reduce {
                kind,
                axes: node.param("axes", 1),
                keep_dims: node.get("keepdims")?,
                noop_when_empty: node.get("noop_with_empty_axes")?,
            })
        });
}
