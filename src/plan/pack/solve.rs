//! Runs the algorithms from the cheapest to the dearest, until one is good enough.

use super::greedy::{Order, first_fit};
use super::occupancy::Occupancy;
use super::problem::Problem;
use super::sweep::sweep;
use super::{Options, Packing};

const FIRST_FIT_STEPS_PER_ITEM: u64 = 4096;

pub(super) fn solve(problem: &Problem, options: &Options) -> Packing {
    let goal = options.budget.unwrap_or(0).max(problem.lower_bound);
    let mut best = sweep(problem);
    let mut arena_size = problem.arena_size(&best);
    let allowance = FIRST_FIT_STEPS_PER_ITEM * problem.items.len() as u64;
    for order in Order::ALL {
        if arena_size <= goal {
            break;
        }
        let give_up = |steps, size| steps > allowance || size >= arena_size;
        let mut occupancy = Occupancy::new(problem);
        if let Some(offsets) = first_fit(problem, &mut occupancy, &order.sort(problem), &give_up) {
            arena_size = problem.arena_size(&offsets);
            best = offsets;
        }
    }
    Packing {
        offsets: problem.buffer_offsets(&best),
        arena_size,
        lower_bound: problem.lower_bound,
        optimal: arena_size == problem.lower_bound,
        peak_time: problem.peak_time,
    }
}
