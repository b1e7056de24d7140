//! Running passes until none has more to do.

use std::fmt;
use std::time::{Duration, Instant};

use super::{Pass, Rewriter};
use crate::diag::Report;
use crate::infer::{assume_success, infer, infer_and_report};
use crate::ir::{Module, Node};
use crate::verify::verify;

/// No sound set of rules needs more rewrites than this for each node.
const FUEL_PER_NODE: usize = 100;

/// How a [`Phase`] runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// Verify the module after each pass that changes it, and name the pass that broke it. On by
    /// default in builds with debug assertions, as tests are.
    pub verify_each_pass: bool,
    /// Stop after this many rewrites, which is how a bad one is found by bisection.
    pub rewrite_limit: Option<usize>,
    /// Let rewrites use ops that the model does not, even if its runtime registers only those.
    pub allow_new_ops: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { verify_each_pass: cfg!(debug_assertions), rewrite_limit: None, allow_new_ops: false }
    }
}

/// A rule at work.
#[derive(Clone, Copy, Debug)]
pub struct Event<'m> {
    /// The pass that has the rule.
    pub pass: &'static str,
    /// The rule.
    pub rule: &'static str,
    /// The node that it looked at, unless it is about constants.
    pub node: Option<Node<'m>>,
}

impl fmt::Display for Event<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.pass, self.rule)?;
        self.node
            .iter()
            .try_for_each(|node| write!(f, " at the {} node {:?}", node.op_name(), node.label()))
    }
}

/// Is told what a [`Phase`] does.
pub trait Listener {
    /// A pass is about to have a turn, or another stage of compiling begins, such as `planning`.
    fn starting(&mut self, _stage: &'static str) {}

    /// The rewrite with this number, counted from 1, is about to be committed.
    fn rewriting(&mut self, _event: Event, _number: usize) {}

    /// A rule matched, and then refused.
    fn refused(&mut self, _event: Event, _reason: &str) {}

    /// A pass has had a turn in which it changed the module.
    fn pass_changed(&mut self, _pass: &'static str, _module: &Module) {}
}

/// What one pass did, over all its turns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PassStatistics {
    /// The pass.
    pub name: &'static str,
    /// What it does, in a line.
    pub summary: &'static str,
    /// How many rewrites it made.
    pub rewrites: usize,
    /// How long it took.
    pub time: Duration,
}

/// Why a [`Phase`] gave up. The module is then not to be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PhaseError {
    /// The module has errors that it did not have before.
    #[error("the model is invalid after {}\n\n{report}", .pass.map_or("rewriting".into(), |pass| format!("the pass {pass}")))]
    Broken {
        /// The pass that did it, if each was verified.
        pass: Option<&'static str>,
        /// The errors.
        report: Report,
    },
    /// Rules keep undoing one another.
    #[error("rewriting does not end; the busiest rules are {}", .rules.join(", "))]
    Looping {
        /// The rules that fired most.
        rules: Vec<&'static str>,
    },
}

/// Passes that run in turn, over and over, until the module stays as it is.
#[derive(Default)]
pub struct Phase {
    passes: Vec<Box<dyn Pass>>,
    /// How they run.
    pub settings: Settings,
}

impl<P: Pass + 'static> From<P> for Phase {
    fn from(pass: P) -> Self {
        Self::new().with(pass)
    }
}

impl Phase {
    /// A phase with no passes yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a pass after the others.
    pub fn with(mut self, pass: impl Pass + 'static) -> Self {
        self.passes.push(Box::new(pass));
        self
    }

    /// The passes, in order.
    pub fn passes(&self) -> impl Iterator<Item = &dyn Pass> {
        self.passes.iter().map(|pass| &**pass)
    }

    /// Keeps only the passes whose name `is_wanted` accepts.
    pub fn retain(&mut self, is_wanted: impl Fn(&str) -> bool) {
        self.passes.retain(|pass| is_wanted(pass.name()));
    }

    /// Rewrites a valid module, and leaves it inferred and with every value named.
    pub fn run(&mut self, module: &mut Module) -> Result<Vec<PassStatistics>, PhaseError> {
        self.run_with(module, None)
    }

    /// Like [`run`](Self::run), telling `listener` of each step.
    pub fn run_with(
        &mut self,
        module: &mut Module,
        listener: Option<&mut dyn Listener>,
    ) -> Result<Vec<PassStatistics>, PhaseError> {
        infer(module);
        let fuel = FUEL_PER_NODE * (module.node_bound() + module.value_bound());
        let mut rewriter = Rewriter::new(
            module,
            &self.settings,
            listener.map(|listener| listener as &mut dyn Listener),
        );
        rewriter.fuel = self.settings.rewrite_limit.unwrap_or(usize::MAX).min(fuel);
        let mut statistics: Vec<_> = self
            .passes()
            .map(|pass| PassStatistics {
                name: pass.name(),
                summary: pass.summary(),
                rewrites: 0,
                time: Duration::ZERO,
            })
            .collect();

        // The last sweep starts as a second run would, and finds nothing: so would that run.
        let mut has_assumptions = assume_success(rewriter.module);
        while self.sweep(&mut rewriter, &mut statistics)? {
            if rewriter.rewrites >= fuel {
                return Err(PhaseError::Looping { rules: busiest_rules(&rewriter) });
            }
            if infer_and_report(rewriter.module).has_errors() {
                rewriter.module.assign_names();
                return Err(PhaseError::Broken { pass: None, report: verify(rewriter.module) });
            }
            has_assumptions = assume_success(rewriter.module);
        }
        if has_assumptions {
            infer_and_report(module);
        }
        module.assign_names();
        Ok(statistics)
    }

    /// Offers every node to every pass, then what changed, until nothing does. Says whether
    /// anything did.
    fn sweep(
        &mut self,
        rewriter: &mut Rewriter,
        statistics: &mut [PassStatistics],
    ) -> Result<bool, PhaseError> {
        rewriter.queue_everything();
        self.passes.iter_mut().for_each(|pass| pass.reset());
        let (at_start, mut cursors) = (rewriter.rewrites, vec![0; self.passes.len()]);
        // After any change the first passes, which clean up, go again before a later one does.
        let (mut index, mut compacted_at) = (0, rewriter.rewrites);
        while let Some(pass) = self.passes.get_mut(index) {
            let (before, start) = (rewriter.rewrites, Instant::now());
            (rewriter.cursor, rewriter.pass, rewriter.turn) =
                (cursors[index], pass.name(), rewriter.turn + 1);
            rewriter.listener.iter_mut().for_each(|listener| listener.starting(pass.name()));
            pass.run(rewriter);
            cursors[index] = rewriter.cursor;
            statistics[index].rewrites += rewriter.rewrites - before;
            statistics[index].time += start.elapsed();
            if rewriter.rewrites == before {
                index += 1;
                continue;
            }
            after_change(rewriter, &self.settings)?;
            if (rewriter.rewrites - compacted_at) * 8 > rewriter.log_length() {
                rewriter.compact_log(&mut cursors);
                compacted_at = rewriter.rewrites;
            }
            index = 0;
        }
        Ok(rewriter.rewrites > at_start)
    }
}

fn after_change(rewriter: &mut Rewriter, settings: &Settings) -> Result<(), PhaseError> {
    if let Some(listener) = &mut rewriter.listener {
        listener.pass_changed(rewriter.pass, rewriter.module);
    }
    if settings.verify_each_pass {
        // Verifying a clone keeps the facts, and so the result, the same as without the check.
        let broken = |report| PhaseError::Broken { pass: Some(rewriter.pass), report };
        verify(&mut rewriter.module.named().into_owned()).into_result().map_err(broken)?;
    }
    Ok(())
}

fn busiest_rules(rewriter: &Rewriter) -> Vec<&'static str> {
    let mut rules: Vec<_> = rewriter
        .rewrites_by_rule
        .iter()
        .filter(|(_, count)| **count * 10 > rewriter.rewrites)
        .map(|(rule, _)| *rule)
        .collect();
    rules.sort_unstable();
    rules
}
