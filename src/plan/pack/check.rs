//! Replays a packing. It shares no code with the packer, so that one mistake cannot fool both.

use std::collections::BTreeMap;
use std::ops::Range;

use thiserror::Error;

use super::Buffer;

/// How a packing breaks the rules. Buffers are named by their index.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum Violation {
    /// There is not one offset for each buffer.
    #[error("there are {offsets} offsets for {buffers} buffers")]
    Count {
        /// The number of buffers.
        buffers: usize,
        /// The number of offsets.
        offsets: usize,
    },
    /// The buffer's offset is not a multiple of its alignment.
    #[error("buffer {0} is not aligned")]
    Misaligned(usize),
    /// The buffer is not where it is pinned.
    #[error("buffer {0} is not at its pinned offset")]
    Moved(usize),
    /// The buffer ends past the arena.
    #[error("buffer {0} ends past the arena")]
    OutsideArena(usize),
    /// Two buffers use the same byte at the same time.
    #[error("buffers {first} and {second} share bytes at time {time}")]
    Overlap {
        /// The buffer that held the bytes.
        first: usize,
        /// The buffer that took them.
        second: usize,
        /// When it did.
        time: i64,
    },
}

/// A buffer takes or releases bytes of the arena.
struct Event {
    time: i64,
    takes: bool,
    buffer: usize,
    bytes: Range<u64>,
}

/// Checks that `offsets` is a valid packing of `buffers` in `arena_size` bytes, in O(n log n).
pub fn check(buffers: &[Buffer], offsets: &[u64], arena_size: u64) -> Result<(), Violation> {
    if buffers.len() != offsets.len() {
        return Err(Violation::Count { buffers: buffers.len(), offsets: offsets.len() });
    }
    let mut events = Vec::with_capacity(2 * buffers.len());
    for (index, (buffer, &offset)) in buffers.iter().zip(offsets).enumerate() {
        if !offset.is_multiple_of(buffer.alignment) {
            return Err(Violation::Misaligned(index));
        }
        if buffer.pinned.is_some_and(|pinned| pinned != offset) {
            return Err(Violation::Moved(index));
        }
        if offset.checked_add(buffer.size).is_none_or(|end| end > arena_size) {
            return Err(Violation::OutsideArena(index));
        }
        record(&mut events, index, buffer, offset);
    }
    events.sort_unstable_by_key(|event| (event.time, event.takes, event.buffer));
    replay(events)
}

fn record(events: &mut Vec<Event>, index: usize, buffer: &Buffer, offset: u64) {
    let mut hold = |from: i64, until: i64, window: &Range<u64>| {
        let bytes = offset.saturating_add(window.start)..offset.saturating_add(window.end);
        if from < until && !bytes.is_empty() {
            events.push(Event { time: from, takes: true, buffer: index, bytes: bytes.clone() });
            events.push(Event { time: until, takes: false, buffer: index, bytes });
        }
    };
    let mut now = buffer.lifetime.start;
    for gap in &buffer.gaps {
        hold(now, gap.lifetime.start, &(0..buffer.size));
        if let Some(window) = &gap.window {
            hold(gap.lifetime.start, gap.lifetime.end, window);
        }
        now = gap.lifetime.end;
    }
    hold(now, buffer.lifetime.end, &(0..buffer.size));
}

fn replay(events: Vec<Event>) -> Result<(), Violation> {
    let mut held = BTreeMap::new();
    for Event { time, takes, buffer, bytes } in events {
        if !takes {
            held.remove(&bytes.start);
            continue;
        }
        // Held ranges are disjoint, so only the last one that starts below the end can overlap.
        if let Some((_, &(end, first))) = held.range(..bytes.end).next_back()
            && end > bytes.start
        {
            return Err(Violation::Overlap { first, second: buffer, time });
        }
        held.insert(bytes.start, (bytes.end, buffer));
    }
    Ok(())
}
