//! `railgraph opt`.

use std::path::PathBuf;

use railgraph::compile::optimize;
use railgraph::format::{self, Format};

use crate::console::print;
use crate::failure::Outcome;
use crate::model::ModelArgs;
use crate::passes::PassArgs;
use crate::summary;

/// Simplify a model without changing its results
#[derive(clap::Args)]
#[command(after_help = "Example:\n  railgraph opt model.onnx --opset 23 -o simpler.onnx")]
pub struct Opt {
    #[command(flatten)]
    model: ModelArgs,
    /// The file to write; its ending gives the format
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    passes: PassArgs,
}

impl Opt {
    pub fn execute(self) -> Outcome {
        Format::of_path(&self.output)?;
        let (path, options) = (&self.model.path, self.passes.options(&self.model));
        let module = self.model.load_unbound()?;
        let optimized =
            self.passes.observe(path, |listener| optimize(module, &options, listener))?;
        self.passes.report(path, module, &optimized)?;
        format::save(module, &self.output)?;
        print(|output| summary::of_graph(&optimized, output))
    }
}
