//! Folding constants into the convolutions and matrix products beside them.

mod affine;
mod gemm;
mod padding;
mod scaling;

pub(super) use gemm::gemms;
pub(super) use padding::{pads, wider_kernels};
pub(super) use scaling::weights;
