//! Reordering the tasks around a peak, by dynamic programming over the sets that have run.

use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::problem::Problem;

/// A set of a window's tasks, one bit each.
type Set = u128;

/// Windows are tried at these sizes, the cheapest first.
const WINDOW_SIZES: [usize; 3] = [16, 48, Set::BITS as usize];
/// The search is exact until more sets than this have one size, and then keeps the lightest.
const BEAM_WIDTH: usize = 256;
/// All windows of a graph together try no more moves than this, which takes a few milliseconds.
const MAX_MOVES: usize = 400_000;

/// Lowers the highest step of `order` again and again, until it is at most `goal` or stays.
pub(super) fn lower_peaks(problem: &Problem, order: &mut [usize], goal: u64) {
    let (mut profile, mut moves) = (problem.profile(order), 0);
    while moves < MAX_MOVES {
        let Some((step, &(_, peak))) =
            profile.iter().enumerate().min_by_key(|(_, (_, during))| Reverse(*during))
        else {
            return;
        };
        let reorder = |size: usize| {
            let start = step.saturating_sub(size / 2).min(order.len().saturating_sub(size));
            let steps = start..order.len().min(start + size);
            Some((
                steps.clone(),
                Window::new(problem, order, steps).search(profile[start].0, peak, &mut moves)?,
            ))
        };
        let Some((steps, tasks)) =
            (peak > goal).then(|| WINDOW_SIZES.into_iter().find_map(reorder)).flatten()
        else {
            return;
        };
        order[steps].copy_from_slice(&tasks);
        profile = problem.profile(order);
        moves += order.len() / 4;
    }
}

struct Window<'a> {
    problem: &'a Problem,
    tasks: Vec<usize>,
    /// For each of the window's tasks, those in the window that it must follow.
    preds: Vec<Set>,
    /// For each store that the window is the last to touch, the tasks in it that do.
    last_holders: FxHashMap<usize, Set>,
}

#[derive(Clone, Copy)]
struct State {
    done: Set,
    alive: u64,
    peak: u64,
    /// The task that ran last, and the position of the state before it in its layer.
    came_by: (usize, usize),
}

impl<'a> Window<'a> {
    fn new(problem: &'a Problem, order: &[usize], steps: Range<usize>) -> Self {
        let tasks = order[steps.clone()].to_vec();
        let bit_of: FxHashMap<usize, Set> =
            tasks.iter().enumerate().map(|(bit, &task)| (task, 1 << bit)).collect();
        let preds = tasks
            .iter()
            .map(|&task| problem.tasks[task].preds.iter().filter_map(|pred| bit_of.get(pred)).sum())
            .collect();
        let mut holders: FxHashMap<usize, (Set, usize)> = FxHashMap::default();
        for &task in &tasks {
            problem.tasks[task]
                .touches
                .iter()
                .for_each(|&store| holders.entry(store).or_default().0 |= bit_of[&task]);
        }
        for store in order[..steps.end].iter().flat_map(|&task| &problem.tasks[task].touches) {
            holders.entry(*store).and_modify(|(_, count)| *count += 1);
        }
        let ending = holders
            .into_iter()
            .filter(|(store, (_, count))| *count == problem.stores[*store].holders);
        Self {
            problem,
            tasks,
            preds,
            last_holders: ending.map(|(store, (set, _))| (store, set)).collect(),
        }
    }

    /// The order of the window with the lowest peak, if that is below `limit`.
    fn search(&self, alive: u64, limit: u64, moves: &mut usize) -> Option<Vec<usize>> {
        let mut layers = vec![vec![State { done: 0, alive, peak: 0, came_by: (0, 0) }]];
        while layers.len() <= self.tasks.len() {
            let mut next: Vec<State> = Vec::new();
            for (position, state) in layers.last()?.iter().enumerate() {
                let first = next.len();
                for after in self
                    .successors(state, position)
                    .inspect(|_| *moves += 1)
                    .filter(|after| after.peak < limit)
                {
                    // A task that raises neither what is alive nor the peak may as well run now.
                    if after.alive <= state.alive && after.peak <= state.peak.max(state.alive) {
                        next.truncate(first);
                        next.push(after);
                        break;
                    }
                    next.push(after);
                }
            }
            next.sort_unstable_by_key(|state| (state.done, state.peak, state.came_by));
            next.dedup_by_key(|state| state.done);
            next.sort_by_key(|state| (state.alive, state.peak));
            next.truncate(BEAM_WIDTH);
            (!next.is_empty() && *moves < MAX_MOVES).then(|| layers.push(next))?;
        }
        let mut position = 0;
        let step_back = |layer: &Vec<State>| {
            let task;
            (task, position) = layer[position].came_by;
            self.tasks[task]
        };
        Some(layers[1..].iter().rev().map(step_back).collect_vec().into_iter().rev().collect())
    }

    fn successors(&self, state: &State, position: usize) -> impl Iterator<Item = State> {
        let is_ready =
            |&task: &usize| state.done >> task & 1 == 0 && self.preds[task] & !state.done == 0;
        (0..self.tasks.len()).filter(is_ready).map(move |task| {
            let done = state.done | 1 << task;
            let (added, freed) = self.problem.cost(self.tasks[task], |store| {
                self.last_holders.get(&store).is_some_and(|set| set & !done == 0)
            });
            let (alive, during) = (
                state.alive.saturating_add_signed(added - freed),
                state.alive.saturating_add_signed(added),
            );
            State { done, alive, peak: state.peak.max(during), came_by: (task, position) }
        })
    }
}
