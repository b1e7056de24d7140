//! The few ops that ONNX lacks.

use crate::attribute::AttributeKind;
use crate::op::Dialect;
use crate::ops::{ScatterElements, ScatterReduction, Unary};

use super::onnx::classes::{BFLOAT, FLOATS, NUMBERS, word_for};

/// The name of the domain.
pub const DOMAIN: &str = "railgraph";
/// Its only version.
pub const VERSION: i64 = 1;

/// The reductions that its scatter takes, by name.
pub const REDUCTIONS: [(&str, ScatterReduction); 7] = [
    ("add", ScatterReduction::Add),
    ("sub", ScatterReduction::Sub),
    ("and", ScatterReduction::And),
    ("or", ScatterReduction::Or),
    ("xor", ScatterReduction::Xor),
    ("max", ScatterReduction::Max),
    ("min", ScatterReduction::Min),
];

pub(super) fn dialect() -> Dialect {
    let mut ops = Dialect::new(DOMAIN, VERSION..=VERSION);
    ops.add("Rsqrt", .., "X: T -> Y: T").types("T", FLOATS | BFLOAT).op(Unary::Rsqrt);

    ops.add("Scatter", .., "data: T, indices: s32|s64, updates: T -> output: T")
        .types("T", NUMBERS | BFLOAT)
        .default("axis", 0)
        .required("reduction", AttributeKind::String)
        .decode(|node| {
            let reduction = node.choice("reduction", &REDUCTIONS)?;
            Ok(ScatterElements { axis: node.get("axis")?, reduction })
        });
    ops.emits(|op: &ScatterElements, cx| {
        let node = cx.node("Scatter").with_unless("axis", op.axis, 0);
        Some(node.with("reduction", word_for(&REDUCTIONS, op.reduction)?))
    });
    ops
}
