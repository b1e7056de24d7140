//! Runs the algorithms from the cheapest to the dearest, until one is good enough.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::Instant;

use fastrand::Rng;

use super::greedy::{Order, first_fit};
use super::occupancy::Occupancy;
use super::problem::Problem;
use super::reorder::Reorderer;
use super::search::{self, Index, Outcome};
use super::sweep::sweep;
use super::{Effort, Options, Packing};

const AUTO_STEPS: u64 = 1_000_000;
pub(super) const AUTO_STEPS_FOR_BUDGET: u64 = 2_000_000_000;

/// What all first-fit orders may take together, so that a fragmented arena cannot make them
/// quadratic: a fixed allowance, and more for each item.
const FIRST_FIT_STEPS: u64 = 100_000_000;
const FIRST_FIT_STEPS_PER_ITEM: u64 = 128;

/// Each thread has its own copy of the state, so very large problems get fewer threads.
const MAX_ITEMS_OVER_THREADS: usize = 1 << 19;

/// What one search may take in the first round.
const FIRST_ROUND_STEPS: u64 = 500_000;

/// How many capacities the search may give up on before all allowances double.
const MISSES_PER_ROUND: u32 = 4;

/// The best packing found, and a size below which there is proved to be none.
pub(super) fn solve(problem: &Problem, options: &Options) -> (Packing, u64) {
    let budget = options.budget.filter(|&budget| budget >= problem.lower_bound);
    let (steps, deadline) = match options.effort {
        Effort::Auto if budget.is_some() => (AUTO_STEPS_FOR_BUDGET, None),
        Effort::Auto => (AUTO_STEPS, None),
        Effort::Steps(steps) => (steps, None),
        Effort::Time(limit) => (u64::MAX, Instant::now().checked_add(limit)),
    };
    let offsets = sweep(problem);
    let solver = Solver {
        problem,
        budget,
        deadline,
        best_size: problem.arena_size(&offsets).into(),
        best_offsets: offsets.into(),
        proved: problem.lower_bound.into(),
        index: OnceLock::new(),
    };
    if !solver.is_finished() {
        let order = solver.try_orders();
        if !solver.is_finished() {
            solver.improve(order, steps);
        }
    }
    let (arena_size, proved) = (solver.best_size.into_inner(), solver.proved.into_inner());
    let offsets = solver.best_offsets.into_inner().unwrap_or_else(PoisonError::into_inner);
    let packing = Packing {
        offsets: problem.buffer_offsets(&offsets),
        arena_size,
        lower_bound: problem.lower_bound,
        optimal: arena_size == proved,
        peak_time: problem.peak_time,
    };
    (packing, proved)
}

/// What all threads share.
struct Solver<'a> {
    problem: &'a Problem<'a>,
    /// The budget, unless the lower bound already rules it out.
    budget: Option<u64>,
    deadline: Option<Instant>,
    best_size: AtomicU64,
    best_offsets: Mutex<Vec<u64>>,
    /// No arena is smaller.
    proved: AtomicU64,
    index: OnceLock<Index>,
}

impl Solver<'_> {
    fn best_size(&self) -> u64 {
        self.best_size.load(Relaxed)
    }

    /// The size that is good enough.
    fn goal(&self) -> u64 {
        self.budget.unwrap_or_else(|| self.proved.load(Relaxed))
    }

    fn is_finished(&self) -> bool {
        self.best_size() <= self.goal()
            || self.budget.is_some_and(|budget| self.proved.load(Relaxed) > budget)
            || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    fn offer(&self, offsets: Vec<u64>) {
        let size = self.problem.arena_size(&offsets);
        let mut best = self.best_offsets.lock().unwrap_or_else(PoisonError::into_inner);
        if size < self.best_size.fetch_min(size, Relaxed) {
            *best = offsets;
        }
    }

    /// Runs first fit in each order, and returns the best one.
    fn try_orders(&self) -> Order {
        let mut occupancy = Occupancy::new(self.problem);
        let mut best = (Order::ALL[0], u64::MAX);
        let mut steps_left =
            FIRST_FIT_STEPS + FIRST_FIT_STEPS_PER_ITEM * self.problem.items.len() as u64;
        for order in Order::ALL {
            if self.is_finished() || steps_left == 0 {
                break;
            }
            let give_up = |steps, size| steps > steps_left || size >= best.1 || self.is_finished();
            let sorted = order.sort(self.problem);
            if let Some(offsets) = first_fit(self.problem, &mut occupancy, &sorted, &give_up) {
                best = (order, self.problem.arena_size(&offsets));
                self.offer(offsets);
            }
            steps_left = steps_left.saturating_sub(occupancy.steps);
        }
        best.0
    }

    fn improve(&self, order: Order, steps_left: u64) {
        let work = |seed| Worker { solver: self, steps_left, rng: Rng::with_seed(seed) }.run(order);
        let threads = match self.deadline {
            Some(_) => thread::available_parallelism().map_or(1, usize::from),
            None => 1,
        };
        thread::scope(|scope| {
            for seed in 1..threads.min(MAX_ITEMS_OVER_THREADS / self.problem.items.len()) {
                scope.spawn(move || work(seed as u64));
            }
            work(0);
        });
    }
}

/// One thread's share of the work after the heuristics.
struct Worker<'a> {
    solver: &'a Solver<'a>,
    steps_left: u64,
    rng: Rng,
}

impl Worker<'_> {
    fn is_finished(&self) -> bool {
        self.steps_left == 0 || self.solver.is_finished()
    }

    fn spend(&mut self, steps: u64) {
        self.steps_left = self.steps_left.saturating_sub(steps);
    }

    /// Takes turns between reordering and search, with twice the steps in each round.
    fn run(mut self, order: Order) {
        let problem = self.solver.problem;
        let mut reorderer = Reorderer::new(problem, order, self.rng.fork());
        let steps_per_packing = Index::steps_per_packing(problem);
        let mut allowance = FIRST_ROUND_STEPS;
        while !self.is_finished() {
            if steps_per_packing.is_some_and(|steps| steps <= allowance.min(self.steps_left)) {
                self.search_capacities(allowance);
            }
            self.reorder(&mut reorderer, allowance / 2);
            allowance = allowance.saturating_mul(2);
        }
    }

    fn reorder(&mut self, reorderer: &mut Reorderer, allowance: u64) {
        let solver = self.solver;
        let pause_at = self.steps_left.saturating_sub(allowance);
        while self.steps_left > pause_at && !solver.is_finished() {
            let give_up = |steps| steps >= self.steps_left || solver.is_finished();
            let (offsets, steps) = reorderer.trial(solver.goal(), &give_up);
            self.spend(steps);
            if let Some(offsets) = offsets {
                solver.offer(offsets);
            }
        }
    }

    /// Tries the goal. Without a budget it then bisects, since any smaller arena is a gain, and
    /// ends one byte below the best, which is what proves that one optimal.
    fn search_capacities(&mut self, allowance: u64) {
        let mut untried = self.solver.goal();
        let mut capacity = untried;
        let mut misses = 0;
        while misses < MISSES_PER_ROUND && !self.is_finished() {
            match self.search(capacity, allowance) {
                Outcome::Fit(offsets) => self.solver.offer(offsets),
                Outcome::Exhausted => untried = capacity + 1,
                Outcome::GaveUp => (untried, misses) = (capacity + 1, misses + 1),
            }
            let best = self.solver.best_size();
            if self.solver.budget.is_some() || untried >= best {
                break;
            }
            capacity =
                if misses + 1 < MISSES_PER_ROUND { untried.midpoint(best) } else { best - 1 };
        }
    }

    fn search(&mut self, capacity: u64, allowance: u64) -> Outcome {
        let Solver { problem, index, proved, .. } = self.solver;
        let index = index.get_or_init(|| Index::new(problem));
        let allowance = allowance.min(self.steps_left);
        let give_up = |steps| {
            steps >= allowance || self.solver.best_size() <= capacity || self.solver.is_finished()
        };
        let (outcome, steps) = search::search(problem, index, capacity, self.rng.fork(), &give_up);
        self.spend(steps);
        if matches!(outcome, Outcome::Exhausted) && search::is_exact(problem) {
            proved.fetch_max(capacity + 1, Relaxed);
        }
        outcome
    }
}
