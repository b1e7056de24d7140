//! Transposed weights that take no memory until something reads them.
//!
//! Exporters leave a Transpose on most matrices. Folding them all at once would hold the whole model
//! in memory; this way a writer turns one at a time.

use std::ops::Range;
use std::sync::Arc;

use once_cell::sync::OnceCell;

use super::storage::{Packed, Storage, sub_byte_bits, zeroed};
use super::{Result, Tensor};

/// A smaller matrix is cheaper to transpose than to sample from its file.
const LEAST_BYTES: usize = 128 << 10;

/// The transpose of a matrix in a file.
pub(super) struct Deferred {
    matrix: Tensor,
    computed: OnceCell<Packed>,
}

impl Deferred {
    pub fn len(&self) -> usize {
        self.matrix.byte_len()
    }

    /// The data, which stays in memory from now on.
    pub fn packed(&self) -> Result<&Packed> {
        self.computed.get_or_try_init(|| self.compute()?.packed().cloned())
    }

    /// Reads a copy of the matrix, since the pages of a map would stay resident.
    fn compute(&self) -> Result<Tensor> {
        let copy = Storage::Packed(self.matrix.packed()?.in_memory()?);
        Tensor::assemble(self.matrix.dtype(), self.matrix.shape(), copy).transposed([1, 0])
    }

    /// A few bytes, each element of which is fetched on its own.
    pub fn pick(&self, range: Range<usize>) -> Result<Vec<u8>> {
        let (rows, columns) = (self.matrix.shape()[0], self.matrix.shape()[1]);
        let width = self.len() / self.matrix.len();
        let indices = range.start / width..range.end.div_ceil(width);
        let mut bytes = zeroed(indices.len() * width)?;
        for (index, element) in indices.zip(bytes.chunks_mut(width)) {
            let source = index % rows * columns + index / rows;
            self.matrix.packed()?.copy_to(source * width, element)?;
        }
        Ok(bytes[range.start % width..][..range.len()].to_vec())
    }
}

impl Tensor {
    /// The transpose of a large matrix in a file, which is computed only when it is read.
    pub(crate) fn deferred_transpose(&self) -> Option<Self> {
        let &[rows @ 2..=usize::MAX, columns @ 2..=usize::MAX] = self.shape() else { return None };
        let is_worth_it = self.file_range().is_some() && self.byte_len() >= LEAST_BYTES;
        (is_worth_it && sub_byte_bits(self.dtype()).is_none()).then(|| {
            let deferred = Deferred { matrix: self.clone(), computed: OnceCell::new() };
            Self::assemble(self.dtype(), &[columns, rows], Storage::Deferred(Arc::new(deferred)))
        })
    }

    /// Whether the data has yet to be computed.
    pub(crate) fn is_deferred(&self) -> bool {
        self.pending().is_some()
    }

    pub(super) fn pending(&self) -> Option<&Deferred> {
        match &self.0.storage {
            Storage::Deferred(deferred) if deferred.computed.get().is_none() => Some(deferred),
            _ => None,
        }
    }

    /// An equal tensor that is not deferred. Its memory goes when it is dropped.
    pub(crate) fn computed(&self) -> Result<Self> {
        self.pending()
            .map_or(Ok(self.clone()), |deferred| deferred.compute()?.reshaped(self.shape()))
    }
}
