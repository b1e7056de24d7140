//! `railgraph compile`.

use std::fs;
use std::path::PathBuf;

use railgraph::compile::{Options, compile};
use railgraph::format::{Format, tflite};
use railgraph::render::c_array;
use railgraph::tile;

use crate::console::{counted, print};
use crate::failure::{Failure, Outcome};
use crate::model::ModelArgs;
use crate::passes::PassArgs;
use crate::planning::PlanArgs;
use crate::progress;
use crate::summary;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  railgraph compile model.onnx --dim batch=1 --budget 256KiB -o out/"
)]
pub struct Compile {
    #[command(flatten)]
    model: ModelArgs,
    /// The folder for the model and its plan; it is made if need be
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
    /// Also write model.c, which holds a TFLite model as an aligned array
    #[arg(long)]
    c_array: bool,
    /// Compute large values in pieces, for less memory and a little more time
    #[arg(long)]
    tile: bool,
    /// Do not even compute an element-wise gate at the peak in two halves
    #[arg(long, conflicts_with = "tile")]
    no_tile: bool,
    /// The multiplications that tiling may add, in percent
    #[arg(long, value_name = "PERCENT", default_value_t = 10, requires = "tile")]
    extra_work: u32,
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    passes: PassArgs,
}

impl Compile {
    pub fn execute(self) -> Outcome {
        let (path, module) = (&self.model.path, self.model.load_unbound()?);
        let is_onnx = Format::native_to(module) == Format::Onnx;
        if self.c_array && is_onnx {
            return Err(Failure::usage("--c-array is for TFLite and Circle models"));
        }
        let options = Options {
            plan: self.plan.options(module)?,
            keep_values_whole: self.no_tile,
            tiling: self
                .tile
                .then(|| tile::Options { extra_work: f64::from(self.extra_work) / 100.0 }),
            ..self.passes.options(&self.model, module)?
        };
        let compiled = self.passes.observe(path, |listener| compile(module, &options, listener))?;
        self.passes.report(path, module, &compiled.optimized)?;
        progress::stage("writing");
        let mut staging = compiled
            .stage(module, &self.output)
            .map_err(|error| Failure::compiling(path, error))?;
        // An array from an earlier run would put the earlier model into the firmware.
        let array = self.output.join("model.c");
        let is_ours = |text: String| text.starts_with(c_array::BANNER);
        if self.c_array || !is_onnx && fs::read_to_string(&array).is_ok_and(is_ours) {
            let bytes = tflite::to_bytes(module)?;
            staging.add_file(array, |output| c_array::write(&bytes, output))?;
        }
        staging.commit()?;
        print(|output| {
            summary::of_graph(&compiled.optimized, output)?;
            if compiled.halved_gates > 0 {
                let (gates, nodes) =
                    (counted(compiled.halved_gates, "element-wise gate"), module.node_count());
                summary::line(
                    output,
                    "halved",
                    format_args!("{gates}, for {nodes} nodes in all (--no-tile prevents that)"),
                )?;
            }
            if let Some(tiled) = &compiled.tiled {
                summary::of_tiling(tiled, output)?;
            }
            summary::of_plan(module, &compiled.plan, output)?;
            if let Some(firmware) = &compiled.firmware {
                summary::of_firmware(firmware, output)?;
            }
            summary::of_comparison(&compiled.optimized, output)
        })
    }
}
