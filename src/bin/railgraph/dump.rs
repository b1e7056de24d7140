//! `railgraph dump`.

use railgraph::diag::Report;
use railgraph::infer::infer;
use railgraph::render::picture::Picture;
use railgraph::render::{Summary, json, neighbourhood};
use railgraph::text;
use railgraph::verify::verify;

use crate::console::print;
use crate::failure::{Failure, Outcome};
use crate::model::ModelArgs;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  railgraph dump model.onnx --format html > model.html\n  railgraph dump model.onnx --around /layer1/Add --depth 3\n  railgraph dump model.onnx --summary"
)]
pub struct Dump {
    #[command(flatten)]
    model: ModelArgs,
    /// How to show the graph
    #[arg(long, value_enum, default_value_t = Style::Text)]
    format: Style,
    /// Show only the neighbourhood of the node, or the value, with this name
    #[arg(long, value_name = "NODE")]
    around: Option<String>,
    /// How many links away the neighbourhood reaches
    #[arg(long, value_name = "N", default_value_t = 2, requires = "around")]
    depth: usize,
    /// Show only inputs, outputs, op counts, weights and multiplications
    #[arg(long, conflicts_with = "format")]
    summary: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Style {
    /// The text form, without large constants
    Text,
    /// Flat lists of values and nodes
    Json,
    /// For Graphviz
    Dot,
    /// A drawing
    Svg,
    /// A page with pan, zoom and search
    Html,
}

impl Dump {
    pub fn execute(self) -> Outcome {
        let (path, module) = (&self.model.path, self.model.load()?);
        let faults = match self.format {
            Style::Text | Style::Json => {
                infer(module);
                Report::default()
            }
            Style::Dot | Style::Svg | Style::Html => verify(module),
        };
        if let Some(name) = &self.around {
            *module = neighbourhood(module, name, self.depth)
                .map_err(|error| Failure::file(path, error))?;
        }
        let title = path.file_name().unwrap_or_default().to_string_lossy();
        print(|output| match self.format {
            _ if self.summary => write!(output, "{}", Summary::of(module)),
            Style::Text => text::write_inferred(module, output),
            Style::Json => json::write(module, output),
            Style::Dot => Picture::new(module, &faults).write_dot(output),
            Style::Svg => Picture::new(module, &faults).write_svg(output),
            Style::Html => Picture::new(module, &faults).write_html(&title, output),
        })
    }
}
