//! A fault as a rule finds it, before it is tied to a place in a model.

use super::Code;

/// Something wrong with one node.
///
/// The message follows the op's name, as in "Conv `reads 64 channels, but its weight expects 60`",
/// so that one rule can speak for every dialect.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    /// The kind of fault.
    pub code: Code,
    /// What is wrong, with both sides of the conflict.
    pub message: String,
    /// The operands at fault.
    pub blamed: Vec<Blame>,
}

/// An operand, or one dim of it, that has a part in a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blame {
    /// The operand's position.
    pub operand: usize,
    /// The axis, if one dim is at fault.
    pub axis: Option<usize>,
}

impl Fault {
    /// A fault that blames no operand yet.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), blamed: Vec::new() }
    }

    /// Blames an operand as a whole.
    pub fn operand(mut self, operand: usize) -> Self {
        self.blamed.push(Blame { operand, axis: None });
        self
    }

    /// Blames one dim of an operand.
    pub fn dim(mut self, operand: usize, axis: usize) -> Self {
        self.blamed.push(Blame { operand, axis: Some(axis) });
        self
    }
}

/// A place in a text file. Both numbers count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Position {
    /// The line.
    pub line: usize,
    /// The character within the line.
    pub column: usize,
}

/// Makes a [`Fault`] from a [`Code`]'s name and a format string.
///
/// ```
/// let fault = railgraph::fault!(Rank, "needs {} axes", 4).operand(0);
/// assert_eq!(fault.code.id(), "E0302");
/// ```
#[macro_export]
macro_rules! fault {
    ($code:ident, $($message:tt)+) => {
        $crate::diag::Fault::new($crate::diag::Code::$code, format!($($message)+))
    };
}
