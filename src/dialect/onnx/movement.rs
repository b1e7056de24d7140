//! Ops that join, cut, repeat and pad.

use super::classes::*;
use crate::attribute::AttributeKind::{Int, Ints};
use crate::diag::Fault;
use crate::dim::Dim;
use crate::fault;
use crate::op::{Decode, Dialect, Draft, Emit, Param};
use crate::ops::{Concat, Expand, Pad, PadMode, Slice, Split, Tile};

const PAD_MODES: [(&str, PadMode); 4] = [
    ("constant", PadMode::Constant),
    ("reflect", PadMode::Reflect),
    ("edge", PadMode::Edge),
    ("wrap", PadMode::Wrap),
];

pub(super) fn add(ops: &mut Dialect) {
    ops.add("Expand", 8.., "input: T, shape: s64 -> output: T")
        .with(and_bfloat(CLASSIC, 13))
        .decode(|_| Ok(Expand { shape: Param::Operand(1) }));
    ops.emits(|op: &Expand, cx| Some(cx.node_with_first("Expand", 1).operand(&op.shape)));

    ops.add("Tile", 6.., "input: T, repeats: s64 -> output: T")
        .with(and_bfloat(CLASSIC, 13))
        .decode(|_| Ok(Tile { repeats: Param::Operand(1) }));
    ops.emits(|op: &Tile, cx| Some(cx.node_with_first("Tile", 1).operand(&op.repeats)));

    ops.add("Concat", 4.., "inputs+: T -> concat_result: T")
        .with(and_bfloat(CLASSIC, 13))
        .required("axis", Int)
        .decode(|node| Ok(Concat { axis: node.get("axis")? }));
    ops.emits(|op: &Concat, cx| Some(cx.node("Concat").with("axis", spelled_axis(cx, op.axis))));

    ops.add("Split", 2..18, "input: T, split?: s64@13 -> outputs+: T")
        .with(and_bfloat(CLASSIC, 13))
        .default("axis", 0)
        .optional("split", Ints)
        .during(2..13)
        .decode(decode_split);
    ops.add("Split", 18.., "input: T, split?: s64 -> outputs+: T")
        .types("T", CLASSIC | BFLOAT)
        .default("axis", 0)
        .optional("num_outputs", Int)
        .decode(decode_split);
    ops.emits(emit_split);

    ops.add("Slice", 1..10, "data: T -> output: T")
        .types("T", CLASSIC)
        .required("starts", Ints)
        .required("ends", Ints)
        .optional("axes", Ints)
        .decode(decode_slice);
    ops.add(
        "Slice",
        10..,
        "data: T, starts: Tind, ends: Tind, axes?: Tind, steps?: Tind -> output: T",
    )
    .with(and_bfloat(CLASSIC, 13))
    .types("Tind", INDICES)
    .decode(decode_slice);
    ops.emits(emit_slice);

    ops.add("Pad", 2..11, "data: T -> output: T")
        .types("T", FLOATS)
        .required("pads", Ints)
        .default("mode", "constant")
        .default("value", 0.0)
        .decode(decode_pad);
    ops.add("Pad", 11.., "data: T, pads: s64, constant_value?: T, axes?: s32|s64@18 -> output: T")
        .types("T", NUMBERS)
        .types_since(13, "T", CLASSIC | BFLOAT)
        .with(small_types("T"))
        .default("mode", "constant")
        .decode(decode_pad);
    ops.emits(emit_pad);
}

fn decode_split(node: &Decode) -> Result<Split, Fault> {
    let op = Split { axis: node.get("axis")?, sizes: node.param("split", 1) };
    let count = node.result_count();
    match node.optional::<usize>("num_outputs")? {
        Some(_) if op.sizes.is_present() => {
            Err(fault!(AttributeValue, "has both `num_outputs` and the operand `split`"))
        }
        Some(wanted) if wanted != count => {
            Err(fault!(AttributeValue, "has {count} results, but `num_outputs` is {wanted}"))
        }
        None if !op.sizes.is_present() && node.version >= 18 => Err(fault!(
            MissingAttribute,
            "needs the attribute `num_outputs` or the operand `split`"
        )),
        None if !op.sizes.is_present() => match op.part_sizes(node, count).as_deref() {
            Ok(sizes @ [first, .., last]) if first.prove_eq(last).fails() => {
                let whole: Dim = sizes.iter().sum();
                Err(fault!(ElementCount, "cannot cut {whole} into {count} equal parts").operand(0))
            }
            _ => Ok(op),
        },
        _ => Ok(op),
    }
}

fn emit_split(op: &Split, cx: &Emit) -> Option<Draft> {
    let node = cx.node_with_first("Split", 1).with("axis", spelled_axis(cx, op.axis));
    if op.sizes.is_present() {
        return cx.ints_param(node, &op.sizes, "split", 13);
    }
    if cx.version >= 18 {
        return Some(node.with("num_outputs", cx.result_count));
    }
    let sizes = op.part_sizes(cx, cx.result_count).ok()?;
    if sizes.first()?.prove_eq(sizes.last()?).holds() {
        return Some(node);
    }
    let sizes: Vec<i64> = sizes.iter().map(Dim::as_int).collect::<Option<_>>()?;
    cx.ints_param(node, &Param::ints(sizes), "split", 13)
}

fn decode_slice(node: &Decode) -> Result<Slice, Fault> {
    Ok(Slice {
        starts: node.param("starts", 1),
        ends: node.param("ends", 2),
        axes: node.param("axes", 3),
        steps: node.operand_param(4),
    })
}

fn emit_slice(op: &Slice, cx: &Emit) -> Option<Draft> {
    let mut node = cx.node_with_first("Slice", 1);
    for (param, name) in [(&op.starts, "starts"), (&op.ends, "ends"), (&op.axes, "axes")] {
        node = cx.ints_param(node, param, name, 10)?;
    }
    if cx.version >= 10 {
        return Some(node.operand(&op.steps));
    }
    let is_dense = !op.steps.is_present() || cx.ints(&op.steps).ok()?.iter().all(|&step| step == 1);
    is_dense.then_some(node)
}

fn decode_pad(node: &Decode) -> Result<Pad, Fault> {
    Ok(Pad {
        pads: node.param("pads", 1),
        value: node.param("value", 2),
        axes: node.operand_param(3),
        // ONNX Runtime wraps in every opset, though the mode is specified from 19 on.
        mode: node.choice("mode", &PAD_MODES)?,
    })
}

fn emit_pad(op: &Pad, cx: &Emit) -> Option<Draft> {
    if op.axes.is_present() && cx.version < 18 {
        let (befores, afters): (Vec<Dim>, Vec<Dim>) = op.resolve(cx).ok()?.into_iter().unzip();
        let pads: Vec<i64> =
            befores.iter().chain(&afters).map(Dim::as_int).collect::<Option<_>>()?;
        return emit_pad(&Pad { pads: Param::ints(pads), axes: Param::Absent, ..op.clone() }, cx);
    }
    let node = cx.node_with_first("Pad", 1);
    let node = node.with_unless("mode", word_for(&PAD_MODES, op.mode)?, "constant");
    let node = cx.ints_param(node, &op.pads, "pads", 11)?;
    Some(match cx.version {
        18.. => node.operand(&like_data(cx, &op.value)?).operand(&op.axes),
        11.. => node.operand(&like_data(cx, &op.value)?),
        _ if op.value.is_present() => node.with("value", exact_float(cx, &op.value)?),
        _ => node,
    })
}
