//! The five scalars that arithmetic is compiled for. Every other number widens to one exactly.

use crate::dtype::{DataType, Scalar};
use crate::tensor::{Tensor, TensorError};

/// Evaluates an expression with `T` bound to the scalar of a dtype that [`wide_dtype`] gives.
macro_rules! dispatch_wide {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::dispatch_among!($dtype, "numeric", [S32 S64 U64 FLOAT32 FLOAT64], $T => $body)
    };
}

/// Like [`dispatch_wide`], for integers.
macro_rules! dispatch_wide_integer {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::dispatch_among!($dtype, "integer", [S32 S64 U64], $T => $body)
    };
}

/// Like [`dispatch_wide`], for floats.
macro_rules! dispatch_wide_float {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::dispatch_among!($dtype, "floating-point", [FLOAT32 FLOAT64], $T => $body)
    };
}

pub(crate) use {dispatch_wide, dispatch_wide_float, dispatch_wide_integer};

/// The dtype in which to compute with `dtype`. Integers wrap the same way once cast back.
pub(crate) fn wide_dtype(dtype: DataType) -> DataType {
    use DataType::*;
    match dtype {
        S64 | U64 | FLOAT64 | COMPLEX64 | COMPLEX128 | STRING => dtype,
        U32 => S64,
        _ if dtype.is_float() => FLOAT32,
        _ => S32,
    }
}

/// The tensor in the dtype in which to compute with it.
pub(crate) fn widened(tensor: &Tensor) -> Result<Tensor, TensorError> {
    tensor.cast(wide_dtype(tensor.dtype()))
}

/// Passes each element through `change`.
pub(crate) fn map_with<T: Scalar + Copy, R: Scalar>(
    tensor: &Tensor,
    change: impl Fn(T) -> R,
) -> Result<Tensor, TensorError> {
    let mut results = vec![R::default(); tensor.len()];
    // A plain loop takes even a long `change` inline, which it must to vectorize.
    for (result, &element) in results.iter_mut().zip(tensor.view::<T>()?.iter()) {
        *result = change(element);
    }
    Tensor::new(tensor.shape(), results)
}
