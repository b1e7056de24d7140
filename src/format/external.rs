//! Reading the data files that a model names.

use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use rustc_hash::FxHashMap;

use super::error::{FormatError, Result};
use super::{Format, mistakes};
use crate::dtype::DataType;
use crate::ir::Sources;
use crate::tensor::{DataFile, FileId, Tensor, element_count};

/// Data in any further files is read at once, so that the process keeps descriptors to spare.
const MOST_OPEN_FILES: usize = 512;

/// Opens a file, with or without mapping it.
pub(super) type Opener<'a> = &'a dyn Fn(&Path) -> io::Result<DataFile>;

/// The folder of a model that is being read, and the files in it that the model has named.
pub(super) struct Folder<'a> {
    path: &'a Path,
    opener: Opener<'a>,
    open: FxHashMap<String, DataFile>,
    sources: Sources,
}

impl<'a> Folder<'a> {
    /// The folder that holds `model`.
    pub fn of(model: &'a DataFile, opener: Opener<'a>) -> Self {
        Self {
            path: model.path().parent().unwrap_or(Path::new("")),
            opener,
            open: FxHashMap::default(),
            sources: Sources { model: Some((model.path().into(), model.id())), data: Vec::new() },
        }
    }

    /// The tensor whose data starts at `offset` in the file at `location`.
    pub fn tensor(
        &mut self,
        dtype: DataType,
        shape: &[usize],
        location: &str,
        offset: u64,
    ) -> Result<Tensor> {
        let file = self.file(location)?;
        let needed = dtype.byte_count(element_count(shape)? as u64);
        let end = offset.saturating_add(needed.unwrap_or(0));
        if end > file.len() {
            let reason = mistakes::recognise(&file, Format::Onnx)
                .unwrap_or_else(|| "it is truncated, or belongs to another model".into());
            return Err(FormatError::malformed(format!(
                "the external data file {} is too short, with {} bytes where {end} are needed: {reason}",
                file.path().display(),
                file.len(),
            )));
        }
        let tensor = Tensor::from_file(dtype, shape, &file, offset)?;
        if self.open.contains_key(location) {
            return Ok(tensor);
        }
        Ok(Tensor::from_bytes(dtype, shape, tensor.bytes()?.into_owned().into())?)
    }

    fn file(&mut self, location: &str) -> Result<DataFile> {
        if let Some(file) = self.open.get(location) {
            return Ok(file.clone());
        }
        let path = self.resolve(location)?;
        let file = (self.opener)(&path).map_err(|error| {
            FormatError::malformed(match error.kind() {
                ErrorKind::NotFound => format!(
                    "the external data file {} is missing; it must be copied with the model",
                    path.display()
                ),
                _ => format!("cannot read the external data file {}: {error}", path.display()),
            })
        })?;
        self.remember(path, file.id());
        if self.open.len() < MOST_OPEN_FILES {
            self.open.insert(location.to_owned(), file.clone());
        }
        Ok(file)
    }

    fn remember(&mut self, path: PathBuf, id: FileId) {
        if self.sources.data.last().is_none_or(|(last, _)| *last != path) {
            self.sources.data.push((path, id));
        }
    }

    /// Only the spelling is judged, because the files of a download cache are links that lead
    /// out of their folder.
    fn resolve(&self, location: &str) -> Result<PathBuf> {
        let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if location.is_empty() || !Path::new(location).components().all(stays_inside) {
            return Err(FormatError::malformed(format!(
                "the external data location {location:?} is not a path inside the model's folder"
            )));
        }
        Ok(self.path.join(location))
    }

    /// The model's file, and each data file that was opened.
    pub fn into_sources(self) -> Sources {
        self.sources
    }
}
