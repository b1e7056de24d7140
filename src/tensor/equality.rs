//! Comparing and hashing tensors while reading as little of them as possible.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHasher;

use super::storage::{Packed, Storage};
use super::{Result, Tensor};

const SAMPLE_LEN: usize = 64;
/// Files are compared in pieces of this many bytes, to bound the memory.
const CHUNK_LEN: usize = 64 * 1024;

/// The head, middle and tail of `len` items, or all of them if they are few.
fn sample(len: usize) -> impl Iterator<Item = Range<usize>> {
    let (count, width) = if len <= 4 * SAMPLE_LEN { (1, len) } else { (3, SAMPLE_LEN) };
    let starts = [0, len / 2, len - width];
    starts.into_iter().take(count).map(move |start| start..start + width)
}

fn same_place(a: &Packed, b: &Packed) -> bool {
    match (a, b) {
        (Packed::Memory(a), Packed::Memory(b)) => a.as_ptr() == b.as_ptr(),
        (
            Packed::File { file, offset, .. },
            Packed::File { file: other, offset: other_offset, .. },
        ) => file == other && offset == other_offset,
        _ => false,
    }
}

/// Data that cannot be read equals only itself.
fn same_bytes(a: &Packed, b: &Packed) -> bool {
    let len = a.len();
    let agree = |range: Range<usize>| matches!((a.read(range.clone()), b.read(range)), (Ok(a), Ok(b)) if a == b);
    let chunks = (0..len).step_by(CHUNK_LEN).map(|start| start..len.min(start + CHUNK_LEN));
    same_place(a, b) || sample(len).chain(chunks).all(agree)
}

fn same_once_computed(a: &Tensor, b: &Tensor) -> Result<bool> {
    Ok(same_bytes(a.computed()?.packed()?, b.computed()?.packed()?))
}

impl PartialEq for Tensor {
    fn eq(&self, other: &Self) -> bool {
        self.dtype() == other.dtype()
            && self.shape() == other.shape()
            && match (&self.0.storage, &other.0.storage) {
                (Storage::Packed(a), Storage::Packed(b)) => same_bytes(a, b),
                (Storage::Strings(a), Storage::Strings(b)) => a == b,
                (Storage::Deferred(a), Storage::Deferred(b)) if Arc::ptr_eq(a, b) => true,
                _ => {
                    self.sample_hash() == other.sample_hash()
                        && same_once_computed(self, other).unwrap_or(false)
                }
            }
    }
}

impl Eq for Tensor {}

impl Hash for Tensor {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.sample_hash());
    }
}

impl Tensor {
    /// A hash of the type, the shape and a few hundred bytes. Equal tensors have equal hashes,
    /// wherever their data lies.
    pub fn sample_hash(&self) -> u64 {
        let mut hasher = FxHasher::default();
        (self.dtype(), self.shape()).hash(&mut hasher);
        match &self.0.storage {
            Storage::Packed(packed) => {
                sample(packed.len()).for_each(|range| packed.read(range).ok().hash(&mut hasher))
            }
            Storage::Deferred(deferred) => {
                sample(deferred.len()).for_each(|range| deferred.pick(range).ok().hash(&mut hasher))
            }
            Storage::Strings(strings) => {
                sample(strings.len()).for_each(|range| strings[range].hash(&mut hasher))
            }
        }
        hasher.finish()
    }
}
