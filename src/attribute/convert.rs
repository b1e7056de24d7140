//! Conversions between attributes and plain Rust values.

use bytes::Bytes;

use super::{Attribute, Attributes};
use crate::tensor::Tensor;
use crate::types::Type;

/// The position of a body among its node's bodies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BodyIndex(pub usize);

/// A Rust type that an attribute can be read as.
pub trait FromAttribute<'a>: Sized {
    /// What a fitting attribute holds, as a message puts it.
    const EXPECTED: &'static str;

    /// `None` if the attribute is of another kind, or out of this type's range.
    fn from_attribute(attribute: &'a Attribute) -> Option<Self>;
}

macro_rules! readable {
    ($($target:ty, $expected:literal: $variant:ident($held:ident) => $read:expr;)*) => {$(
        impl<'a> FromAttribute<'a> for $target {
            const EXPECTED: &'static str = $expected;

            fn from_attribute(attribute: &'a Attribute) -> Option<Self> {
                let Attribute::$variant($held) = attribute else { return None };
                $read
            }
        }
    )*};
}

/// Sizes in attributes stay below this, so that sums and products of a few cannot overflow.
fn size(number: i64) -> Option<usize> {
    i32::try_from(number).ok()?.try_into().ok()
}

readable! {
    i64, "an integer": Int(number) => Some(*number);
    usize, "an integer from 0 to 2^31 - 1": Int(number) => size(*number);
    bool, "an integer": Int(number) => Some(*number != 0);
    f32, "a float": Float(number) => Some(*number);
    &'a str, "UTF-8 text": String(text) => str::from_utf8(text).ok();
    &'a Bytes, "a string": String(text) => Some(text);
    &'a Tensor, "a tensor": Tensor(tensor) => Some(tensor);
    &'a Type, "a type": Type(ty) => Some(ty);
    BodyIndex, "a graph": Body(index) => Some(BodyIndex(*index));
    &'a Attributes, "a record": Record(fields) => Some(fields);
    &'a [i64], "integers": Ints(numbers) => Some(numbers);
    Vec<i64>, "integers": Ints(numbers) => Some(numbers.clone());
    Vec<usize>, "integers from 0 to 2^31 - 1": Ints(numbers) => numbers.iter().copied().map(size).collect();
    &'a [f32], "floats": Floats(numbers) => Some(numbers);
    &'a [Bytes], "strings": Strings(texts) => Some(texts);
    Vec<&'a str>, "UTF-8 texts": Strings(texts) => texts.iter().map(|text| str::from_utf8(text).ok()).collect();
    &'a [Attributes], "records": Records(records) => Some(records);
}

macro_rules! writable {
    ($($given:ident: $source:ty => $attribute:expr;)*) => {$(
        impl From<$source> for Attribute {
            fn from($given: $source) -> Self {
                $attribute
            }
        }
    )*};
}

writable! {
    number: i64 => Self::Int(number);
    number: i32 => Self::Int(number.into());
    number: usize => Self::Int(number as i64);
    flag: bool => Self::Int(flag.into());
    number: f32 => Self::Float(number);
    text: &str => Self::String(Bytes::copy_from_slice(text.as_bytes()));
    text: String => Self::String(text.into());
    bytes: Bytes => Self::String(bytes);
    tensor: Tensor => Self::Tensor(tensor);
    ty: Type => Self::Type(ty);
    index: BodyIndex => Self::Body(index.0);
    fields: Attributes => Self::Record(fields);
    numbers: Vec<i64> => Self::Ints(numbers);
    numbers: &[i64] => Self::Ints(numbers.to_vec());
    numbers: &[usize] => Self::Ints(numbers.iter().map(|&number| number as i64).collect());
    numbers: Vec<f32> => Self::Floats(numbers);
    texts: &[&str] => Self::Strings(texts.iter().map(|text| Bytes::copy_from_slice(text.as_bytes())).collect());
    records: Vec<Attributes> => Self::Records(records);
}
