//! From records to a flatbuffer. Only the tables are built in memory: weights follow them, and go
//! from file to file.

use flatbuffers::{FlatBufferBuilder, UnionWIPOffset, WIPOffset, field_index_to_field_offset};

use super::record::Record;
use super::schema::{Flavor, key};
use crate::attribute::{Attribute, Attributes};
use crate::dialect::tflite::UNKNOWN_OPTIONS;
use crate::dialect::tflite::schema::{Field, I8, I64, Kind, Table, U32, Width};
use crate::format::error::{FormatError, Result};
use crate::format::pieces::Pieces;
use crate::tensor::Tensor;

/// Kernels read weights where they lie, with vector loads.
const ALIGNMENT: u64 = 16;

/// A model in its final layout.
pub(super) struct Encoded {
    /// The tables.
    head: Vec<u8>,
    /// Each run of bytes, after its padding and its length.
    tail: Vec<(Vec<u8>, Tensor)>,
    len: u64,
}

impl Encoded {
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn pieces(&self) -> Pieces<'_> {
        let mut pieces = Pieces::default();
        pieces.push_bytes(&self.head);
        for (prefix, data) in &self.tail {
            pieces.push_bytes(prefix);
            pieces.push_data(data);
        }
        pieces
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.len as usize];
        self.pieces().read_at(0, &mut bytes).map_err(FormatError::reading)?;
        Ok(bytes)
    }

    /// Adds `data` with no padding.
    pub fn append(&mut self, data: Tensor) {
        self.len += data.byte_len() as u64;
        self.tail.push((Vec::new(), data));
    }

    /// Adds `data` as an aligned vector, and gives the position of its first byte.
    fn append_vector(&mut self, data: &Tensor) -> u64 {
        let start = (self.len + 4).next_multiple_of(ALIGNMENT);
        let mut prefix = vec![0; (start - self.len - 4) as usize];
        prefix.extend((data.byte_len() as u32).to_le_bytes());
        self.len = start + data.byte_len() as u64;
        self.tail.push((prefix, data.clone()));
        start
    }

    /// Makes the offset at `field` lead to `target`.
    fn link(&mut self, field: usize, target: u64) -> Result<()> {
        if self.len > i32::MAX as u64 {
            return Err(FormatError::unsupported("a flatbuffer cannot hold more than 2 GB"));
        }
        let distance = (target - field as u64) as u32;
        self.head[field..][..4].copy_from_slice(&distance.to_le_bytes());
        Ok(())
    }
}

/// What a field refers to after the tables.
#[derive(Clone, Copy)]
enum Target<'a> {
    Vector(&'a Tensor),
    /// A table at this position in the file that the model came from.
    SourceTable(u64),
    Span(&'a Tensor),
}

enum Slot<'a> {
    Scalar(i64, Width),
    Offset(WIPOffset<UnionWIPOffset>),
    Later(Target<'a>),
}

#[derive(Default)]
struct Encoder<'a> {
    builder: FlatBufferBuilder<'static>,
    /// Each field that awaits its target, by its distance from the end of the tables.
    pending: Vec<(usize, Target<'a>)>,
}

pub(super) fn encode(model: &Attributes, flavor: &Flavor) -> Result<Encoded> {
    let mut encoder = Encoder::default();
    let root = encoder.table(model, flavor.model)?;
    encoder.builder.finish(root, Some(flavor.identifier));
    let head = encoder.builder.finished_data().to_vec();
    let mut encoded = Encoded { len: head.len() as u64, head, tail: Vec::new() };

    let source: Option<&Tensor> = model.read(key::SOURCE);
    let mut source_start = None;
    encoder.pending.sort_by_key(|(_, target)| matches!(target, Target::Span(_)));
    for (from_end, target) in encoder.pending {
        let field = encoded.head.len() - from_end;
        match target {
            Target::Vector(data) => {
                let start = encoded.append_vector(data);
                encoded.link(field, start - 4)?;
            }
            Target::SourceTable(position) => {
                let lost = || FormatError::unsupported("options of a later schema lack their file");
                let source =
                    source.filter(|source| position < source.byte_len() as u64).ok_or_else(lost)?;
                let start = *source_start.get_or_insert_with(|| encoded.append_vector(source));
                encoded.link(field, start + position)?;
            }
            Target::Span(data) => {
                let start = encoded.append_vector(data);
                encoded.head[field..][..8].copy_from_slice(&start.to_le_bytes());
            }
        }
    }
    Ok(encoded)
}

fn fits(number: i64, width: Width) -> bool {
    let unused = 64 - 8 * width.bytes;
    match width.is_signed {
        true => number << unused >> unused == number,
        false => (number as u64).leading_zeros() as usize >= unused,
    }
}

impl<'a> Encoder<'a> {
    fn table(
        &mut self,
        record: &'a Attributes,
        fields: Table,
    ) -> Result<WIPOffset<UnionWIPOffset>> {
        let mut slots = Vec::new();
        for (index, field) in fields.iter().enumerate() {
            let Some(value) = record.get(field.name) else { continue };
            let chooser = record.int(fields[index.saturating_sub(1)].name);
            match self.slot(field, value, chooser)? {
                Slot::Scalar(bits, _) if bits == field.default => {}
                slot => slots.push((field_index_to_field_offset(index as u16), slot)),
            }
        }
        let builder = &mut self.builder;
        let start = builder.start_table();
        for (entry, slot) in slots {
            match slot {
                Slot::Scalar(bits, width) => match width.bytes {
                    1 => builder.push_slot_always(entry, bits as u8),
                    4 => builder.push_slot_always(entry, bits as u32),
                    _ => builder.push_slot_always(entry, bits),
                },
                Slot::Offset(offset) => builder.push_slot_always(entry, offset),
                Slot::Later(target) => {
                    match target {
                        Target::Span(_) => builder.push_slot_always(entry, 0u64),
                        _ => builder.push_slot_always(entry, 0u32),
                    }
                    self.pending.push((builder.unfinished_data().len(), target));
                }
            }
        }
        Ok(builder.end_table(start).as_union_value())
    }

    /// Builds what a field refers to. For a union, `chooser` is the code of its member.
    fn slot(&mut self, field: &Field, value: &'a Attribute, chooser: i64) -> Result<Slot<'a>> {
        let misfit = || FormatError::unsupported(format!("`{}` cannot be {value}", field.name));
        Ok(match (field.kind, value) {
            (Kind::Int(width), &Attribute::Int(number)) if fits(number, width) => {
                Slot::Scalar(number, width)
            }
            (Kind::Float, Attribute::Float(number)) => Slot::Scalar(number.to_bits().into(), U32),
            (Kind::Choice(words), Attribute::String(word)) => {
                let listed = words.iter().position(|known| known == word).map(|code| code as i8);
                let code = listed.or_else(|| str::from_utf8(word).ok()?.parse().ok());
                Slot::Scalar(code.ok_or_else(misfit)?.into(), I8)
            }
            (Kind::Text, Attribute::String(text)) => {
                Slot::Offset(self.builder.create_byte_string(text).as_union_value())
            }
            (Kind::Ints(width), Attribute::Ints(numbers))
                if numbers.iter().all(|&number| fits(number, width)) =>
            {
                Slot::Offset(self.ints(numbers, width))
            }
            (Kind::Floats, Attribute::Floats(numbers)) => {
                Slot::Offset(self.builder.create_vector(numbers).as_union_value())
            }
            (Kind::Bytes, Attribute::Tensor(data)) => Slot::Later(Target::Vector(data)),
            (Kind::Span, Attribute::Tensor(data)) => Slot::Later(Target::Span(data)),
            (Kind::Span, Attribute::Int(1)) => Slot::Scalar(1, I64),
            (Kind::Table(fields), Attribute::Record(record)) => {
                Slot::Offset(self.table(record, fields)?)
            }
            (Kind::Tables(fields), Attribute::Records(records)) => {
                let tables = records.iter().map(|record| self.table(record, fields));
                let tables = tables.collect::<Result<Vec<_>>>()?;
                Slot::Offset(self.builder.create_vector(&tables).as_union_value())
            }
            (Kind::Union(member), Attribute::Record(record)) => {
                match record.read::<i64>(UNKNOWN_OPTIONS) {
                    Some(position) => Slot::Later(Target::SourceTable(position as u64)),
                    None => Slot::Offset(self.table(record, member(chooser).unwrap_or_default())?),
                }
            }
            _ => return Err(misfit()),
        })
    }

    fn ints(&mut self, numbers: &[i64], width: Width) -> WIPOffset<UnionWIPOffset> {
        let (builder, each) = (&mut self.builder, numbers.iter());
        match width.bytes {
            1 => builder.create_vector_from_iter(each.map(|&n| n as u8)).as_union_value(),
            2 => builder.create_vector_from_iter(each.map(|&n| n as u16)).as_union_value(),
            4 => builder.create_vector_from_iter(each.map(|&n| n as u32)).as_union_value(),
            _ => builder.create_vector(numbers).as_union_value(),
        }
    }
}
