//! What a comparison found.

use std::fmt;

use itertools::Itertools;

use super::Difference;
use crate::types::Type;

/// What [`compare`](super::compare) found. It displays as a line for each output of each trial.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// One for each set of inputs.
    pub trials: Vec<Trial>,
}

/// One run of both models.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trial {
    /// The name and type of each input.
    pub inputs: Vec<(String, Type)>,
    /// How each output differs.
    pub outputs: Vec<Difference>,
    /// If an output differs: the first value, of those that both models name, that does.
    pub first_departure: Option<Difference>,
}

impl Comparison {
    /// Whether every output agreed in every trial.
    pub fn agrees(&self) -> bool {
        self.trials.iter().flat_map(|trial| &trial.outputs).all(|output| output.mismatch.is_none())
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:?}: largest difference {:.2e} ({:.4}%)",
            self.name, self.largest, self.percent
        )?;
        if let [first, second] = self.non_finite
            && first + second > 0
        {
            write!(f, ", {first} and {second} non-finite")?;
        }
        self.mismatch.iter().try_for_each(|reason| write!(f, "; DIFFERS: {reason}"))
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN_INPUTS: usize = 4;
        for trial in &self.trials {
            let inputs = trial
                .inputs
                .iter()
                .take(SHOWN_INPUTS)
                .map(|(name, ty)| format!("{name:?}: {ty}"))
                .join(", ");
            writeln!(
                f,
                "inputs ({inputs}{})",
                if trial.inputs.len() > SHOWN_INPUTS { ", ..." } else { "" }
            )?;
            trial.outputs.iter().try_for_each(|output| writeln!(f, "  {output}"))?;
            trial
                .first_departure
                .iter()
                .try_for_each(|value| writeln!(f, "  the first value that departs is {value}"))?;
        }
        write!(f, "the models {}", if self.agrees() { "agree" } else { "differ" })
    }
}
