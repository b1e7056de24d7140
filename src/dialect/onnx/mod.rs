//! ONNX's default domain.

pub(crate) mod classes;
mod codes;
mod reshaping;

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
    reshaping::add(&mut ops);
    ops
}
