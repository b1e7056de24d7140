//! Ops that change the dtype.

use super::classes::*;
use super::code_of;
use crate::attribute::AttributeKind::Int;
use crate::diag::Fault;
use crate::dtype::DataType::{self, *};
use crate::dtype::DataTypeSet;
use crate::fault;
use crate::op::{Decode, Dialect, Draft, Entry};
use crate::ops::{BitCast, Cast, CastLike};
use crate::tensor::{CastOptions, RoundMode};

const ROUND_MODES: [(&str, RoundMode); 3] =
    [("up", RoundMode::Up), ("down", RoundMode::Down), ("nearest", RoundMode::Nearest)];
const FLOAT6S: DataTypeSet = DataTypeSet::of(&[FLOAT6E2M3, FLOAT6E3M2]);

pub(super) fn add(ops: &mut Dialect) {
    ops.add("Cast", 6.., "input: T1 -> output: T2")
        .with(conversion)
        .types_since(28, "T1", FLOAT6S)
        .types_since(28, "T2", FLOAT6S)
        .required("to", Int)
        .decode(|node| Ok(Cast { to: target(node)?, options: options(node)? }));
    ops.emits(|op: &Cast, cx| {
        Some(with_options(cx.node("Cast").with("to", code_of(op.to)), op.options))
    });

    ops.add("CastLike", 15.., "input: T1, target_type: T2 -> output: T2")
        .with(conversion)
        .decode(|node| Ok(CastLike { options: options(node)? }));
    ops.emits(|op: &CastLike, cx| Some(with_options(cx.node("CastLike"), op.options)));

    let fixed_size = DataTypeSet::ALL.without(FLOAT6S | STRING.into());
    ops.add("BitCast", 26.., "input: T1 -> output: T2")
        .types("T1", fixed_size)
        .types("T2", fixed_size)
        .required("to", Int)
        .decode(|node| Ok(BitCast { to: target(node)? }));
    ops.emits(|op: &BitCast, cx| Some(cx.node("BitCast").with("to", code_of(op.to))));
}

fn conversion<'d>(entry: Entry<'d>) -> Entry<'d> {
    let allow = |entry: Entry<'d>, variable| {
        entry
            .types(variable, NUMBERS | BOOL.into())
            .types_since(9, variable, STRING.into())
            .types_since(13, variable, BFLOAT)
            .types_since(19, variable, FLOAT8S)
            .with(small_types(variable))
    };
    let entry = ["T1", "T2"].into_iter().fold(entry, allow);
    entry.default("saturate", 1).during(19..).default("round_mode", "up").during(24..)
}

fn target(node: &Decode) -> Result<DataType, Fault> {
    dtype_attribute(node, "to")?.ok_or_else(|| fault!(MissingAttribute, "needs the attribute `to`"))
}

fn options(node: &Decode) -> Result<CastOptions, Fault> {
    let round_mode = node.choice("round_mode", &ROUND_MODES)?;
    Ok(CastOptions { saturate: node.get("saturate")?, round_mode })
}

fn with_options(node: Draft, options: CastOptions) -> Draft {
    let round_mode = word_for(&ROUND_MODES, options.round_mode).unwrap_or("up");
    node.with_unless("saturate", options.saturate, true).with_unless("round_mode", round_mode, "up")
}
