//! Ops that draw random numbers.

use super::classes::{BFLOAT, CLASSIC, FLOAT8S, FLOATS, NUMBERS, and_bfloat, dtype_attribute};
use super::code_of;
use crate::attribute::AttributeKind::{Float, Int, Ints};
use crate::diag::Fault;
use crate::dtype::DataType::{BOOL, FLOAT32, S32};
use crate::op::{Decode, Dialect, Entry, Param};
use crate::ops::{Distribution, Dropout, Multinomial, Random};

pub(super) fn add(ops: &mut Dialect) {
    add_dropout(ops);
    add_draws(
        ops,
        ["RandomUniform", "RandomUniformLike"],
        [("low", 0.0), ("high", 1.0)],
        |low, high| Distribution::Uniform { low, high },
    );
    add_draws(
        ops,
        ["RandomNormal", "RandomNormalLike"],
        [("mean", 0.0), ("scale", 1.0)],
        |mean, scale| Distribution::Normal { mean, scale },
    );

    ops.add("Bernoulli", 15.., "input: T -> output: T2")
        .with(seeded)
        .types("T2", NUMBERS | BFLOAT | BOOL.into())
        .optional("dtype", Int)
        .decode(|node| decode_random(node, Distribution::Bernoulli));

    ops.add("Multinomial", 7.., "input: T -> output: s32|s64")
        .with(seeded)
        .default("dtype", code_of(S32))
        .default("sample_size", 1)
        .decode(|node| {
            let dtype = dtype_attribute(node, "dtype")?.unwrap_or(S32);
            Ok(Multinomial {
                samples: node.get("sample_size")?,
                dtype,
                seed: node.optional("seed")?,
            })
        });
}

fn seeded(entry: Entry<'_>) -> Entry<'_> {
    entry.with(and_bfloat(FLOATS, 22)).optional("seed", Float)
}

/// Adds the op that is given a shape, and the one that takes its operand's.
fn add_draws(
    ops: &mut Dialect,
    [shaped, like]: [&'static str; 2],
    [first, second]: [(&'static str, f32); 2],
    distribution: fn(f32, f32) -> Distribution,
) {
    let decode = move |node: &Decode| {
        decode_random(node, distribution(node.get(first.0)?, node.get(second.0)?))
    };
    ops.add(shaped, 1.., "-> output: T")
        .with(seeded)
        .default(first.0, first.1)
        .default(second.0, second.1)
        .default("dtype", code_of(FLOAT32))
        .required("shape", Ints)
        .decode(decode);
    ops.add(like, 1.., "input: T1 -> output: T")
        .with(seeded)
        .types("T1", CLASSIC)
        .types_since(22, "T1", BFLOAT)
        .default(first.0, first.1)
        .default(second.0, second.1)
        .optional("dtype", Int)
        .decode(decode);
}

fn decode_random(node: &Decode, distribution: Distribution) -> Result<Random, Fault> {
    Ok(Random {
        distribution,
        shape: node.optional("shape")?,
        dtype: dtype_attribute(node, "dtype")?,
        seed: node.optional("seed")?,
    })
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
        Some(node.operand(&op.ratio).operand(&op.training).with_some("seed", op.seed))
    });
}
