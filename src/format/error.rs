//! Why a model could not be read or written.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::tensor::TensorError;
use crate::text::ParseError;

pub(super) type Result<T> = std::result::Result<T, FormatError>;

/// A failure to read or write a model: the file, the place in it, and the cause.
#[derive(Debug, thiserror::Error)]
pub struct FormatError(Box<Details>);

#[derive(Debug)]
struct Details {
    path: Option<PathBuf>,
    /// From the innermost part of the model outwards.
    places: Vec<String>,
    cause: Cause,
}

/// What went wrong with a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The system could not read it.
    #[error("cannot read it: {0}")]
    Read(io::Error),
    /// The system could not write it.
    #[error("cannot write it: {0}")]
    Write(io::Error),
    /// Its ending names no format.
    #[error("a model's name must end in .onnx, .rail, .tflite or .circle")]
    UnknownEnding,
    /// It is not what its ending says, or is damaged.
    #[error("{0}")]
    Malformed(String),
    /// It breaks the grammar of the text form.
    #[error(transparent)]
    Syntax(ParseError),
    /// A tensor's data is faulty or out of reach.
    #[error(transparent)]
    Tensor(TensorError),
    /// The format cannot hold the model, or a limit is exceeded.
    #[error("{0}")]
    Unsupported(String),
}

impl FormatError {
    /// The file, unless the model was in memory.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// What went wrong.
    pub fn cause(&self) -> &Cause {
        &self.0.cause
    }

    #[cold]
    pub(super) fn malformed(message: impl Into<String>) -> Self {
        Cause::Malformed(message.into()).into()
    }

    #[cold]
    pub(super) fn unsupported(message: impl Into<String>) -> Self {
        Cause::Unsupported(message.into()).into()
    }

    pub(super) fn reading(error: io::Error) -> Self {
        Cause::Read(error).into()
    }

    pub(super) fn writing(error: io::Error) -> Self {
        Cause::Write(error).into()
    }

    /// Names the file, unless one is named already.
    pub(super) fn in_file(mut self, path: &Path) -> Self {
        self.0.path.get_or_insert_with(|| path.to_owned());
        self
    }

    /// Names a part of the model that encloses those named so far.
    #[cold]
    pub(super) fn within(mut self, part: &str, name: &str) -> Self {
        const MOST_PLACES: usize = 4;
        if self.0.places.len() < MOST_PLACES && !name.is_empty() {
            self.0.places.push(format!("{part} {name:?}"));
        }
        self
    }
}

impl From<Cause> for FormatError {
    fn from(cause: Cause) -> Self {
        Self(Box::new(Details { path: None, places: Vec::new(), cause }))
    }
}

impl From<TensorError> for FormatError {
    fn from(error: TensorError) -> Self {
        Cause::Tensor(error).into()
    }
}

impl fmt::Display for FormatError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = self.path() {
            write!(f, "{}: ", path.display())?;
        }
        for place in self.0.places.iter().rev() {
            write!(f, "{place}: ")?;
        }
        self.cause().fmt(f)
    }
}
