//! Printing the contents of tensors.

use std::io;

use super::Printer;
use crate::dtype::{ByteString, DataType};
use crate::tensor::{Tensor, TensorError};
use crate::text::literal::Spelled;
use crate::types::Type;

/// The inferred style leaves out the contents of larger tensors.
const MOST_ELEMENTS_SHOWN: usize = 16;

impl Printer<'_> {
    /// The type, then the contents.
    pub(super) fn tensor(&mut self, tensor: &Tensor) {
        self.value_type(&Type::of(tensor));
        self.put(" ");
        self.contents(tensor);
    }

    pub(super) fn contents(&mut self, tensor: &Tensor) {
        if !self.is_lossless() && tensor.len() > MOST_ELEMENTS_SHOWN {
            return self.put("[...]");
        }
        let stored = self.store.as_mut().and_then(|(file, place)| Some((*file, place(tensor)?)));
        if let Some((file, offset)) = stored {
            self.put("external(");
            self.string(file);
            put!(self, ", {offset})");
        } else if let Err(error) = self.elements(tensor) {
            self.put("[...]");
            self.error.get_or_insert(io::Error::other(error));
        }
    }

    fn elements(&mut self, tensor: &Tensor) -> Result<(), TensorError> {
        match tensor.dtype() {
            DataType::FLOAT32 | DataType::COMPLEX64 => {
                self.floats(bytemuck::pod_collect_to_vec::<u8, f32>(&tensor.bytes()?));
            }
            DataType::FLOAT64 | DataType::COMPLEX128 => {
                self.floats(bytemuck::pod_collect_to_vec::<u8, f64>(&tensor.bytes()?));
            }
            DataType::STRING => {
                self.list(tensor.view::<ByteString>()?.iter(), |p, s| p.string(&**s))
            }
            DataType::U64 => put!(self, "{:?}", tensor.view::<u64>()?),
            DataType::BOOL if tensor.bytes()?.iter().all(|&byte| byte <= 1) => {
                put!(self, "{:?}", tensor.view::<bool>()?);
            }
            dtype if dtype.is_integer() => {
                put!(self, "{:?}", tensor.cast(DataType::S64)?.view::<i64>()?)
            }
            _ => match exact_floats(tensor)? {
                Some(numbers) => self.floats(numbers),
                None => {
                    let bytes = tensor.bytes()?;
                    self.put("bytes ");
                    self.string(bytes);
                }
            },
        }
        Ok(())
    }

    pub(super) fn floats(&mut self, numbers: impl IntoIterator<Item = impl Spelled>) {
        self.list(numbers, |printer, number| number.spell(&mut printer.text));
    }
}

/// The elements of a narrow float tensor, if parsing them gives back the same bits.
fn exact_floats(tensor: &Tensor) -> Result<Option<Vec<f64>>, TensorError> {
    let numbers = tensor.cast(DataType::FLOAT64)?.view::<f64>()?.into_owned();
    let parsed = Tensor::from_floats(tensor.dtype(), tensor.shape(), &numbers)?;
    Ok((parsed.bytes()? == tensor.bytes()?).then_some(numbers))
}
