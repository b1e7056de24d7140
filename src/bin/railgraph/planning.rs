//! The arguments that control the planner.

use std::fs;
use std::path::Path;
use std::time::Duration;

use itertools::Itertools;
use railgraph::ir::Module;
use railgraph::plan::pack::{self, Effort};
use railgraph::plan::{Options, Pool, Target};

use crate::failure::{Failure, Outcome};
use crate::model::{parse_dim, split_assignment};

#[derive(clap::Args)]
#[command(next_help_heading = "Planning")]
pub struct PlanArgs {
    /// Stop at the first plan that fits this size, as in 256KiB, and fail if there is none
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes)]
    budget: Option<u64>,
    /// Search for this long, on all cores, if the lower bound is not reached sooner
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    time_limit: Option<Duration>,
    /// The runtime to plan for: a built-in name, or a JSON file that describes one
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// Plan for every size of a dim up to this one, as in seq=512
    #[arg(long, value_name = "NAME=SIZE", value_parser = parse_dim)]
    max_dim: Vec<(String, usize)>,
    /// Leave this input intact during a run
    #[arg(long, value_name = "NAME")]
    keep_input: Vec<String>,
    /// Leave the inputs outside the arena, for the caller to own
    #[arg(long)]
    external_inputs: bool,
    /// Leave the outputs outside the arena, for the caller to own
    #[arg(long)]
    external_outputs: bool,
    /// A memory to fill, as in sram=128KiB; repeat it, the fastest first
    #[arg(long, value_name = "NAME=BYTES", value_parser = parse_pool, conflicts_with = "budget")]
    pool: Vec<Pool>,
}

/// `kB` counts in thousands, and `KiB` in 1024s.
fn parse_bytes(text: &str) -> Result<u64, String> {
    parse_size::parse_size(text)
        .map_err(|_| format!("{text:?} is not a size such as 4096, 256KiB or 1.5MB"))
}

fn parse_seconds(text: &str) -> Result<Duration, String> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f32(seconds).ok())
        .ok_or(format!("{text:?} is not a number of seconds"))
}

fn parse_pool(text: &str) -> Result<Pool, String> {
    let (name, capacity) = split_assignment(text)?;
    Ok(Pool { name, capacity: parse_bytes(capacity)? })
}

impl PlanArgs {
    pub fn packing(&self) -> pack::Options {
        pack::Options {
            budget: self.budget,
            effort: self.time_limit.map_or(Effort::Auto, Effort::Time),
        }
    }

    /// Whether any argument is given that means something only for a model.
    pub fn needs_a_model(&self) -> bool {
        self.target.is_some()
            || self.external_inputs
            || self.external_outputs
            || self.max_dim.len() + self.keep_input.len() + self.pool.len() > 0
    }

    pub fn options(&self, module: &Module) -> Outcome<Options> {
        Ok(Options {
            target: self
                .target
                .as_deref()
                .map_or_else(|| Ok(Target::default_for(module)), find_target)?,
            budget: self.budget,
            effort: self.packing().effort,
            max_dims: self
                .max_dim
                .iter()
                .map(|(name, size)| (name.clone(), *size as u64))
                .collect(),
            kept_inputs: self.keep_input.clone(),
            external_inputs: self.external_inputs,
            external_outputs: self.external_outputs,
            pools: self.pool.clone(),
        })
    }
}

fn find_target(name: &str) -> Outcome<Target> {
    let (path, known) = (Path::new(name), Target::built_in());
    if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json")) {
        let text = fs::read_to_string(path).map_err(|error| Failure::file(path, error))?;
        return serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| Failure::file(path, error));
    }
    let names = known.iter().map(|target| &target.name).join(", ");
    let unknown = || {
        Failure::usage(format_args!(
            "there is no target called {name:?}; give one of {names}, or a .json file"
        ))
    };
    known.into_iter().find(|target| target.name == name).ok_or_else(unknown)
}
