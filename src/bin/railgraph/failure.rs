//! How a command fails.

use std::fmt::Display;
use std::path::Path;
use std::process::ExitCode;

use railgraph::compile::CompileError;
use railgraph::format::FormatError;
use railgraph::passes::UpgradeError;
use railgraph::plan::PlanError;

pub type Outcome<T = ()> = Result<T, Failure>;

/// A message for standard error, and the exit status that goes with it.
pub struct Failure {
    status: u8,
    message: Option<String>,
}

impl Failure {
    /// The model at `path` has errors, cannot run or does not fit.
    pub fn model(path: &Path, cause: impl Display) -> Self {
        Self { status: 1, message: Some(format!("{}: {cause}", path.display())) }
    }

    /// The model is at fault, and the command's output has already said how.
    pub fn already_reported() -> Self {
        Self { status: 1, message: None }
    }

    /// The arguments are wrong.
    pub fn usage(cause: impl Display) -> Self {
        Self { status: 2, message: Some(cause.to_string()) }
    }

    /// The file at `path` cannot be read or written.
    pub fn file(path: &Path, cause: impl Display) -> Self {
        Self::usage(format_args!("{}: {cause}", path.display()))
    }

    /// Tells the faults of the model at `path` from those of the arguments and of other files.
    pub fn compiling(path: &Path, error: CompileError) -> Self {
        match error {
            CompileError::Invalid(report) => crate::model::expect_valid(path, &report)
                .err()
                .unwrap_or_else(Self::already_reported),
            CompileError::NoSuchPass(_)
            | CompileError::WouldReplaceSource(_)
            | CompileError::Folder { .. }
            | CompileError::Format(_) => Self::usage(error),
            CompileError::Sizes(_)
            | CompileError::Upgrade(
                UpgradeError::OutOfRange { .. } | UpgradeError::NotImported { .. },
            )
            | CompileError::Plan(
                PlanError::NoSuchDim { .. }
                | PlanError::NoSuchInput { .. }
                | PlanError::Alignment { .. },
            ) => Self::file(path, error),
            _ => Self::model(path, error),
        }
    }

    pub fn report(self) -> ExitCode {
        if let Some(message) = self.message {
            crate::console::note(format_args!("error: {message}\n"));
        }
        self.status.into()
    }
}

impl From<FormatError> for Failure {
    fn from(error: FormatError) -> Self {
        Self::usage(error)
    }
}
