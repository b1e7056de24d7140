//! Ops that combine or rank the elements along axes.

mod cumulative;
mod ranking;
mod reduce;

pub use cumulative::{Cumulative, CumulativeKind};
pub use ranking::{ArgExtreme, TopK, Unique};
pub use reduce::{Reduce, ReduceKind};
