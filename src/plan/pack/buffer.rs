//! What is packed: buffers, their lifetimes, and the rules that they must obey.

use std::ops::Range;

use thiserror::Error;

/// No arena may need more bytes than this, so that sums of offsets and sizes cannot overflow.
const MAX_BYTES: u64 = i64::MAX as u64;

/// A block of memory that needs an offset in the arena.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// When it holds data. Half-open: `0..2` and `2..4` may share bytes.
    pub lifetime: Range<i64>,
    /// Its length in bytes.
    pub size: u64,
    /// Its offset is a multiple of this, which need not be a power of two.
    pub alignment: u64,
    /// The offset that it must have, if any.
    pub pinned: Option<u64>,
    /// The parts of its lifetime in which it needs less than its size, in order of time.
    pub gaps: Vec<Gap>,
}

/// A time in which a buffer lends some or all of its bytes to others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    /// When, half-open.
    pub lifetime: Range<i64>,
    /// The bytes that stay in use meanwhile, counted from the buffer's offset.
    pub window: Option<Range<u64>>,
}

/// Why a [`Buffer`] cannot be packed.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum BufferFault {
    /// The lifetime is reversed.
    #[error("its lifetime ends before it starts")]
    ReversedLifetime,
    /// The alignment is 0.
    #[error("its alignment is 0; use 1 for none")]
    ZeroAlignment,
    /// The pinned offset breaks the buffer's own alignment.
    #[error("its pinned offset is not a multiple of its alignment")]
    MisalignedPin,
    /// A gap is out of place.
    #[error("a gap is reversed, lies outside the lifetime, or starts before the previous one ends")]
    MisplacedGap,
    /// A window is out of place.
    #[error("a gap's window is reversed or reaches past the buffer's size")]
    MisplacedWindow,
    /// This buffer and those before it add up to more than 63 bits can count.
    #[error("the sizes overflow: with it, the buffers add up to 2^63 bytes or more")]
    Overflow,
}

impl Buffer {
    /// A buffer that may lie anywhere, and needs all its bytes throughout `lifetime`.
    pub fn new(lifetime: Range<i64>, size: u64) -> Self {
        Self { lifetime, size, alignment: 1, pinned: None, gaps: Vec::new() }
    }

    /// Requires the offset to be a multiple of `alignment`.
    #[must_use]
    pub fn aligned(self, alignment: u64) -> Self {
        Self { alignment, ..self }
    }

    /// Requires exactly this offset.
    #[must_use]
    pub fn pinned_at(self, offset: u64) -> Self {
        Self { pinned: Some(offset), ..self }
    }

    /// Adds a gap after those that it has.
    #[must_use]
    pub fn with_gap(mut self, lifetime: Range<i64>, window: Option<Range<u64>>) -> Self {
        self.gaps.push(Gap { lifetime, window });
        self
    }

    /// How many bytes it occupies at `time`.
    pub fn bytes_at(&self, time: i64) -> u64 {
        let piece = self.pieces().find(|(when, _)| when.contains(&time));
        piece.map_or(0, |(_, bytes)| bytes.end - bytes.start)
    }

    /// The rectangles of time and bytes that it occupies, in order of time. None is empty.
    pub(in crate::plan) fn pieces(&self) -> impl Iterator<Item = (Range<i64>, Range<u64>)> {
        let mut resumed = self.lifetime.start;
        let last_resumed = self.gaps.last().map_or(resumed, |gap| gap.lifetime.end);
        let through_gaps = self.gaps.iter().flat_map(move |gap| {
            let before = std::mem::replace(&mut resumed, gap.lifetime.end)..gap.lifetime.start;
            [(before, 0..self.size), (gap.lifetime.clone(), gap.window.clone().unwrap_or(0..0))]
        });
        through_gaps
            .chain([(last_resumed..self.lifetime.end, 0..self.size)])
            .filter(|(when, bytes)| !when.is_empty() && !bytes.is_empty())
    }

    fn validate(&self) -> Result<(), BufferFault> {
        if self.lifetime.start > self.lifetime.end {
            return Err(BufferFault::ReversedLifetime);
        }
        if self.alignment == 0 {
            return Err(BufferFault::ZeroAlignment);
        }
        if self.pinned.is_some_and(|offset| offset % self.alignment != 0) {
            return Err(BufferFault::MisalignedPin);
        }
        let mut resumed = self.lifetime.start;
        for Gap { lifetime, window } in &self.gaps {
            if ![resumed, lifetime.start, lifetime.end, self.lifetime.end].is_sorted() {
                return Err(BufferFault::MisplacedGap);
            }
            if window.as_ref().is_some_and(|bytes| ![bytes.start, bytes.end, self.size].is_sorted())
            {
                return Err(BufferFault::MisplacedWindow);
            }
            resumed = lifetime.end;
        }
        Ok(())
    }
}

/// Finds the first faulty buffer. If there is none, even a stack of all of them cannot overflow.
pub(crate) fn validate(buffers: &[Buffer]) -> Result<(), (usize, BufferFault)> {
    let (mut stacked, mut highest_pin) = (0u128, 0);
    for (index, buffer) in buffers.iter().enumerate() {
        buffer.validate().map_err(|fault| (index, fault))?;
        stacked += u128::from(buffer.size) + u128::from(buffer.alignment - 1);
        highest_pin = highest_pin.max(buffer.pinned.unwrap_or(0));
        if stacked + u128::from(highest_pin) > u128::from(MAX_BYTES) {
            return Err((index, BufferFault::Overflow));
        }
    }
    Ok(())
}
