//! The Rust types of elements, and how each lies in memory.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use bytemuck::NoUninit;
use bytes::Bytes;

use super::*;

const _: () =
    assert!(cfg!(target_endian = "little"), "little-endian model data is viewed in place");

/// The Rust type of one [`DataType`]'s elements. It cannot be implemented outside this crate.
pub trait Scalar:
    Stored + Clone + Default + PartialEq + fmt::Debug + Send + Sync + 'static
{
    /// The data type whose scalar this is.
    const DATA_TYPE: DataType;
}

/// The elements of a vector, with their type erased. Sub-byte scalars still take a byte each.
pub enum Erased {
    Bytes(Bytes),
    Strings(Vec<ByteString>),
}

/// Conversions between scalars and the memory that holds them. Private, so it seals [`Scalar`].
pub trait Stored: Sized {
    /// What bytes can be copied into without a check, before they become scalars.
    type Raw: bytemuck::Pod;

    /// Takes over a vector without copying it.
    fn erase(values: Vec<Self>) -> Erased;

    /// Views bytes in place, if they are aligned and valid.
    fn borrow_bytes(bytes: &[u8]) -> Option<&[Self]>;

    /// Views strings, if that is what this scalar is.
    fn borrow_strings(_strings: &[ByteString]) -> Option<&[Self]> {
        None
    }

    fn from_raw(raw: Vec<Self::Raw>) -> Vec<Self>;
}

/// Lends a vector's memory as bytes, and so keeps its alignment.
struct AsBytes<T>(Vec<T>);

impl<T: NoUninit> AsRef<[u8]> for AsBytes<T> {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

macro_rules! stored_as_is {
    ($($scalar:ty),*) => {$(
        impl Stored for $scalar {
            type Raw = Self;

            fn erase(values: Vec<Self>) -> Erased {
                Erased::Bytes(Bytes::from_owner(AsBytes(values)))
            }

            fn borrow_bytes(bytes: &[u8]) -> Option<&[Self]> {
                bytemuck::try_cast_slice(bytes).ok()
            }

            fn from_raw(raw: Vec<Self>) -> Vec<Self> {
                raw
            }
        }
    )*};
}

stored_as_is!(Int2, Int4, i8, i16, i32, i64, Uint2, Uint4, u8, u16, u32, u64);
stored_as_is!(f16, bf16, f32, f64, Complex<f32>, Complex<f64>);
stored_as_is!(F8E4M3Fn, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, F8E8M0, F4E2M1, F6E2M3, F6E3M2);

impl Stored for bool {
    type Raw = u8;

    fn erase(values: Vec<Self>) -> Erased {
        Erased::Bytes(Bytes::from_owner(AsBytes(values)))
    }

    fn borrow_bytes(bytes: &[u8]) -> Option<&[Self]> {
        bytemuck::checked::try_cast_slice(bytes).ok()
    }

    fn from_raw(raw: Vec<u8>) -> Vec<Self> {
        raw.into_iter().map(|byte| byte != 0).collect()
    }
}

impl Stored for ByteString {
    type Raw = u8;

    fn erase(values: Vec<Self>) -> Erased {
        Erased::Strings(values)
    }

    fn borrow_bytes(_bytes: &[u8]) -> Option<&[Self]> {
        None
    }

    fn borrow_strings(strings: &[ByteString]) -> Option<&[Self]> {
        Some(strings)
    }

    fn from_raw(_raw: Vec<u8>) -> Vec<Self> {
        unreachable!("a tensor never stores strings as bytes")
    }
}

/// The scalar of [`DataType::STRING`]: bytes that are cheap to clone, and usually UTF-8.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ByteString(Bytes);

impl ByteString {
    /// The text, with invalid UTF-8 replaced.
    pub fn to_string_lossy(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self)
    }

    /// The shared bytes.
    pub fn into_bytes(self) -> Bytes {
        self.0
    }
}

impl Deref for ByteString {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl From<Bytes> for ByteString {
    fn from(bytes: Bytes) -> Self {
        Self(bytes)
    }
}

impl From<Vec<u8>> for ByteString {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes.into())
    }
}

impl From<&[u8]> for ByteString {
    fn from(bytes: &[u8]) -> Self {
        Self(Bytes::copy_from_slice(bytes))
    }
}

impl From<String> for ByteString {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl From<&str> for ByteString {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl fmt::Display for ByteString {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.to_string_lossy())
    }
}

impl fmt::Debug for ByteString {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.escape_ascii())
    }
}
