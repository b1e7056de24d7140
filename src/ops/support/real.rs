//! The two float types in which kernels compute. Other dtypes are cast to one of them.

use std::borrow::Cow;
use std::iter::Sum;

use num_traits::NumAssign;

use super::Factor;
use crate::dtype::{Number, Scalar};
use crate::op::{Run, RunError};
use crate::tensor::{Tensor, TensorError, element_count};

/// `f32` or `f64`.
pub(crate) trait Real: Factor + num_traits::Float + NumAssign + Sum {
    /// A count as a float.
    fn from_count(count: usize) -> Self {
        Self::from_f64(count as f64)
    }

    /// An attribute's value, exactly.
    fn from_single(value: f32) -> Self {
        Self::from_f64(value.into())
    }
}

impl Real for f32 {}
impl Real for f64 {}

/// Evaluates an expression with `T` bound to `f64` for that dtype, and to `f32` for all others.
macro_rules! with_real {
    ($dtype:expr, $T:ident => $body:expr) => {
        if $dtype == $crate::dtype::DataType::FLOAT64 {
            type $T = f64;
            $body
        } else {
            type $T = f32;
            $body
        }
    };
}
pub(crate) use with_real;

/// The elements of `tensor`, cast to `T` if they are of another type.
pub(crate) fn values<T: Scalar>(tensor: &Tensor) -> Result<Cow<'_, [T]>, TensorError> {
    if tensor.dtype() == T::DATA_TYPE {
        return tensor.view();
    }
    Ok(Cow::Owned(tensor.cast(T::DATA_TYPE)?.view()?.into_owned()))
}

/// The elements of an operand as `T`, unless it is absent.
pub(crate) fn optional_values<'a, T: Scalar>(
    cx: &Run<'a>,
    operand: usize,
) -> Result<Option<Cow<'a, [T]>>, RunError> {
    Ok(cx.optional(operand).map(values).transpose()?)
}

/// Zeros to fill `shape`, or an error if there is no room for them.
pub(crate) fn zeroed<T: Number>(shape: &[usize]) -> Result<Vec<T>, TensorError> {
    let count = element_count(shape)?;
    bytemuck::allocation::try_zeroed_vec(count)
        .map_err(|()| TensorError::OutOfMemory(count.saturating_mul(size_of::<T>())))
}

/// The sum of `term` over `items`. Separate lanes let it vectorize, and lose less precision.
#[inline]
pub(crate) fn sum_by<T: Real>(items: &[T], term: impl Fn(T) -> T) -> T {
    let (blocks, rest) = items.as_chunks::<16>();
    let mut lanes = [T::ZERO; 16];
    for block in blocks {
        for (lane, &item) in lanes.iter_mut().zip(block) {
            *lane += term(item);
        }
    }
    lanes.into_iter().chain(rest.iter().map(|&item| term(item))).sum()
}
