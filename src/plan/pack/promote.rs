//! Improves a first-fit order by trial: the items that end up too high go earlier the next time.
//!
//! Unlike the exact search, it needs only near-linear time and memory for each trial.

use fastrand::Rng;

use super::greedy::first_fit;
use super::occupancy::Occupancy;
use super::problem::Problem;

/// A walk through orders returns to its best one after this many trials without gain.
const PATIENCE: u32 = 16;

pub(super) struct Promoter {
    occupancy: Occupancy,
    order: Vec<usize>,
    best_order: Vec<usize>,
    best_size: u64,
    trials_without_gain: u32,
    rng: Rng,
}

impl Promoter {
    pub fn new(problem: &Problem, order: Vec<usize>, rng: Rng) -> Self {
        Self {
            occupancy: Occupancy::new(problem),
            best_order: order.clone(),
            order,
            best_size: u64::MAX,
            trials_without_gain: 0,
            rng,
        }
    }

    /// Packs in the current order and derives the next from it. Also returns the steps taken.
    pub fn trial(
        &mut self,
        problem: &Problem,
        goal: u64,
        give_up: &dyn Fn(u64) -> bool,
    ) -> (Option<Vec<u64>>, u64) {
        let offsets = first_fit(problem, &mut self.occupancy, &self.order, &|steps, _| give_up(steps));
        if let Some(offsets) = &offsets {
            self.learn(problem, offsets, goal);
        }
        (offsets, self.occupancy.steps)
    }

    fn learn(&mut self, problem: &Problem, offsets: &[u64], goal: u64) {
        let size = problem.arena_size(offsets);
        self.trials_without_gain += 1;
        if size <= self.best_size {
            if size < self.best_size {
                self.trials_without_gain = 0;
            }
            self.best_size = size;
            self.best_order.clone_from(&self.order);
        } else if self.trials_without_gain > PATIENCE {
            self.trials_without_gain = 0;
            self.order.clone_from(&self.best_order);
            return;
        }
        let too_high = self.rng.u64(goal.min(self.best_size - 1)..self.best_size);
        let pinned = self.order.partition_point(|&item| problem.items[item].pinned.is_some());
        let mut position = 0;
        let mut keyed: Vec<_> = self.order[pinned..].iter().map(|&item| {
            position += 1;
            let promoted = offsets[item] + problem.items[item].size > too_high;
            (if promoted { self.rng.u64(0..position) } else { position }, item)
        }).collect();
        keyed.sort_by_key(|&(position, _)| position);
        self.order.splice(pinned.., keyed.into_iter().map(|(_, item)| item));
    }
}
