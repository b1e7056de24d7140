//! The bytes of a model, from memory or from a file whose weights are left unread.

use std::ops::Range;

use bytes::Bytes;

use crate::dtype::DataType;
use crate::format::error::{FormatError, Result};
use crate::format::onnx::schema::{attribute, function, graph, model, node, tensor};
use crate::format::onnx::wire::Fields;
use crate::ir::MAX_NESTING;
use crate::tensor::{DataFile, Tensor, zeroed};

/// Tensor data of this many bytes or more stays in its file.
const LARGE: usize = 1024;
/// The least that one read of an unmapped file fetches.
const READ_AHEAD: usize = 4096;
/// The most bytes that a key and a number take together.
const LONGEST_HEADER: usize = 20;

/// An encoded message, and the file that it came from.
pub(in crate::format::onnx) struct Source {
    /// For an unmapped file, large tensor data is missing here.
    bytes: Bytes,
    file: Option<DataFile>,
}

impl Source {
    pub fn memory(bytes: Bytes) -> Self {
        Self { bytes, file: None }
    }

    pub fn file(file: &DataFile) -> Result<Self> {
        let bytes = match file.mapped() {
            Some(map) => map.clone(),
            None => Outline::read(file)?.into(),
        };
        Ok(Self { bytes, file: Some(file.clone()) })
    }

    pub fn fields(&self) -> Fields<'_> {
        Fields(&self.bytes)
    }

    /// A part of the structure, without a copy.
    pub fn share(&self, part: &[u8]) -> Bytes {
        self.bytes.slice_ref(part)
    }

    fn in_file(&self, data: &[u8]) -> Option<(&DataFile, u64)> {
        let file = self.file.as_ref().filter(|_| data.len() >= LARGE)?;
        Some((file, (data.as_ptr().addr() - self.bytes.as_ptr().addr()) as u64))
    }

    /// The contents of a run of tensor data.
    pub fn data(&self, data: &[u8]) -> Result<Bytes> {
        let Some((file, offset)) = self.in_file(data) else { return Ok(self.share(data)) };
        file.read(offset..offset + data.len() as u64).map_err(FormatError::reading)
    }

    /// A tensor over `data`, which is not touched.
    pub fn tensor(&self, dtype: DataType, shape: &[usize], data: &[u8]) -> Result<Tensor> {
        // This checks the length, whichever of the two is returned.
        let in_memory = Tensor::from_bytes(dtype, shape, self.share(data))?;
        match self.in_file(data) {
            Some((file, offset)) => Ok(Tensor::from_file(dtype, shape, file, offset)?),
            None => Ok(in_memory),
        }
    }
}

/// The messages that lie on the way to tensor data.
#[derive(Clone, Copy)]
enum Holder {
    Model,
    Function,
    Graph,
    Node,
    Attribute,
    Tensor,
    Data,
}

impl Holder {
    fn field(self, number: u32) -> Option<Self> {
        Some(match (self, number) {
            (Self::Model, model::FUNCTION) => Self::Function,
            (Self::Model, model::GRAPH) | (Self::Attribute, attribute::GRAPH) => Self::Graph,
            (Self::Graph, graph::NODE) | (Self::Function, function::NODE) => Self::Node,
            (Self::Node, node::ATTRIBUTE) => Self::Attribute,
            (Self::Graph, graph::INITIALIZER) | (Self::Attribute, attribute::TENSOR) => {
                Self::Tensor
            }
            (Self::Tensor, tensor::RAW_DATA | tensor::FLOAT_DATA | tensor::DOUBLE_DATA) => {
                Self::Data
            }
            _ => return None,
        })
    }
}

/// A copy of a file with holes for its weights. Pages that are never written take no memory.
struct Outline<'f> {
    file: &'f DataFile,
    image: Vec<u8>,
    /// Where the last read ended.
    filled: usize,
}

impl<'f> Outline<'f> {
    fn read(file: &'f DataFile) -> Result<Vec<u8>> {
        let len = usize::try_from(file.len()).unwrap_or(usize::MAX);
        let mut outline = Self { file, image: zeroed(len)?, filled: 0 };
        outline.walk(Holder::Model, 0..len, 0)?;
        Ok(outline.image)
    }

    fn fill(&mut self, range: Range<usize>) -> Result<()> {
        if range.end > self.filled {
            let start = range.start.max(self.filled);
            self.filled = range.end.max(start + READ_AHEAD).min(self.image.len());
            let part = &mut self.image[start..self.filled];
            self.file.read_at(start as u64, part).map_err(FormatError::reading)?;
        }
        Ok(())
    }

    fn walk(&mut self, holder: Holder, mut range: Range<usize>, depth: usize) -> Result<()> {
        loop {
            self.fill(range.start..range.end.min(range.start + LONGEST_HEADER))?;
            let Some(field) = Fields(&self.image[range.clone()]).next()? else { return Ok(()) };
            let end = range.start + field.encoded.len();
            let payload = end - field.payload().len()..end;
            match holder.field(field.number).filter(|_| payload.len() >= LARGE) {
                Some(Holder::Data) => {}
                // A graph, a node and an attribute make one level of nesting.
                Some(inner) if depth < 3 * MAX_NESTING => self.walk(inner, payload, depth + 1)?,
                _ => self.fill(payload)?,
            }
            range.start = end;
        }
    }
}
