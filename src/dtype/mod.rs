//! Element types: the [`DataType`] enum, the Rust scalar behind each, and dispatch between the two.
//!
//! ```
//! use railgraph::dtype::{DataType, DataTypeImpl, S32, Scalar, size};
//!
//! assert_eq!(size(DataType::S32), Some(size_of::<<S32 as DataTypeImpl>::Type>()));
//! assert_eq!(i32::DATA_TYPE, DataType::S32);
//! assert_eq!(DataType::U4.byte_count(5), Some(3));
//! ```

mod dispatch;
pub(crate) mod float_format;
mod number;
pub(crate) mod scalar;
mod set;
mod small;
mod table;

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

pub use half::{bf16, f16};
pub use num_complex::Complex;

pub use dispatch::UnexpectedDataType;
use float_format::FloatFormat;
pub use number::{Float, Integer, Number};
pub use scalar::{ByteString, Scalar};
pub use set::DataTypeSet;
pub use small::{
    F4E2M1, F6E2M3, F6E3M2, F8E4M3Fn, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, F8E8M0, Int2, Int4, Uint2,
    Uint4,
};

#[doc(inline)]
pub use crate::{dispatch_any, dispatch_float, dispatch_integer, dispatch_number};

/// Ties a marker type, such as [`S32`], to its [`DataType`] and its Rust scalar.
pub trait DataTypeImpl {
    /// The Rust type of one element.
    type Type: Scalar;
    /// The data type that the marker stands for.
    const DATA_TYPE: DataType;
}

/// What the bits of an element mean.
#[derive(Clone, Copy)]
enum Kind {
    Signed,
    Unsigned,
    Float(FloatFormat),
    /// A pair of floats in the given format.
    Complex(FloatFormat),
    Bool,
    String,
}

struct Properties {
    bits: Option<u32>,
    kind: Kind,
    name: &'static str,
    numpy_name: &'static str,
}

macro_rules! define_data_types {
    ({} $($variant:ident: $scalar:ty, $bits:expr, $kind:expr, $name:literal, $numpy:literal;)*) => {
        /// The type of a tensor's elements.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum DataType {
            $(#[doc = concat!("`", $name, "`, known in Python as `", $numpy, "`.")] $variant,)*
        }

        impl DataType {
            /// Every data type, in the order of declaration.
            pub const ALL: [DataType; 28] = [$(DataType::$variant),*];

            const fn properties(self) -> &'static Properties {
                use Kind::*;
                match self {
                    $(DataType::$variant => {
                        &Properties { bits: $bits, kind: $kind, name: $name, numpy_name: $numpy }
                    })*
                }
            }
        }

        $(
            #[doc = concat!("The marker type of [`DataType::", stringify!($variant), "`].")]
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            pub struct $variant;

            impl DataTypeImpl for $variant {
                type Type = $scalar;
                const DATA_TYPE: DataType = DataType::$variant;
            }

            impl Scalar for $scalar {
                const DATA_TYPE: DataType = DataType::$variant;
            }

            const _: () = if let Some(bytes) = size(DataType::$variant) {
                assert!(bytes == size_of::<$scalar>());
            };
        )*
    };
}

crate::with_data_types!(define_data_types, {});

/// The bytes of one element, or `None` for strings and for types narrower than a byte.
pub const fn size(dtype: DataType) -> Option<usize> {
    match dtype.bits() {
        Some(bits) if bits % 8 == 0 => Some(bits as usize / 8),
        _ => None,
    }
}

impl DataType {
    /// The bits of one element, or `None` for strings.
    pub const fn bits(self) -> Option<u32> {
        self.properties().bits
    }

    /// The bytes that `elements` packed elements take, or `None` for strings and on overflow.
    pub fn byte_count(self, elements: u64) -> Option<u64> {
        let bits = u128::from(elements) * u128::from(self.bits()?);
        bits.div_ceil(8).try_into().ok()
    }

    /// The short name, such as `f32`, which is also what `Display` prints.
    pub const fn name(self) -> &'static str {
        self.properties().name
    }

    /// The name in NumPy or `ml_dtypes`, such as `float32`; strings are `string`.
    pub const fn numpy_name(self) -> &'static str {
        self.properties().numpy_name
    }

    /// Whether this is a real floating-point type of any width.
    pub const fn is_float(self) -> bool {
        matches!(self.properties().kind, Kind::Float(_))
    }

    /// Whether this is an integer type of any width. `BOOL` is not one.
    pub const fn is_integer(self) -> bool {
        matches!(self.properties().kind, Kind::Signed | Kind::Unsigned)
    }

    /// Whether this is a complex type.
    pub const fn is_complex(self) -> bool {
        matches!(self.properties().kind, Kind::Complex(_))
    }

    /// Whether the type has negative values.
    pub const fn is_signed(self) -> bool {
        match self.properties().kind {
            Kind::Signed | Kind::Complex(_) => true,
            Kind::Float(format) => format.is_signed(),
            Kind::Unsigned | Kind::Bool | Kind::String => false,
        }
    }

    /// The values of an integer type.
    pub fn integer_range(self) -> Option<RangeInclusive<i128>> {
        let count = 1_i128.checked_shl(self.bits()?)?;
        match self.properties().kind {
            Kind::Signed => Some(-count / 2..=count / 2 - 1),
            Kind::Unsigned => Some(0..=count - 1),
            _ => None,
        }
    }

    /// Whether a cast from `other` loses nothing, not even an infinity or the sign of a zero.
    pub fn holds_every_value_of(self, other: DataType) -> bool {
        if self == other {
            return true;
        }
        let integers = other.integer_range().or((other == DataType::BOOL).then_some(0..=1));
        match (self.properties().kind, other.properties().kind) {
            (Kind::Float(ours) | Kind::Complex(ours), Kind::Float(theirs))
            | (Kind::Complex(ours), Kind::Complex(theirs)) => ours.includes(theirs),
            (Kind::Float(ours) | Kind::Complex(ours), _) => {
                integers.is_some_and(|range| ours.includes_integers(&range))
            }
            _ => (self.integer_range().zip(integers)).is_some_and(|(ours, theirs)| {
                ours.contains(theirs.start()) && ours.contains(theirs.end())
            }),
        }
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that is not the short name of any [`DataType`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown data type `{0}`")]
pub struct UnknownDataType(pub String);

impl FromStr for DataType {
    type Err = UnknownDataType;

    fn from_str(name: &str) -> Result<Self, UnknownDataType> {
        let found = Self::ALL.into_iter().find(|dtype| dtype.name() == name);
        found.ok_or_else(|| UnknownDataType(name.to_owned()))
    }
}
