//! What an op and a dialect are.
//!
//! An [`Op`] is semantics with no spelling: a type rule, a kernel, and facts about memory and
//! effects. A [`Dialect`] spells ops: its [`Signature`]s check a node and decode it into an op,
//! and its emitters turn an op back into a node.

mod contents;
mod decode;
mod dialect;
mod emit;
mod evaluation;
mod inference;
mod operands;
mod port;
mod registry;
mod run;
mod semantics;
mod signature;
mod signature_check;
mod tiling;

pub use decode::Decode;
pub use dialect::{DefaultTarget, Dialect, Entry, RegisteredOps};
pub use emit::{Argument, Draft, Emit};
pub(crate) use evaluation::{evaluate_small, holds_nan, overflows_narrow_float};
pub use inference::{BodyFacts, Infer, Inferred, NoBodies, Reach, Surroundings, apply_rule};
pub use operands::{MAX_RANK, Operands, Param, Source, Stop, axis_within};
pub use port::{Arity, Port, PortType};
pub use registry::Registry;
pub(crate) use run::computed_count;
pub use run::{Data, Machine, Ran, Run, RunError, evaluate, run_kernel};
pub use semantics::{Effect, Facts, Memory, Op, Typed};
pub use signature::{AttributeSpec, Signature, TypeClass};
pub use tiling::{Cut, Form, Piece};
