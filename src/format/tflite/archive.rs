//! The ZIP archive of labels and the like that may follow a model.

use std::ops::Range;

use bytes::Buf;

use super::schema::key;
use super::source::Source;
use crate::attribute::Attributes;
use crate::format::error::{FormatError, Result};
use crate::tensor::Tensor;

const END_RECORD_LEN: usize = 22;
const ENTRY_LEN: usize = 46;

/// The central directory of an archive.
struct Directory {
    start: usize,
    /// The position of the field that says where the directory starts.
    own_offset: usize,
    /// The position of each field that says where a member starts.
    member_offsets: Vec<usize>,
}

fn number(bytes: &[u8], field: Range<usize>) -> Option<usize> {
    Some(bytes.get(field.clone())?.get_uint_le(field.len()) as usize)
}

fn offset_at(bytes: &[u8], position: usize) -> Option<usize> {
    number(bytes, position..position + 4)
}

impl Directory {
    /// The directory of the archive with which `bytes` end.
    fn find(bytes: &[u8]) -> Option<Self> {
        let is_end_record = |&at: &usize| {
            bytes[at..].starts_with(b"PK\x05\x06")
                && number(bytes, at + 20..at + 22) == Some(bytes.len() - at - END_RECORD_LEN)
        };
        let end = (0..=bytes.len().checked_sub(END_RECORD_LEN)?).rev().find(is_end_record)?;
        let start = end.checked_sub(offset_at(bytes, end + 12)?)?;
        let (mut entry, mut member_offsets) = (start, Vec::new());
        while entry < end {
            member_offsets.push(entry + 42);
            let lengths = [28, 30, 32].map(|at| number(bytes, entry + at..entry + at + 2));
            entry += ENTRY_LEN + lengths.into_iter().sum::<Option<usize>>()?;
        }
        Some(Self { start, own_offset: end + 16, member_offsets })
    }
}

/// Keeps in `model` the archive that lies somewhere after `model_end`, if there is one.
pub(super) fn read(source: &mut Source, model_end: u64, model: &mut Attributes) -> Result<()> {
    let rest = source.bytes(model_end, source.len() - model_end)?;
    let locate = || {
        let directory = Directory::find(&rest)?;
        let stated = offset_at(&rest, directory.own_offset)?;
        let members = directory.member_offsets.iter().filter_map(|&at| offset_at(&rest, at));
        let first = members.min().unwrap_or(stated);
        let start = directory.start.checked_sub(stated.checked_sub(first)?)?;
        Some((model_end + start as u64, first as u64))
    };
    if let Some((start, stated_start)) = locate() {
        model.set(key::ARCHIVE, source.tensor(start, source.len() - start)?);
        if start == stated_start {
            model.set(key::ARCHIVE_START, start as i64);
        }
    }
    Ok(())
}

/// The archive that `model` keeps, as it must be to lie at `start`.
pub(super) fn moved_to(start: u64, model: &Attributes) -> Result<Option<Tensor>> {
    let archive: Option<&Tensor> = model.read(key::ARCHIVE);
    let (Some(archive), Some(old_start)) = (archive, model.read::<i64>(key::ARCHIVE_START)) else {
        return Ok(archive.cloned());
    };
    let mut bytes = archive.bytes()?.into_owned();
    let mut relocate = || {
        let directory = Directory::find(&bytes)?;
        for at in directory.member_offsets.into_iter().chain([directory.own_offset]) {
            let within = (offset_at(&bytes, at)? as u64).checked_sub(old_start as u64)?;
            bytes[at..at + 4].copy_from_slice(&u32::try_from(start + within).ok()?.to_le_bytes());
        }
        Some(())
    };
    relocate().ok_or_else(|| FormatError::unsupported("the appended archive cannot be moved"))?;
    Ok(Some(Tensor::vector(bytes)))
}
