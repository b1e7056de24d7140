//! Decoding types.

use std::sync::Arc;

use bytes::Bytes;
use rustc_hash::FxHashMap;

use super::extras::Extras;
use super::{check_nesting, check_rank};
use crate::attribute::Attribute;
use crate::dialect::onnx::dtype_of;
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::format::error::{FormatError, Result};
use crate::format::onnx::schema::{
    container_type, dim, key, map_type, opaque_type, shape, tensor_type, value_type,
};
use crate::format::onnx::wire::Fields;
use crate::types::{OpaqueType, Shape, TensorType, Type};

/// The types of a model by their encoding. Most are declared many times, and so share their dims.
#[derive(Default)]
pub(super) struct Types<'a>(FxHashMap<&'a [u8], Type>);

impl<'a> Types<'a> {
    /// Decodes a type, and puts any denotations in `extras`.
    pub fn read(&mut self, fields: Fields<'a>, extras: &mut Extras) -> Result<Type> {
        if let Some(ty) = self.0.get(fields.0) {
            return Ok(ty.clone());
        }
        let mut decoder = Decoder::default();
        let ty = decoder.value_type(fields.clone(), 0)?;
        if decoder.denotations.iter().all(Bytes::is_empty) {
            self.0.insert(fields.0, ty.clone());
        } else {
            extras.set(key::DENOTATIONS, Attribute::Strings(decoder.denotations));
        }
        Ok(ty)
    }
}

pub(super) fn known_dtype(code: i64) -> Result<DataType> {
    dtype_of(code)
        .ok_or_else(|| FormatError::malformed(format!("no data type has the code {code}")))
}

#[derive(Default)]
struct Decoder {
    denotations: Vec<Bytes>,
}

impl Decoder {
    fn value_type(&mut self, mut fields: Fields, depth: usize) -> Result<Type> {
        check_nesting("types", depth)?;
        let (mut ty, position) = (Type::Unknown, self.denotations.len());
        self.denotations.push(Bytes::new());
        while let Some(field) = fields.next()? {
            let inner = field.message()?;
            match field.number {
                value_type::TENSOR => ty = Type::Tensor(self.tensor_type(inner)?),
                value_type::SPARSE => ty = Type::Sparse(self.tensor_type(inner)?),
                value_type::SEQUENCE => {
                    ty = Type::Sequence(self.held(inner, container_type::ELEMENT, depth)?);
                }
                value_type::OPTIONAL => {
                    ty = Type::Optional(self.held(inner, container_type::ELEMENT, depth)?);
                }
                value_type::MAP => {
                    let code = inner.clone().find(map_type::KEY)?.map_or(Ok(0), |key| key.int())?;
                    ty = Type::Map(known_dtype(code)?, self.held(inner, map_type::VALUE, depth)?);
                }
                value_type::OPAQUE => {
                    let domain = inner.clone().text_or_empty(opaque_type::DOMAIN).into();
                    let name = inner.text_or_empty(opaque_type::NAME).into();
                    ty = Type::Opaque(Arc::new(OpaqueType { domain, name }));
                }
                value_type::DENOTATION => {
                    self.denotations[position] = Bytes::copy_from_slice(inner.0);
                }
                _ => return Err(field.unexpected("a type")),
            }
        }
        Ok(ty)
    }

    fn held(&mut self, container: Fields, number: u32, depth: usize) -> Result<Arc<Type>> {
        let fields = container.find(number)?.map_or(Ok(Fields(&[])), |field| field.message())?;
        self.value_type(fields, depth + 1).map(Arc::new)
    }

    fn tensor_type(&mut self, mut fields: Fields) -> Result<TensorType> {
        let mut ty = TensorType::default();
        while let Some(field) = fields.next()? {
            match field.number {
                tensor_type::DATA_TYPE if field.int()? == 0 => ty.dtype = None,
                tensor_type::DATA_TYPE => ty.dtype = Some(known_dtype(field.int()?)?),
                tensor_type::SHAPE => ty.shape = Some(self.shape(field.message()?)?),
                _ => return Err(field.unexpected("a tensor type")),
            }
        }
        Ok(ty)
    }

    fn shape(&mut self, mut fields: Fields) -> Result<Shape> {
        let mut dims = Vec::new();
        while let Some(field) = fields.next()? {
            if field.number != shape::DIM {
                return Err(field.unexpected("a shape"));
            }
            dims.push(self.dim(field.message()?)?);
            check_rank(dims.len())?;
        }
        Ok(dims.into())
    }

    fn dim(&mut self, mut fields: Fields) -> Result<Dim> {
        let (mut size, mut denotation) = (Dim::UNKNOWN, Bytes::new());
        while let Some(field) = fields.next()? {
            match field.number {
                dim::VALUE => size = field.int()?.into(),
                dim::PARAM => size = Dim::named(field.text()?),
                dim::DENOTATION => denotation = Bytes::copy_from_slice(field.bytes()?),
                _ => return Err(field.unexpected("a dim")),
            }
        }
        self.denotations.push(denotation);
        Ok(size)
    }
}
