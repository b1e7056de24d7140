//! Protobuf's wire format, written into one buffer that leaves gaps for large tensors.

use std::fs::File;

use prost::encoding::{encode_varint, encoded_len_varint};

use super::wire::{DELIMITED, FIXED32, VARINT};
use crate::format::error::{FormatError, Result};
use crate::format::pieces::Pieces;
use crate::tensor::{Tensor, zeroed};

/// Data of this many bytes or more bypasses the buffer.
const LARGE: usize = 1024;

#[derive(Default)]
pub(super) struct Encoder {
    buffer: Vec<u8>,
    /// Each large tensor, after the position in the buffer where its data belongs.
    gaps: Vec<(usize, Tensor)>,
    gap_bytes: u64,
}

/// A message whose length is yet to be written.
#[must_use]
pub(super) struct Open {
    position: usize,
    len: u64,
    gaps: usize,
}

impl Encoder {
    /// The length so far, large tensors included.
    pub fn len(&self) -> u64 {
        self.buffer.len() as u64 + self.gap_bytes
    }

    #[inline]
    fn varint(&mut self, number: u64) {
        match u8::try_from(number) {
            Ok(byte @ ..0x80) => self.buffer.push(byte),
            _ => encode_varint(number, &mut self.buffer),
        }
    }

    #[inline]
    fn key(&mut self, field: u32, wire_type: u64) {
        self.varint(u64::from(field) << 3 | wire_type);
    }

    pub fn int(&mut self, field: u32, number: i64) {
        self.key(field, VARINT);
        self.varint(number as u64);
    }

    pub fn float(&mut self, field: u32, number: f32) {
        self.key(field, FIXED32);
        self.encoded(&number.to_le_bytes());
    }

    pub fn bytes(&mut self, field: u32, bytes: &[u8]) {
        self.key(field, DELIMITED);
        self.varint(bytes.len() as u64);
        self.encoded(bytes);
    }

    pub fn text(&mut self, field: u32, text: &str) {
        self.bytes(field, text.as_bytes());
    }

    /// Writes `text`, unless it is empty.
    pub fn optional_text(&mut self, field: u32, text: &str) {
        if !text.is_empty() {
            self.text(field, text);
        }
    }

    /// Appends fields that are already encoded.
    pub fn encoded(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// Writes the packed data of `tensor`.
    pub fn data(&mut self, field: u32, tensor: &Tensor) -> Result<()> {
        if tensor.byte_len() < LARGE {
            self.bytes(field, &tensor.bytes()?);
            return Ok(());
        }
        self.key(field, DELIMITED);
        self.varint(tensor.byte_len() as u64);
        self.gaps.push((self.buffer.len(), tensor.clone()));
        self.gap_bytes = self.gap_bytes.saturating_add(tensor.byte_len() as u64);
        Ok(())
    }

    /// Starts a message, with one byte set aside for its length.
    pub fn open(&mut self, field: u32) -> Open {
        self.key(field, DELIMITED);
        self.buffer.push(0);
        Open { position: self.buffer.len(), len: self.len(), gaps: self.gaps.len() }
    }

    /// Ends a message, and moves it up if its length takes more than one byte.
    pub fn close(&mut self, open: Open) {
        let (len, end) = (self.len() - open.len, self.buffer.len());
        let shift = encoded_len_varint(len) - 1;
        if shift > 0 {
            self.buffer.resize(end + shift, 0);
            self.buffer.copy_within(open.position..end, open.position + shift);
            self.gaps[open.gaps..].iter_mut().for_each(|gap| gap.0 += shift);
        }
        encode_varint(len, &mut &mut self.buffer[open.position - 1..]);
    }

    fn pieces(&self) -> Pieces<'_> {
        let (mut pieces, mut start) = (Pieces::default(), 0);
        for (end, tensor) in &self.gaps {
            pieces.push_bytes(&self.buffer[start..*end]);
            pieces.push_data(tensor);
            start = *end;
        }
        pieces.push_bytes(&self.buffer[start..]);
        pieces
    }

    pub fn into_bytes(self) -> Result<Vec<u8>> {
        let mut bytes = zeroed(self.len() as usize)?;
        self.pieces().read_at(0, &mut bytes).map_err(FormatError::reading)?;
        Ok(bytes)
    }

    pub fn write_to(&self, file: &File) -> Result<()> {
        self.pieces().write_to(file).map_err(FormatError::writing)
    }
}
