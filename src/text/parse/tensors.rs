//! Parsing the contents of tensors.

use super::{Parser, Result};
use crate::dtype::{ByteString, DataType};
use crate::tensor::{Tensor, TensorError, element_count};
use crate::types::Type;

/// The most that one text may make by repeating single elements.
const MOST_FILLED_BYTES: u64 = 1 << 30;

impl Parser<'_, '_> {
    /// Whether the next token starts a tensor that states its own type.
    pub(super) fn sees_tensor(&self) -> bool {
        DataType::ALL.iter().any(|dtype| self.sees(dtype.name()))
    }

    /// A type, then the contents.
    pub(super) fn tensor(&mut self) -> Result<Tensor> {
        let ty = self.value_type()?;
        self.contents(&ty)
    }

    pub(super) fn contents(&mut self, ty: &Type) -> Result<Tensor> {
        let start = self.offset();
        let Some((dtype, shape)) = ty.dtype().zip(ty.sizes()) else {
            return Err(self.error_at(start, format!("contents need a dtype and sizes, not {ty}")));
        };
        let tensor = if self.accept("external") {
            let (location, offset) = self.location()?;
            (self.fetch)(dtype, &shape, &location, offset)
        } else if self.accept("bytes") {
            let bytes = self.string()?.into_owned().into();
            Tensor::from_bytes(dtype, shape, bytes).map_err(|error| error.to_string())
        } else {
            let elements = self.elements(dtype)?.map_err(|error| self.error_at(start, error))?;
            self.arrange(&elements, &shape).map_err(|error| error.to_string())
        };
        tensor.map_err(|message| self.error_at(start, message))
    }

    fn location(&mut self) -> Result<(String, u64)> {
        self.expect("(")?;
        let location = self.name()?.into_owned();
        self.expect(",")?;
        let offset = self.integer()?;
        self.expect(")")?;
        Ok((location, offset))
    }

    /// A list, or one element without brackets.
    fn one_or_list<T>(
        &mut self,
        mut element: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        if self.sees("[") { self.list(element) } else { Ok(vec![element(self)?]) }
    }

    /// The elements as a vector.
    fn elements(&mut self, dtype: DataType) -> Result<std::result::Result<Tensor, TensorError>> {
        Ok(match dtype {
            DataType::FLOAT32 => Ok(Tensor::vector(self.one_or_list(Self::float::<f32>)?)),
            DataType::FLOAT64 => Ok(Tensor::vector(self.one_or_list(Self::float::<f64>)?)),
            DataType::COMPLEX64 => pairs(dtype, &Tensor::vector(self.list(Self::float::<f32>)?)),
            DataType::COMPLEX128 => pairs(dtype, &Tensor::vector(self.list(Self::float::<f64>)?)),
            DataType::U64 => Ok(Tensor::vector(self.one_or_list(Self::integer::<u64>)?)),
            DataType::BOOL => Ok(Tensor::vector(self.one_or_list(Self::boolean)?)),
            DataType::STRING => Ok(Tensor::vector(
                self.one_or_list(|parser| Ok(ByteString::from(parser.string()?.into_owned())))?,
            )),
            _ => match dtype.integer_range() {
                Some(range) => {
                    let wanted = format!("an integer from {} to {}", range.start(), range.end());
                    let in_range = |number: &i64| range.contains(&i128::from(*number));
                    let numbers = self.one_or_list(|parser| {
                        parser.take(&wanted, |text| text.parse().ok().filter(in_range))
                    })?;
                    Tensor::from_ints(dtype, [numbers.len()], &numbers)
                }
                None => {
                    let numbers = self.one_or_list(Self::float)?;
                    Tensor::from_floats(dtype, [numbers.len()], &numbers)
                }
            },
        })
    }

    fn boolean(&mut self) -> Result<bool> {
        self.take("`true` or `false`", |text| match text {
            "true" | "1" => Some(true),
            "false" | "0" => Some(false),
            _ => None,
        })
    }

    /// Gives the elements their shape. One alone fills it.
    fn arrange(
        &mut self,
        elements: &Tensor,
        shape: &[usize],
    ) -> std::result::Result<Tensor, TensorError> {
        let count = element_count(shape)?;
        if elements.len() != 1 || count == 1 {
            return elements.reshaped(shape);
        }
        let bytes_each = match elements.dtype() {
            DataType::STRING => size_of::<ByteString>() + elements.byte_len(),
            _ => elements.byte_len(),
        };
        let bytes = (count as u64).saturating_mul(bytes_each as u64);
        self.filled_bytes = self.filled_bytes.saturating_add(bytes);
        if self.filled_bytes > MOST_FILLED_BYTES {
            return Err(TensorError::Shape("single elements may fill at most 1 GiB in all".into()));
        }
        elements.reshaped([])?.broadcast_to(shape)
    }
}

/// Complex numbers from their real and imaginary parts in turn.
fn pairs(dtype: DataType, parts: &Tensor) -> std::result::Result<Tensor, TensorError> {
    Tensor::from_bytes(dtype, [parts.len().div_ceil(2)], parts.bytes()?.into_owned().into())
}
