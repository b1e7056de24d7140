//! ONNX's default domain.

pub(super) mod attention;
mod casts;
pub(crate) mod classes;
mod codes;
mod containers;
mod control;
mod convolution;
mod elementwise;
mod indexing;
mod linear;
mod movement;
pub(super) mod normalization;
mod quantization;
mod random;
mod ranking;
mod rearranging;
mod recurrent;
mod reductions;
mod reshaping;
mod resize;
mod sampling;
mod signal;
mod sources;
mod text;

use std::ops::RangeInclusive;

pub use codes::{code_of, dtype_of};

use crate::op::Dialect;

/// The name of the default domain.
pub const DOMAIN: &str = "";
/// The other name that files use for it.
pub const DOMAIN_ALIAS: &str = "ai.onnx";
/// The opsets of which every op is known.
pub const OPSETS: RangeInclusive<i64> = 7..=29;

pub(super) fn dialect() -> Dialect {
    let mut ops = Dialect::new(DOMAIN, OPSETS);
    casts::add(&mut ops);
    containers::add(&mut ops);
    control::add(&mut ops);
    elementwise::add(&mut ops);
    indexing::add(&mut ops);
    movement::add(&mut ops);
    ranking::add(&mut ops);
    rearranging::add(&mut ops);
    reductions::add(&mut ops);
    reshaping::add(&mut ops);
    sources::add(&mut ops);
    convolution::add(&mut ops);
    linear::add(&mut ops);
    normalization::add(&mut ops);
    quantization::add(&mut ops);
    random::add(&mut ops);
    sampling::add(&mut ops);
    signal::add(&mut ops);
    text::add(&mut ops);
    attention::add(&mut ops);
    recurrent::add(&mut ops);
    resize::add(&mut ops);
    ops
}
