//! A neural-network graph IR.

pub mod dim;
pub mod dtype;
pub mod format;
pub mod plan;
pub mod tensor;
