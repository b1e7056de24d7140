//! Testing a pass on graphs that are written as text.

use std::fmt;

use itertools::Itertools;

use crate::diag::Report;
use crate::ir::Module;
use crate::rewrite::{Event, Listener, Phase, PhaseError};
use crate::text::{self, ParseError};
use crate::verify::verify;

/// What a phase made of a graph. It displays as text that suits a snapshot.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AfterPass {
    /// The graph before.
    pub source: Module,
    /// The graph after.
    pub result: Module,
    /// The rule of each rewrite, in order.
    pub fired: Vec<&'static str>,
    /// Each rule that refused, with its reason, once.
    pub refused: Vec<(&'static str, String)>,
}

/// Why a pass could not be tried.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each is the error of one step")]
pub enum TestError {
    #[error(transparent)]
    Parse(#[from] ParseError),
    #[error(transparent)]
    Invalid(#[from] Report),
    #[error(transparent)]
    Phase(#[from] PhaseError),
}

/// Parses `.rail` text, verifies it, and runs one pass or a [`Phase`] on it, verifying again after
/// each pass.
///
/// ```
/// let after = railgraph::testing::after_pass(
///     r#"rail 1
///     import "" 18
///     graph main(%x: f32[2]) -> (%y) { %same = Identity(%x)  %y = Relu(%same) }"#,
///     railgraph::passes::standard(),
/// )?;
/// assert_eq!(after.fired, ["drop_identity"]);
/// assert!(after.to_string().contains("%y: f32[2] = Relu(%x)"));
/// # Ok::<(), railgraph::testing::TestError>(())
/// ```
pub fn after_pass(text: &str, passes: impl Into<Phase>) -> Result<AfterPass, TestError> {
    let mut phase = passes.into();
    let mut source = text::parse(text)?;
    verify(&mut source).into_result()?;
    let (mut result, mut log) = (source.clone(), Log::default());
    phase.settings.verify_each_pass = true;
    phase.run_with(&mut result, Some(&mut log))?;
    Ok(AfterPass {
        source,
        result,
        fired: log.fired,
        refused: log.refused.into_iter().unique().collect(),
    })
}

#[derive(Default)]
struct Log {
    fired: Vec<&'static str>,
    refused: Vec<(&'static str, String)>,
}

impl Listener for Log {
    fn rewriting(&mut self, event: Event, _: usize) {
        self.fired.push(event.rule);
    }

    fn refused(&mut self, event: Event, reason: &str) {
        self.refused.push((event.rule, reason.to_owned()));
    }
}

impl fmt::Display for AfterPass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.refused
            .iter()
            .try_for_each(|(rule, reason)| writeln!(f, "// {rule} refused, since {reason}"))?;
        if self.fired.is_empty() {
            return writeln!(f, "// unchanged");
        }
        let printed = text::print_inferred(&self.result);
        f.write_str(printed.find("\ngraph").map_or(&printed, |start| &printed[start + 1..]))
    }
}
