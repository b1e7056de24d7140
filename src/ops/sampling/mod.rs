//! Ops that read a tensor between its elements.

mod interpolation;
mod resize;

pub use interpolation::{Coordinates, Interpolation, Rounding};
pub use resize::{AspectPolicy, Resize};
