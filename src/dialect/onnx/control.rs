//! Ops that run bodies.

use itertools::chain;

use super::OPSETS;
use super::classes::CLASSIC;
use crate::attribute::AttributeKind::{Body, Int, Ints};
use crate::diag::Fault;
use crate::fault;
use crate::op::{Decode, Dialect};
use crate::ops::{BatchedScan, If, Loop, Scan, ScanAxis, SequenceMap};

pub(super) fn add(ops: &mut Dialect) {
    ops.add("If", 1.., "cond: bool -> outputs+: any")
        .required("then_branch", Body)
        .required("else_branch", Body)
        .decode(|node| {
            Ok(If { then_branch: node.get("then_branch")?, else_branch: node.get("else_branch")? })
        });
    ops.emits(|op: &If, cx| {
        Some(cx.node("If").with("then_branch", op.then_branch).with("else_branch", op.else_branch))
    });

    for (versions, ports) in [
        (1..=10, "M?: s64, cond?: bool, v_initial+: any -> v_final_and_scan_outputs+: any"),
        (
            11..=*OPSETS.end(),
            "M?: s64, cond?: bool, v_initial*: any -> v_final_and_scan_outputs+: any",
        ),
    ] {
        ops.add("Loop", versions, ports)
            .required("body", Body)
            .decode(|node| Ok(Loop { body: node.get("body")? }));
    }
    ops.emits(|op: &Loop, cx| Some(cx.node("Loop").with("body", op.body)));

    ops.add(
        "SequenceMap",
        17..,
        "input_sequence: seq<T>, additional_inputs*: any -> out_sequence+: any",
    )
    .types("T", CLASSIC)
    .required("body", Body)
    .decode(|node| Ok(SequenceMap { body: node.get("body")? }));
    ops.emits(|op: &SequenceMap, cx| Some(cx.node("SequenceMap").with("body", op.body)));

    add_scans(ops);
}

const SCAN_INPUTS: [&str; 2] = ["scan_input_axes", "scan_input_directions"];
const SCAN_OUTPUTS: [&str; 2] = ["scan_output_axes", "scan_output_directions"];

fn add_scans(ops: &mut Dialect) {
    let ports = "sequence_lens?: s64, initial_state_and_scan_inputs+: any \
                 -> final_state_and_scan_outputs+: any";
    ops.add("Scan", 8..9, ports)
        .required("body", Body)
        .required("num_scan_inputs", Int)
        .optional("directions", Ints)
        .decode(|node| {
            Ok(BatchedScan { scan: decode_scan(node, 1, [SCAN_INPUTS[0], "directions"])? })
        });

    let ports = "initial_state_and_scan_inputs+: any -> final_state_and_scan_outputs+: any";
    let entry = ops.add("Scan", 9.., ports).required("body", Body).required("num_scan_inputs", Int);
    chain(SCAN_INPUTS, SCAN_OUTPUTS)
        .fold(entry, |entry, name| entry.optional(name, Ints))
        .decode(|node| decode_scan(node, 0, SCAN_INPUTS));
    ops.emits(|op: &Scan, cx| {
        let mut node =
            cx.node("Scan").with("body", op.body).with("num_scan_inputs", op.inputs.len());
        for ([axes, directions], scanned) in
            [(SCAN_INPUTS, &op.inputs), (SCAN_OUTPUTS, &op.outputs)]
        {
            let (along, backwards): (Vec<i64>, Vec<i64>) =
                scanned.iter().map(|scan| (scan.axis, i64::from(scan.reverse))).unzip();
            let zeros = vec![0; scanned.len()];
            node = node
                .with_unless(axes, along, zeros.clone())
                .with_unless(directions, backwards, zeros);
        }
        (cx.version >= 9).then_some(node)
    });
}

fn decode_scan(node: &Decode, first_state: usize, input_names: [&str; 2]) -> Result<Scan, Fault> {
    let (scanned, given) = (node.positive("num_scan_inputs")?, node.operand_count() - first_state);
    let Some(states) = given.checked_sub(scanned) else {
        return Err(fault!(OperandCount, "scans {scanned} operands, but has {given}"));
    };
    let list = |name: &str, count: usize| match node.optional::<Vec<i64>>(name)? {
        None => Ok(vec![0; count]),
        Some(list) if list.len() == count => Ok(list),
        Some(list) => {
            Err(fault!(AttributeValue, "needs {count} `{name}`, but gets {}", list.len()))
        }
    };
    let read = |[axes, directions]: [&str; 2], count| -> Result<Vec<ScanAxis>, Fault> {
        let pairs = list(axes, count)?.into_iter().zip(list(directions, count)?);
        Ok(pairs.map(|(axis, direction)| ScanAxis { axis, reverse: direction != 0 }).collect())
    };
    Ok(Scan {
        body: node.get("body")?,
        inputs: read(input_names, scanned)?,
        outputs: read(SCAN_OUTPUTS, node.result_count().saturating_sub(states))?,
    })
}
