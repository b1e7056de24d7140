//! Linear algebra.

use super::classes::{ALL_FLOATS, FLOATS, NUMBERS, WORDS, and_bfloat};
use crate::attribute::AttributeKind;
use crate::op::{Dialect, Entry, Param};
use crate::ops::{Determinant, Einsum, Gemm, GroupedMatMul, MatMul};
use crate::tensor::Tensor;

pub(super) fn add(ops: &mut Dialect) {
    ops.add("MatMul", 1.., "A: T, B: T -> Y: T").with(factors).op(MatMul);
    ops.add("Det", 11.., "X: T -> Y: T").with(and_bfloat(FLOATS, 22)).op(Determinant);
    ops.add("Einsum", 12.., "Inputs+: T -> Output: T")
        .with(and_bfloat(NUMBERS, 28))
        .required("equation", AttributeKind::String)
        .decode(|node| Einsum::parse(node.get("equation")?));
    ops.add(
        "GroupedMatMul",
        29..,
        "input: T, weights: T, group_indices: s32|s64, bias?: T -> output: T",
    )
    .types("T", ALL_FLOATS)
    .default("transB", 0)
    .decode(|node| Ok(GroupedMatMul { transpose_b: node.get("transB")? }));
    add_gemm(ops);
}

fn add_gemm(ops: &mut Dialect) {
    for (versions, ports) in
        [(7..=10, "A: T, B: T, C: T -> Y: T"), (11..=29, "A: T, B: T, C?: T -> Y: T")]
    {
        ops.add("Gemm", versions, ports)
            .with(factors)
            .default("alpha", 1.0)
            .default("beta", 1.0)
            .default("transA", 0)
            .default("transB", 0)
            .decode(|node| {
                Ok(Gemm {
                    alpha: node.get("alpha")?,
                    beta: node.get("beta")?,
                    transpose_a: node.get("transA")?,
                    transpose_b: node.get("transB")?,
                    any_rank: node.version >= 29,
                })
            });
    }
    ops.emits(|op: &Gemm, cx| {
        if op.any_rank && cx.version < 29 && cx.rank(0) != Ok(2) {
            return None;
        }
        let mut node = cx.node("Gemm");
        if cx.version < 11 && !cx.has(2) {
            let zero = Tensor::zeros(cx.dtype(0).ok()?, [1]).ok()?;
            node = cx.node_with_first("Gemm", 2).operand(&Param::Fixed(zero));
        }
        let node = node.with_unless("alpha", op.alpha, 1.0).with_unless("beta", op.beta, 1.0);
        let node = node.with_unless("transA", op.transpose_a, false);
        Some(node.with_unless("transB", op.transpose_b, false))
    });
}

fn factors(entry: Entry<'_>) -> Entry<'_> {
    entry.with(and_bfloat(FLOATS, 13)).types_since(9, "T", WORDS)
}
