//! A neural-network graph IR.

pub mod attribute;
pub mod builder;
pub mod compare;
pub mod compile;
pub mod diag;
pub mod dialect;
pub mod dim;
pub mod dtype;
pub mod format;
pub mod infer;
pub mod interp;
pub mod ir;
pub mod math;
pub mod op;
pub mod ops;
pub mod passes;
pub mod plan;
pub mod prelude;
pub mod region;
pub mod render;
pub mod rewrite;
pub mod tensor;
pub mod testing;
pub mod text;
pub mod types;
pub mod verify;
