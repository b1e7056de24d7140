//! An exact search for a packing within a given capacity.
//!
//! It builds packings from the bottom up. Each decision takes a valley of the skyline and either
//! puts an item on its floor, or rules that out. A dead end jumps back to the last decision that
//! touched the sections at fault, so unrelated stretches of time are never searched in combination.
//! Restarts change the strategy, keep what worked far from the dead end, and grow without limit.

mod choice;
mod skyline;

use std::ops::Range;

use fastrand::Rng;

use self::choice::Chooser;
use self::skyline::{Conflict, Decision, Skyline};
use super::problem::Problem;

/// The dead ends that the shortest run may meet.
const RESTART_UNIT: u64 = 100;

/// Bounds the memory: the search lists the items of each section, at four bytes an entry.
const MAX_ENTRIES: u64 = 1 << 24;

/// The items of each section. It does not change, so threads share it.
pub(super) struct Index {
    members: Vec<Vec<u32>>,
    /// The first item that starts in or after each section.
    first_item: Vec<u32>,
}

impl Index {
    /// Roughly the steps that one complete packing takes, unless the problem is too large.
    pub fn steps_per_packing(problem: &Problem) -> Option<u64> {
        let entries: u64 = problem.items.iter().map(|item| item.sections.len() as u64).sum();
        let scans = problem.items.len() as u64 * problem.loads.len() as u64;
        (entries <= MAX_ENTRIES).then_some(16 * entries + scans)
    }

    pub fn new(problem: &Problem) -> Self {
        let mut index = Self { members: Vec::new(), first_item: vec![0] };
        let mut live = Vec::new();
        let mut arrivals = (0..).zip(&problem.items).peekable();
        for section in 0..problem.loads.len() {
            live.retain(|&item| problem.items[item as usize].sections.end > section);
            while let Some((item, _)) = arrivals.next_if(|(_, item)| item.sections.start == section)
            {
                live.push(item);
            }
            index.members.push(live.clone());
            index
                .first_item
                .push(arrivals.peek().map_or(problem.items.len() as u32, |next| next.0));
        }
        index
    }

    fn members(&self, section: usize) -> impl Iterator<Item = usize> {
        self.members[section].iter().map(|&item| item as usize)
    }

    fn starting_in(&self, sections: Range<usize>) -> Range<usize> {
        self.first_item[sections.start] as usize..self.first_item[sections.end] as usize
    }

    /// The items that span any of `sections`.
    fn meeting(&self, sections: &Range<usize>) -> impl Iterator<Item = usize> {
        self.members(sections.start).chain(self.starting_in(sections.start + 1..sections.end))
    }
}

pub(super) enum Outcome {
    /// An offset for each item.
    Fit(Vec<u64>),
    /// The search is complete and found nothing.
    Exhausted,
    GaveUp,
}

/// Whether [`Outcome::Exhausted`] is a proof. The search extends each window down to its buffer's
/// offset, so it misses packings that use the room below one.
pub(super) fn is_exact(problem: &Problem) -> bool {
    problem.items.iter().flat_map(|item| &item.pieces).all(|piece| piece.bytes.start == 0)
}

/// Searches until `give_up`, which is told the steps taken, says so. Also returns those steps.
pub(super) fn search(
    problem: &Problem,
    index: &Index,
    capacity: u64,
    rng: Rng,
    give_up: &dyn Fn(u64) -> bool,
) -> (Outcome, u64) {
    let Some(skyline) = Skyline::new(problem, index, capacity) else {
        return (Outcome::Exhausted, problem.items.len() as u64);
    };
    let mut search = Search { skyline, chooser: Chooser::new(problem, rng) };
    let mut run = 0;
    loop {
        run += 1;
        search.chooser.vary(problem, run);
        if let Some(outcome) = search.run(RESTART_UNIT * luby(run), give_up) {
            return (outcome, search.skyline.steps);
        }
    }
}

struct Search<'a> {
    skyline: Skyline<'a>,
    chooser: Chooser,
}

impl Search<'_> {
    /// Searches from the empty arena, and returns to it if there are too many dead ends.
    fn run(&mut self, mut dead_ends_left: u64, give_up: &dyn Fn(u64) -> bool) -> Option<Outcome> {
        while !give_up(self.skyline.steps) {
            let Some(item) = self.chooser.next_item(&mut self.skyline) else {
                return Some(Outcome::Fit(self.skyline.offsets()));
            };
            let mut result = self.skyline.advance(item);
            while let Err(conflict) = result {
                self.chooser.blame(&conflict);
                if dead_ends_left == 0 {
                    self.chooser.forget_around(&self.skyline, conflict.start);
                    while self.skyline.undo().is_some() {}
                    return None;
                }
                dead_ends_left -= 1;
                let Some((culprit, conflict)) = self.jump_back(conflict) else {
                    return Some(Outcome::Exhausted);
                };
                self.chooser.retract(culprit, &conflict);
                result = self.skyline.lift(culprit, conflict);
            }
        }
        Some(Outcome::GaveUp)
    }

    /// Undoes decisions up to the last placement that had a part in the conflict.
    fn jump_back(&mut self, mut conflict: Conflict) -> Option<(usize, Conflict)> {
        loop {
            let (decision, touched) = self.skyline.undo()?;
            if overlap(&touched, &conflict) {
                match decision {
                    Decision::Placed { item, .. } => return Some((item, conflict)),
                    Decision::Lifted { reason } => conflict = hull(&conflict, &reason),
                }
            }
        }
    }
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

fn hull(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.min(b.start)..a.end.max(b.end)
}

/// Luby's sequence 1, 1, 2, 1, 1, 2, 4, …, from position 1.
fn luby(mut position: u64) -> u64 {
    while !(position + 1).is_power_of_two() {
        position -= (1 << position.ilog2()) - 1;
    }
    position.div_ceil(2)
}
