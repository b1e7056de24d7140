//! Building the covers that promise most, and keeping what the planner confirms.

use itertools::Itertools;

use super::Footprint;
use super::build::build;
use super::cover::{Cover, Coverer, score};
use super::timeline::Timeline;
use crate::ir::Module;
use crate::passes;
use crate::plan::pack::Effort;
use crate::plan::{self, Plan, PlanError};

/// How often pieces are tiled again.
const MOST_ROUNDS: usize = 4;
/// The nodes that one round may build and plan, and the fewest and the most covers that it tries.
const NODES_PER_ROUND: usize = 4000;
const FEWEST_TRIALS: usize = 2;
const MOST_TRIALS: usize = 12;
/// The stretches that may turn out to have no spelling in one round.
const MOST_FAILURES: usize = 64;

/// A module in the order that it was planned in.
pub(super) struct Trial {
    pub module: Module,
    pub plan: Plan,
    pub footprint: Footprint,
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
        let budget = planning.budget;
        let planning = plan::Options {
            budget: None,
            effort: Effort::Auto,
            pools: Vec::new(),
            ..planning.clone()
        };
        let untiled = Trial::of(module.clone(), &planning)?;
        let before = untiled.footprint;
        let most_multiplications = before
            .multiplications
            .saturating_add((before.multiplications as f64 * extra_work) as u64);
        let search =
            Self { planning, budget, most_multiplications, untiled_nodes: before.operators };
        let mut best = None;
        for _ in 0..MOST_ROUNDS {
            let current = best.as_ref().unwrap_or(&untiled);
            match (!search.fits(current)).then(|| search.improve(current)).flatten() {
                Some(better) => best = Some(better),
                None => break,
            }
        }
        Ok((before, best.map(|trial| trial.module)))
    }

    fn fits(&self, trial: &Trial) -> bool {
        self.budget.is_some_and(|budget| trial.plan.arena_bytes() <= budget)
    }

    /// With a budget to meet, nodes cost nothing but their bytes.
    fn score(&self, Trial { footprint, .. }: &Trial) -> f64 {
        let added = footprint.operators.saturating_sub(self.untiled_nodes);
        score(footprint.whole_bytes(), if self.budget.is_some() { 0 } else { added as u64 })
    }

    /// The lightest tiling of `current` that fits the budget, or else the best, if that is better.
    fn improve(&self, current: &Trial) -> Option<Trial> {
        let timeline = Timeline::new(&current.module, &current.plan);
        let mut coverer =
            Coverer::new(&timeline, self.most_multiplications - current.footprint.multiplications);
        let (mut queue, mut best) = (self.ranked(coverer.covers(), &timeline), None);
        let (mut trials, mut nodes, mut failures) = (0, 0, 0);
        while trials < FEWEST_TRIALS || trials < MOST_TRIALS && nodes < NODES_PER_ROUND {
            let Some(cover) = queue.pop() else { break };
            let module = match build(&current.module, &timeline, &cover.stretches) {
                Ok(module) => module,
                Err(failed) if failures < MOST_FAILURES => {
                    coverer.forbid(&failed);
                    (queue, failures) = (self.ranked(coverer.covers(), &timeline), failures + 1);
                    continue;
                }
                Err(_) => break,
            };
            (trials, nodes) = (trials + 1, nodes + module.node_count());
            let trial = self.trial(module);
            match trial {
                Some(trial) if self.fits(&trial) => return Some(trial),
                Some(trial)
                    if self.score(&trial) < self.score(best.as_ref().unwrap_or(current)) =>
                {
                    best = Some(trial)
                }
                _ => {}
            }
        }
        best
    }

    /// The covers that are worth building, with the first to try last.
    fn ranked(&self, covers: Vec<Cover>, timeline: &Timeline) -> Vec<Cover> {
        let (fitting, others): (Vec<_>, Vec<_>) = covers
            .into_iter()
            .partition(|cover| self.budget.is_some_and(|budget| cover.peak <= budget));
        let untiled = timeline.peak() as f64;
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
