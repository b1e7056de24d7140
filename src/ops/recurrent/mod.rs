//! Layers that carry a state along a sequence.

mod cell;
mod layer;
mod stateful;
mod svdf;

pub use cell::{Cell, GateActivation};
pub use layer::{Direction, Recurrent};
pub use stateful::{Gate, StatefulRecurrent};
pub use svdf::Svdf;
