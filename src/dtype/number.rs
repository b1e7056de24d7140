//! Arithmetic for kernels that are generic over their scalar.

use std::fmt::Display;
use std::hash::Hash;
use std::iter::Sum;

use bytemuck::Pod;
use num_traits::{FloatConst, NumAssign, PrimInt};

use super::float_format::{FloatFormat, round_to_odd};
use super::{Scalar, bf16, f16};

/// An [`Integer`] or a [`Float`]. No operation panics: integers wrap around.
pub trait Number: Scalar + Pod + PartialOrd + Display {
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// The value below all others, which for a float is negative infinity.
    const LOWEST: Self;
    /// The value above all others, which for a float is infinity.
    const HIGHEST: Self;

    /// The sum.
    fn wrapping_add(self, other: Self) -> Self;
    /// The difference.
    fn wrapping_sub(self, other: Self) -> Self;
    /// The product.
    fn wrapping_mul(self, other: Self) -> Self;
    /// The quotient, truncated for integers; `None` when an integer is divided by zero.
    fn try_div(self, other: Self) -> Option<Self>;
    /// The remainder, with the sign of `self`; `None` when an integer is divided by zero.
    fn try_rem(self, other: Self) -> Option<Self>;
    /// The negation.
    fn wrapping_neg(self) -> Self;
    /// The magnitude.
    fn wrapping_abs(self) -> Self;
    /// Converts as `as` does.
    fn as_f64(self) -> f64;
    /// Converts as `as` does.
    fn as_i64(self) -> i64;
    /// Converts as `as` does: floats round to nearest, integers truncate and saturate.
    fn from_f64(value: f64) -> Self;
    /// Converts as `as` does: floats round to nearest, integers wrap.
    fn from_i64(value: i64) -> Self;

    /// The lesser value, or NaN if either is.
    #[inline]
    fn lesser(self, other: Self) -> Self {
        if other < self || other.partial_cmp(&other).is_none() { other } else { self }
    }

    /// The greater value, or NaN if either is.
    #[inline]
    fn greater(self, other: Self) -> Self {
        if other > self || other.partial_cmp(&other).is_none() { other } else { self }
    }
}

/// An integer of 8 to 64 bits.
pub trait Integer: Number + PrimInt + Hash + Into<i128> + TryFrom<i128> {}

/// `f16`, `bf16`, `f32` or `f64`.
pub trait Float: Number {
    /// The type to compute in: `f32` for the 16-bit floats, and otherwise the type itself.
    type Wide: Float<Wide = Self::Wide> + num_traits::Float + FloatConst + NumAssign + Sum;

    /// Converts exactly to the type to compute in.
    fn widen(self) -> Self::Wide;
    /// Rounds a computed value to this type.
    fn narrow(wide: Self::Wide) -> Self;
}

/// Defines methods that inline into the kernels' loops.
macro_rules! inline {
    ($($method:item)*) => { $(#[inline] $method)* };
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Integer for $integer {}

        impl Number for $integer {
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const LOWEST: Self = Self::MIN;
            const HIGHEST: Self = Self::MAX;

            inline! {
                fn wrapping_add(self, other: Self) -> Self { self.wrapping_add(other) }
                fn wrapping_sub(self, other: Self) -> Self { self.wrapping_sub(other) }
                fn wrapping_mul(self, other: Self) -> Self { self.wrapping_mul(other) }
                fn try_div(self, other: Self) -> Option<Self> { (other != 0).then(|| self.wrapping_div(other)) }
                fn try_rem(self, other: Self) -> Option<Self> { (other != 0).then(|| self.wrapping_rem(other)) }
                fn wrapping_neg(self) -> Self { self.wrapping_neg() }
                fn wrapping_abs(self) -> Self { self.abs_diff(0) as Self }
                fn as_f64(self) -> f64 { self as f64 }
                fn as_i64(self) -> i64 { self as i64 }
                fn from_f64(value: f64) -> Self { value as Self }
                fn from_i64(value: i64) -> Self { value as Self }
            }
        }
    )*};
}

macro_rules! float {
    ($float:ty as $wide:ty, $narrow:expr, $zero:expr, $one:expr, $from_f64:expr, $from_i64:expr) => {
        impl Float for $float {
            type Wide = $wide;

            inline! {
                fn widen(self) -> $wide { self.into() }
                fn narrow(wide: $wide) -> Self { $narrow(wide) }
            }
        }

        impl Number for $float {
            const ZERO: Self = $zero;
            const ONE: Self = $one;
            const LOWEST: Self = Self::NEG_INFINITY;
            const HIGHEST: Self = Self::INFINITY;

            inline! {
                fn wrapping_add(self, other: Self) -> Self { self + other }
                fn wrapping_sub(self, other: Self) -> Self { self - other }
                fn wrapping_mul(self, other: Self) -> Self { self * other }
                fn try_div(self, other: Self) -> Option<Self> { Some(self / other) }
                fn try_rem(self, other: Self) -> Option<Self> { Some(self % other) }
                fn wrapping_neg(self) -> Self { -self }
                fn wrapping_abs(self) -> Self { num_traits::Float::abs(self) }
                fn as_f64(self) -> f64 { self.into() }
                fn as_i64(self) -> i64 { self.widen() as i64 }
                fn from_f64(value: f64) -> Self { $from_f64(value) }
                fn from_i64(value: i64) -> Self { $from_i64(value) }
            }
        }
    };
}

// `half` converts from `f64` in two steps, and so can round twice.
macro_rules! half_float {
    ($float:ty, $format:expr) => {
        float!(
            $float as f32,
            Self::from_f32,
            Self::ZERO,
            Self::ONE,
            |value| Self::from_bits($format.encode(value, false) as u16),
            |value: i64| Number::from_f64(round_to_odd(value.into()))
        );
    };
}

integers!(i8, i16, i32, i64, u8, u16, u32, u64);
float!(f32 as f32, Self::from, 0.0, 1.0, |value| value as f32, |value| value as f32);
float!(f64 as f64, Self::from, 0.0, 1.0, Self::from, |value| value as f64);
half_float!(f16, FloatFormat::HALF);
half_float!(bf16, FloatFormat::BRAIN);
