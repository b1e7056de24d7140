//! `railgraph extract`.

use std::path::PathBuf;

use railgraph::format;
use railgraph::passes::extract;

use crate::failure::{Failure, Outcome};
use crate::model::ModelArgs;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  railgraph extract model.onnx --from embeddings --to layer1.out -o layer1.onnx"
)]
pub struct Extract {
    #[command(flatten)]
    model: ModelArgs,
    /// A value that becomes an input; inputs that are still needed stay
    #[arg(long, value_name = "VALUE")]
    from: Vec<String>,
    /// A value that becomes an output; without any, the model's outputs stay
    #[arg(long, value_name = "VALUE", required_unless_present = "from")]
    to: Vec<String>,
    /// The file to write; its ending gives the format
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

impl Extract {
    pub fn execute(self) -> Outcome {
        let part = extract(self.model.load()?, &self.from, &self.to)
            .map_err(|error| Failure::file(&self.model.path, error))?;
        Ok(format::save(&part, &self.output)?)
    }
}
