//! A partial packing, what follows from it, and how to take it back.
//!
//! If anything fits, so does a packing whose offsets have the least sum. In that one every item is
//! pinned, at offset 0 or resting on another, and none could drop into a hole below it. The rules
//! here discard only packings that are not of this kind.

use std::ops::Range;

use super::{Index, hull};
use crate::plan::pack::problem::{Item, Problem};

/// The `lowest` offset of a placed item, and the floor of a section that has no other items left.
pub(super) const DONE: u64 = u64::MAX;

/// Sections whose items cannot all be placed, whatever happens to the other items.
pub(super) type Conflict = Range<usize>;

pub(super) enum Decision {
    Placed {
        item: usize,
        offset: u64,
    },
    /// An item was kept off a valley's floor, because of the items in these sections.
    Lifted {
        reason: Conflict,
    },
}

struct Frame {
    decision: Decision,
    /// The sections of all items that the decision changed.
    touched: Range<usize>,
    item_changes: usize,
    floor_changes: usize,
}

pub(super) struct Skyline<'a> {
    pub items: &'a [Item],
    pub index: &'a Index,
    pub capacity: u64,
    pub steps: u64,
    /// For each item, the lowest offset that it may still take.
    pub lowest: Vec<u64>,
    /// For each item, the offset at which it would rest on the placed ones.
    resting: Vec<u64>,
    /// For each section, the least `lowest` among its items.
    pub floors: Vec<u64>,
    /// For each section, the item that last set the floor. While it stays there, so does the floor.
    witnesses: Vec<usize>,
    /// For each section, the highest floor that leaves room for its unplaced items.
    ceilings: Vec<u64>,
    /// For each section, how many unplaced items it shares with the one before.
    pub links: Vec<u32>,
    frames: Vec<Frame>,
    /// An item with its earlier `lowest` and `resting`.
    item_changes: Vec<(usize, u64, u64)>,
    /// A section with its earlier floor.
    floor_changes: Vec<(usize, u64)>,
}

impl<'a> Skyline<'a> {
    /// The empty arena, unless it is plain that the items do not fit.
    pub fn new(problem: &'a Problem, index: &'a Index, capacity: u64) -> Option<Self> {
        let sections = problem.loads.len();
        let rooms = problem.overhangs.iter().zip(&problem.loads);
        let ceilings = rooms.map(|(overhang, &load)| (capacity + overhang).checked_sub(load));
        let mut ceilings: Vec<_> = ceilings.collect::<Option<_>>()?;
        let mut links = vec![0; sections + 1];
        for item in &problem.items {
            for piece in item.pieces.iter().filter(|piece| piece.bytes.start > 0) {
                for ceiling in &mut ceilings[piece.sections.clone()] {
                    *ceiling = ceiling.checked_sub(piece.bytes.start)?;
                }
            }
            links[item.sections.clone()][1..].iter_mut().for_each(|count| *count += 1);
        }
        let lowest: Vec<_> = problem.items.iter().map(|item| item.pinned.unwrap_or(0)).collect();
        let mut skyline = Self {
            items: &problem.items,
            index,
            capacity,
            steps: 0,
            resting: lowest.clone(),
            lowest,
            floors: vec![DONE; sections],
            witnesses: vec![0; sections],
            ceilings,
            links,
            frames: Vec::new(),
            item_changes: Vec::new(),
            floor_changes: Vec::new(),
        };
        (0..sections).try_for_each(|section| skyline.find_floor(section)).ok()?;
        (capacity >= problem.least_size).then_some(skyline)
    }

    /// Whether the item could be placed at `floor` without floating.
    pub fn rests_at(&self, item: usize, floor: u64) -> bool {
        self.lowest[item] == floor && self.resting[item] == floor
    }

    /// The bytes that an unfinished section can still waste.
    pub fn slack(&self, section: usize) -> u64 {
        self.ceilings[section] - self.floors[section]
    }

    /// The sections that unplaced items link to this one.
    pub fn component(&self, section: usize) -> Range<usize> {
        let before = self.links[..=section].iter().rev().take_while(|&&count| count > 0).count();
        let after = self.links[section + 1..].iter().take_while(|&&count| count > 0).count();
        section - before..section + 1 + after
    }

    /// The offset of each item, once all are placed.
    pub fn offsets(&self) -> Vec<u64> {
        let mut offsets = vec![0; self.items.len()];
        for frame in &self.frames {
            if let Decision::Placed { item, offset } = frame.decision {
                offsets[item] = offset;
            }
        }
        offsets
    }

    /// Places an item that lies on a valley's floor, or lifts it if it would float there.
    pub fn advance(&mut self, item: usize) -> Result<(), Conflict> {
        if self.lowest[item] == self.resting[item] {
            self.place(item)
        } else {
            self.lift(item, self.items[item].sections.clone())
        }
    }

    fn place(&mut self, item: usize) -> Result<(), Conflict> {
        let (placed, offset) = (&self.items[item], self.lowest[item]);
        let mut frame = self.frame(Decision::Placed { item, offset }, placed);
        self.set(item, DONE, DONE);
        self.account(placed, true);
        let mut stuck = None;
        for other in self.index.meeting(&placed.sections) {
            self.steps += 1;
            if self.resting[other] == DONE {
                continue;
            }
            let above = &self.items[other];
            if let Some(top) = stacked(placed, offset, above)
                && top > self.resting[other]
            {
                self.set(other, top.max(self.lowest[other]), top);
                frame.touched = hull(&frame.touched, &above.sections);
                if !self.may_rise(above, top) {
                    stuck = Some(above.sections.start.max(placed.sections.start));
                }
            }
        }
        let touched = frame.touched.clone();
        self.frames.push(frame);
        stuck.map_or_else(|| self.update_floors(touched), |section| Err(section..section + 1))
    }

    /// Rules out an item's lowest offset, which is a valley's floor. The item must then rest on one
    /// that is not placed yet.
    pub fn lift(&mut self, item: usize, reason: Conflict) -> Result<(), Conflict> {
        let lifted = &self.items[item];
        let reason = hull(&reason, &lifted.sections);
        let (mut next, mut leaves_hole) = (DONE, true);
        for other in self.index.meeting(&lifted.sections) {
            self.steps += 1;
            if other != item && self.lowest[other] != DONE {
                let (neighbour, lowest) = (&self.items[other], self.lowest[other]);
                next = next.min(stacked(neighbour, lowest, lifted).unwrap_or(DONE));
                leaves_hole &= stacked(lifted, self.resting[item], neighbour) <= Some(lowest);
            }
        }
        if leaves_hole || !self.may_rise(lifted, next) {
            return Err(reason);
        }
        self.frames.push(self.frame(Decision::Lifted { reason }, lifted));
        // What fails for an item fails for its twins.
        let (start, floor) = (lifted.sections.start, self.lowest[item]);
        for other in self.index.starting_in(start..start + 1) {
            if self.lowest[other] == floor && are_twins(lifted, &self.items[other]) {
                self.set(other, next, self.resting[other]);
            }
        }
        self.update_floors(lifted.sections.clone())
    }

    /// Takes back the last decision, and returns it with the sections that it touched.
    pub fn undo(&mut self) -> Option<(Decision, Range<usize>)> {
        let frame = self.frames.pop()?;
        for (item, lowest, resting) in self.item_changes.drain(frame.item_changes..).rev() {
            (self.lowest[item], self.resting[item]) = (lowest, resting);
        }
        for (section, floor) in self.floor_changes.drain(frame.floor_changes..).rev() {
            self.floors[section] = floor;
        }
        if let Decision::Placed { item, .. } = frame.decision {
            self.account(&self.items[item], false);
        }
        Some((frame.decision, frame.touched))
    }

    fn frame(&self, decision: Decision, item: &Item) -> Frame {
        Frame {
            decision,
            touched: item.sections.clone(),
            item_changes: self.item_changes.len(),
            floor_changes: self.floor_changes.len(),
        }
    }

    fn may_rise(&self, item: &Item, offset: u64) -> bool {
        item.pinned.is_none() && offset <= self.capacity - item.size
    }

    fn set(&mut self, item: usize, lowest: u64, resting: u64) {
        self.steps += 4;
        self.item_changes.push((item, self.lowest[item], self.resting[item]));
        (self.lowest[item], self.resting[item]) = (lowest, resting);
    }

    /// Takes an item out of the unplaced ones, or puts it back.
    fn account(&mut self, item: &Item, placed: bool) {
        for piece in &item.pieces {
            for ceiling in &mut self.ceilings[piece.sections.clone()] {
                *ceiling =
                    if placed { *ceiling + piece.bytes.end } else { *ceiling - piece.bytes.end };
            }
        }
        for count in &mut self.links[item.sections.clone()][1..] {
            *count = if placed { *count - 1 } else { *count + 1 };
        }
    }

    fn update_floors(&mut self, sections: Range<usize>) -> Result<(), Conflict> {
        self.steps += sections.len() as u64;
        for section in sections {
            if self.lowest[self.witnesses[section]] != self.floors[section] {
                self.find_floor(section)?;
            }
        }
        Ok(())
    }

    fn find_floor(&mut self, section: usize) -> Result<(), Conflict> {
        self.steps += self.index.members[section].len() as u64;
        let witness = self.index.members(section).min_by_key(|&item| self.lowest[item]);
        let Some(witness) = witness else { return Ok(()) };
        self.witnesses[section] = witness;
        let floor = self.lowest[witness];
        if floor != self.floors[section] {
            self.floor_changes.push((section, self.floors[section]));
            self.floors[section] = floor;
        }
        if floor != DONE && floor > self.ceilings[section] {
            return Err(section..section + 1);
        }
        Ok(())
    }
}

/// The offset at which `above` rests on `below`, whose spans overlap, unless gaps keep them apart.
fn stacked(below: &Item, offset: u64, above: &Item) -> Option<u64> {
    let height = match (&below.pieces[..], &above.pieces[..]) {
        ([only], [_]) => only.bytes.end,
        (lower, upper) => {
            let shared = lower.iter().filter(|piece| {
                let next =
                    upper.partition_point(|other| other.sections.end <= piece.sections.start);
                upper.get(next).is_some_and(|other| other.sections.start < piece.sections.end)
            });
            shared.map(|piece| piece.bytes.end).max()?
        }
    };
    Some(above.align(offset + height))
}

fn are_twins(a: &Item, b: &Item) -> bool {
    (a.size, a.alignment, a.pinned) == (b.size, b.alignment, b.pinned) && a.pieces == b.pieces
}
