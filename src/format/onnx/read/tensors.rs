//! Decoding dense and sparse tensors.

use smallvec::SmallVec;

use super::extras::{Extras, key_and_value};
use super::types::known_dtype;
use super::{Reader, check_rank};
use crate::attribute::Attributes;
use crate::dtype::{self, ByteString, DataType, F6E2M3, F6E3M2};
use crate::format::error::{FormatError, Result};
use crate::format::onnx::schema::{EXTERNAL, SPARSE_PARTS, key, sparse_tensor, tensor};
use crate::format::onnx::wire::{Field, Fields};
use crate::tensor::Tensor;
use crate::types::Sizes;

/// A tensor, with what else its message says.
pub(super) struct NamedTensor<'a> {
    pub name: &'a str,
    pub tensor: Tensor,
    pub extras: Extras,
}

impl NamedTensor<'_> {
    /// The tensor and its extras, for where no value carries its name.
    pub fn with_name_in_extras(mut self) -> (Tensor, Attributes) {
        if !self.name.is_empty() {
            self.extras.set(key::NAME, self.name);
        }
        (self.tensor, self.extras.finish())
    }
}

/// The fields of a tensor that say what it holds.
#[derive(Default)]
struct Stored<'a> {
    dims: SmallVec<[i64; 6]>,
    code: i64,
    raw: Option<&'a [u8]>,
    typed: SmallVec<[Field<'a>; 1]>,
    is_external: bool,
    external: SmallVec<[[&'a [u8]; 2]; 3]>,
}

impl<'a> Reader<'a, '_> {
    pub(super) fn tensor(&mut self, mut fields: Fields<'a>) -> Result<NamedTensor<'a>> {
        let (mut name, mut stored, mut extras) = ("", Stored::default(), Extras::default());
        while let Some(field) = fields.next()? {
            match field.number {
                tensor::DIMS => field.each_int(|size| stored.dims.push(size))?,
                tensor::DATA_TYPE => stored.code = field.int()?,
                tensor::NAME => name = field.text()?,
                tensor::RAW_DATA => stored.raw = Some(field.bytes()?),
                tensor::FLOAT_DATA
                | tensor::DOUBLE_DATA
                | tensor::INT32_DATA
                | tensor::INT64_DATA
                | tensor::UINT64_DATA
                | tensor::STRING_DATA => stored.typed.push(field),
                tensor::DATA_LOCATION => stored.is_external = field.int()? == EXTERNAL,
                tensor::EXTERNAL_DATA => stored.external.push(key_and_value(field.message()?)?),
                _ => extras.keep(self.source, tensor::EXTRAS, field)?,
            }
        }
        let tensor = self.contents(&stored).map_err(|error| error.within("tensor", name))?;
        Ok(NamedTensor { name, tensor, extras })
    }

    fn contents(&mut self, stored: &Stored) -> Result<Tensor> {
        let (dtype, shape) = (known_dtype(stored.code)?, sizes(&stored.dims)?);
        if stored.is_external {
            return self.external(dtype, &shape, &stored.external);
        }
        match stored.raw {
            Some(raw) if !raw.is_empty() => self.source.tensor(dtype, &shape, raw),
            _ => self.typed(dtype, &shape, &stored.typed),
        }
    }

    /// A tensor whose elements are in the repeated field for its dtype.
    fn typed(&self, dtype: DataType, shape: &[usize], fields: &[Field]) -> Result<Tensor> {
        let number = typed_field(dtype);
        if fields.iter().any(|field| field.number != number && !field.payload().is_empty()) {
            return Err(FormatError::malformed(format!("the data is not stored as {dtype}")));
        }
        let mut bytes = Vec::new();
        match (number, fields) {
            (tensor::STRING_DATA, _) => {
                let string = |field: &Field| Ok(self.source.share(field.bytes()?).into());
                let strings: Result<Vec<ByteString>> = fields.iter().map(string).collect();
                return Ok(Tensor::new(shape, strings?)?);
            }
            (tensor::FLOAT_DATA | tensor::DOUBLE_DATA, [packed]) => {
                return self.source.tensor(dtype, shape, packed.payload());
            }
            (tensor::FLOAT_DATA | tensor::DOUBLE_DATA, _) => {
                for field in fields {
                    bytes.extend_from_slice(&self.source.data(field.payload())?);
                }
            }
            _ => {
                let width = dtype::size(dtype).unwrap_or(1);
                for field in fields {
                    field.each_int(|code| bytes.extend_from_slice(&code.to_le_bytes()[..width]))?;
                }
            }
        }
        // Each number holds one 6-bit element, but a whole byte of any narrower ones.
        Ok(match dtype {
            DataType::FLOAT6E2M3 => {
                Tensor::new(shape, bytes.into_iter().map(F6E2M3::from_bits).collect())
            }
            DataType::FLOAT6E3M2 => {
                Tensor::new(shape, bytes.into_iter().map(F6E3M2::from_bits).collect())
            }
            _ => Tensor::from_bytes(dtype, shape, bytes.into()),
        }?)
    }

    fn external(
        &mut self,
        dtype: DataType,
        shape: &[usize],
        pairs: &[[&[u8]; 2]],
    ) -> Result<Tensor> {
        let entry = |name: &str| {
            let pair = pairs.iter().rfind(|pair| pair[0] == name.as_bytes())?;
            Some(String::from_utf8_lossy(pair[1]))
        };
        let number = |name: &str| {
            let parsed = entry(name).map(|text| {
                text.parse::<u64>().map_err(|_| {
                    FormatError::malformed(format!("the external data's {name} is {text:?}"))
                })
            });
            parsed.transpose()
        };
        let Some(folder) = &mut self.folder else {
            return Err(FormatError::unsupported("external data needs the model to be in a file"));
        };
        let location = entry("location").unwrap_or_default();
        let tensor = folder.tensor(dtype, shape, &location, number("offset")?.unwrap_or(0))?;
        self.has_external_data = true;
        match (number("length")?, tensor.byte_len() as u64) {
            (Some(stated), needed) if stated != needed && stated != 0 => {
                Err(FormatError::malformed(format!(
                    "{dtype}{shape:?} takes {needed} bytes, but its external data has {stated}"
                )))
            }
            _ => Ok(tensor),
        }
    }

    /// A sparse tensor's name, and its record of `values`, `indices` and `dims`. The record holds
    /// the name too, unless a value is to carry it.
    pub(super) fn sparse_tensor(
        &mut self,
        mut fields: Fields<'a>,
        is_initializer: bool,
    ) -> Result<(&'a str, Attributes)> {
        let (mut name, mut dims, mut record) = ("", Vec::new(), Extras::default());
        while let Some(field) = fields.next()? {
            match SPARSE_PARTS.iter().find(|part| part.0 == field.number) {
                Some(&(number, part, extras_of_part)) => {
                    let mut named = self.tensor(field.message()?)?;
                    if is_initializer && number == sparse_tensor::VALUES {
                        name = std::mem::take(&mut named.name);
                    }
                    let (tensor, extras) = named.with_name_in_extras();
                    record.set(part, tensor);
                    record.set_record(extras_of_part, extras);
                }
                None if field.number == sparse_tensor::DIMS => {
                    field.each_int(|size| dims.push(size))?;
                }
                None => record.keep_encoded(field),
            }
        }
        sizes(&dims)?;
        record.set(key::DIMS, dims);
        Ok((name, record.finish()))
    }
}

fn sizes(dims: &[i64]) -> Result<Sizes> {
    check_rank(dims.len())?;
    let sizes: Option<Sizes> = dims.iter().map(|&size| size.try_into().ok()).collect();
    sizes.ok_or_else(|| FormatError::malformed(format!("the shape {dims:?} has a negative size")))
}

fn typed_field(dtype: DataType) -> u32 {
    match dtype {
        DataType::FLOAT32 | DataType::COMPLEX64 => tensor::FLOAT_DATA,
        DataType::FLOAT64 | DataType::COMPLEX128 => tensor::DOUBLE_DATA,
        DataType::S64 => tensor::INT64_DATA,
        DataType::U32 | DataType::U64 => tensor::UINT64_DATA,
        DataType::STRING => tensor::STRING_DATA,
        _ => tensor::INT32_DATA,
    }
}
