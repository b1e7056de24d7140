//! Scalars for the integers and floats of at most a byte that Rust lacks.
//! Each holds its bit pattern in the low bits of one byte.

use std::fmt;

use bytemuck::{Pod, Zeroable};

use super::float_format::FloatFormat;

macro_rules! small_scalar {
    ($(#[$doc:meta])* $name:ident, $bits:literal, $value:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, Pod, Zeroable)]
        #[repr(transparent)]
        pub struct $name(u8);

        impl $name {
            /// The value with the low bits of `bits` as its pattern.
            pub const fn from_bits(bits: u8) -> Self {
                Self(bits & (u8::MAX >> (8 - $bits)))
            }

            /// The bit pattern.
            pub const fn to_bits(self) -> u8 {
                Self::from_bits(self.0).0
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.$value() == other.$value()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.$value().fmt(f)
            }
        }
    };
}

macro_rules! small_integers {
    ($($(#[$doc:meta])* $name:ident: $bits:literal of $byte:ty;)*) => {$(
        small_scalar!($(#[$doc])* $name, $bits, get);

        impl $name {
            /// The value, widened to a byte.
            pub const fn get(self) -> $byte {
                (self.0 << (8 - $bits)) as $byte >> (8 - $bits)
            }
        }
    )*};
}

macro_rules! small_floats {
    ($($(#[$doc:meta])* $name:ident: $bits:literal in $format:ident;)*) => {$(
        small_scalar!($(#[$doc])* $name, $bits, to_f64);

        impl $name {
            pub(crate) const FORMAT: FloatFormat = FloatFormat::$format;

            /// The exact value.
            pub fn to_f64(self) -> f64 {
                Self::FORMAT.decode(self.0.into())
            }
        }
    )*};
}

small_integers! {
    /// A signed 2-bit integer.
    Int2: 2 of i8;
    /// A signed 4-bit integer.
    Int4: 4 of i8;
    /// An unsigned 2-bit integer.
    Uint2: 2 of u8;
    /// An unsigned 4-bit integer.
    Uint4: 4 of u8;
}

small_floats! {
    /// An 8-bit float with 4 exponent bits and no infinity.
    F8E4M3Fn: 8 in E4M3FN;
    /// An 8-bit float with 4 exponent bits, no infinity and no negative zero.
    F8E4M3Fnuz: 8 in E4M3FNUZ;
    /// An 8-bit float with 5 exponent bits.
    F8E5M2: 8 in E5M2;
    /// An 8-bit float with 5 exponent bits, no infinity and no negative zero.
    F8E5M2Fnuz: 8 in E5M2FNUZ;
    /// A power of two from 2⁻¹²⁷ to 2¹²⁷, or NaN.
    F8E8M0: 8 in E8M0;
    /// A finite 4-bit float.
    F4E2M1: 4 in E2M1;
    /// A finite 6-bit float with 2 exponent bits.
    F6E2M3: 6 in E2M3;
    /// A finite 6-bit float with 3 exponent bits.
    F6E3M2: 6 in E3M2;
}
