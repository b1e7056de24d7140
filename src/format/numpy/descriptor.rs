//! NumPy's descriptions of elements, such as `<f4`, `|S16` or a list of named fields.

use std::fmt;
use std::str::FromStr;

use super::literal::Literal;
use super::{NumpyError, Result};
use crate::dtype::{Complex, DataType, Scalar, f16, size};

/// A scalar that NumPy has. [`Descriptor::data_type`] leads back.
///
/// ```
/// use railgraph::dtype::DataType;
/// use railgraph::format::numpy::{Descriptor, NumpyScalar};
///
/// assert_eq!(f32::DESCRIPTOR.to_string(), "<f4");
/// assert_eq!("u1".parse::<Descriptor>()?.data_type(), Some(DataType::U8));
/// # Ok::<(), railgraph::format::numpy::NumpyError>(())
/// ```
pub trait NumpyScalar: Scalar {
    /// The little-endian descriptor.
    const DESCRIPTOR: Descriptor = Descriptor::Number(Self::DATA_TYPE, ByteOrder::Little);
}

macro_rules! numpy_scalars {
    ($($scalar:ty => $code:literal),*) => {
        $(impl NumpyScalar for $scalar {})*

        const TYPE_CODES: &[(DataType, &str)] = &[$((<$scalar>::DATA_TYPE, $code)),*];
    };
}

numpy_scalars!(
    bool => "b1", i8 => "i1", i16 => "i2", i32 => "i4", i64 => "i8",
    u8 => "u1", u16 => "u2", u32 => "u4", u64 => "u8",
    f16 => "f2", f32 => "f4", f64 => "f8", Complex<f32> => "c8", Complex<f64> => "c16"
);

pub(super) fn type_code(dtype: DataType) -> Option<&'static str> {
    TYPE_CODES.iter().find(|entry| entry.0 == dtype).map(|entry| entry.1)
}

/// The order of the bytes within a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    /// Lowest first: `<`. Also stands for single bytes, which have no order.
    Little,
    /// Highest first: `>`.
    Big,
}

/// The layout of one element of an array. It parses and prints in NumPy's notation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Descriptor {
    /// A number or boolean, such as `<f4`, of a type that has a [`NumpyScalar`].
    Number(DataType, ByteOrder),
    /// A string of up to this many bytes, such as `|S16`.
    Bytes(usize),
    /// A string of up to this many UTF-32 code points, such as `<U8`.
    Unicode(usize, ByteOrder),
    /// Bytes without a meaning, such as the padding `|V4` in an aligned record.
    Void(usize),
    /// Named fields.
    Record(Record),
}

/// Named fields that lie one after another. It prints as NumPy's `dtype.descr` does.
///
/// ```
/// use railgraph::format::numpy::{Descriptor, NumpyScalar, Record};
///
/// let event = Record::new()
///     .field("start", u64::DESCRIPTOR)
///     .field("op", Descriptor::Bytes(16))
///     .array("shape", i64::DESCRIPTOR, [4]);
/// assert_eq!(event.to_string(), "[('start', '<u8'), ('op', '|S16'), ('shape', '<i8', (4,))]");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// The fields, in their order in memory.
    pub fields: Vec<Field>,
}

/// One part of a [`Record`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// The name, which is empty for padding.
    pub name: String,
    /// The layout of each element.
    pub descriptor: Descriptor,
    /// The shape of a sub-array; empty for a single element.
    pub shape: Vec<usize>,
}

impl Record {
    /// A record with no fields yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends a field of one element.
    #[must_use]
    pub fn field(self, name: impl Into<String>, descriptor: impl Into<Descriptor>) -> Self {
        self.array(name, descriptor, [])
    }

    /// Appends a field that is a sub-array.
    #[must_use]
    pub fn array(
        mut self,
        name: impl Into<String>,
        descriptor: impl Into<Descriptor>,
        shape: impl Into<Vec<usize>>,
    ) -> Self {
        self.fields.push(Field {
            name: name.into(),
            descriptor: descriptor.into(),
            shape: shape.into(),
        });
        self
    }

    fn to_literal(&self) -> Literal {
        Literal::List(self.fields.iter().map(Field::to_literal).collect())
    }
}

impl From<Record> for Descriptor {
    fn from(record: Record) -> Self {
        Self::Record(record)
    }
}

impl Field {
    pub(super) fn byte_len(&self) -> Option<usize> {
        self.shape
            .iter()
            .try_fold(self.descriptor.item_size()?, |bytes, &size| bytes.checked_mul(size))
    }

    fn to_literal(&self) -> Literal {
        let mut parts = vec![Literal::Text(self.name.clone()), self.descriptor.to_literal()];
        parts.extend((!self.shape.is_empty()).then(|| Literal::from_shape(&self.shape)));
        Literal::Tuple(parts)
    }

    fn from_literal(literal: &Literal) -> Result<Self> {
        if let Literal::Tuple(parts) = literal
            && let [Literal::Text(name), descriptor, shape @ ..] = parts.as_slice()
            && shape.len() <= 1
        {
            let shape = shape.first().map_or(Ok(Vec::new()), Literal::to_shape)?;
            return Ok(Self {
                name: name.clone(),
                descriptor: Descriptor::from_literal(descriptor)?,
                shape,
            });
        }
        Err(literal.is_not("a field"))
    }
}

impl Descriptor {
    /// The type of a tensor of such elements; `None` for records and padding.
    pub fn data_type(&self) -> Option<DataType> {
        match self {
            Self::Number(dtype, _) => Some(*dtype),
            Self::Bytes(_) | Self::Unicode(..) => Some(DataType::STRING),
            Self::Void(_) | Self::Record(_) => None,
        }
    }

    /// The bytes of one element; `None` on overflow, and for a number that NumPy lacks.
    pub fn item_size(&self) -> Option<usize> {
        match self {
            Self::Number(dtype, _) => type_code(*dtype).and(size(*dtype)),
            Self::Bytes(len) | Self::Void(len) => Some(*len),
            Self::Unicode(len, _) => len.checked_mul(size_of::<char>()),
            Self::Record(record) => {
                record.fields.iter().try_fold(0, |sum, field| field.byte_len()?.checked_add(sum))
            }
        }
    }

    pub(super) fn unsupported(&self) -> NumpyError {
        NumpyError::Unsupported(self.to_string())
    }

    pub(super) fn to_literal(&self) -> Literal {
        match self {
            Self::Record(record) => record.to_literal(),
            _ => Literal::Text(self.to_string()),
        }
    }

    pub(super) fn from_literal(literal: &Literal) -> Result<Self> {
        match literal {
            Literal::Text(text) => Self::from_type_string(text),
            Literal::List(fields) => Ok(Record {
                fields: fields.iter().map(Field::from_literal).collect::<Result<_>>()?,
            }
            .into()),
            _ => Err(literal.is_not("a dtype")),
        }
    }

    fn from_type_string(text: &str) -> Result<Self> {
        let order = if text.starts_with('>') { ByteOrder::Big } else { ByteOrder::Little };
        let code = text.strip_prefix(['<', '>', '|', '=']).unwrap_or(text);
        if let Some(&(dtype, _)) = TYPE_CODES.iter().find(|entry| entry.1 == code) {
            return Ok(Self::Number(
                dtype,
                if size(dtype) == Some(1) { ByteOrder::Little } else { order },
            ));
        }
        match code.split_at_checked(1).map(|(kind, len)| (kind, len.parse())) {
            Some(("S", Ok(len))) => Ok(Self::Bytes(len)),
            Some(("U", Ok(len))) => Ok(Self::Unicode(len, order)),
            Some(("V", Ok(len))) => Ok(Self::Void(len)),
            Some(("O", _)) => Err(NumpyError::Pickled),
            _ => Err(NumpyError::Unsupported(text.escape_debug().to_string())),
        }
    }
}

impl FromStr for Descriptor {
    type Err = NumpyError;

    fn from_str(text: &str) -> Result<Self> {
        if text.starts_with('[') {
            Self::from_literal(&Literal::parse(text)?)
        } else {
            Self::from_type_string(text)
        }
    }
}

impl fmt::Display for Descriptor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = match self {
            Self::Number(dtype, _) if size(*dtype) == Some(1) => '|',
            Self::Number(_, ByteOrder::Big) | Self::Unicode(_, ByteOrder::Big) => '>',
            _ => '<',
        };
        match self {
            Self::Number(dtype, _) => {
                write!(f, "{order}{}", type_code(*dtype).unwrap_or(dtype.numpy_name()))
            }
            Self::Bytes(len) => write!(f, "|S{len}"),
            Self::Unicode(len, _) => write!(f, "{order}U{len}"),
            Self::Void(len) => write!(f, "|V{len}"),
            Self::Record(record) => record.fmt(f),
        }
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_literal().fmt(f)
    }
}
