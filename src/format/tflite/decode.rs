//! From a flatbuffer to records, checking every offset.

use bytes::{Buf, Bytes};

use super::record::Record;
use super::schema::key;
use super::source::Source;
use crate::attribute::{Attribute, Attributes};
use crate::dialect::tflite::UNKNOWN_OPTIONS;
use crate::dialect::tflite::schema::{Field, I8, I32, I64, Kind, Table, U16, U32, Width};
use crate::format::error::{FormatError, Result};

/// Tables may share their parts, so a small file can describe a huge tree. It may grow this much.
const MOST_GROWTH: u64 = 32;
/// What a table counts for, in bytes.
const TABLE_COST: u64 = 128;

pub(super) struct Decoder<'s> {
    source: &'s mut Source,
    budget: u64,
    /// The end of the last thing that was read.
    end: u64,
    has_unknown_table: bool,
    unknown_field: Option<String>,
}

/// The root table, and the position where all that it refers to has ended.
pub(super) fn decode(source: &mut Source, root: Table) -> Result<(Attributes, u64)> {
    let budget = source.len().saturating_mul(MOST_GROWTH);
    let mut decoder =
        Decoder { source, budget, end: 0, has_unknown_table: false, unknown_field: None };
    let position = decoder.follow(0)?;
    let mut model = decoder.known_table(position, root, "model")?;
    if let Some(field) = decoder.unknown_field {
        model.set(key::UNKNOWN_FIELD, field);
    }
    if decoder.has_unknown_table {
        model.set(key::SOURCE, decoder.source.tensor(0, decoder.source.len())?);
    }
    Ok((model, decoder.end))
}

fn integer(mut bytes: &[u8], width: Width) -> i64 {
    match width.is_signed {
        true => bytes.get_int_le(width.bytes),
        false => bytes.get_uint_le(width.bytes) as i64,
    }
}

impl Decoder<'_> {
    fn spend(&mut self, cost: u64) -> Result<()> {
        let exhausted = || FormatError::malformed("the file repeats its parts beyond all reason");
        self.budget = self.budget.checked_sub(cost).ok_or_else(exhausted)?;
        Ok(())
    }

    fn visit(&mut self, start: u64, len: u64) -> Result<()> {
        self.end = self.end.max(self.source.range(start, len)?.end);
        self.spend(len)
    }

    fn bytes(&mut self, start: u64, len: u64) -> Result<Bytes> {
        self.visit(start, len)?;
        self.source.bytes(start, len)
    }

    fn blob(&mut self, start: u64, len: u64) -> Result<Attribute> {
        self.visit(start, len)?;
        Ok(self.source.tensor(start, len)?.into())
    }

    fn int(&mut self, position: u64, width: Width) -> Result<i64> {
        Ok(integer(&self.bytes(position, width.bytes as u64)?, width))
    }

    fn follow(&mut self, position: u64) -> Result<u64> {
        Ok(position + self.int(position, U32)? as u64)
    }

    /// Where the elements of a vector start, and how many there are.
    fn vector(&mut self, field: u64) -> Result<(u64, u64)> {
        let position = self.follow(field)?;
        Ok((position + 4, self.int(position, U32)? as u64))
    }

    fn elements(&mut self, field: u64, width: usize) -> Result<Bytes> {
        let (start, count) = self.vector(field)?;
        self.bytes(start, count * width as u64)
    }

    fn ints(&mut self, field: u64, width: Width) -> Result<Vec<i64>> {
        let bytes = self.elements(field, width.bytes)?;
        Ok(bytes.chunks(width.bytes).map(|bytes| integer(bytes, width)).collect())
    }

    /// The position of each field that is present.
    fn slots(&mut self, table: u64) -> Result<Vec<Option<u64>>> {
        self.spend(TABLE_COST)?;
        let vtable = table.wrapping_add_signed(-self.int(table, I32)?);
        let len = self.int(vtable, U16)? as u64;
        let entries = self.bytes(vtable + 4, len.saturating_sub(4))?;
        let offsets = entries.chunks_exact(2).map(|entry| integer(entry, U16) as u64);
        Ok(offsets.map(|offset| (offset != 0).then_some(table + offset)).collect())
    }

    /// The fields that do not have their defaults, and the first slot that `fields` lacks.
    fn table(&mut self, position: u64, fields: Table) -> Result<(Attributes, Option<usize>)> {
        let slots = self.slots(position)?;
        let mut record = Attributes::new();
        for (slot, field) in fields.iter().enumerate() {
            let Some(&Some(at)) = slots.get(slot) else { continue };
            let value = match field.kind {
                Kind::Union(member) => {
                    Some(self.union(at, member(record.int(fields[slot - 1].name)))?.into())
                }
                Kind::Span => self.span(at, slots.get(slot + 1).copied().flatten())?,
                _ => self.field(at, field)?,
            };
            if let Some(value) = value {
                record.set(field.name, value);
            }
        }
        Ok((record, (fields.len()..slots.len()).find(|&slot| slots[slot].is_some())))
    }

    fn known_table(&mut self, position: u64, fields: Table, name: &str) -> Result<Attributes> {
        let (record, unknown) = self.table(position, fields)?;
        if let Some(slot) = unknown {
            self.unknown_field.get_or_insert_with(|| format!("field {slot} in `{name}`"));
        }
        Ok(record)
    }

    /// A member that is not known in full cannot be rebuilt, so its position is kept.
    fn union(&mut self, field: u64, member: Option<Table>) -> Result<Attributes> {
        let position = self.follow(field)?;
        let (mut record, unknown) = self.table(position, member.unwrap_or_default())?;
        if unknown.is_some() {
            self.has_unknown_table = true;
            record.set(UNKNOWN_OPTIONS, position as i64);
        }
        Ok(record)
    }

    /// Converters write an offset of 1 for "none".
    fn span(&mut self, offset: u64, size: Option<u64>) -> Result<Option<Attribute>> {
        let len = size.map(|size| self.int(size, I64)).transpose()?.unwrap_or(0);
        Ok(match self.int(offset, I64)? {
            0 => None,
            1 => Some(1.into()),
            start => Some(self.blob(start as u64, len as u64)?),
        })
    }

    fn field(&mut self, at: u64, field: &Field) -> Result<Option<Attribute>> {
        let mut scalar = |width| {
            let bits = self.int(at, width)?;
            Ok(field.scalar(bits).filter(|_| bits != field.default))
        };
        Ok(Some(match field.kind {
            Kind::Int(width) => return scalar(width),
            Kind::Float => return scalar(U32),
            Kind::Choice(_) => return scalar(I8),
            Kind::Text => Bytes::copy_from_slice(&self.elements(at, 1)?).into(),
            Kind::Ints(width) => self.ints(at, width)?.into(),
            Kind::Floats => Attribute::Floats(bytemuck::pod_collect_to_vec(&self.elements(at, 4)?)),
            Kind::Bytes => {
                let (start, len) = self.vector(at)?;
                self.blob(start, len)?
            }
            Kind::Table(fields) => {
                let position = self.follow(at)?;
                self.known_table(position, fields, field.name)?.into()
            }
            Kind::Tables(fields) => {
                let (start, count) = self.vector(at)?;
                let element = |index| {
                    let position = self.follow(start + 4 * index)?;
                    self.known_table(position, fields, field.name)
                };
                (0..count).map(element).collect::<Result<Vec<_>>>()?.into()
            }
            Kind::Union(_) | Kind::Span => return Ok(None),
        }))
    }
}
