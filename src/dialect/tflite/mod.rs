//! The builtin ops of TFLite, and of Circle, which has the same and a few more.
//!
//! A node's attributes are the fields of its option table. It decodes to a shared op: a plain one
//! if it computes on floats or only moves elements, and otherwise inside a
//! [`Fused`](crate::ops::Fused) or a [`Quantized`](crate::ops::Quantized).

mod contents;
mod define;
mod elementwise;
mod indexing;
mod neural;
mod reductions;
mod reshaping;
pub(crate) mod schema;
mod slicing;
mod stateful;

use super::FirstContents;
use crate::op::{DefaultTarget, Dialect, RegisteredOps};

/// The domain of TFLite's builtin ops.
pub const DOMAIN: &str = "tfl";
/// The domain of Circle's builtin ops.
pub const CIRCLE_DOMAIN: &str = "circle";
/// The domain of the custom ops of both.
pub const CUSTOM_DOMAIN: &str = "custom";
/// The one version of both dialects. Each operator in a file has a version of its own.
pub const VERSION: i64 = 1;

/// With its code after it, the name of a builtin op of a later schema.
pub(crate) const UNKNOWN_BUILTIN: &str = "BUILTIN_";
/// The attribute that says where in the model's file a table of a later schema lies.
pub(crate) const UNKNOWN_OPTIONS: &str = "__table";

pub(super) fn dialect(domain: &'static str) -> Dialect {
    let mut ops = Dialect::new(domain, VERSION..=VERSION);
    neural::add(&mut ops);
    elementwise::add(&mut ops);
    reshaping::add(&mut ops);
    slicing::add(&mut ops);
    indexing::add(&mut ops);
    reductions::add(&mut ops);
    stateful::add(&mut ops);
    ops.provide(FirstContents(contents::first_contents));
    ops.provide(RegisteredOps);
    ops.provide(DefaultTarget("tflm"));
    ops
}
