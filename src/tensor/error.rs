//! What can go wrong with a tensor.

use std::io;
use std::path::PathBuf;

use crate::dtype::{DataType, UnexpectedDataType};

/// Why a tensor could not be made, read or rearranged.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TensorError {
    /// The data does not fill the shape exactly.
    #[error("{dtype}{shape:?} takes {expected} {unit}, but the data has {found}")]
    #[allow(missing_docs)]
    Length { dtype: DataType, shape: Vec<usize>, unit: &'static str, expected: usize, found: usize },
    /// The size of the shape overflows.
    #[error("the shape {0:?} is too large")]
    TooLarge(Vec<usize>),
    /// The system refused to allocate this many bytes.
    #[error("out of memory for a tensor of {0} bytes")]
    OutOfMemory(usize),
    /// The elements are of another type than the operation takes.
    #[error(transparent)]
    DataType(#[from] UnexpectedDataType),
    /// A value has no counterpart in the type it was to be converted to.
    #[error("cannot convert {value} to {dtype}")]
    #[allow(missing_docs)]
    Conversion { value: String, dtype: DataType },
    /// Elements outside the tensor were asked for.
    #[error("an index is out of bounds for a tensor of shape {0:?}")]
    OutOfBounds(Vec<usize>),
    /// Shapes, axes or strides do not fit together.
    #[error("{0}")]
    Shape(String),
    /// The file that holds the data could not be read.
    #[error("cannot read tensor data from {}: {cause}", path.display())]
    #[allow(missing_docs)]
    Io { path: PathBuf, cause: io::Error },
}
