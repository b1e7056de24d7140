//! Building the covers that promise most, and keeping what the planner confirms.

use itertools::Itertools;

use super::Footprint;
use super::build::build;
use super::cover::{Cover, Coverer, score};
use super::timeline::Timeline;
use crate::ir::Module;
use crate::passes;
use crate::plan::{self, Plan, PlanError};

/// The most pieces of a stretch in each round. Later rounds tile what is already in pieces.
const ROUNDS: [usize; 3] = [32, 4, 3];
/// The nodes that one round may build and plan, and the fewest and the most covers that it tries.
const NODES_PER_ROUND: usize = 4000;
const FEWEST_TRIALS: usize = 2;
const MOST_TRIALS: usize = 12;
/// The best trial of a round is not always the best start for the next. So several go on, as many as
/// have this many nodes together.
const NODES_CARRIED_ON: usize = 300;
/// The stretches that may turn out to have no spelling in one round.
const MOST_FAILURES: usize = 64;

/// A module in the order that it was planned in.
#[derive(Clone)]
struct Trial {
    module: Module,
    plan: Plan,
    footprint: Footprint,
}

pub(super) struct Search {
    /// How trials are planned: quickly, and whether or not they fit.
    planning: plan::Options,
    budget: Option<u64>,
    most_multiplications: u64,
    untiled_nodes: usize,
}

impl Search {
    /// Gives the footprint of `module`, and the best tiled form of it if any is better.
    pub fn run(
        module: &Module,
        planning: &plan::Options,
        extra_work: f64,
    ) -> Result<(Footprint, Option<Module>), PlanError> {
        let (budget, planning) = (planning.budget, planning.for_trials());
        let untiled = Trial::of(module.clone(), &planning)?;
        let before = untiled.footprint;
        let most_multiplications = before
            .multiplications
            .saturating_add((before.multiplications as f64 * extra_work) as u64);
        let search =
            Self { planning, budget, most_multiplications, untiled_nodes: before.operators };
        Ok((before, search.best_from(untiled).map(|trial| trial.module)))
    }

    fn best_from(&self, untiled: Trial) -> Option<Trial> {
        let by_merit = |a: &Trial, b: &Trial| {
            self.fits(b).cmp(&self.fits(a)).then(self.score(a).total_cmp(&self.score(b)))
        };
        let (mut found, mut starts) = (Vec::new(), vec![untiled]);
        starts.retain(|trial| !self.fits(trial));
        for most_pieces in ROUNDS {
            let improved = starts.iter().flat_map(|start| self.improve(start, most_pieces));
            let mut nodes = 0;
            let is_affordable = |trial: &Trial| {
                nodes += trial.footprint.operators;
                nodes < NODES_CARRIED_ON
            };
            starts = improved.sorted_by(by_merit).take_while_inclusive(is_affordable).collect();
            found.extend(starts.first().cloned());
            starts.retain(|_| !found.iter().any(|trial| self.fits(trial)));
        }
        found.into_iter().min_by(by_merit)
    }

    fn fits(&self, trial: &Trial) -> bool {
        self.budget.is_some_and(|budget| trial.plan.arena_bytes() <= budget)
    }

    /// With a budget to meet, nodes cost nothing but their bytes. Those are an estimate, so they
    /// count with a margin.
    fn score(&self, Trial { footprint, .. }: &Trial) -> f64 {
        let added = footprint.operators.saturating_sub(self.untiled_nodes);
        score(
            footprint.whole_bytes() + footprint.persistent_bytes / 8,
            if self.budget.is_some() { 0 } else { added as u64 },
        )
    }

    /// The lightest tiling of `current` that fits the budget, or else those that are better than it.
    fn improve(&self, current: &Trial, most_pieces: usize) -> Vec<Trial> {
        let timeline = Timeline::new(&current.module, &current.plan);
        let allowance = self.most_multiplications - current.footprint.multiplications;
        let mut coverer = Coverer::new(&timeline, allowance, most_pieces);
        let (mut queue, mut better) = (self.ranked(coverer.covers(), &timeline), Vec::new());
        let (mut trials, mut nodes, mut failures) = (0, 0, 0);
        while trials < FEWEST_TRIALS || trials < MOST_TRIALS && nodes < NODES_PER_ROUND {
            let Some(cover) = queue.pop() else { break };
            let outlines = cover.stretches.iter().map(|stretch| stretch.outline).collect_vec();
            let module = match build(&current.module, &timeline, &outlines) {
                Ok(module) => module,
                Err(failed) if failures < MOST_FAILURES => {
                    coverer.forbid(&failed);
                    (queue, failures) = (self.ranked(coverer.covers(), &timeline), failures + 1);
                    continue;
                }
                Err(_) => break,
            };
            (trials, nodes) = (trials + 1, nodes + module.node_count());
            let is_better = |trial: &Trial| self.score(trial) < self.score(current);
            let Some(trial) = self.trial(module).filter(is_better) else {
                continue;
            };
            if self.fits(&trial) {
                return vec![trial];
            }
            better.push(trial);
        }
        better
    }

    /// The covers that are worth building, with the first to try last.
    fn ranked(&self, covers: Vec<Cover>, timeline: &Timeline) -> Vec<Cover> {
        let (fitting, others): (Vec<_>, Vec<_>) = covers
            .into_iter()
            .partition(|cover| self.budget.is_some_and(|budget| cover.peak <= budget));
        let untiled = timeline.peak as f64;
        let promising = others.into_iter().filter(|cover| cover.score() < untiled);
        let by_score = promising.sorted_by(|a, b| b.score().total_cmp(&a.score()));
        by_score.chain(fitting.into_iter().rev()).collect()
    }

    fn trial(&self, mut module: Module) -> Option<Trial> {
        // Pieces have many equal bounds and borders.
        passes::constant_sharing().run(&mut module).ok()?;
        let trial = Trial::of(module, &self.planning).ok()?;
        (trial.footprint.multiplications <= self.most_multiplications).then_some(trial)
    }
}

impl Trial {
    fn of(mut module: Module, planning: &plan::Options) -> Result<Self, PlanError> {
        let plan = plan::schedule_and_plan(&mut module, planning)?;
        Ok(Self { footprint: Footprint::of(&module, &plan), module, plan })
    }
}
