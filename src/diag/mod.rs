//! What is wrong with a model, and how that is said.

mod code;
mod fault;
mod report;

pub use code::{Code, Severity};
pub use fault::{Blame, Fault, Position};
pub(crate) use report::Excerpt;
pub use report::{Diagnostic, Report};
