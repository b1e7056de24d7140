//! Which bytes are taken in which sections, and the lowest offset that is free for an item.
//!
//! A segment tree over the sections. Each node keeps its byte ranges merged, so a query steps over
//! a solid stack of buffers at once, and no list of conflicting pairs is ever built.

use std::ops::Range;

use smallvec::SmallVec;

use super::problem::{Item, Problem};

/// Sorted byte ranges, as start and end, that neither overlap nor touch.
type Ranges = SmallVec<[(u64, u64); 1]>;

#[derive(Clone, Default)]
struct Node {
    /// Taken in all sections of the node, by pieces that do not cover its parent.
    throughout: Ranges,
    /// Taken by those pieces and by the ones that are stored below it.
    sometime: Ranges,
}

pub(super) struct Occupancy {
    /// A node of level `k` stands for 2^k sections. Levels wider than every piece are left out.
    levels: Vec<Vec<Node>>,
    /// The work done since the last [`Self::clear`].
    pub steps: u64,
}

/// Ranges that a piece must avoid, from the first that may still matter.
struct Obstacles<'a> {
    ranges: &'a [(u64, u64)],
    piece: &'a Range<u64>,
}

impl Occupancy {
    pub fn new(problem: &Problem) -> Self {
        let longest = problem.items.iter().map(|item| item.sections.len()).max().unwrap_or(1);
        let level =
            |level: u32| vec![Node::default(); problem.loads.len().div_ceil(1usize << level)];
        Self { levels: (0..=longest.ilog2()).map(level).collect(), steps: 0 }
    }

    pub fn clear(&mut self) {
        for node in self.levels.iter_mut().flatten() {
            node.throughout.clear();
            node.sometime.clear();
        }
        self.steps = 0;
    }

    pub fn insert(&mut self, item: &Item, offset: u64) {
        for piece in &item.pieces {
            let (start, end) = (offset + piece.bytes.start, offset + piece.bytes.end);
            visit(&piece.sections, self.levels.len(), |level, index, covered| {
                let node = &mut self.levels[level][index];
                self.steps += merge(&mut node.sometime, start, end);
                if covered && level > 0 {
                    self.steps += merge(&mut node.throughout, start, end);
                }
            });
        }
    }

    pub fn lowest_free(&mut self, item: &Item) -> u64 {
        let mut all = SmallVec::<[Obstacles; 32]>::new();
        for piece in &item.pieces {
            visit(&piece.sections, self.levels.len(), |level, index, covered| {
                let node = &self.levels[level][index];
                let ranges = if covered { &node.sometime } else { &node.throughout };
                if !ranges.is_empty() {
                    all.push(Obstacles { ranges, piece: &piece.bytes });
                }
            });
        }
        let mut offset = 0;
        loop {
            let before = offset;
            for Obstacles { ranges, piece } in all.iter_mut().rev() {
                while let [(start, end), rest @ ..] = *ranges
                    && *start < offset + piece.end
                {
                    if *end > offset + piece.start {
                        offset = item.align(end - piece.start);
                    }
                    *ranges = rest;
                    self.steps += 1;
                }
            }
            self.steps += all.len() as u64;
            if offset == before {
                return offset;
            }
        }
    }
}

/// Calls `action(level, index, covered)` on the largest nodes that `sections` covers, and on the
/// nodes that it covers in part.
fn visit(sections: &Range<usize>, levels: usize, mut action: impl FnMut(usize, usize, bool)) {
    let covers = |level: usize, index: usize| {
        sections.start <= index << level && (index + 1) << level <= sections.end
    };
    let (mut low, mut high) = (sections.start, sections.end);
    for level in 0..levels {
        let (first, last) = (sections.start >> level, (sections.end - 1) >> level);
        if !covers(level, first) {
            action(level, first, false);
        }
        if last != first && !covers(level, last) {
            action(level, last, false);
        }
        if low < high && low % 2 == 1 {
            action(level, low, true);
            low += 1;
        }
        if low < high && high % 2 == 1 {
            high -= 1;
            action(level, high, true);
        }
        (low, high) = (low / 2, high / 2);
    }
}

/// Adds a range, and returns the steps that this took.
fn merge(ranges: &mut Ranges, start: u64, end: u64) -> u64 {
    let first = ranges.partition_point(|range| range.1 < start);
    let touched = ranges[first..].iter().take_while(|range| range.0 <= end).count();
    if touched == 0 {
        ranges.insert(first, (start, end));
    } else {
        ranges[first] = (start.min(ranges[first].0), end.max(ranges[first + touched - 1].1));
        if touched > 1 {
            ranges.drain(first + 1..first + touched);
        }
    }
    let moved = if touched == 1 { 0 } else { ranges.len() - first };
    8 + moved as u64 / 8
}
