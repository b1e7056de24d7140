//! `railgraph run`.

use std::path::PathBuf;

use railgraph::interp::Interpreter;

use crate::failure::{Failure, Outcome};
use crate::model::ModelArgs;
use crate::tensors::InputArgs;

/// Run a model in the reference interpreter
#[derive(clap::Args)]
#[command(after_help = "Example:\n  railgraph run model.onnx --input image=cat.npy -o outputs.npz")]
pub struct Run {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    inputs: InputArgs,
    /// Where the outputs go: an .npz file, or a folder for output_N.pb if the inputs were a folder
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
}

impl Run {
    pub fn execute(self) -> Outcome {
        let module = self.model.load_valid()?;
        let inputs = self.inputs.read(module)?;
        let outputs = Interpreter::new(module).and_then(|mut interpreter| interpreter.run(inputs));
        let outputs = outputs.map_err(|error| Failure::model(&self.model.path, error))?;
        Ok(self.inputs.stage_outputs(&outputs, &self.output)?.commit()?)
    }
}
