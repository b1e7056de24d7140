//! Linear algebra.

mod determinant;
mod einsum;
mod gemm;
mod grouped;
mod matmul;

pub use determinant::Determinant;
pub use einsum::Einsum;
pub use gemm::Gemm;
pub use grouped::GroupedMatMul;
pub use matmul::MatMul;
