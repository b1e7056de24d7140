//! `railgraph run`.

use std::io::{self, Write};
use std::path::PathBuf;

use railgraph::format;
use railgraph::infer::Bindings;
use railgraph::interp::{ArenaLayout, Interpreter, Named, Trace};
use railgraph::ir::Module;
use railgraph::plan::schedule_and_plan;

use crate::console::print;
use crate::failure::{Failure, Outcome};
use crate::model::ModelArgs;
use crate::planning::PlanArgs;
use crate::progress;
use crate::tensors::InputArgs;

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
    /// Write a record of each node that runs, as a NumPy array
    #[arg(long, value_name = "FILE.npy")]
    trace: Option<PathBuf>,
    /// Print the time that each op takes
    #[arg(long)]
    profile: bool,
    #[command(flatten)]
    plan: PlanArgs,
}

impl Run {
    pub fn execute(self) -> Outcome {
        let module = self.model.load_valid()?;
        if let Some(path) = [&self.output]
            .into_iter()
            .chain(&self.trace)
            .find(|path| format::is_source_of(module, path))
        {
            return Err(Failure::file(path, "this is the model being run, or holds its weights"));
        }
        let inputs = self.inputs.read(module)?;
        let layout =
            if self.arena { self.plan_for(module, &inputs)? } else { ArenaLayout::default() };
        progress::stage("running");
        let mut trace = Trace::default();
        let outputs = Interpreter::new(module).and_then(|interpreter| {
            let (mut interpreter, is_traced) =
                (interpreter.in_arena(layout)?, self.trace.is_some() || self.profile);
            if is_traced {
                interpreter.observed_by(&mut trace).run(inputs)
            } else {
                interpreter.run(inputs)
            }
        });
        let outputs = outputs.map_err(|error| Failure::model(&self.model.path, error))?;
        let mut staging = self.inputs.stage_outputs(&outputs, &self.output)?;
        if let Some(path) = &self.trace {
            staging.add_file(path, |file| {
                format::trace::write(&trace, file).map_err(io::Error::other)
            })?;
        }
        staging.commit()?;
        if self.profile { print(|output| write_profile(&trace, output)) } else { Ok(()) }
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
        Ok(plan.arena_layout())
    }
}

fn write_profile(trace: &Trace, output: &mut dyn Write) -> io::Result<()> {
    let profile = trace.profile().map_err(io::Error::other)?;
    let all: f64 = profile.iter().map(|op| op.total).sum();
    writeln!(
        output,
        "{:<28}{:>8}{:>12}{:>8}{:>12}{:>14}",
        "op", "runs", "total ms", "share", "mean us", "deviation us"
    )?;
    for op in profile {
        let (name, share) = (op.op.to_string(), 100.0 * op.total / all);
        writeln!(
            output,
            "{name:<28}{:>8}{:>12.3}{share:>7.1}%{:>12.1}{:>14.1}",
            op.runs,
            op.total / 1e6,
            op.mean / 1e3,
            op.deviation / 1e3
        )?;
    }
    Ok(())
}
