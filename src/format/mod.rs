//! Reading and writing files. [`load`] and [`save`] choose a model's format by the file's ending.

pub mod csv;
mod data_file;
mod error;
mod external;
mod mistakes;
pub mod numpy;
pub mod onnx;
mod pieces;
mod rail;
mod staging;
pub mod tflite;
pub mod trace;

use std::fmt;
use std::fs::File;
use std::path::Path;

use data_file::DataLayout;
use error::Result;
pub use error::{Cause, FormatError};
use external::{Folder, Opener};
pub use staging::Staging;

use crate::ir::Module;
use crate::tensor::{DataFile, FileId};

/// A way to store a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// ONNX's protobuf.
    Onnx,
    /// The text form, which holds a model of any other format.
    Rail,
    /// TensorFlow Lite's flatbuffer.
    Tflite,
    /// Samsung ONE's flatbuffer.
    Circle,
}

impl Format {
    /// The format that the ending of `path` names, in any letter case.
    pub fn of_path(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let ending = path.extension().unwrap_or_default();
        [Self::Onnx, Self::Rail, Self::Tflite, Self::Circle]
            .into_iter()
            .find(|format| ending.eq_ignore_ascii_case(format.extension()))
            .ok_or_else(|| FormatError::from(Cause::UnknownEnding).in_file(path))
    }

    /// The ending of its files, without the dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Onnx => "onnx",
            Self::Rail => "rail",
            Self::Tflite => "tflite",
            Self::Circle => "circle",
        }
    }

    /// The binary format whose dialect `module` is written in.
    pub fn native_to(module: &Module) -> Self {
        let imports = |domain| module.imports().iter().any(|import| import.domain == domain);
        if imports("circle") {
            Self::Circle
        } else if imports("tfl") {
            Self::Tflite
        } else {
            Self::Onnx
        }
    }

    fn check_holds(self, module: &Module) -> Result<()> {
        match Self::native_to(module) {
            native if self == native || self == Self::Rail => Ok(()),
            native => Err(FormatError::unsupported(format!(
                "cannot convert from {native} to {self}, whose ops differ; write .{} or .rail",
                native.extension()
            ))),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Onnx => "ONNX",
            Self::Rail => "text-form",
            Self::Tflite => "TFLite",
            Self::Circle => "Circle",
        })
    }
}

/// Reads a model. Its weights stay in their files, which are kept open, until they are needed.
pub fn load(path: impl AsRef<Path>) -> Result<Module> {
    load_with(path.as_ref(), &|path| DataFile::open(path))
}

/// Like [`load`], but maps the files into memory, so that weights are viewed in place.
///
/// # Safety
///
/// Nothing may change or truncate the model or its data files in place while the module, or
/// anything taken from it, is alive. Renaming another file over one of them is harmless.
pub unsafe fn load_mapped(path: impl AsRef<Path>) -> Result<Module> {
    // SAFETY: the caller guarantees that the files stay as they are.
    load_with(path.as_ref(), &|path| unsafe { DataFile::map(path) })
}

fn load_with(path: &Path, opener: Opener) -> Result<Module> {
    let file = opener(path).map_err(|error| {
        let error = match path.is_dir() {
            true => FormatError::malformed("this is a folder; name the model file inside it"),
            false => FormatError::reading(error),
        };
        error.in_file(path)
    })?;
    let format = Format::of_path(path);
    let expected = *format.as_ref().unwrap_or(&Format::Onnx);
    format.and_then(|format| read(&file, format, opener)).map_err(|error| {
        mistakes::recognise(&file, expected).map_or(error, FormatError::malformed).in_file(path)
    })
}

fn read(file: &DataFile, format: Format, opener: Opener) -> Result<Module> {
    let mut folder = Folder::of(file, opener);
    let mut module = match format {
        Format::Onnx => onnx::read_file(file, &mut folder)?,
        Format::Rail => rail::read_file(file, &mut folder)?,
        Format::Tflite | Format::Circle => tflite::read_file(file)?,
    };
    module.set_sources(folder.into_sources());
    Ok(module)
}

/// Writes a model, and any data file beside it, whole or not at all.
pub fn save(module: &Module, path: impl AsRef<Path>) -> Result<()> {
    let mut staging = Staging::new();
    staging.add_model(module, path)?;
    staging.commit()
}

/// Writes a model to `file`, and lists in `data` the tensors that go beside it.
fn write(module: &Module, format: Format, file: &mut File, data: &mut DataLayout) -> Result<()> {
    match format {
        Format::Onnx => onnx::write_file(module, file, data),
        Format::Rail => rail::write_file(module, file, data),
        Format::Tflite | Format::Circle => tflite::write_file(module, file),
    }
}

/// Whether `path` leads, under whatever name, to a file that `module` was loaded from.
pub fn is_source_of(module: &Module, path: impl AsRef<Path>) -> bool {
    let sources = module.sources();
    FileId::of(path.as_ref())
        .is_some_and(|id| sources.model.iter().chain(&sources.data).any(|source| source.1 == id))
}
