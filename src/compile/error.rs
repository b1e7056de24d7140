//! Why a model cannot be compiled.

use std::path::PathBuf;

use crate::compare::{CompareError, Comparison};
use crate::diag::Report;
use crate::format::FormatError;
use crate::infer::BindError;
use crate::passes::UpgradeError;
use crate::plan::PlanError;
use crate::rewrite::PhaseError;

/// Why a model cannot be optimized, planned or saved.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message explains its variant")]
pub enum CompileError {
    #[error(transparent)]
    Sizes(#[from] BindError),
    #[error(transparent)]
    Invalid(#[from] Report),
    #[error("there is no pass called {0:?}")]
    NoSuchPass(String),
    #[error(transparent)]
    Upgrade(#[from] UpgradeError),
    #[error(transparent)]
    Rewriting(#[from] PhaseError),
    #[error("cannot tile a model whose operators and tensors must stay as they are: {0}")]
    Pinned(String),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    NotVerified(#[from] CompareError),
    #[error("the result does not compute what the source does\n{0}")]
    Differs(Comparison),
    #[error("{} is the model being compiled, or holds its weights; choose another folder", .0.display())]
    WouldReplaceSource(PathBuf),
    #[error("{}: cannot make the folder: {cause}", .path.display())]
    Folder { path: PathBuf, cause: std::io::Error },
    #[error(transparent)]
    Format(#[from] FormatError),
}
