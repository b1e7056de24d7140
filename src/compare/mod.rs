//! Running two models on the same inputs, and saying where they differ.

mod difference;
mod inputs;
mod report;

use rustc_hash::FxHashMap;

pub use difference::Difference;
pub use report::{Comparison, Trial};

use crate::interp::{InterpError, Interpreter, Named, Observer};
use crate::ir::{Module, Node};
use crate::op::RunError;
use crate::types::Datum;

/// What to compare on.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How far floats may differ, as a share of the largest magnitude in their output. By default
    /// 2e-4 for f32, 1e-9 for f64, 5e-3 for f16 and 4e-2 for bf16.
    pub tolerance: Option<f64>,
    /// The seed of the random inputs.
    pub seed: u64,
    /// Inputs to use. If there are none, random ones are made.
    pub inputs: Named,
}

/// Why two models could not be compared, which says nothing about whether they agree.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message explains its fields")]
pub enum CompareError {
    #[error(
        "not verified: no random value can be made for the input {name:?}, which is {ty}; give inputs"
    )]
    NoRandomInput { name: String, ty: String },
    #[error("not verified: none of the sizes tried fits the first model; give sizes or inputs")]
    NoFittingSizes,
    #[error("not verified: the first model cannot be run: {0}")]
    First(InterpError),
    #[error("not verified: the second model cannot be run: {0}")]
    Second(InterpError),
    #[error("the outputs differ: the first model has {first:?}, and the second {second:?}")]
    Outputs { first: Vec<String>, second: Vec<String> },
}

/// Runs both inferred models on the given inputs, or on random ones. Sizes that the inputs leave
/// open are then tried at two values.
pub fn compare(
    first: &Module,
    second: &Module,
    options: &Options,
) -> Result<Comparison, CompareError> {
    let names = |module: &Module| {
        module.main().outputs().map(|output| output.name().to_owned()).collect::<Vec<_>>()
    };
    if names(first) != names(second) {
        return Err(CompareError::Outputs { first: names(first), second: names(second) });
    }
    let try_on = |inputs: Named| trial(first, second, inputs, options.tolerance);
    if !options.inputs.is_empty() {
        return Ok(Comparison { trials: vec![try_on(options.inputs.clone())?] });
    }
    let source = inputs::Source::new(first, second, options.seed)?;
    let trials = (0..source.rounds()).map(|round| {
        // A size that the first model refuses only when it runs says nothing of the second.
        let mut outcome = Err(CompareError::NoFittingSizes);
        for inputs in source.candidates(round) {
            outcome = try_on(inputs);
            if !matches!(&outcome, Err(CompareError::First(error)) if may_depend_on_sizes(error)) {
                break;
            }
        }
        outcome
    });
    Ok(Comparison { trials: trials.collect::<Result<_, _>>()? })
}

fn may_depend_on_sizes(error: &InterpError) -> bool {
    !matches!(error, InterpError::Node { cause: RunError::NoKernel, .. })
}

fn trial(
    first: &Module,
    second: &Module,
    inputs: Named,
    tolerance: Option<f64>,
) -> Result<Trial, CompareError> {
    let run = |module| Interpreter::new(module)?.run(inputs.clone());
    let (wanted, found) =
        (run(first).map_err(CompareError::First)?, run(second).map_err(CompareError::Second)?);
    let outputs: Vec<_> = wanted
        .iter()
        .zip(&found)
        .map(|((name, wanted), (_, found))| Difference::of(name, wanted, found, tolerance))
        .collect();
    let agrees = outputs.iter().all(|output| output.mismatch.is_none());
    let first_departure =
        if agrees { None } else { first_departure(first, second, &inputs, tolerance) };
    Ok(Trial {
        inputs: inputs.iter().map(|(name, datum)| (name.clone(), datum.fact().ty)).collect(),
        outputs,
        first_departure,
    })
}

/// Calls a function with each value of the main graph as it is computed.
struct EachValue<F>(F);

impl<F: FnMut(&str, &Datum)> Observer for EachValue<F> {
    fn after(&mut self, node: Node, results: &[Option<Datum>]) {
        for (value, datum) in node.results().zip(results).filter(|_| node.graph().owner().is_none())
        {
            value
                .zip(datum.as_ref())
                .into_iter()
                .for_each(|(value, datum)| self.0(value.name(), datum));
        }
    }
}

/// A rewritten value keeps its name only while it keeps its contents, so names pair them up.
fn first_departure(
    first: &Module,
    second: &Module,
    inputs: &Named,
    tolerance: Option<f64>,
) -> Option<Difference> {
    let observe = |module, visit: &mut dyn FnMut(&str, &Datum)| {
        Interpreter::new(module).ok()?.observed_by(&mut EachValue(visit)).run(inputs.clone()).ok()
    };
    let mut wanted: FxHashMap<&str, Option<Datum>> =
        second.main().values().map(|value| (value.name(), None)).collect();
    observe(first, &mut |name, datum| {
        wanted.get_mut(name).into_iter().for_each(|slot| *slot = Some(datum.clone()))
    })?;
    let mut departure = None;
    observe(second, &mut |name, found| {
        if let (None, Some(Some(wanted))) = (&departure, wanted.remove(name)) {
            departure = Some(Difference::of(name, &wanted, found, tolerance))
                .filter(|difference| difference.mismatch.is_some());
        }
    })?;
    departure
}
