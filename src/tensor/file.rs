//! Open files whose ranges serve as tensor data.

use std::fmt;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

use super::storage::zeroed;

/// An open file that tensors refer to. It is cheap to clone, and outlives a rename or removal.
#[derive(Clone)]
pub struct DataFile(Arc<OpenFile>);

struct OpenFile {
    path: PathBuf,
    file: File,
    len: u64,
    identity: FileId,
    map: Option<Bytes>,
}

/// What tells a file from all others, whatever names it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileId(u64, u64);

impl FileId {
    /// The file that `path` leads to, if there is one.
    pub fn of(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(identity)
    }
}

fn identity(metadata: &Metadata) -> FileId {
    FileId(metadata.dev(), metadata.ino())
}

impl OpenFile {
    fn new(path: &Path) -> io::Result<Self> {
        // Asked first, because opening a pipe would block.
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::new(ErrorKind::InvalidInput, "not a regular file"));
        }
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        Ok(Self {
            path: path.to_owned(),
            file,
            len: metadata.len(),
            identity: identity(&metadata),
            map: None,
        })
    }
}

impl DataFile {
    /// Opens a regular file, whose ranges are read when they are needed.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        Ok(Self(Arc::new(OpenFile::new(path.as_ref())?)))
    }

    /// Opens a regular file and maps it into memory, so that its ranges are viewed in place.
    ///
    /// # Safety
    ///
    /// Nothing may change or truncate the file in place while this value, or any tensor or
    /// bytes made from it, is alive. Renaming another file over it is harmless.
    pub unsafe fn map(path: impl AsRef<Path>) -> io::Result<Self> {
        let mut open = OpenFile::new(path.as_ref())?;
        // SAFETY: the caller guarantees that the file stays as it is.
        let map = unsafe { memmap2::Mmap::map(&open.file)? };
        open.len = map.len() as u64;
        open.map = Some(Bytes::from_owner(map));
        Ok(Self(Arc::new(open)))
    }

    /// The path by which the file was opened.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// The length in bytes when the file was opened.
    pub fn len(&self) -> u64 {
        self.0.len
    }

    /// Whether the file has no bytes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn id(&self) -> FileId {
        self.0.identity
    }

    /// The whole file, if it is mapped.
    pub fn mapped(&self) -> Option<&Bytes> {
        self.0.map.as_ref()
    }

    /// The bytes in `range`, which are not copied if the file is mapped.
    pub fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        let len = usize::try_from(self.check(&range)?).map_err(io::Error::other)?;
        if let Some(map) = self.mapped() {
            return Ok(map.slice(range.start as usize..range.end as usize));
        }
        let mut buffer = zeroed(len).map_err(io::Error::other)?;
        self.read_at(range.start, &mut buffer)?;
        Ok(buffer.into())
    }

    /// Fills `buffer` from `offset` on. It bypasses the map, whose pages would stay resident.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.0.file.read_exact_at(buffer, offset)
    }

    /// The length of `range`, if it lies within the file.
    pub(super) fn check(&self, range: &Range<u64>) -> io::Result<u64> {
        if range.start <= range.end && range.end <= self.len() {
            return Ok(range.end - range.start);
        }
        let message = format!("bytes {range:?} lie outside the file, which has {}", self.len());
        Err(io::Error::new(ErrorKind::UnexpectedEof, message))
    }
}

/// Two values are equal when they are the same file, under whatever names.
impl PartialEq for DataFile {
    fn eq(&self, other: &Self) -> bool {
        self.0.identity == other.0.identity
    }
}

impl Eq for DataFile {}

impl fmt::Debug for DataFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("DataFile").field(&self.path()).finish()
    }
}
