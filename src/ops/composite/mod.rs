//! Ops that are made of other ops.

mod declared;
mod fused;
mod recipe;

pub use declared::{Declared, Deferred};
pub use fused::{Activation, Fused};
pub(crate) use fused::{infer_types_only, run_on};
pub use recipe::Recipe;
