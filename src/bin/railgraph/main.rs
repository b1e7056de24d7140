//! The `railgraph` command: argument parsing and printing around the library.

mod check;
mod compare;
mod compile;
mod completions;
mod console;
mod convert;
mod dump;
mod extract;
mod failure;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap;
mod model;
mod opt;
mod passes;
mod plan;
mod planning;
mod progress;
mod run;
mod summary;
mod tensors;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// Verifies, simplifies and plans neural networks in ONNX, TFLite and Circle files.
///
/// Exit status: 0 on success; 1 if the model has errors, cannot run or does not fit; 2 for wrong
/// usage, or a file that cannot be read or written.
#[derive(Parser)]
#[command(
    name = "railgraph",
    version,
    defer = true,
    after_help = "Example:\n  railgraph compile model.onnx --dim batch=1 -o out/"
)]
enum Command {
    /// Verify a model, simplify it, and plan its activations into one arena
    Compile(compile::Compile),
    /// Report every structure, dtype and shape fault of a model
    Check(check::Check),
    /// Simplify a model without changing its results
    Opt(opt::Opt),
    /// Plan a model as it is, or plain buffer lifetimes from a CSV file
    Plan(plan::Plan),
    /// Rewrite a model without change, or between its format and the text form
    Convert(convert::Convert),
    /// Show a model's graph with its inferred types, even if it has errors
    Dump(dump::Dump),
    /// Run a model in the reference interpreter
    Run(run::Run),
    /// Run two models on the same inputs, and say where they differ
    Compare(compare::Compare),
    /// Cut out the part of a model between named values
    Extract(extract::Extract),
    /// List the passes, in the order that they run
    Passes(passes::Passes),
    /// Print a completion script for a shell
    Completions(completions::Completions),
}

fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    heap::reserve();
    let command = Command::parse();
    progress::start();
    let outcome = match command {
        Command::Compile(command) => command.execute(),
        Command::Check(command) => command.execute(),
        Command::Opt(command) => command.execute(),
        Command::Plan(command) => command.execute(),
        Command::Passes(command) => command.execute(),
        Command::Convert(command) => command.execute(),
        Command::Dump(command) => command.execute(),
        Command::Run(command) => command.execute(),
        Command::Compare(command) => command.execute(),
        Command::Extract(command) => command.execute(),
        Command::Completions(command) => command.execute(Command::command()),
    };
    progress::finish();
    outcome.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}
