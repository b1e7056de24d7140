//! Finding a buffer for each run of bytes: the one that it came from, where that is free.

use crate::attribute::Attributes;
use crate::format::error::Result;
use crate::format::tflite::record::Record;
use crate::format::tflite::schema::key;
use crate::ir::Module;
use crate::tensor::Tensor;

/// An index past this is taken for a slip of the pen, and not for a million empty buffers.
const MOST_BUFFERS: usize = 1 << 20;

pub(super) struct Buffers(Vec<Option<Attributes>>);

fn contents(buffer: &Attributes) -> Option<&Tensor> {
    buffer.read("data").or(buffer.read("outside")).filter(|data: &&Tensor| !data.is_empty())
}

fn stated_index(record: &Attributes, name: &str) -> Option<usize> {
    record.read(name).filter(|&index| index < MOST_BUFFERS)
}

fn are_equal(a: &Tensor, b: &Tensor) -> Result<bool> {
    Ok(a.file_range().is_some() && a.file_range() == b.file_range() || a.bytes()? == b.bytes()?)
}

impl Buffers {
    /// A slot for each buffer that `module` remembers, with those that nothing refers to filled in.
    pub fn new(module: &Module) -> Self {
        let spare = module.metadata().records("buffers");
        let spare =
            spare.iter().filter_map(|buffer| Some((stated_index(buffer, key::INDEX)?, buffer)));
        let values = module.roots().flat_map(|graph| graph.values().map(|value| value.metadata()));
        let owners = values
            .chain(module.roots().flat_map(|graph| graph.metadata().records("tensors")))
            .chain(module.metadata().records("metadata"));
        let indices = owners.filter_map(|owner| stated_index(owner, "buffer"));
        let last = indices.chain(spare.clone().map(|(index, _)| index)).max().unwrap_or(0);
        let mut slots = vec![None; last + 1];
        spare.for_each(|(index, buffer)| slots[index] = Some(buffer.clone()));
        Self(slots)
    }

    /// Moves the contents of `owner`, if it has any, to a buffer that it then refers to.
    pub fn detach(&mut self, owner: Attributes) -> Result<Attributes> {
        let wanted = stated_index(&owner, "buffer").filter(|&index| index > 0);
        let slot = wanted.and_then(|index| self.0.get_mut(index));
        let data = owner.read::<&Tensor>(key::DATA).filter(|data| !data.is_empty());
        let buffer = match data {
            None => Attributes::new(),
            Some(data) if owner.int(key::IS_OUTSIDE) == 0 => {
                Attributes::new().with("data", data.clone())
            }
            Some(data) => {
                Attributes::new().with("outside", data.clone()).with("size", data.byte_len())
            }
        };
        let fits = match slot {
            None => false,
            Some(slot) => match (contents(slot.get_or_insert_with(|| buffer.clone())), data) {
                (Some(held), Some(data)) => are_equal(held, data)?,
                (held, data) => held.is_none() && data.is_none(),
            },
        };
        let index = wanted.filter(|_| fits).or(data.is_none().then_some(0)).unwrap_or_else(|| {
            self.0.push(Some(buffer));
            self.0.len() - 1
        });
        Ok(owner.with("buffer", index))
    }

    pub fn into_records(self) -> Vec<Attributes> {
        self.0.into_iter().map(Option::unwrap_or_default).collect()
    }
}
