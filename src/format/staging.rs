//! Writing a set of files whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use super::data_file::DataLayout;
use super::error::{FormatError, Result};
use super::{Format, is_source_of, load};
use crate::ir::Module;
use crate::tensor::FileId;

/// Files that are written beside their targets, and renamed into place together.
///
/// Dropping it without a [`commit`](Self::commit) leaves the targets as they were. A symbolic
/// link at a target is replaced, not followed.
#[derive(Debug, Default)]
pub struct Staging {
    files: Vec<Staged>,
    /// Data files that only the models about to be replaced read.
    obsolete: Vec<PathBuf>,
}

#[derive(Debug)]
struct Staged {
    temporary: TempPath,
    target: PathBuf,
    role: Role,
}

/// In the order that files go into place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    /// Data under a name that was free, which no earlier model can mistake for its own.
    NewData,
    /// A file that must not be seen beside the model of another run.
    Companion,
    Model,
}

impl Staging {
    /// No files yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stages a model in the format that the ending of `path` names, with any data file it needs.
    pub fn add_model(&mut self, module: &Module, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        self.stage_model(module, path).map_err(|error| error.in_file(path))
    }

    fn stage_model(&mut self, module: &Module, path: &Path) -> Result<()> {
        let format = Format::of_path(path)?;
        format.check_holds(module)?;
        if FileId::of(path).is_some_and(|id| module.sources().data.iter().any(|data| data.1 == id))
        {
            return Err(FormatError::unsupported("the input model keeps its weights in this file"));
        }
        let mut names = DataNames::beside(module, path);
        let (name, role) = names.choose();
        let (data_path, mut data) = (path.with_file_name(&name), DataLayout::new(name));
        let model = stage(path, Role::Model, |file| super::write(module, format, file, &mut data))?;
        if !data.is_empty() {
            let write = |file: &mut File| data.write_to(file).map_err(FormatError::writing);
            self.files.push(stage(&data_path, role, write)?);
            names.superseded.retain(|old| *old != data_path);
        }
        self.files.push(model);
        self.obsolete.extend(names.superseded);
        Ok(())
    }

    /// Stages any other file, whose contents `write` gives.
    pub fn add_file(
        &mut self,
        path: impl AsRef<Path>,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        self.files.push(stage(path.as_ref(), Role::Companion, |file| {
            let mut buffered = BufWriter::with_capacity(64 << 10, file);
            write(&mut buffered).and_then(|()| buffered.flush()).map_err(FormatError::writing)
        })?);
        Ok(())
    }

    /// Renames the files into place, models last. If that fails, the earlier files are put back.
    pub fn commit(mut self) -> Result<()> {
        self.files.sort_by_key(|file| file.role);
        let mut undo = Undo::default();
        // Several renames are not one step, so the earlier files leave first, models foremost.
        // At no moment is there then a model beside a file of another run.
        let replacing = || self.files.iter().rev().filter(|file| file.role != Role::NewData);
        if replacing().count() > 1 {
            replacing().try_for_each(|file| undo.set_aside(&file.target))?;
        }
        for Staged { temporary, target, .. } in self.files {
            temporary.persist(&target).map_err(|failure| write_error(failure.error, &target))?;
            undo.placed.push(target);
        }
        undo.placed.clear();
        undo.earlier.clear();
        for path in self.obsolete {
            // The new output is complete; a leftover costs only space.
            let _ = fs::remove_file(path);
        }
        Ok(())
    }
}

fn write_error(error: io::Error, target: &Path) -> FormatError {
    FormatError::writing(error).in_file(target)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn temporary_beside(target: &Path) -> io::Result<NamedTempFile> {
    if fs::metadata(target).is_ok_and(|found| !found.is_file()) {
        return Err(io::Error::other("a folder or a device has this name"));
    }
    let mut builder = tempfile::Builder::new();
    builder.prefix(".railgraph-").suffix(".tmp").permissions(Permissions::from_mode(0o666));
    // The kind alone, because the full message names the temporary.
    builder.tempfile_in(folder_of(target)).map_err(|error| match error.kind() {
        ErrorKind::NotFound => io::Error::new(ErrorKind::NotFound, "its folder does not exist"),
        kind => kind.into(),
    })
}

fn stage(target: &Path, role: Role, write: impl FnOnce(&mut File) -> Result<()>) -> Result<Staged> {
    let mut temporary = temporary_beside(target).map_err(|error| write_error(error, target))?;
    write(temporary.as_file_mut()).map_err(|error| error.in_file(target))?;
    Ok(Staged { temporary: temporary.into_temp_path(), target: target.to_owned(), role })
}

/// What a commit has done so far. Dropping it takes that back.
#[derive(Default)]
struct Undo {
    placed: Vec<PathBuf>,
    earlier: Vec<(TempPath, PathBuf)>,
}

impl Undo {
    fn set_aside(&mut self, target: &Path) -> Result<()> {
        if fs::symlink_metadata(target).is_ok() {
            let failed = |error| write_error(error, target);
            let aside = temporary_beside(target).map_err(failed)?.into_temp_path();
            // ext4 flushes a file that is renamed over another, so the name is freed first.
            fs::remove_file(&aside).and_then(|()| fs::rename(target, &aside)).map_err(failed)?;
            self.earlier.push((aside, target.to_owned()));
        }
        Ok(())
    }
}

impl Drop for Undo {
    fn drop(&mut self) {
        // The error that led here is the one to report.
        for target in self.placed.drain(..).rev() {
            let _ = fs::remove_file(target);
        }
        for (aside, target) in self.earlier.drain(..).rev() {
            if let Err(failure) = aside.persist(target) {
                let _ = failure.path.keep();
            }
        }
    }
}

/// The names that a model's data file may take: `NAME.data`, then `NAME.1.data` and so on.
struct DataNames<'a> {
    module: &'a Module,
    model: &'a Path,
    /// The files of such names that the model now at the target reads, and nothing will afterwards.
    superseded: Vec<PathBuf>,
}

impl<'a> DataNames<'a> {
    fn beside(module: &'a Module, model: &'a Path) -> Self {
        let mut names = Self { module, model, superseded: Vec::new() };
        let taken = (0..).map(|number| model.with_file_name(names.name(number)));
        // The first name may have been given up when a model replaced its own source.
        let taken = taken.enumerate().take_while(|(number, path)| *number == 0 || path.exists());
        let mut taken: Vec<PathBuf> =
            taken.map(|(_, path)| path).filter(|path| path.exists()).collect();
        // A link stands for a model that lives on elsewhere, and may still read its data.
        let is_sole_name = |found: fs::Metadata| found.is_file() && found.nlink() == 1;
        if !taken.is_empty()
            && fs::symlink_metadata(model).is_ok_and(is_sole_name)
            && let Ok(earlier) = load(model)
        {
            let replaces_source = is_source_of(module, model);
            taken.retain(|path| {
                is_source_of(&earlier, path) && (replaces_source || !is_source_of(module, path))
            });
            names.superseded = taken;
        }
        names
    }

    fn name(&self, number: usize) -> String {
        let model = self.model.file_name().unwrap_or_default().to_string_lossy();
        if number == 0 { format!("{model}.data") } else { format!("{model}.{number}.data") }
    }

    /// The first name that is free, or that only the earlier output uses. The source's data is
    /// never replaced, so that the source is whole until the one rename that replaces it.
    fn choose(&self) -> (String, Role) {
        let usable = |name: String| {
            let path = self.model.with_file_name(&name);
            if self.superseded.contains(&path) && !is_source_of(self.module, &path) {
                return Some((name, Role::Companion));
            }
            fs::symlink_metadata(path).is_err().then_some((name, Role::NewData))
        };
        (0..).find_map(|number| usable(self.name(number))).expect("a folder's names are finite")
    }
}
