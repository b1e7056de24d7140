//! Protobuf's wire format, read in place.

use prost::encoding::decode_varint;

use crate::format::error::{FormatError, Result};

pub(super) const VARINT: u64 = 0;
pub(super) const FIXED64: u64 = 1;
pub(super) const DELIMITED: u64 = 2;
pub(super) const FIXED32: u64 = 5;

/// One field of a message.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub number: u32,
    wire_type: u8,
    /// How many bytes of `encoded` come before the payload.
    header_len: u8,
    /// The whole field, with its key.
    pub encoded: &'a [u8],
}

/// The fields of a message, in the order that they are stored.
#[derive(Clone)]
pub(super) struct Fields<'a>(pub &'a [u8]);

#[cold]
fn damaged(what: &str) -> FormatError {
    FormatError::malformed(format!("the file is truncated, damaged or not ONNX: {what}"))
}

#[inline(always)]
fn take_varint(bytes: &mut &[u8]) -> Result<u64> {
    match **bytes {
        [byte @ ..0x80, ref rest @ ..] => {
            *bytes = rest;
            Ok(byte.into())
        }
        [low, high @ ..0x80, ref rest @ ..] => {
            *bytes = rest;
            Ok(u64::from(high) << 7 | u64::from(low & 0x7f))
        }
        _ => {
            let number;
            (number, *bytes) = split_long_varint(bytes)?;
            Ok(number)
        }
    }
}

/// Kept out of line, so that the callers' slices can stay in registers.
#[inline(never)]
fn split_long_varint(mut bytes: &[u8]) -> Result<(u64, &[u8])> {
    let number = decode_varint(&mut bytes).map_err(|_| damaged("a number does not end"))?;
    Ok((number, bytes))
}

impl<'a> Fields<'a> {
    /// The next field. Its payload is not touched, unless it is a varint.
    #[inline(always)]
    pub fn next(&mut self) -> Result<Option<Field<'a>>> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let mut rest = self.0;
        let key = take_varint(&mut rest)?;
        let payload_len = match key & 7 {
            _ if !(1..1 << 29).contains(&(key >> 3)) => return Err(damaged("a key is invalid")),
            DELIMITED => take_varint(&mut rest)?,
            VARINT => {
                let mut after = rest;
                take_varint(&mut after)?;
                (rest.len() - after.len()) as u64
            }
            FIXED32 => 4,
            FIXED64 => 8,
            _ => return Err(damaged("a key is invalid")),
        };
        if payload_len > rest.len() as u64 {
            return Err(damaged("a field runs past the end"));
        }
        let header_len = self.0.len() - rest.len();
        let encoded;
        (encoded, self.0) = self.0.split_at(header_len + payload_len as usize);
        let (number, wire_type) = ((key >> 3) as u32, (key & 7) as u8);
        Ok(Some(Field { number, wire_type, header_len: header_len as u8, encoded }))
    }

    /// The last field with this number, which is the one that counts.
    pub fn find(mut self, number: u32) -> Result<Option<Field<'a>>> {
        let mut found = None;
        while let Some(field) = self.next()? {
            if field.number == number {
                found = Some(field);
            }
        }
        Ok(found)
    }

    /// The text of the field with this number, or none if the message is faulty.
    pub fn text_or_empty(self, number: u32) -> &'a str {
        self.find(number).ok().flatten().and_then(|field| field.text().ok()).unwrap_or_default()
    }
}

impl<'a> Field<'a> {
    #[inline]
    pub fn is_delimited(self) -> bool {
        u64::from(self.wire_type) == DELIMITED
    }

    #[inline]
    pub fn payload(self) -> &'a [u8] {
        &self.encoded[self.header_len.into()..]
    }

    #[inline]
    fn payload_as(self, wire_type: u64) -> Result<&'a [u8]> {
        if u64::from(self.wire_type) != wire_type {
            return Err(damaged("a field holds the wrong kind of value"));
        }
        Ok(self.payload())
    }

    #[inline]
    pub fn bytes(self) -> Result<&'a [u8]> {
        self.payload_as(DELIMITED)
    }

    #[inline]
    pub fn message(self) -> Result<Fields<'a>> {
        self.bytes().map(Fields)
    }

    #[inline]
    pub fn text(self) -> Result<&'a str> {
        let bytes = self.bytes()?;
        // On short names this test takes a fraction of the time of the general one.
        if bytes.is_ascii() {
            // SAFETY: ASCII is valid UTF-8.
            return Ok(unsafe { str::from_utf8_unchecked(bytes) });
        }
        str::from_utf8(bytes).map_err(|_| damaged("a name is not UTF-8"))
    }

    #[inline]
    pub fn int(self) -> Result<i64> {
        Ok(take_varint(&mut self.payload_as(VARINT)?)? as i64)
    }

    /// Passes on the integers of a repeated field, packed or not.
    #[inline]
    pub fn each_int(self, mut take: impl FnMut(i64)) -> Result<()> {
        let mut rest = if self.is_delimited() { self.payload() } else { self.payload_as(VARINT)? };
        while !rest.is_empty() {
            take(take_varint(&mut rest)? as i64);
        }
        Ok(())
    }

    /// The floats of a field, packed or not.
    pub fn floats(self) -> Result<impl Iterator<Item = f32>> {
        let bytes = if self.is_delimited() { self.payload() } else { self.payload_as(FIXED32)? };
        match bytes.as_chunks() {
            (floats, []) => Ok(floats.iter().copied().map(f32::from_le_bytes)),
            _ => Err(damaged("a list of floats is cut")),
        }
    }

    /// The error for a field of a message that has no room for unknown ones.
    #[cold]
    pub fn unexpected(self, message: &str) -> FormatError {
        let number = self.number;
        FormatError::malformed(format!(
            "{message} has the unknown field {number}: the file is damaged, or newer than IR 14"
        ))
    }
}
