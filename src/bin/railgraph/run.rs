//! `railgraph run`.

use std::path::PathBuf;

use railgraph::infer::Bindings;
use railgraph::interp::{ArenaLayout, Interpreter, Named};
use railgraph::ir::Module;
use railgraph::plan::schedule_and_plan;

use crate::failure::{Failure, Outcome};
use crate::model::ModelArgs;
use crate::planning::PlanArgs;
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
    /// Keep values in a planned arena, which tests the plan with real bytes
    #[arg(long)]
    arena: bool,
    #[command(flatten)]
    plan: PlanArgs,
}

impl Run {
    pub fn execute(self) -> Outcome {
        let module = self.model.load_valid()?;
        let inputs = self.inputs.read(module)?;
        let layout =
            if self.arena { self.plan_for(module, &inputs)? } else { ArenaLayout::default() };
        let outputs = Interpreter::new(module)
            .and_then(|interpreter| interpreter.in_arena(layout)?.run(inputs));
        let outputs = outputs.map_err(|error| Failure::model(&self.model.path, error))?;
        Ok(self.inputs.stage_outputs(&outputs, &self.output)?.commit()?)
    }

    /// Fixes the sizes of `inputs` in the module, and plans it.
    fn plan_for(&self, module: &mut Module, inputs: &Named) -> Outcome<ArenaLayout> {
        let (path, options) = (&self.model.path, self.plan.options(module)?);
        let shapes =
            inputs.iter().filter_map(|(name, datum)| Some((name, datum.as_tensor()?.shape())));
        let sizes = shapes
            .filter(|_| options.max_dims.is_empty())
            .fold(Bindings::default(), |sizes, (name, shape)| sizes.shape(name, shape));
        sizes.apply(module).map_err(|error| Failure::model(path, error))?;
        let plan = schedule_and_plan(module, &options)
            .map_err(|error| Failure::compiling(path, error.into()))?;
        Ok(ArenaLayout { size: plan.arena_bytes() as usize, places: plan.places().collect() })
    }
}
