//! The bytes of a model, of which only the tables are ever read.

use std::collections::hash_map::Entry;
use std::ops::Range;

use bytes::Bytes;
use rustc_hash::FxHashMap;

use crate::dtype::DataType;
use crate::format::error::{FormatError, Result};
use crate::tensor::{DataFile, Tensor};

const PAGE: u64 = 8 << 10;

pub(super) enum Source {
    Memory(Bytes),
    /// With the pages that have been read.
    File(DataFile, FxHashMap<u64, Bytes>),
}

impl Source {
    pub fn file(file: &DataFile) -> Self {
        Self::File(file.clone(), FxHashMap::default())
    }

    pub fn len(&self) -> u64 {
        match self {
            Self::Memory(bytes) => bytes.len() as u64,
            Self::File(file, _) => file.len(),
        }
    }

    /// The range of `len` bytes from `start`, if the source has them.
    pub fn range(&self, start: u64, len: u64) -> Result<Range<u64>> {
        let end = start.checked_add(len).filter(|&end| end <= self.len()).ok_or_else(|| {
            FormatError::malformed(format!(
                "the file is damaged or cut short: it has {} bytes, but refers to {len} at {start}",
                self.len()
            ))
        })?;
        Ok(start..end)
    }

    pub fn bytes(&mut self, start: u64, len: u64) -> Result<Bytes> {
        let range = self.range(start, len)?;
        let part = |bytes: &Bytes, from: u64| bytes.slice(from as usize..(from + len) as usize);
        let (file, pages) = match self {
            Self::Memory(bytes) => return Ok(part(bytes, start)),
            Self::File(file, pages) => (file, pages),
        };
        let first = start / PAGE * PAGE;
        if range.end > first + PAGE {
            return file.read(range).map_err(FormatError::reading);
        }
        let page = match pages.entry(first) {
            Entry::Occupied(page) => page.into_mut(),
            Entry::Vacant(slot) => {
                let page = file.read(first..file.len().min(first + PAGE));
                slot.insert(page.map_err(FormatError::reading)?)
            }
        };
        Ok(part(page, start - first))
    }

    /// A vector of bytes that stay where they are.
    pub fn tensor(&mut self, start: u64, len: u64) -> Result<Tensor> {
        self.range(start, len)?;
        Ok(match self {
            Self::Memory(_) => {
                Tensor::from_bytes(DataType::U8, [len as usize], self.bytes(start, len)?)?
            }
            Self::File(file, _) => Tensor::from_file(DataType::U8, [len as usize], file, start)?,
        })
    }
}
