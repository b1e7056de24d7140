//! The frame of a `.npy` file: the magic, the version and the dictionary before the data.

use std::io::{Read, Write};

use super::literal::Literal;
use super::{Descriptor, NumpyError, Result};
use crate::tensor::{Tensor, TensorError, element_count};

const MAGIC: &[u8] = b"\x93NUMPY";
/// The data starts at a multiple of this.
const ALIGNMENT: usize = 64;
/// Far more than any real dtype needs.
const MAX_HEADER_LEN: usize = 1 << 20;

pub(super) struct Header {
    pub descriptor: Descriptor,
    pub shape: Vec<usize>,
    pub fortran_order: bool,
}

/// Reads up to `len` bytes. The buffer grows with what arrives, not with what a file claims.
fn read_up_to(reader: &mut dyn Read, len: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(len as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn read_header_part(reader: &mut dyn Read, len: usize) -> Result<Vec<u8>> {
    if len > MAX_HEADER_LEN {
        return Err(NumpyError::Header(format!("{len} bytes are too many")));
    }
    let bytes = Some(read_up_to(reader, len)?).filter(|bytes| bytes.len() == len);
    bytes.ok_or_else(|| NumpyError::Header("the file ends within it".into()))
}

fn read_text(reader: &mut dyn Read) -> Result<String> {
    if read_up_to(reader, MAGIC.len())? != MAGIC {
        return Err(NumpyError::NotNpy);
    }
    let (length_bytes, is_utf8) = match read_header_part(reader, 2)?[0] {
        1 => (2, false),
        2 => (4, false),
        3 => (4, true),
        version => return Err(NumpyError::Header(format!("version {version} is unknown"))),
    };
    let len = read_header_part(reader, length_bytes)?
        .iter()
        .rev()
        .fold(0, |len, &byte| len << 8 | usize::from(byte));
    let text = read_header_part(reader, len)?;
    if is_utf8 {
        String::from_utf8(text).map_err(|error| NumpyError::Header(error.to_string()))
    } else {
        Ok(text.into_iter().map(char::from).collect())
    }
}

impl Header {
    pub fn new(descriptor: Descriptor, shape: &[usize]) -> Self {
        Self { descriptor, shape: shape.to_vec(), fortran_order: false }
    }

    pub fn read(reader: &mut dyn Read) -> Result<Self> {
        let literal = Literal::parse(&read_text(reader)?)?;
        let Literal::Dict(entries) = &literal else {
            return Err(literal.is_not("a dictionary"));
        };
        let get = |name: &str| {
            let entry =
                entries.iter().find(|(key, _)| matches!(key, Literal::Text(key) if key == name));
            entry
                .map(|(_, value)| value)
                .ok_or_else(|| NumpyError::Header(format!("'{name}' is missing")))
        };
        Ok(Self {
            descriptor: Descriptor::from_literal(get("descr")?)?,
            shape: get("shape")?.to_shape()?,
            fortran_order: match get("fortran_order")? {
                Literal::Bool(value) => *value,
                other => return Err(other.is_not("True or False")),
            },
        })
    }

    pub fn data_len(&self) -> Result<usize> {
        let item_size = self.descriptor.item_size().ok_or_else(|| self.descriptor.unsupported())?;
        let len = element_count(&self.shape)?.checked_mul(item_size);
        Ok(len.ok_or_else(|| TensorError::TooLarge(self.shape.clone()))?)
    }

    pub fn read_data(&self, reader: &mut dyn Read) -> Result<Vec<u8>> {
        let expected = self.data_len()?;
        let data = read_up_to(reader, expected)?;
        match data.len() {
            found if found < expected => Err(NumpyError::Truncated { expected, found }),
            _ => Ok(data),
        }
    }

    /// The shape in which the data is row-major.
    pub fn stored_shape(&self) -> Vec<usize> {
        let mut shape = self.shape.clone();
        if self.fortran_order {
            shape.reverse();
        }
        shape
    }

    /// Puts right a tensor whose leading axes are those of [`Self::stored_shape`].
    pub fn to_row_major(&self, stored: Tensor) -> Result<Tensor> {
        if !self.fortran_order {
            return Ok(stored);
        }
        let rank = self.shape.len();
        Ok(stored.transposed(Vec::from_iter((0..rank).rev().chain(rank..stored.rank())))?)
    }

    /// Writes a whole file, in the oldest version that can hold the header.
    pub fn write(&self, writer: &mut dyn Write, data: &[u8]) -> Result<()> {
        let key = |name: &str| Literal::Text(name.into());
        let text = Literal::Dict(vec![
            (key("descr"), self.descriptor.to_literal()),
            (key("fortran_order"), Literal::Bool(self.fortran_order)),
            (key("shape"), Literal::from_shape(&self.shape)),
        ])
        .to_string();
        let fits_version_1 = text.is_ascii() && text.len() + ALIGNMENT <= u16::MAX.into();
        let (version, length_bytes) = if fits_version_1 { ([1, 0], 2) } else { ([3, 0], 4) };

        let start = MAGIC.len() + version.len() + length_bytes;
        let end = (start + text.len() + 1).next_multiple_of(ALIGNMENT);
        let mut header =
            [MAGIC, &version, &(end - start).to_le_bytes()[..length_bytes], text.as_bytes()]
                .concat();
        header.resize(end - 1, b' ');
        header.push(b'\n');
        writer.write_all(&header)?;
        writer.write_all(data)?;
        Ok(writer.flush()?)
    }
}
