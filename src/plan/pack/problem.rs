//! Buffers in the form that the algorithms share.
//!
//! Time is reduced to *sections*: the moments at which the set of live buffers is maximal. Two
//! buffers are alive together exactly if they share a section.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use itertools::Itertools;
use smallvec::SmallVec;

use super::{Buffer, PackError, Violation, buffer, check};

/// A rectangle that an item occupies.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Piece {
    pub sections: Range<usize>,
    /// Counted from the item's offset. The end includes padding that no other item could use.
    pub bytes: Range<u64>,
}

/// A buffer that occupies some bytes at some time.
#[derive(Clone)]
pub(super) struct Item {
    /// Its index among the caller's buffers.
    pub buffer: usize,
    /// From its first piece to its last.
    pub sections: Range<usize>,
    pub size: u64,
    pub alignment: u64,
    pub pinned: Option<u64>,
    pub pieces: SmallVec<[Piece; 1]>,
}

impl Item {
    /// The first offset from `offset` on that its alignment allows.
    pub fn align(&self, offset: u64) -> u64 {
        align_up(offset, self.alignment)
    }
}

pub(super) struct Problem<'a> {
    pub buffers: &'a [Buffer],
    /// By first section, then longest and largest first.
    pub items: Vec<Item>,
    /// The bytes in use in each section, with padding.
    pub loads: Vec<u64>,
    /// The most padding that the topmost item of each section can leave outside the arena.
    pub overhangs: Vec<u64>,
    /// Every piece starts at a multiple of this.
    pub grain: u64,
    /// No arena is smaller than this, because a single buffer reaches it.
    pub least_size: u64,
    pub lower_bound: u64,
    /// The time of the section with the highest load.
    pub peak_time: i64,
}

impl<'a> Problem<'a> {
    pub fn new(buffers: &'a [Buffer]) -> Result<Self, PackError> {
        buffer::validate(buffers)
            .map_err(|(buffer, fault)| PackError::Invalid { buffer, fault })?;
        check_pins(buffers)?;
        let grain = grain(buffers);
        let (mut items, times) = cut_into_sections(buffers, grain);
        items.sort_by_key(|item| (item.sections.start, Reverse((item.sections.end, item.size))));
        let loads = loads(&items, times.len());
        let overhangs = overhangs(&items, times.len(), grain);

        let needs = loads.iter().zip(&overhangs).map(|(load, spare)| load.saturating_sub(*spare));
        let peak = needs.zip(times).min_by_key(|&(need, _)| Reverse(need));
        let (peak_load, peak_time) = peak.unwrap_or_default();
        let ends = buffers.iter().map(|buffer| buffer.pinned.unwrap_or(0) + buffer.size);
        let least_size = ends.max().unwrap_or(0);
        let lower_bound = peak_load.max(least_size);
        Ok(Self { buffers, items, loads, overhangs, grain, least_size, lower_bound, peak_time })
    }

    /// Only these items, given in rising order. The loads still count the others, and sections that
    /// differ only in those are merged.
    pub fn part(&self, items: &[usize]) -> Self {
        let mut items: Vec<_> = items.iter().map(|&item| self.items[item].clone()).collect();
        let pieces = items.iter().flat_map(|item| &item.pieces);
        let cuts = pieces.flat_map(|piece| [piece.sections.start, piece.sections.end]);
        let cuts: Vec<_> = cuts.sorted_unstable().dedup().collect();
        let renumber = |sections: &mut Range<usize>| {
            let number = |section| cuts.partition_point(|&cut| cut < section);
            *sections = number(sections.start)..number(sections.end);
        };
        for item in &mut items {
            renumber(&mut item.sections);
            item.pieces.iter_mut().for_each(|piece| renumber(&mut piece.sections));
        }
        let merge = |values: &[u64]| {
            let runs = cuts.windows(2).map(|cut| &values[cut[0]..cut[1]]);
            runs.map(|run| run.iter().copied().fold(0, u64::max)).collect()
        };
        Self { items, loads: merge(&self.loads), overhangs: merge(&self.overhangs), ..*self }
    }

    /// The arena that the items need at these offsets.
    pub fn arena_size(&self, offsets: &[u64]) -> u64 {
        let ends = self.items.iter().zip(offsets).map(|(item, offset)| offset + item.size);
        ends.fold(self.least_size, u64::max)
    }

    /// Turns an offset for each item into an offset for each buffer.
    pub fn buffer_offsets(&self, offsets: &[u64]) -> Vec<u64> {
        let mut all: Vec<_> =
            self.buffers.iter().map(|buffer| buffer.pinned.unwrap_or(0)).collect();
        for (item, &offset) in self.items.iter().zip(offsets) {
            all[item.buffer] = offset;
        }
        all
    }

    /// For each item, the highest load among the sections that it spans.
    pub fn pressures(&self) -> Vec<u64> {
        // Going backwards, the stack holds the sections that are higher than all before them.
        let mut records: Vec<usize> = Vec::new();
        let mut next = self.loads.len();
        let mut pressures = vec![0; self.items.len()];
        for (item, pressure) in self.items.iter().zip(&mut pressures).rev() {
            while next > item.sections.start {
                next -= 1;
                while records.pop_if(|last| self.loads[*last] <= self.loads[next]).is_some() {}
                records.push(next);
            }
            let highest = records.partition_point(|&section| section >= item.sections.end);
            *pressure = self.loads[records[highest]];
        }
        pressures
    }
}

/// Rounds up, without a division in the usual case.
pub(super) fn align_up(offset: u64, alignment: u64) -> u64 {
    if alignment.is_power_of_two() {
        (offset + (alignment - 1)) & !(alignment - 1)
    } else {
        offset.next_multiple_of(alignment)
    }
}

pub(super) fn gcd(mut a: u64, mut b: u64) -> u64 {
    while b != 0 && a != b {
        (a, b) = (b, a % b);
    }
    a
}

fn grain(buffers: &[Buffer]) -> u64 {
    let windows = buffers.iter().flat_map(|buffer| &buffer.gaps).flat_map(|gap| &gap.window);
    let alignments = buffers.iter().map(|buffer| buffer.alignment);
    alignments.chain(windows.map(|window| window.start)).fold(0, gcd).max(1)
}

fn check_pins(buffers: &[Buffer]) -> Result<(), PackError> {
    let pinned = buffers
        .iter()
        .enumerate()
        .filter_map(|(index, buffer)| buffer.pinned.map(|offset| (index, buffer.clone(), offset)));
    let (indices, pinned, offsets): (Vec<_>, Vec<_>, Vec<_>) = pinned.collect();
    match check(&pinned, &offsets, u64::MAX) {
        Err(Violation::Overlap { first, second, time }) => {
            Err(PackError::PinsOverlap { first: indices[first], second: indices[second], time })
        }
        _ => Ok(()),
    }
}

/// The items, and a time that lies in each section.
fn cut_into_sections(buffers: &[Buffer], grain: u64) -> (Vec<Item>, Vec<i64>) {
    let mut items = Vec::with_capacity(buffers.len());
    let mut starts = Vec::with_capacity(buffers.len());
    let mut ends = Vec::with_capacity(buffers.len());
    for (index, buffer) in buffers.iter().enumerate() {
        let mut pieces = SmallVec::new();
        buffer.pieces().for_each(|(when, bytes)| {
            starts.push((when.start, items.len(), pieces.len()));
            ends.push((when.end, items.len(), pieces.len()));
            pieces.push(Piece { sections: 0..0, bytes: bytes.start..align_up(bytes.end, grain) });
        });
        if !pieces.is_empty() {
            let Buffer { size, alignment, pinned, .. } = *buffer;
            items.push(Item { buffer: index, sections: 0..0, size, alignment, pinned, pieces });
        }
    }
    starts.sort_unstable_by_key(|event| event.0);
    ends.sort_unstable_by_key(|event| event.0);

    let mut times = Vec::new();
    let mut starts = starts.into_iter().peekable();
    for (end, item, piece) in ends {
        let mut last_start = None;
        while let Some((start, item, piece)) = starts.next_if(|event| event.0 < end) {
            items[item].pieces[piece].sections.start = times.len();
            last_start = Some(start);
        }
        times.extend(last_start);
        let item = &mut items[item];
        item.pieces[piece].sections.end = times.len();
        item.sections = item.pieces[0].sections.start..times.len();
    }
    (items, times)
}

fn loads(items: &[Item], sections: usize) -> Vec<u64> {
    let mut changes = vec![0i64; sections + 1];
    for Piece { sections, bytes } in items.iter().flat_map(|item| &item.pieces) {
        let length = (bytes.end - bytes.start).cast_signed();
        changes[sections.start] += length;
        changes[sections.end] -= length;
    }
    let running = changes[..sections].iter().scan(0, |load, change| {
        *load += change;
        Some(load.cast_unsigned())
    });
    running.collect()
}

fn overhangs(items: &[Item], sections: usize, grain: u64) -> Vec<u64> {
    let mut padded = BinaryHeap::new();
    let mut items = items.iter().peekable();
    let overhang = |section| {
        while let Some(item) = items.next_if(|item| item.sections.start == section) {
            let padding = align_up(item.size, grain) - item.size;
            if padding > 0 {
                padded.push((padding, item.sections.end));
            }
        }
        while padded.peek().is_some_and(|&(_, end)| end <= section) {
            padded.pop();
        }
        padded.peek().map_or(0, |&(padding, _)| padding)
    };
    (0..sections).map(overhang).collect()
}
