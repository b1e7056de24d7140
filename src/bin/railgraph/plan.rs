//! `railgraph plan`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use railgraph::format::csv::BufferTable;
use railgraph::format::{self, Staging};
use railgraph::infer::{Bindings, infer};
use railgraph::plan::pack::{self, PackError};
use railgraph::{plan, render};

use crate::console::{note, print};
use crate::failure::{Failure, Outcome};
use crate::model::ModelArgs;
use crate::planning::PlanArgs;
use crate::progress;
use crate::summary;

#[derive(clap::Args)]
#[command(
    mut_arg("path", |path| path.help("The model, or a .csv file of buffers")),
    after_help = "Examples:\n  railgraph plan model.onnx --max-dim seq=512 -o plan.json\n  railgraph plan buffers.csv --budget 1MiB -o offsets.csv"
)]
pub struct Plan {
    #[command(flatten)]
    model: ModelArgs,
    /// The file to write: .json, .csv or .h, or a memory map as .svg or .html
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    plan: PlanArgs,
}

fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

impl Plan {
    pub fn execute(self) -> Outcome {
        if ending(&self.model.path) == "csv" { self.plan_buffers() } else { self.plan_model() }
    }

    fn save(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
        progress::stage("writing");
        let mut staging = Staging::new();
        staging.add_file(&self.output, write)?;
        Ok(staging.commit()?)
    }

    fn plan_model(&self) -> Outcome {
        let write = match ending(&self.output).as_str() {
            "json" => render::plan_json::write,
            "csv" => render::plan_csv::write,
            "h" => render::c_header::write,
            "svg" => render::picture::write_memory_map,
            "html" => render::picture::write_plan_page,
            _ => {
                return Err(Failure::file(
                    &self.output,
                    "a plan is written as .json, .csv, .h, .svg or .html",
                ));
            }
        };
        let module = self.model.load_valid()?;
        if format::is_source_of(module, &self.output) {
            return Err(Failure::file(&self.output, "the model keeps its weights in this file"));
        }
        if format::tflite::built_in_plan_bytes(module).is_some() {
            note("the model keeps its own plan, which a custom op may have built in\n");
        }
        let options = self.plan.options(module)?;
        if options.max_dims.is_empty() {
            let defaults = Bindings::default().or_defaults();
            defaults.apply(module).map_err(|error| Failure::file(&self.model.path, error))?;
            infer(module);
        }
        progress::stage("planning");
        let plan = plan::plan(module, &options)
            .map_err(|error| Failure::compiling(&self.model.path, error.into()))?;
        self.save(|output| write(module, &plan, output))?;
        print(|output| summary::of_plan(module, &plan, output))
    }

    fn plan_buffers(&self) -> Outcome {
        let path = &self.model.path;
        if ending(&self.output) != "csv"
            || self.plan.needs_a_model()
            || !self.model.sizes.bindings().is_empty()
        {
            return Err(Failure::file(
                path,
                "plain buffers are planned into a .csv file, and take only --budget and --time-limit",
            ));
        }
        let contents = fs::read(path).map_err(|error| Failure::file(path, error))?;
        let table = BufferTable::parse(&contents).map_err(|error| Failure::file(path, error))?;
        progress::stage("packing");
        let packing = pack::pack(&table.buffers, &self.plan.packing())
            .map_err(|error| Failure::model(path, explain(&table, &error)))?;
        pack::check(&table.buffers, &packing.offsets, packing.arena_size)
            .map_err(|error| Failure::model(path, error))?;
        self.save(|output| table.write(&packing.offsets, output))?;
        print(|output| {
            summary::line(
                output,
                "arena",
                summary::against_bound(packing.arena_size, packing.lower_bound, packing.optimal),
            )
        })
    }
}

/// The packer knows buffers by their positions, and the user by their ids.
fn explain(table: &BufferTable, error: &PackError) -> String {
    const LISTED: usize = 8;
    match error {
        PackError::Invalid { buffer, fault } => format!("buffer {:?}: {fault}", table.ids[*buffer]),
        PackError::PinsOverlap { first, second, time } => {
            format!(
                "the pinned buffers {:?} and {:?} share bytes at time {time}",
                table.ids[*first], table.ids[*second]
            )
        }
        PackError::OverBudget { best, .. } => {
            let mut alive: Vec<_> = table
                .buffers
                .iter()
                .map(|buffer| buffer.bytes_at(best.peak_time))
                .zip(&table.ids)
                .filter(|(bytes, _)| *bytes > 0)
                .collect();
            alive.sort_by_key(|(bytes, _)| std::cmp::Reverse(*bytes));
            alive.iter().take(LISTED).fold(error.to_string(), |text, (bytes, id)| {
                format!("{text}\n  {bytes:>12}  {id:?}")
            })
        }
        _ => error.to_string(),
    }
}
