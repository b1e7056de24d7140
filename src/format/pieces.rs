//! Writing a file that is mostly weights, quickly and in constant memory.
//!
//! The kernel takes whole aligned blocks into preallocated space at about twice the speed of a
//! copy of each tensor from file to file, where the two offsets never line up.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, panic, thread};

use rustix::fs::{FallocateFlags, fallocate};

use crate::tensor::Tensor;

/// Small enough to stay in the cache between its reading and its writing.
const BLOCK: u64 = 256 << 10;
/// For a file of this size, a second thread reads one block while the first writes another.
const WORTH_A_THREAD: u64 = 8 * BLOCK;

/// The contents of a file, in order.
#[derive(Default)]
pub(super) struct Pieces<'a> {
    /// Each piece, after the offset where it ends.
    pieces: Vec<(u64, Piece<'a>)>,
}

enum Piece<'a> {
    Bytes(&'a [u8]),
    Data(&'a Tensor),
}

impl<'a> Pieces<'a> {
    pub fn len(&self) -> u64 {
        self.start_of(self.pieces.len())
    }

    fn start_of(&self, index: usize) -> u64 {
        index.checked_sub(1).map_or(0, |previous| self.pieces[previous].0)
    }

    fn index_at(&self, offset: u64) -> usize {
        self.pieces.partition_point(|piece| piece.0 <= offset)
    }

    pub fn push_bytes(&mut self, bytes: &'a [u8]) {
        self.pieces.push((self.len() + bytes.len() as u64, Piece::Bytes(bytes)));
    }

    /// Appends the packed data of `tensor`, which is not read yet.
    pub fn push_data(&mut self, tensor: &'a Tensor) {
        self.pieces.push((self.len() + tensor.byte_len() as u64, Piece::Data(tensor)));
    }

    /// Fills `buffer` with the contents from `offset` on.
    pub fn read_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        while !buffer.is_empty() {
            let index = self.index_at(offset);
            let ((end, piece), skipped) = (&self.pieces[index], offset - self.start_of(index));
            let part;
            (part, buffer) = buffer.split_at_mut((end - offset).min(buffer.len() as u64) as usize);
            piece.read_at(skipped, part)?;
            offset = *end;
        }
        Ok(())
    }

    /// The parts to write at once: blocks, except that a deferred tensor is computed whole.
    fn runs(&self) -> Vec<Range<u64>> {
        let blocks = |part: Range<u64>| {
            let end = part.end;
            part.step_by(BLOCK as usize).map(move |start| start..end.min(start + BLOCK))
        };
        let (mut runs, mut covered) = (Vec::new(), 0);
        for (index, &(end, ref piece)) in self.pieces.iter().enumerate() {
            if matches!(piece, Piece::Data(tensor) if tensor.is_deferred()) {
                runs.extend(blocks(covered..self.start_of(index)));
                runs.push(self.start_of(index)..end);
                covered = end;
            }
        }
        runs.extend(blocks(covered..self.len()));
        runs
    }

    fn write_run(&self, run: &Range<u64>, buffer: &mut Vec<u8>, file: &File) -> io::Result<()> {
        if let (_, Piece::Data(tensor)) = self.pieces[self.index_at(run.start)]
            && tensor.is_deferred()
        {
            let tensor = tensor.computed().map_err(io::Error::other)?;
            return file.write_all_at(&tensor.bytes().map_err(io::Error::other)?, run.start);
        }
        buffer.resize((run.end - run.start) as usize, 0);
        self.read_at(run.start, buffer)?;
        file.write_all_at(buffer, run.start)
    }

    /// Makes these the contents of an empty file.
    pub fn write_to(&self, file: &File) -> io::Result<()> {
        let (len, runs, next) = (self.len(), self.runs(), AtomicUsize::new(0));
        // Only a hint: where it fails, the writes succeed or say why not.
        let _ = fallocate(file, FallocateFlags::empty(), 0, len);
        let write_blocks = || {
            let mut buffer = Vec::new();
            while let Some(run) = runs.get(next.fetch_add(1, Ordering::Relaxed)) {
                self.write_run(run, &mut buffer, file)?;
            }
            Ok(())
        };
        thread::scope(|scope| {
            let spawn = || thread::Builder::new().spawn_scoped(scope, write_blocks).ok();
            let second = (len >= WORTH_A_THREAD).then(spawn).flatten();
            write_blocks()?;
            second.map_or(Ok(()), |second| {
                second.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
            })
        })
    }
}

impl Piece<'_> {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let copy = |bytes: &[u8], buffer: &mut [u8]| {
            buffer.copy_from_slice(&bytes[offset as usize..][..buffer.len()]);
        };
        match self {
            Self::Bytes(bytes) => copy(bytes, buffer),
            Self::Data(tensor) => match tensor.file_range() {
                Some((file, range)) => file.read_at(range.start + offset, buffer)?,
                None => copy(&tensor.bytes().map_err(io::Error::other)?, buffer),
            },
        }
        Ok(())
    }
}
