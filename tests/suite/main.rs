//! Tests through the public API and the command.

mod dtype;
mod math;
mod numpy;
mod tensor;
