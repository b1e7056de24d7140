//! Layers that carry a state along a sequence.

mod cell;
mod layer;

pub use cell::{Cell, GateActivation};
pub use layer::{Direction, Recurrent};
