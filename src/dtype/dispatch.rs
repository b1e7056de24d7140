//! From a data type known at run time to code that is generic over its scalar.

use super::DataType;

/// Data of a type that an operation does not take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {expected} data, found {found}")]
pub struct UnexpectedDataType {
    /// The class of types that would do, such as `floating-point`.
    pub expected: &'static str,
    /// The type that was given.
    pub found: DataType,
}

/// Evaluates an expression with `T` bound to the scalar of one of the listed data types.
///
/// ```
/// use railgraph::{dispatch_among, dtype::DataType};
///
/// assert_eq!(dispatch_among!(DataType::S64, "index", [S32 S64], T => size_of::<T>()), Ok(8));
/// ```
#[macro_export]
macro_rules! dispatch_among {
    // The form that `with_data_types` calls.
    ({$dtype:expr, $T:ident => $body:expr} $($variant:ident: $scalar:ty, $($column:expr),*;)*) => {
        $crate::dispatch_among!($dtype, "any", [$($variant)*], $T => $body)
    };
    ($dtype:expr, $class:literal, [$($variant:ident)*], $T:ident => $body:expr) => {
        match $dtype {
            $($crate::dtype::DataType::$variant => {
                type $T = <$crate::dtype::$variant as $crate::dtype::DataTypeImpl>::Type;
                ::core::result::Result::Ok($body)
            })*
            #[allow(unreachable_patterns)]
            found => ::core::result::Result::Err(
                $crate::dtype::UnexpectedDataType { expected: $class, found }
            ),
        }
    };
}

/// Evaluates an expression with `T` bound to `f16`, `bf16`, `f32` or `f64`.
///
/// ```
/// use railgraph::{dispatch_float, dtype::DataType};
///
/// assert_eq!(dispatch_float!(DataType::FLOAT16, T => size_of::<T>()), Ok(2));
/// let error = dispatch_float!(DataType::S8, T => size_of::<T>()).unwrap_err();
/// assert_eq!(error.to_string(), "expected floating-point data, found s8");
/// ```
#[macro_export]
macro_rules! dispatch_float {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::dispatch_among!($dtype, "floating-point", [FLOAT16 BFLOAT16 FLOAT32 FLOAT64], $T => $body)
    };
}

/// Evaluates an expression with `T` bound to an integer of 8 to 64 bits.
#[macro_export]
macro_rules! dispatch_integer {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::dispatch_among!($dtype, "integer", [S8 S16 S32 S64 U8 U16 U32 U64], $T => $body)
    };
}

/// Evaluates an expression with `T` bound to any [`Number`](crate::dtype::Number).
#[macro_export]
macro_rules! dispatch_number {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::dispatch_among!(
            $dtype,
            "integer or floating-point",
            [S8 S16 S32 S64 U8 U16 U32 U64 FLOAT16 BFLOAT16 FLOAT32 FLOAT64],
            $T => $body
        )
    };
}

/// Evaluates an expression with `T` bound to the scalar of any data type.
///
/// It never fails; the `Result` makes it interchangeable with the other dispatch macros.
/// The expression is compiled once per data type, so keep it small.
#[macro_export]
macro_rules! dispatch_any {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::with_data_types!($crate::dispatch_among, { $dtype, $T => $body })
    };
}
