//! What is wrong with a model, and how that is said.

mod code;
mod fault;

pub use code::{Code, Severity};
pub use fault::{Blame, Fault, Position};
