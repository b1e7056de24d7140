//! Why a model cannot be run.

use crate::op::RunError;
use crate::tensor::TensorError;

/// Why a model cannot be run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message explains its fields")]
pub enum InterpError {
    #[error("the module was edited after it was last inferred")]
    NotInferred,
    #[error("the model has no input called {name:?}; it expects {expected}")]
    UnknownInput { name: String, expected: String },
    #[error("the input {name:?} is given twice")]
    RepeatedInput { name: String },
    #[error("the input {name:?} is missing; the model expects {expected}")]
    MissingInput { name: String, expected: String },
    #[error("the input {name:?} is {given}, but the model expects {expected}")]
    WrongInput { name: String, given: String, expected: String },
    #[error("node {node:?}: {op} {cause}")]
    Node { node: String, op: String, cause: RunError },
    #[error(
        "the value {name:?} has no contents: it is undefined, or stored in an encoding that cannot be run"
    )]
    NoContents { name: String },
    #[error("the value {name:?} takes {bytes} bytes, more than the plan gives it")]
    OutgrowsPlan { name: String, bytes: usize },
    #[error(transparent)]
    Tensor(#[from] TensorError),
}
