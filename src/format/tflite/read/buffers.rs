//! Handing each buffer to whatever refers to it.

use super::listed;
use crate::attribute::Attributes;
use crate::format::error::Result;
use crate::format::tflite::record::Record;
use crate::format::tflite::schema::key;
use crate::tensor::Tensor;

pub(super) struct Buffers<'a> {
    records: &'a [Attributes],
    is_claimed: Vec<bool>,
}

impl<'a> Buffers<'a> {
    pub fn new(records: &'a [Attributes]) -> Self {
        Self { records, is_claimed: vec![false; records.len()] }
    }

    /// Gives `owner` the contents of its buffer, if that has any. Buffer 0 stands for none.
    pub fn attach(&mut self, owner: &mut Attributes) -> Result<()> {
        let index @ 1.. = owner.int("buffer") else { return Ok(()) };
        let buffer = listed(self.records, index, "buffer")?;
        let contents = |name| buffer.read::<&Tensor>(name).filter(|data| !data.is_empty());
        let Some(data) = contents("data").or(contents("outside")) else { return Ok(()) };
        owner.set(key::DATA, data.clone());
        if contents("data").is_none() {
            owner.set(key::IS_OUTSIDE, true);
        }
        self.is_claimed[index as usize] = true;
        Ok(())
    }

    /// Keeps in `model` the buffers that nothing took, apart from empty ones before the last.
    pub fn keep_unclaimed(self, model: &mut Attributes) {
        let is_empty = |buffer: &Attributes| {
            buffer.without(&["data"]).is_empty() && buffer.read("data").is_none_or(Tensor::is_empty)
        };
        let kept = self.records.iter().enumerate().filter(|&(index, buffer)| {
            !self.is_claimed[index] && (!is_empty(buffer) || index + 1 == self.records.len())
        });
        let kept = kept.map(|(index, buffer)| buffer.clone().with(key::INDEX, index));
        model.set("buffers", kept.collect::<Vec<_>>());
    }
}
