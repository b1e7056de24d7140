//! Moving elements less: transposes, reshapes, slices and concatenations.

mod concats;
mod reshapes;
mod slices;
mod splits;
mod transposes;

pub(super) use concats::concats;
pub(super) use reshapes::reshapes;
pub(super) use slices::{Part, slices};
pub(super) use splits::splits;
pub(super) use transposes::transposes;
