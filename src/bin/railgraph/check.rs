//! `railgraph check`.

use std::io;

use railgraph::verify::verify;

use crate::console::{counted, print, wants_colour};
use crate::failure::{Failure, Outcome};
use crate::model::ModelArgs;
use crate::progress;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  railgraph check model.onnx --dim batch=1")]
pub struct Check {
    #[command(flatten)]
    model: ModelArgs,
    /// How to show the faults
    #[arg(long, value_enum, default_value_t = Style::Text)]
    format: Style,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Style {
    Text,
    Json,
}

impl Check {
    pub fn execute(self) -> Outcome {
        let module = self.model.load()?;
        progress::stage("verifying");
        let report = verify(module);
        let (file, errors) = (self.model.path.display().to_string(), report.errors().count());
        print(|output| match self.format {
            Style::Json => writeln!(output, "{}", serde_json::to_string_pretty(&report)?),
            Style::Text => {
                let (text, warnings) = (
                    report.render(&file, wants_colour(&io::stdout())),
                    report.diagnostics.len() - errors,
                );
                writeln!(
                    output,
                    "{text}{file}: {}, {}",
                    counted(errors, "error"),
                    counted(warnings, "warning")
                )
            }
        })?;
        if errors > 0 { Err(Failure::already_reported()) } else { Ok(()) }
    }
}
