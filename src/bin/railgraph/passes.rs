//! The arguments that control the passes, and `railgraph passes`.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use railgraph::compile::{CompileError, Optimized, Options, PassChoice};
use railgraph::ir::{Module, Node};
use railgraph::rewrite::{Event, Listener, Settings};
use railgraph::{passes, text};

use crate::compare::ComparisonArgs;
use crate::console::{note, print};
use crate::failure::{Failure, Outcome};
use crate::model::{ModelArgs, expect_valid};
use crate::progress;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  railgraph passes")]
pub struct Passes;

impl Passes {
    pub fn execute(self) -> Outcome {
        print(|output| {
            passes::standard()
                .passes()
                .try_for_each(|pass| writeln!(output, "{:<24}{}", pass.name(), pass.summary()))
        })
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Passes")]
pub struct PassArgs {
    /// Upgrade an ONNX model to this opset first, which lets more be fused
    #[arg(long, value_name = "N")]
    opset: Option<i64>,
    /// Run only these passes; `railgraph passes` lists them
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    only: Vec<String>,
    /// Do not run these passes
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    skip: Vec<String>,
    /// Let rewrites use TFLite ops that the model does not use yet
    #[arg(long)]
    allow_new_ops: bool,
    /// Print the graph after each pass that changes it
    #[arg(long)]
    print_after_each: bool,
    /// Verify the model after each pass, and name the pass that breaks it
    #[arg(long)]
    verify_each_pass: bool,
    /// Show the rewrites and the time of each pass
    #[arg(long)]
    stats: bool,
    /// Stop after this many rewrites, and name the last
    #[arg(long, value_name = "N")]
    rewrite_limit: Option<usize>,
    /// Say which rules rewrote or refused the node with this name or result, and why
    #[arg(long, value_name = "NODE")]
    why: Option<String>,
    /// Run the source and the result on the same inputs, and write nothing if they differ
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    comparison: ComparisonArgs,
}

/// The last opset in which ONNX Runtime has the random ops.
const LAST_OPSET_WITH_RANDOM_OPS: i64 = 21;

impl PassArgs {
    pub fn options(&self, model: &ModelArgs, module: &Module) -> Outcome<Options> {
        let comparison = self.comparison.options(module)?;
        Ok(Options {
            sizes: model.sizes.bindings(),
            opset: self.opset,
            passes: PassChoice { only: self.only.clone(), skip: self.skip.clone() },
            rewriting: Settings {
                verify_each_pass: self.verify_each_pass,
                rewrite_limit: self.rewrite_limit,
                allow_new_ops: self.allow_new_ops,
            },
            comparison: self.verify.then_some(comparison),
            ..Options::default()
        })
    }

    pub fn comparison(&self, module: &Module) -> Outcome<railgraph::compare::Options> {
        self.comparison.options(module)
    }

    /// Runs `work` with a listener for whatever these arguments ask to be shown.
    pub fn observe<T>(
        &self,
        path: &Path,
        work: impl FnOnce(Option<&mut dyn Listener>) -> Result<T, CompileError>,
    ) -> Outcome<T> {
        let mut watcher = Watcher { arguments: self, said: BTreeSet::new() };
        let is_wanted = self.print_after_each
            || self.rewrite_limit.is_some()
            || self.why.is_some()
            || progress::is_on();
        let outcome = work(is_wanted.then_some(&mut watcher as &mut dyn Listener));
        if let Some(name) = self.why.as_ref().filter(|_| watcher.said.is_empty()) {
            note(format_args!("no rule matched a node called {name:?}\n"));
        }
        outcome.map_err(|error| Failure::compiling(path, error))
    }

    /// Shows warnings, and statistics if they were asked for.
    pub fn report(&self, path: &Path, module: &Module, optimized: &Optimized) -> Outcome {
        expect_valid(path, &optimized.warnings)?;
        let is_random = |node: &Node| {
            node.effect() == railgraph::op::Effect::Random
                && node.op_name().name != "Dropout"
                && node.bodies().len() == 0
        };
        let mut nodes = self
            .opset
            .filter(|&opset| opset > LAST_OPSET_WITH_RANDOM_OPS)
            .into_iter()
            .flat_map(|_| module.graphs())
            .flat_map(|graph| graph.nodes());
        if let Some(node) = nodes.find(is_random) {
            note(format_args!(
                "warning: ONNX Runtime has no {} past opset {LAST_OPSET_WITH_RANDOM_OPS}\n",
                node.op_name()
            ));
        }
        let mut passes: Vec<_> = optimized.passes.iter().filter(|_| self.stats).collect();
        passes.sort_by_key(|pass| Reverse(pass.time));
        for pass in passes {
            note(format_args!(
                "{:<24}{:>8} rewrites {:>10.3} ms\n",
                pass.name,
                pass.rewrites,
                pass.time.as_secs_f64() * 1e3
            ));
        }
        Ok(())
    }
}

struct Watcher<'a> {
    arguments: &'a PassArgs,
    said: BTreeSet<String>,
}

impl Watcher<'_> {
    fn explain(&mut self, event: Event, verdict: &str) {
        let (Some(name), Some(node)) = (&self.arguments.why, event.node) else { return };
        if node.name() == name || node.results().flatten().any(|result| result.name() == name) {
            let line = format!("{event}: {verdict}\n");
            if self.said.insert(line.clone()) {
                note(line);
            }
        }
    }
}

impl Listener for Watcher<'_> {
    fn starting(&mut self, stage: &'static str) {
        progress::stage(stage);
    }

    fn rewriting(&mut self, event: Event, number: usize) {
        self.explain(event, "rewritten");
        if self.arguments.rewrite_limit == Some(number) {
            note(format_args!("rewrite {number}, the last: {event}\n"));
        }
    }

    fn refused(&mut self, event: Event, reason: &str) {
        self.explain(event, &format!("refused, since {reason}"));
    }

    fn pass_changed(&mut self, pass: &'static str, module: &Module) {
        if self.arguments.print_after_each {
            note(format_args!("// after {pass}\n{}\n", text::print_inferred(module)));
        }
    }
}
