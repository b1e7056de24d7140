//! Ops that combine or rank the elements along axes.

mod reduce;

pub use reduce::{Reduce, ReduceKind};
