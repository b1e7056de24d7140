//! Linear algebra.

mod bias_gelu;
mod determinant;
mod einsum;
mod gemm;
mod grouped;
mod matmul;

pub use bias_gelu::BiasGelu;
pub use determinant::Determinant;
pub use einsum::Einsum;
pub use gemm::Gemm;
pub use grouped::GroupedMatMul;
pub use matmul::MatMul;
