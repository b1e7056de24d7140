//! A neural-network graph IR.

pub mod dim;
pub mod dtype;
pub mod format;
pub mod math;
pub mod plan;
pub mod region;
pub mod tensor;
