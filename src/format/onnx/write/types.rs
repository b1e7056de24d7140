//! Encoding types.

use std::slice;

use bytes::Bytes;

use super::{Writer, strings};
use crate::attribute::Attributes;
use crate::dialect::onnx::code_of;
use crate::dim::{Dim, Symbol};
use crate::format::error::{FormatError, Result};
use crate::format::onnx::schema::{
    container_type, dim, key, map_type, opaque_type, shape, tensor_type, value_type,
};
use crate::types::{TensorType, Type};

type Denotations<'a> = slice::Iter<'a, Bytes>;

impl Writer<'_> {
    /// Writes a type, with any denotations that `extras` holds for it.
    pub(super) fn value_type(&mut self, field: u32, ty: &Type, extras: &Attributes) -> Result<()> {
        self.denoted_type(field, ty, &mut strings(extras, key::DENOTATIONS).iter())
    }

    fn denotation(&mut self, field: u32, text: Option<&Bytes>) {
        if let Some(text) = text.filter(|text| !text.is_empty()) {
            self.out.bytes(field, text);
        }
    }

    fn denoted_type(&mut self, field: u32, ty: &Type, denotations: &mut Denotations) -> Result<()> {
        let (message, own) = (self.out.open(field), denotations.next());
        match ty {
            Type::Unknown => {}
            Type::Tensor(tensor) => self.tensor_type(value_type::TENSOR, tensor, denotations)?,
            Type::Sparse(tensor) => self.tensor_type(value_type::SPARSE, tensor, denotations)?,
            Type::Sequence(held) => self.container(value_type::SEQUENCE, held, denotations)?,
            Type::Optional(held) => self.container(value_type::OPTIONAL, held, denotations)?,
            Type::Map(key, held) => {
                let map = self.out.open(value_type::MAP);
                self.out.int(map_type::KEY, code_of(*key));
                self.denoted_type(map_type::VALUE, held, denotations)?;
                self.out.close(map);
            }
            Type::Opaque(opaque) => {
                let names = self.out.open(value_type::OPAQUE);
                self.out.optional_text(opaque_type::DOMAIN, &opaque.domain);
                self.out.optional_text(opaque_type::NAME, &opaque.name);
                self.out.close(names);
            }
        }
        self.denotation(value_type::DENOTATION, own);
        self.out.close(message);
        Ok(())
    }

    fn container(&mut self, field: u32, held: &Type, denotations: &mut Denotations) -> Result<()> {
        let message = self.out.open(field);
        self.denoted_type(container_type::ELEMENT, held, denotations)?;
        self.out.close(message);
        Ok(())
    }

    fn tensor_type(
        &mut self,
        field: u32,
        ty: &TensorType,
        denotations: &mut Denotations,
    ) -> Result<()> {
        if ty.quantization.is_some() {
            return Err(FormatError::unsupported("an ONNX type cannot hold quantization"));
        }
        let message = self.out.open(field);
        if let Some(dtype) = ty.dtype {
            self.out.int(tensor_type::DATA_TYPE, code_of(dtype));
        }
        if let Some(dims) = &ty.shape {
            let shape = self.out.open(tensor_type::SHAPE);
            dims.iter().for_each(|size| self.dim(size, denotations.next()));
            self.out.close(shape);
        }
        self.out.close(message);
        Ok(())
    }

    fn dim(&mut self, size: &Dim, denotation: Option<&Bytes>) {
        let message = self.out.open(shape::DIM);
        if let Some(number) = size.as_int() {
            self.out.int(dim::VALUE, number);
        } else if let Some(Symbol::Named(name)) = size.as_symbol() {
            self.out.text(dim::PARAM, name);
        } else if !size.is_unknown() && !size.has_fresh() {
            self.out.text(dim::PARAM, &size.to_string());
        }
        self.denotation(dim::DENOTATION, denotation);
        self.out.close(message);
    }
}
