//! A neural-network graph IR.

pub mod format;
pub mod plan;
