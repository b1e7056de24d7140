//! `railgraph compare`, and the arguments that `--verify` shares with it.

use std::path::PathBuf;

use railgraph::compare::{Options, compare};
use railgraph::ir::Module;
use railgraph::verify::verify;

use crate::console::print;
use crate::failure::{Failure, Outcome};
use crate::model::{ModelArgs, expect_valid, open};
use crate::progress;
use crate::tensors::InputArgs;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  railgraph compare model.onnx out/model.onnx --tolerance 1e-3")]
pub struct Compare {
    #[command(flatten)]
    first: ModelArgs,
    /// The model to hold against it
    #[arg(value_name = "OTHER")]
    second: PathBuf,
    #[command(flatten)]
    comparison: ComparisonArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Comparing")]
pub struct ComparisonArgs {
    /// How far floats may differ, as a share of their output's largest magnitude [default: 2e-4 for f32]
    #[arg(long, value_name = "SHARE", value_parser = parse_tolerance)]
    tolerance: Option<f64>,
    /// The seed of the random inputs, which are used unless inputs are given
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    inputs: InputArgs,
}

fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|share: &f64| share.is_finite() && *share >= 0.0)
        .ok_or("it must be a number, 0 or more")
}

impl ComparisonArgs {
    pub fn options(&self, module: &Module) -> Outcome<Options> {
        Ok(Options {
            tolerance: self.tolerance,
            seed: self.seed,
            inputs: self.inputs.read(module)?,
        })
    }
}

impl Compare {
    pub fn execute(self) -> Outcome {
        let (first, second) = (self.first.load_valid()?, open(&self.second)?);
        expect_valid(&self.second, &verify(second))?;
        progress::stage("comparing");
        let comparison = compare(first, second, &self.comparison.options(first)?)
            .map_err(|error| Failure::model(&self.first.path, error))?;
        print(|output| writeln!(output, "{comparison}"))?;
        if comparison.agrees() { Ok(()) } else { Err(Failure::already_reported()) }
    }
}
