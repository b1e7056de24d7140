//! Where a tensor's elements lie, and how they are packed and allocated.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;
use bytes::Bytes;

use super::deferred::Deferred;
use super::{DataFile, Result, Tensor, TensorError};
use crate::dtype::{ByteString, DataType};

#[derive(Clone)]
pub(super) enum Storage {
    Packed(Packed),
    Deferred(Arc<Deferred>),
    Strings(Arc<Vec<ByteString>>),
}

/// Little-endian elements, packed from the lowest bit of each byte up.
#[derive(Clone)]
pub(super) enum Packed {
    Memory(Bytes),
    File { file: DataFile, offset: u64, len: usize },
}

/// Up to this many bytes are cheaper to take from a map than through a system call.
const SMALL_READ: usize = 1024;

impl Packed {
    pub fn len(&self) -> usize {
        match self {
            Self::Memory(bytes) => bytes.len(),
            Self::File { len, .. } => *len,
        }
    }

    /// The bytes, if they have an address. Asking does not touch them.
    pub fn in_place(&self) -> Option<&[u8]> {
        match self {
            Self::Memory(bytes) => Some(bytes),
            Self::File { file, offset, len } => Some(&file.mapped()?[*offset as usize..][..*len]),
        }
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        match self {
            Self::Memory(bytes) => Self::Memory(bytes.slice(range)),
            Self::File { file, offset, .. } => Self::File {
                file: file.clone(),
                offset: offset + range.start as u64,
                len: range.len(),
            },
        }
    }

    /// The bytes in `range`, without leaving large parts of a mapped file resident.
    pub fn read(&self, range: Range<usize>) -> Result<Cow<'_, [u8]>> {
        if let Some(bytes) = self.cheap_to_touch() {
            return Ok(Cow::Borrowed(&bytes[range]));
        }
        let mut bytes = zeroed(range.len())?;
        self.copy_to(range.start, &mut bytes)?;
        Ok(Cow::Owned(bytes))
    }

    /// A copy of the bytes that is aligned for `T`.
    pub fn to_vec<T: Pod>(&self) -> Result<Vec<T>> {
        let mut values = zeroed(self.len() / size_of::<T>())?;
        self.copy_to(0, bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }

    /// A copy of the bytes that is aligned for every scalar.
    pub fn in_memory(&self) -> Result<Self> {
        let mut words = zeroed::<u64>(self.len().div_ceil(8))?;
        self.copy_to(0, &mut bytemuck::cast_slice_mut(&mut words)[..self.len()])?;
        Ok(Tensor::vector(words).packed()?.slice(0..self.len()))
    }

    pub fn copy_to(&self, start: usize, buffer: &mut [u8]) -> Result<()> {
        if let Some(bytes) = self.cheap_to_touch() {
            buffer.copy_from_slice(&bytes[start..][..buffer.len()]);
        } else if let Self::File { file, offset, .. } = self {
            let failed = |cause| TensorError::Io { path: file.path().to_owned(), cause };
            file.read_at(offset + start as u64, buffer).map_err(failed)?;
        }
        Ok(())
    }

    fn cheap_to_touch(&self) -> Option<&[u8]> {
        self.in_place().filter(|bytes| matches!(self, Self::Memory(_)) || bytes.len() <= SMALL_READ)
    }
}

/// The width of a type whose elements share bytes.
pub(super) fn sub_byte_bits(dtype: DataType) -> Option<usize> {
    dtype.bits().map(|bits| bits as usize).filter(|&bits| bits < 8)
}

/// Packs the low `bits` of each code.
pub(super) fn pack(codes: &[u8], bits: usize) -> Vec<u8> {
    let mut packed = Vec::with_capacity(codes.len().div_ceil(8) * bits);
    for group in codes.chunks(8) {
        let append = |word: u64, &code: &u8| word << bits | u64::from(code) & ((1 << bits) - 1);
        let word = group.iter().rev().fold(0, append);
        packed.extend_from_slice(&word.to_le_bytes()[..(group.len() * bits).div_ceil(8)]);
    }
    packed
}

/// Spreads packed codes of `bits` each over the bytes of `codes`.
pub(super) fn unpack(packed: &[u8], bits: usize, codes: &mut [u8]) {
    // Eight codes take exactly `bits` bytes.
    for (bytes, group) in packed.chunks(bits).zip(codes.chunks_mut(8)) {
        let word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        for (position, code) in group.iter_mut().enumerate() {
            *code = (word >> (position * bits)) as u8 & ((1 << bits) - 1);
        }
    }
}

fn out_of_memory<T>(len: usize) -> TensorError {
    TensorError::OutOfMemory(len.saturating_mul(size_of::<T>()))
}

/// A vector of `len` zeros, or an error where `vec!` would abort.
pub(crate) fn zeroed<T: Pod>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| out_of_memory::<T>(len))
}

/// An empty vector with room for `len` elements, or an error where `with_capacity` would abort.
pub(crate) fn reserved<T>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(len).map_err(|_| out_of_memory::<T>(len))?;
    Ok(values)
}
