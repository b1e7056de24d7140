//! Ops that make, read or compute with quantized numbers.

mod dynamic;
mod linear;
mod products;

pub use dynamic::DynamicQuantize;
pub use linear::{Dequantize, Quantize};
pub use products::{ConvInteger, MatMulInteger, QLinearConv, QLinearMatMul};
