//! `railgraph dump`.

use railgraph::infer::infer;
use railgraph::{render, text};

use crate::console::print;
use crate::failure::Outcome;
use crate::model::ModelArgs;

/// Show a model's graph with its inferred types
#[derive(clap::Args)]
#[command(after_help = "Example:\n  railgraph dump model.onnx --format json")]
pub struct Dump {
    #[command(flatten)]
    model: ModelArgs,
    /// How to show the graph
    #[arg(long, value_enum, default_value_t = Style::Text)]
    format: Style,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Style {
    Text,
    Json,
}

impl Dump {
    pub fn execute(self) -> Outcome {
        let module = self.model.load()?;
        infer(module);
        print(|output| match self.format {
            Style::Text => text::write_inferred(module, output),
            Style::Json => render::json::write(module, output),
        })
    }
}
