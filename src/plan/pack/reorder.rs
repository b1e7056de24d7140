//! Improves a first-fit order by trial and error, keeping each change that does no harm.
//!
//! A trial takes near-linear time and memory, so this also serves where the exact search is too slow.

use std::cmp::Reverse;

use fastrand::Rng;

use super::greedy::{Order, first_fit};
use super::occupancy::Occupancy;
use super::problem::{Item, Problem};
use super::search::{Index, Outcome, search};

/// After this many trials without gain, it starts again from another order.
const PATIENCE: u32 = 200;

/// The most items that one change hands to the exact search.
const MAX_CORE: usize = 512;

/// The steps that this search may take for each item of the whole problem: about one more trial.
const CORE_STEPS: u64 = 256;

/// What a trial takes besides packing: to allocate, and to sort each item.
const SETUP_STEPS: u64 = 1024;
const SORTING_STEPS: u64 = 32;

pub(super) struct Reorderer<'a> {
    problem: &'a Problem<'a>,
    occupancy: Occupancy,
    rng: Rng,
    order: Vec<usize>,
    /// What first fit makes of `order`, once that is known.
    offsets: Option<Vec<u64>>,
    trials_without_gain: u32,
    /// The work done in the current trial.
    steps: u64,
}

impl<'a> Reorderer<'a> {
    pub fn new(problem: &'a Problem, order: Order, rng: Rng) -> Self {
        let (occupancy, order) = (Occupancy::new(problem), order.sort(problem));
        Self { problem, occupancy, rng, order, offsets: None, trials_without_gain: 0, steps: 0 }
    }

    /// Tries one change. Returns the offsets, if they are no worse, and the steps taken.
    pub fn trial(&mut self, goal: u64, give_up: &dyn Fn(u64) -> bool) -> (Option<Vec<u64>>, u64) {
        let problem = self.problem;
        self.steps = SETUP_STEPS + SORTING_STEPS * self.order.len() as u64;
        self.trials_without_gain += 1;
        if self.trials_without_gain > PATIENCE {
            let order = Order::ALL[self.below(Order::ALL.len())];
            (self.order, self.offsets) = (order.sort(problem), None);
        }
        let size = self.offsets.as_ref().map_or(u64::MAX, |offsets| problem.arena_size(offsets));
        let mut order = self.order.clone();
        if let Some(offsets) = self.offsets.clone() {
            let too_high = self.rng.u64(goal.min(size - 1)..size);
            match self.below(6) {
                0 => self.flip(&mut order, &offsets),
                1 => self.promote(&mut order, &offsets, too_high),
                2 | 3 => self.restack(&mut order, &offsets, too_high),
                4 => self.repack_largest(&mut order, goal, give_up),
                _ => self.repack_largest(&mut order, too_high, give_up),
            }
            order.sort_by_key(|&item| problem.items[item].pinned.is_none());
        }
        let give_up = |steps, reached| reached > size || give_up(self.steps + steps);
        let offsets = first_fit(problem, &mut self.occupancy, &order, &give_up);
        if let Some(offsets) = &offsets {
            if problem.arena_size(offsets) < size {
                self.trials_without_gain = 0;
            }
            (self.order, self.offsets) = (order, Some(offsets.clone()));
        }
        (offsets, self.steps + self.occupancy.steps)
    }

    /// A random number that does not depend on the width of `usize`.
    fn below(&mut self, limit: usize) -> usize {
        self.rng.u64(..limit as u64) as usize
    }

    fn crosses(&self, item: usize, offsets: &[u64], height: u64) -> bool {
        (offsets[item]..offsets[item] + self.problem.items[item].size).contains(&height)
    }

    /// Turns the packing upside down, so that items drop into the holes that were above them.
    fn flip(&self, order: &mut [usize], offsets: &[u64]) {
        order.sort_by_cached_key(|&item| Reverse(offsets[item] + self.problem.items[item].size));
    }

    /// Moves the items that cross a height towards the front.
    fn promote(&mut self, order: &mut Vec<usize>, offsets: &[u64], height: u64) {
        let share = self.rng.f64();
        let mut ranked: Vec<_> = order.drain(..).enumerate().collect();
        for (position, item) in &mut ranked {
            if self.crosses(*item, offsets, height) {
                *position = (*position as f64 * share) as usize;
            }
        }
        ranked.sort_by_key(|&(position, _)| position);
        order.extend(ranked.into_iter().map(|(_, item)| item));
    }

    /// Takes an item that crosses a height, and a moment of its life. It and the items then alive
    /// that are no smaller go first, and so form a stack without holes.
    fn restack(&mut self, order: &mut [usize], offsets: &[u64], height: u64) {
        let items = &self.problem.items;
        let crossing: Vec<_> =
            (0..items.len()).filter(|&item| self.crosses(item, offsets, height)).collect();
        if crossing.is_empty() {
            return;
        }
        let culprit = &items[crossing[self.below(crossing.len())]];
        let section = culprit.sections.start + self.below(culprit.sections.len());
        let ranks: [fn(&Item) -> usize; 3] = [
            |item| item.sections.len(),
            |item| item.sections.end,
            |item| usize::MAX - item.sections.start,
        ];
        let rank = ranks[self.below(ranks.len())];
        order.sort_by_cached_key(|&index| {
            let item = &items[index];
            let is_stacked = item.sections.contains(&section) && item.size >= culprit.size;
            Reverse(is_stacked.then(|| rank(item)))
        });
    }

    /// Packs the largest items by search, leaving room for the others on top, and puts them first.
    /// Holes among the largest items are the ones that first fit cannot make up for.
    fn repack_largest(
        &mut self,
        order: &mut [usize],
        capacity: u64,
        give_up: &dyn Fn(u64) -> bool,
    ) {
        let items = &self.problem.items;
        let scale = 2 << self.below(MAX_CORE.ilog2() as usize - 1);
        let count = items.len().min(scale + self.below(scale));
        let mut core = order.to_vec();
        core.select_nth_unstable_by_key(count - 1, |&item| (Reverse(items[item].size), item));
        core.truncate(count);
        core.sort_unstable();

        let part = self.problem.part(&core);
        if Index::steps_per_packing(&part).is_none() {
            return;
        }
        let allowance = CORE_STEPS * items.len() as u64;
        let give_up = |steps| steps > allowance || give_up(steps);
        let (outcome, steps) =
            search(&part, &Index::new(&part), capacity, self.rng.fork(), &give_up);
        self.steps += steps;
        if let Outcome::Fit(offsets) = outcome {
            order.sort_by_cached_key(|item| {
                core.binary_search(item).map_or(u64::MAX, |at| offsets[at])
            });
        }
    }
}
