//! The builtin ops and their option tables, as data that both the dialect and the file format read.

mod builtins;
mod options;

pub(crate) use builtins::{Builtin, CUSTOM};
pub(crate) use options::{OptionsUnion, TYPE_NAMES};

use crate::attribute::Attribute;
use crate::dtype::DataType;

/// The fields of a flatbuffer table, in the order of their slots.
pub(crate) type Table = &'static [Field];

/// One field of a table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub name: &'static str,
    pub kind: Kind,
    pub default: i64,
}

/// How a field is stored.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Int(Width),
    Float,
    /// One byte that stands for the word at that position.
    Choice(&'static [&'static str]),
    Text,
    Bytes,
    Ints(Width),
    Floats,
    Table(Table),
    Tables(Table),
    /// A table that the previous field chooses.
    Union(fn(i64) -> Option<Table>),
    /// The position in the file of bytes that follow the flatbuffer. The next field counts them.
    Span,
}

/// How an integer is stored.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Width {
    pub bytes: usize,
    pub is_signed: bool,
}

pub(crate) const I8: Width = Width { bytes: 1, is_signed: true };
pub(crate) const U8: Width = Width { bytes: 1, is_signed: false };
pub(crate) const U16: Width = Width { bytes: 2, is_signed: false };
pub(crate) const I32: Width = Width { bytes: 4, is_signed: true };
pub(crate) const U32: Width = Width { bytes: 4, is_signed: false };
pub(crate) const I64: Width = Width { bytes: 8, is_signed: true };
pub(crate) const BOOL: Width = U8;

/// A [`Table`], written as `name: kind` or `name: kind => default` for each slot.
macro_rules! table {
    ($($name:ident: $kind:expr $(=> $default:expr)?),* $(,)?) => {
        &[$($crate::dialect::tflite::schema::Field {
            name: stringify!($name),
            kind: $kind,
            default: [$($default,)? 0][0],
        }),*]
    };
}
pub(crate) use table;

impl Field {
    /// The attribute for a scalar field that holds `bits`.
    pub fn scalar(&self, bits: i64) -> Option<Attribute> {
        Some(match self.kind {
            Kind::Int(_) => bits.into(),
            Kind::Float => f32::from_bits(bits as u32).into(),
            Kind::Choice(words) => match words.get(bits as usize) {
                Some(&word) => word.into(),
                None => bits.to_string().into(),
            },
            _ => return None,
        })
    }
}

/// The dtype that one of [`TYPE_NAMES`] stands for.
pub(crate) fn dtype_named(name: &str) -> Option<DataType> {
    DataType::ALL.into_iter().find(|dtype| dtype.numpy_name().eq_ignore_ascii_case(name))
}

/// The one of [`TYPE_NAMES`] that stands for `dtype`.
pub(crate) fn name_of_dtype(dtype: DataType) -> Option<&'static str> {
    TYPE_NAMES.iter().copied().find(|name| dtype.numpy_name().eq_ignore_ascii_case(name))
}
