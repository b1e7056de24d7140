//! Parsing types.

use std::sync::Arc;

use super::{Parser, Result};
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::op::MAX_RANK;
use crate::text::lexer::Token;
use crate::types::{OpaqueType, Quantization, Shape, TensorType, Type};

impl Parser<'_, '_> {
    pub(super) fn value_type(&mut self) -> Result<Type> {
        self.nested_type(0)
    }

    fn nested_type(&mut self, depth: usize) -> Result<Type> {
        self.check_nesting("types", depth)?;
        if !matches!(self.text(), "sparse" | "seq" | "optional" | "map" | "opaque") {
            let dtype = self.optional_dtype()?;
            let is_tensor = dtype.is_some() || self.sees("[");
            return Ok(if is_tensor {
                Type::Tensor(self.tensor_type(dtype)?)
            } else {
                Type::Unknown
            });
        }
        let kind = self.advance();
        self.expect("<")?;
        let ty = match kind {
            "sparse" => {
                let dtype = self.optional_dtype()?;
                Type::Sparse(self.tensor_type(dtype)?)
            }
            "seq" => Type::Sequence(self.nested_type(depth + 1)?.into()),
            "optional" => Type::Optional(self.nested_type(depth + 1)?.into()),
            "map" => {
                let key = self.dtype()?;
                self.expect(",")?;
                Type::Map(key, self.nested_type(depth + 1)?.into())
            }
            _ => {
                let domain = self.name()?.into();
                self.expect(",")?;
                Type::Opaque(Arc::new(OpaqueType { domain, name: self.name()?.into() }))
            }
        };
        self.expect(">")?;
        Ok(ty)
    }

    fn dtype(&mut self) -> Result<DataType> {
        self.take("a type such as `f32[2,3]`", |text| text.parse().ok())
    }

    fn optional_dtype(&mut self) -> Result<Option<DataType>> {
        if self.accept("?") { Ok(None) } else { self.dtype().map(Some) }
    }

    fn tensor_type(&mut self, dtype: Option<DataType>) -> Result<TensorType> {
        let shape = self.shape()?;
        let quantization = self.accept("quant").then(|| self.quantization()).transpose()?;
        Ok(TensorType { dtype, shape, quantization: quantization.map(Arc::new) })
    }

    fn shape(&mut self) -> Result<Option<Shape>> {
        let start = self.offset();
        self.expect("[")?;
        if self.accept("*") {
            return self.expect("]").map(|()| None);
        }
        let dims = self.items_until("]", Self::dim)?;
        if dims.len() > MAX_RANK {
            return Err(self.error_at(start, format!("a shape has more than {MAX_RANK} axes")));
        }
        Ok(Some(dims.into()))
    }

    fn dim(&mut self) -> Result<Dim> {
        match self.token {
            Token::Number => Ok(self.integer::<i64>()?.into()),
            Token::Word | Token::String => Ok(Dim::named(&self.name()?)),
            _ => self.take("a size, a name or `?`", |text| (text == "?").then_some(Dim::UNKNOWN)),
        }
    }

    fn quantization(&mut self) -> Result<Quantization> {
        self.expect("(")?;
        let scales = if self.sees("[") { self.list(Self::float)? } else { vec![self.float()?] };
        self.expect(",")?;
        let zero_points =
            if self.sees("[") { self.list(Self::integer)? } else { vec![self.integer()?] };
        let mut axis = 0;
        if self.accept(",") {
            self.expect("axis")?;
            self.expect("=")?;
            axis = self.integer()?;
        }
        self.expect(")")?;
        Ok(Quantization { scales, zero_points, axis })
    }
}
