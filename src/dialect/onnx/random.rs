//! Ops that draw random numbers.

use super::classes::{BFLOAT, FLOAT8S, FLOATS, and_bfloat};
use crate::attribute::AttributeKind::Int;
use crate::op::{Dialect, Param};
use crate::ops::Dropout;

pub(super) fn add(ops: &mut Dialect) {
    add_dropout(ops);
}

fn add_dropout(ops: &mut Dialect) {
    for (versions, ports) in
        [(7..=9, "data: T -> output: T, mask?: T"), (10..=11, "data: T -> output: T, mask?: bool")]
    {
        ops.add("Dropout", versions, ports).types("T", FLOATS).default("ratio", 0.5).decode(
            |node| {
                let (ratio, training) = (Param::Absent, Param::Absent);
                Ok(Dropout { ratio, training, seed: None, boolean_mask: node.version >= 10 })
            },
        );
    }
    ops.add("Dropout", 12.., "data: T, ratio?: T1, training_mode?: bool -> output: T, mask?: bool")
        .with(and_bfloat(FLOATS, 13))
        .types_since(22, "T", FLOAT8S)
        .types("T1", FLOATS)
        .types_since(22, "T1", BFLOAT | FLOAT8S)
        .optional("seed", Int)
        .decode(|node| {
            let is_zero = |position: usize| node.floats(position).is_ok_and(|value| value == [0.0]);
            let is_idle = is_zero(1) || is_zero(2);
            Ok(Dropout {
                ratio: node.operand_param(1),
                training: if is_idle { Param::Absent } else { node.operand_param(2) },
                seed: node.optional("seed")?,
                boolean_mask: true,
            })
        });
    ops.emits(|op: &Dropout, cx| {
        let node = cx.node_with_first("Dropout", 1);
        if cx.result_count > 1 && op.boolean_mask != (cx.version >= 10) {
            return None;
        }
        if op.is_inference() {
            return Some(node);
        }
        let node = node.operand(&op.ratio).operand(&op.training);
        Some(op.seed.into_iter().fold(node, |node, seed| node.with("seed", seed)))
    });
}
