//! Ops that read and write by index, and ops that find indices.

mod filter;
mod gather;
mod one_hot;
mod places;
mod scatter;

pub use filter::{Compress, NonZero};
pub use gather::{Gather, GatherElements, GatherND};
pub use one_hot::OneHot;
pub use scatter::{ScatterElements, ScatterND, ScatterReduction, TensorScatter};
