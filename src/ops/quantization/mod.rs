//! Ops that make, read or compute with quantized numbers.

mod dynamic;
mod linear;
mod low_bit;
mod packed;
mod products;

pub use dynamic::DynamicQuantize;
pub use linear::{Dequantize, Quantize};
pub use low_bit::MatMulNBits;
pub use packed::{DequantizePacked, PackedFormat};
pub use products::{ConvInteger, MatMulInteger, QLinearConv, QLinearMatMul};
