//! A neural-network graph IR.

pub mod attribute;
pub mod diag;
pub mod dialect;
pub mod dim;
pub mod dtype;
pub mod format;
pub mod infer;
pub mod ir;
pub mod math;
pub mod op;
pub mod ops;
pub mod plan;
pub mod region;
pub mod tensor;
pub mod types;
pub mod interp;
pub mod render;
pub mod verify;
pub mod rewrite;
