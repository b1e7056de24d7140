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

/// A graph is many small allocations, and a folded weight one large one. With the system's
/// allocator, much of a short run goes to the page faults of both.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Verifies, simplifies and plans neural networks in ONNX, TFLite and Circle files.
///
/// Exit status: 0 on success; 1 if the model has errors, cannot run or does not fit; 2 for wrong
/// usage, or a file that cannot be read or written.
#[derive(Parser)]
#[command(
    name = "railgraph",
    version,
    after_help = "Example:\n  railgraph compile model.onnx --dim batch=1 -o out/"
)]
enum Command {
    Compile(compile::Compile),
    Check(check::Check),
    Opt(opt::Opt),
    Plan(plan::Plan),

    Convert(convert::Convert),
    Dump(dump::Dump),
    Run(run::Run),
    Compare(compare::Compare),
    Extract(extract::Extract),
    Passes(passes::Passes),
    Completions(completions::Completions),
}

fn main() -> ExitCode {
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
