//! Keeping the fields that the IR has no place for.

use bytes::Bytes;

use super::Source;
use crate::attribute::{Attribute, Attributes};
use crate::format::error::Result;
use crate::format::onnx::schema::{Extra, Form, entry, key};
use crate::format::onnx::wire::{Field, Fields};

/// The metadata of one message. It allocates nothing while it is empty.
#[derive(Default)]
pub(super) struct Extras {
    entries: Vec<(&'static str, Attribute)>,
    unknown: Vec<u8>,
}

impl Extras {
    /// Keeps `field` in the form that `table` gives it, or else as it is.
    pub fn keep(&mut self, source: &Source, table: &[Extra], field: Field) -> Result<()> {
        let Some(&(_, name, form)) = table.iter().find(|extra| extra.0 == field.number) else {
            self.keep_encoded(field);
            return Ok(());
        };
        match form {
            Form::Int => self.set(name, field.int()?),
            Form::Text if field.bytes()?.is_empty() => {}
            Form::Text => self.set(name, source.share(field.bytes()?)),
            Form::Properties => {
                for part in key_and_value(field.message()?)? {
                    self.append(name, source.share(part));
                }
            }
            Form::Messages => self.append(name, source.share(field.bytes()?)),
        }
        Ok(())
    }

    pub fn keep_encoded(&mut self, field: Field) {
        self.unknown.extend_from_slice(field.encoded);
    }

    pub fn set(&mut self, name: &'static str, value: impl Into<Attribute>) {
        self.entries.retain(|entry| entry.0 != name);
        self.entries.push((name, value.into()));
    }

    /// Sets `name` to a record, unless that is empty.
    pub fn set_record(&mut self, name: &'static str, record: Attributes) {
        if !record.is_empty() {
            self.set(name, record);
        }
    }

    /// Adds to the list of strings called `name`.
    pub fn append(&mut self, name: &'static str, item: Bytes) {
        match self.entries.iter_mut().find(|entry| entry.0 == name) {
            Some((_, Attribute::Strings(items))) => items.push(item),
            _ => self.entries.push((name, Attribute::Strings(vec![item]))),
        }
    }

    #[inline]
    pub fn finish(mut self) -> Attributes {
        if !self.unknown.is_empty() {
            self.entries.push((key::UNKNOWN_FIELDS, Attribute::String(self.unknown.into())));
        }
        if self.entries.is_empty() { Attributes::new() } else { self.entries.into_iter().collect() }
    }
}

pub(super) fn key_and_value(mut fields: Fields<'_>) -> Result<[&[u8]; 2]> {
    let mut pair = [&fields.0[..0]; 2];
    while let Some(field) = fields.next()? {
        match field.number {
            entry::KEY => pair[0] = field.bytes()?,
            entry::VALUE => pair[1] = field.bytes()?,
            _ => return Err(field.unexpected("a property")),
        }
    }
    Ok(pair)
}
