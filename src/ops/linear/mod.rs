//! Linear algebra.

mod gemm;
mod matmul;

pub use gemm::Gemm;
pub use matmul::MatMul;
