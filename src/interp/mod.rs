//! The reference interpreter. It runs the same kernels that constant folding does.

mod arena;
mod error;
mod inputs;
mod machine;
mod trace;

pub use arena::ArenaLayout;
pub use error::InterpError;
pub use machine::{Interpreter, Observer};
pub use trace::{OpProfile, Trace, TraceRecord};

use crate::infer::infer;
use crate::ir::Module;
use crate::types::Datum;

/// Values by name, such as a run's inputs or outputs.
pub type Named = Vec<(String, Datum)>;

/// Runs the main graph once.
pub fn run(module: &mut Module, inputs: Named) -> Result<Named, InterpError> {
    infer(module);
    Interpreter::new(module)?.run(inputs)
}
