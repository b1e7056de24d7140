//! Ops on sequences and optionals.

use super::classes::*;
use super::code_of;
use crate::attribute::AttributeKind::{self, Int};
use crate::dtype::DataType::FLOAT32;
use crate::fault;
use crate::op::Dialect;
use crate::ops::{
    ConcatFromSequence, OptionalGetElement, OptionalHasElement, OptionalOf, SequenceAt,
    SequenceConstruct, SequenceEmpty, SequenceErase, SequenceInsert, SequenceLength,
    SplitToSequence,
};
use crate::types::Type;

pub(super) fn add(ops: &mut Dialect) {
    add_sequences(ops);

    ops.add("Optional", 15.., "input?: any -> output: any")
        .optional("type", AttributeKind::Type)
        .decode(|node| match node.optional::<&Type>("type")? {
            None if !node.has(0) => {
                Err(fault!(MissingAttribute, "needs an operand or the attribute `type`"))
            }
            element => Ok(OptionalOf { element: element.cloned().unwrap_or_default() }),
        });
    ops.emits(|op: &OptionalOf, cx| {
        Some(cx.node("Optional").with_unless("type", op.element.clone(), Type::Unknown))
    });
    ops.add("OptionalHasElement", 15..18, "input: any -> output: bool").op(OptionalHasElement);
    ops.add("OptionalHasElement", 18.., "input?: any -> output: bool").op(OptionalHasElement);
    ops.add("OptionalGetElement", 15.., "input: any -> output: any").op(OptionalGetElement);
}

fn add_sequences(ops: &mut Dialect) {
    ops.add("SequenceEmpty", 11.., "-> output: seq<T>")
        .types("T", CLASSIC)
        .optional("dtype", Int)
        .decode(|node| {
            Ok(SequenceEmpty { dtype: dtype_attribute(node, "dtype")?.unwrap_or(FLOAT32) })
        });
    ops.emits(|op: &SequenceEmpty, cx| {
        Some(cx.node("SequenceEmpty").with("dtype", code_of(op.dtype)))
    });

    ops.add("SequenceConstruct", 11.., "inputs+: T -> output_sequence: seq<T>")
        .types("T", CLASSIC)
        .op(SequenceConstruct);
    let ports = "input_sequence: seq<T>, tensor: T, position?: s32|s64 -> output_sequence: seq<T>";
    ops.add("SequenceInsert", 11.., ports).types("T", CLASSIC).op(SequenceInsert);
    let ports = "input_sequence: seq<T>, position?: s32|s64 -> output_sequence: seq<T>";
    ops.add("SequenceErase", 11.., ports).types("T", CLASSIC).op(SequenceErase);
    ops.add("SequenceAt", 11.., "input_sequence: seq<T>, position: s32|s64 -> tensor: T")
        .types("T", CLASSIC)
        .op(SequenceAt);
    ops.add("SequenceLength", 11.., "input_sequence: seq<T> -> length: s64")
        .types("T", CLASSIC)
        .op(SequenceLength);

    ops.add("ConcatFromSequence", 11.., "input_sequence: seq<T> -> concat_result: T")
        .types("T", CLASSIC)
        .required("axis", Int)
        .default("new_axis", 0)
        .decode(|node| {
            Ok(ConcatFromSequence { axis: node.get("axis")?, new_axis: node.get("new_axis")? })
        });
    ops.emits(|op: &ConcatFromSequence, cx| {
        Some(cx.node("ConcatFromSequence").with("axis", op.axis).with("new_axis", op.new_axis))
    });

    ops.add("SplitToSequence", 11.., "input: T, split?: s32|s64 -> output_sequence: seq<T>")
        .with(and_bfloat(CLASSIC, 24))
        .default("axis", 0)
        .default("keepdims", 1)
        .decode(|node| {
            Ok(SplitToSequence { axis: node.get("axis")?, keep_dims: node.get("keepdims")? })
        });
    ops.emits(|op: &SplitToSequence, cx| {
        Some(cx.node("SplitToSequence").with("axis", op.axis).with("keepdims", op.keep_dims))
    });
}
