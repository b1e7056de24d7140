//! Packs in order of time, as a run-time allocator would, but knowing when each buffer dies.
//!
//! It takes O(n log n) on every input, and reaches the bound on chains and on buffers of one size.
//! It makes no use of gaps, nor of the room below pinned buffers.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use rustc_hash::FxHashMap;

use super::problem::{Item, Problem, align_up};

/// An offset for each item.
pub(super) fn sweep(problem: &Problem) -> Vec<u64> {
    let pin_ends = problem.items.iter().filter_map(|item| Some(item.pinned? + item.size));
    let bottom = align_up(pin_ends.max().unwrap_or(0), problem.grain);
    let top = align_up(problem.lower_bound, problem.grain).max(bottom);
    let mut arena = Arena { top, ..Arena::default() };
    arena.add_hole(bottom, top);

    let mut live = BinaryHeap::new();
    let place = |item: &Item| {
        if let Some(offset) = item.pinned {
            return offset;
        }
        while let Some(&Reverse((death, start, end))) = live.peek()
            && death <= item.sections.start
        {
            live.pop();
            arena.release(start, end);
        }
        let size = align_up(item.size, problem.grain);
        let offset = arena.take(item, size, problem.grain);
        live.push(Reverse((item.sections.end, offset, offset + size)));
        offset
    };
    problem.items.iter().map(place).collect()
}

#[derive(Default)]
struct Arena {
    top: u64,
    /// The end of each hole, by its start.
    holes: BTreeMap<u64, u64>,
    /// The length and start of each hole.
    by_length: BTreeSet<(u64, u64)>,
    /// When the live item that starts at an address dies.
    deaths_by_start: FxHashMap<u64, usize>,
    /// When the live item that ends at an address dies.
    deaths_by_end: FxHashMap<u64, usize>,
}

impl Arena {
    fn add_hole(&mut self, start: u64, end: u64) {
        if start < end {
            self.holes.insert(start, end);
            self.by_length.insert((end - start, start));
        }
    }

    fn remove_hole(&mut self, start: u64) -> Option<u64> {
        let end = self.holes.remove(&start)?;
        self.by_length.remove(&(end - start, start));
        Some(end)
    }

    /// Removes the hole that ends at `address`, if any, and returns where the free bytes start.
    fn remove_hole_below(&mut self, address: u64) -> u64 {
        match self.holes.range(..address).next_back() {
            Some((&start, &end)) if end == address => {
                self.remove_hole(start);
                start
            }
            _ => address,
        }
    }

    /// Takes the smallest hole that is sure to fit, or else grows the arena.
    fn take(&mut self, item: &Item, size: u64, grain: u64) -> u64 {
        let enough = size + (item.alignment - grain);
        let (start, end) =
            if let Some(&(length, start)) = self.by_length.range((enough, 0)..).next() {
                self.remove_hole(start);
                (start, start + length)
            } else {
                let start = self.remove_hole_below(self.top);
                self.top = self.top.max(item.align(start) + size);
                (start, self.top)
            };
        // Leaning on the neighbour that lives longer keeps the free bytes in one piece.
        let below = self.deaths_by_end.get(&start).unwrap_or(&usize::MAX);
        let above = self.deaths_by_start.get(&end).unwrap_or(&usize::MAX);
        let highest = (end - size) / item.alignment * item.alignment;
        let offset = if above > below { highest } else { item.align(start) };
        self.add_hole(start, offset);
        self.add_hole(offset + size, end);
        self.deaths_by_start.insert(offset, item.sections.end);
        self.deaths_by_end.insert(offset + size, item.sections.end);
        offset
    }

    fn release(&mut self, start: u64, end: u64) {
        self.deaths_by_start.remove(&start);
        self.deaths_by_end.remove(&end);
        let start = self.remove_hole_below(start);
        let end = self.remove_hole(end).unwrap_or(end);
        self.add_hole(start, end);
    }
}
