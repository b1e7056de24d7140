//! What the rules and kernels of neural-network ops share.

mod checks;
mod gemm;
mod real;
mod work;

pub(crate) use checks::{
    agreed, expect_broadcasts_to, expect_shape, known_of, shape_or_unknown, split_evenly,
};
pub(crate) use gemm::{Factor, Matrix, multiply_add};
pub(crate) use real::{Real, optional_values, sum_by, values, with_real, zeroed};
pub(crate) use work::{apply, for_each_chunk, give, zero_if_empty};
