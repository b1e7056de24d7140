//! `railgraph convert`.

use std::path::PathBuf;

use railgraph::format;

use crate::failure::Outcome;
use crate::model::ModelArgs;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  railgraph convert model.onnx -o model.rail")]
pub struct Convert {
    #[command(flatten)]
    model: ModelArgs,
    /// The file to write; its ending gives the format
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

impl Convert {
    pub fn execute(self) -> Outcome {
        Ok(format::save(self.model.load()?, &self.output)?)
    }
}
