//! Laying out and writing the data file beside a model.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use crate::dtype::DataType;
use crate::tensor::Tensor;

/// Smaller tensors stay in the model, where other tools' shape inference can see them.
const LEAST_BYTES: usize = 1024;
/// Tensors of this size or more start on a page, and go from file to file.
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

    pub fn write_to(&self, file: &mut File) -> io::Result<()> {
        let mut buffered = BufWriter::with_capacity(4 * LARGE, file);
        for (padding, tensor) in &self.tensors {
            buffered.write_all(&[0; PAGE][..*padding])?;
            if tensor.byte_len() < LARGE {
                buffered.write_all(&tensor.bytes().map_err(io::Error::other)?)?;
            } else {
                buffered.flush()?;
                write_data(tensor, buffered.get_mut())?;
            }
        }
        buffered.flush()
    }
}

/// Writes a tensor's packed data. What lies in a file does not pass through memory.
pub(super) fn write_data(tensor: &Tensor, target: &mut File) -> io::Result<()> {
    match tensor.file_range() {
        Some((source, range)) => source.copy_range_to(range, target),
        None => target.write_all(&tensor.bytes().map_err(io::Error::other)?),
    }
}
