//! Finding the one rewrite that changes a model's results.

use super::{CompileError, Options, optimize};
use crate::compare::{CompareError, compare};
use crate::infer::infer;
use crate::ir::Module;
use crate::rewrite::{Event, Listener, Settings};

/// A rewrite after which a model no longer agrees with its source, or is invalid.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Culprit {
    /// Its number, as [`Settings::rewrite_limit`] counts.
    pub number: usize,
    /// Its pass, rule and node.
    pub rewrite: String,
}

#[derive(Default)]
struct LastRewrite(Option<Culprit>);

impl Listener for LastRewrite {
    fn rewriting(&mut self, event: Event, number: usize) {
        self.0 = Some(Culprit { number, rewrite: event.to_string() });
    }
}

/// Optimizes copies of `source` with fewer and fewer rewrites. `None` if all of them together
/// leave its results as they are.
pub fn bisect(source: &Module, options: &Options) -> Result<Option<Culprit>, CompileError> {
    let mut reference = source.clone();
    options.sizes.apply(&mut reference)?;
    infer(&mut reference);
    let comparing = options.comparison.clone().unwrap_or_default();
    // Gives the last rewrite if the model is broken after it.
    let try_up_to = |rewrite_limit| {
        let (mut module, mut last) = (source.clone(), LastRewrite::default());
        let limited = Options {
            rewriting: Settings { rewrite_limit, ..options.rewriting.clone() },
            comparison: None,
            ..options.clone()
        };
        let is_broken = match optimize(&mut module, &limited, Some(&mut last))
            .map(|_| compare(&reference, &module, &comparing))
        {
            Ok(Ok(comparison)) => !comparison.agrees(),
            Ok(Err(CompareError::Second(_))) | Err(CompileError::Rewriting(_)) => true,
            Ok(Err(error)) => return Err(error.into()),
            Err(error) => return Err(error),
        };
        Ok(last.0.filter(|_| is_broken))
    };
    let Some(mut culprit) = try_up_to(options.rewriting.rewrite_limit)? else { return Ok(None) };
    let mut sound = 0;
    while sound + 1 < culprit.number {
        let middle = sound.midpoint(culprit.number);
        match try_up_to(Some(middle))? {
            Some(earlier) => culprit = earlier,
            None => sound = middle,
        }
    }
    Ok(Some(culprit))
}
