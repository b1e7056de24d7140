//! `railgraph opt`.

use std::path::{Path, PathBuf};

use railgraph::compile::{Options, bisect, optimize};
use railgraph::format::{self, Format};
use railgraph::ir::Module;

use crate::console::print;
use crate::failure::{Failure, Outcome};
use crate::model::ModelArgs;
use crate::passes::PassArgs;
use crate::progress;
use crate::summary;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  railgraph opt model.onnx --opset 23 -o simpler.onnx")]
pub struct Opt {
    #[command(flatten)]
    model: ModelArgs,
    /// The file to write; its ending gives the format
    #[arg(short, long, value_name = "FILE", required_unless_present = "bisect")]
    output: Option<PathBuf>,
    /// Write nothing, but find the first rewrite that changes the model's results
    #[arg(long, conflicts_with = "output")]
    bisect: bool,
    #[command(flatten)]
    passes: PassArgs,
}

impl Opt {
    pub fn execute(self) -> Outcome {
        let (path, module) = (&self.model.path, self.model.load_unbound()?);
        let options = self.passes.options(&self.model, module)?;
        let Some(output) = &self.output else {
            return find_culprit(
                path,
                module,
                &Options { comparison: Some(self.passes.comparison(module)?), ..options },
            );
        };
        Format::of_path(output)?;
        let optimized =
            self.passes.observe(path, |listener| optimize(module, &options, listener))?;
        self.passes.report(path, module, &optimized)?;
        progress::stage("writing");
        format::save(module, output)?;
        print(|output| {
            summary::of_graph(&optimized, output)
                .and_then(|()| summary::of_comparison(&optimized, output))
        })
    }
}

fn find_culprit(path: &Path, module: &Module, options: &Options) -> Outcome {
    progress::stage("bisecting");
    match bisect(module, options).map_err(|error| Failure::compiling(path, error))? {
        None => print(|output| writeln!(output, "no rewrite changes the results")),
        Some(culprit) => {
            print(|output| {
                writeln!(
                    output,
                    "rewrite {} changes the results: {}",
                    culprit.number, culprit.rewrite
                )
            })?;
            Err(Failure::already_reported())
        }
    }
}
