//! Ops that read and write by index, and ops that find indices.

use super::classes::*;
use crate::attribute::AttributeKind::Int;
use crate::diag::Fault;
use crate::dtype::DataType::*;
use crate::dtype::DataTypeSet;
use crate::op::{Decode, Dialect, Draft, Emit, Entry};
use crate::ops::{
    Compress, Gather, GatherElements, GatherND, NonZero, OneHot, ScatterElements, ScatterND,
    ScatterReduction, TensorScatter,
};

pub(super) fn add(ops: &mut Dialect) {
    add_gathers(ops);
    add_scatters(ops);

    ops.add("NonZero", 9.., "X: T -> Y: s64").with(and_bfloat(CLASSIC, 13)).op(NonZero);

    ops.add("Compress", 9.., "input: T, condition: bool -> output: T")
        .with(and_bfloat(CLASSIC, 28))
        .optional("axis", Int)
        .decode(|node| Ok(Compress { axis: node.optional("axis")? }));
    ops.emits(|op: &Compress, cx| Some(with_some(cx.node("Compress"), "axis", op.axis)));

    ops.add("OneHot", 9.., "indices: T1, depth: T2, values: T -> output: T")
        .types("T1", NUMBERS)
        .types("T2", NUMBERS)
        .with(and_bfloat(CLASSIC, 28))
        .default("axis", -1)
        .decode(|node| Ok(OneHot { axis: node.get("axis")? }));
    ops.emits(|op: &OneHot, cx| Some(cx.node("OneHot").with_unless("axis", op.axis, -1)));
}

/// The indices of the ops whose names end in ND.
fn slice_indices(entry: Entry<'_>) -> Entry<'_> {
    entry.types("Tind", S64.into()).types_since(29, "Tind", S32.into())
}

fn add_gathers(ops: &mut Dialect) {
    ops.add("Gather", 1.., "data: T, indices: s32|s64 -> output: T")
        .with(and_bfloat(CLASSIC, 13))
        .default("axis", 0)
        .decode(|node| Ok(Gather { axis: node.get("axis")? }));
    ops.emits(|op: &Gather, cx| Some(cx.node("Gather").with_unless("axis", op.axis, 0)));

    ops.add("GatherElements", 11.., "data: T, indices: s32|s64 -> output: T")
        .with(and_bfloat(CLASSIC, 13))
        .default("axis", 0)
        .decode(|node| Ok(GatherElements { axis: node.get("axis")? }));
    ops.emits(|op: &GatherElements, cx| Some(cx.node("GatherElements").with("axis", op.axis)));

    ops.add("GatherND", 11.., "data: T, indices: Tind -> output: T")
        .with(and_bfloat(CLASSIC, 13))
        .with(slice_indices)
        .default("batch_dims", 0)
        .during(12..)
        .decode(|node| Ok(GatherND { batch_rank: node.get("batch_dims")? }));
    ops.emits(|op: &GatherND, cx| {
        Some(cx.node("GatherND").with_unless("batch_dims", op.batch_rank, 0))
    });
}

fn reductions(version: i64) -> &'static [(&'static str, ScatterReduction)] {
    use ScatterReduction::*;
    let all = &[
        ("none", Replace),
        ("add", Add),
        ("mul", Mul),
        ("max", Max),
        ("min", Min),
        ("mean", Mean),
    ];
    match version {
        ..18 => &all[..3],
        18..29 => &all[..5],
        29.. => all,
    }
}

fn reduction(node: &Decode) -> Result<ScatterReduction, Fault> {
    node.choice("reduction", reductions(node.version))
}

fn scatter_node(cx: &Emit, name: &'static str, reduction: ScatterReduction) -> Option<Draft> {
    Some(cx.node(name).with_unless(
        "reduction",
        word_for(reductions(cx.version), reduction)?,
        "none",
    ))
}

fn add_scatters(ops: &mut Dialect) {
    const PORTS: &str = "data: T, indices: s32|s64, updates: T -> output: T";
    ops.add("Scatter", 9..11, PORTS).types("T", CLASSIC).default("axis", 0).decode(|node| {
        Ok(ScatterElements { axis: node.get("axis")?, reduction: ScatterReduction::Replace })
    });
    ops.add("ScatterElements", 11.., PORTS)
        .with(and_bfloat(CLASSIC, 13))
        .default("axis", 0)
        .default("reduction", "none")
        .during(16..)
        .decode(|node| {
            Ok(ScatterElements { axis: node.get("axis")?, reduction: reduction(node)? })
        });
    ops.emits(|op: &ScatterElements, cx| {
        let name = if cx.version < 11 { "Scatter" } else { "ScatterElements" };
        Some(scatter_node(cx, name, op.reduction)?.with("axis", op.axis))
    });

    ops.add("ScatterND", 11.., "data: T, indices: Tind, updates: T -> output: T")
        .with(and_bfloat(CLASSIC, 13))
        .with(slice_indices)
        .default("reduction", "none")
        .during(16..)
        .decode(|node| Ok(ScatterND { reduction: reduction(node)? }));
    ops.emits(|op: &ScatterND, cx| scatter_node(cx, "ScatterND", op.reduction));

    const MODES: [(&str, bool); 2] = [("linear", false), ("circular", true)];
    ops.add(
        "TensorScatter",
        24..,
        "past_cache: T, update: T, write_indices?: s64 -> present_cache: T",
    )
    .types("T", CLASSIC | BFLOAT | FLOAT8S | NIBBLES | DataTypeSet::of(&[FLOAT4E2M1, FLOAT8E8M0]))
    .default("axis", -2)
    .default("mode", "linear")
    .decode(|node| {
        Ok(TensorScatter { axis: node.get("axis")?, is_circular: node.choice("mode", &MODES)? })
    });
    ops.emits(|op: &TensorScatter, cx| {
        Some(
            cx.node("TensorScatter")
                .with("axis", op.axis)
                .with("mode", word_for(&MODES, op.is_circular)?),
        )
    });
}
