//! Keeping values at planned offsets, which tests a plan with real bytes.

use std::ops::Range;

use bytes::Bytes;
use rustc_hash::FxHashMap;

use super::InterpError;
use crate::ir::{Value, ValueId};
use crate::tensor::{Tensor, zeroed};

/// Where values lie in one block of memory. Any other value lives on the heap.
#[derive(Clone, Debug, Default)]
pub struct ArenaLayout {
    /// The block's size in bytes.
    pub size: usize,
    /// The bytes that each value may use.
    pub places: FxHashMap<ValueId, Range<usize>>,
}

pub(super) struct Arena {
    places: FxHashMap<ValueId, Range<usize>>,
    memory: Vec<u8>,
}

impl Arena {
    pub fn new(layout: ArenaLayout) -> Result<Self, InterpError> {
        Ok(Self { places: layout.places, memory: zeroed(layout.size)? })
    }

    /// The bytes that `tensor` takes as the contents of `value`, if that lies in the arena.
    fn bytes_of(
        &mut self,
        value: Value,
        tensor: &Tensor,
    ) -> Result<Option<&mut [u8]>, InterpError> {
        let Some(place) = self.places.get(&value.id()) else { return Ok(None) };
        let bytes =
            self.memory.get_mut(place.clone()).and_then(|room| room.get_mut(..tensor.byte_len()));
        bytes.map(Some).ok_or_else(|| InterpError::OutgrowsPlan {
            name: value.name().to_owned(),
            bytes: tensor.byte_len(),
        })
    }

    pub fn write(&mut self, value: Value, tensor: &Tensor) -> Result<(), InterpError> {
        if let Some(bytes) = self.bytes_of(value, tensor)? {
            bytes.copy_from_slice(&tensor.bytes()?);
        }
        Ok(())
    }

    /// What the arena now holds where `written` was put.
    pub fn read(&mut self, value: Value, written: &Tensor) -> Result<Tensor, InterpError> {
        match self.bytes_of(value, written)? {
            Some(bytes) if *bytes != *written.bytes()? => Ok(Tensor::from_bytes(
                written.dtype(),
                written.shape(),
                Bytes::copy_from_slice(bytes),
            )?),
            _ => Ok(written.clone()),
        }
    }
}
