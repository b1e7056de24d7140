//! Laying out and writing the data file beside a model.

use std::fs::File;
use std::io;

use super::pieces::Pieces;
use crate::dtype::DataType;
use crate::tensor::Tensor;

/// Smaller tensors stay in the model, where other tools' shape inference can see them.
const LEAST_BYTES: usize = 1024;
/// Tensors of this size or more start on a page, so that a runtime can map them.
const LARGE: usize = 64 << 10;
const PAGE: usize = 4096;
/// Enough for any scalar, and for vector loads.
const ALIGNMENT: usize = 64;

/// The tensors that a writer has sent to a data file.
pub(super) struct DataLayout {
    name: String,
    /// Each tensor, after the padding that comes before it.
    tensors: Vec<(usize, Tensor)>,
    len: u64,
}

impl DataLayout {
    /// An empty file, which the model will know as `name`.
    pub fn new(name: String) -> Self {
        Self { name, tensors: Vec::new(), len: 0 }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_empty(&self) -> bool {
        self.tensors.is_empty()
    }

    /// Gives `tensor` an offset in the file, unless it had better stay in the model.
    pub fn place(&mut self, tensor: &Tensor) -> Option<u64> {
        if tensor.dtype() == DataType::STRING || tensor.byte_len() < LEAST_BYTES {
            return None;
        }
        let alignment = if tensor.byte_len() < LARGE { ALIGNMENT } else { PAGE };
        let offset = self.len.checked_next_multiple_of(alignment as u64)?;
        let end = offset.checked_add(tensor.byte_len() as u64)?;
        self.tensors.push(((offset - self.len) as usize, tensor.clone()));
        self.len = end;
        Some(offset)
    }

    pub fn write_to(&self, file: &File) -> io::Result<()> {
        let mut pieces = Pieces::default();
        for (padding, tensor) in &self.tensors {
            pieces.push_bytes(&[0; PAGE][..*padding]);
            pieces.push_data(tensor);
        }
        pieces.write_to(file)
    }
}
