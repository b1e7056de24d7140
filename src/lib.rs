//! A neural-network graph IR.

pub mod dim;
pub mod format;
pub mod plan;
