//! What a user asks of a plan.

use super::Target;
use super::pack::Effort;

/// What to plan for.
#[derive(Clone, Debug)]
pub struct Options {
    /// The runtime that will follow the plan.
    pub target: Target,
    /// Stop at the first plan of at most this many bytes, and fail if there is none.
    pub budget: Option<u64>,
    /// How long to search when the heuristics miss the bound.
    pub effort: Effort,
    /// The largest size of each symbolic input dim, by its name or as `input[axis]`. The plan
    /// holds for every size up to that.
    pub max_dims: Vec<(String, u64)>,
    /// Inputs that a run must leave intact.
    pub kept_inputs: Vec<String>,
    /// Leave the inputs outside the arena, for the caller to own.
    pub external_inputs: bool,
    /// Leave the outputs outside the arena.
    pub external_outputs: bool,
    /// Memories to fill, the most desirable first. With none, there is one arena of any size.
    pub pools: Vec<Pool>,
}

impl Options {
    /// For planning a trial: with the default effort, and whether or not it fits.
    pub(crate) fn for_trials(&self) -> Self {
        Self { budget: None, effort: Effort::Auto, pools: Vec::new(), ..self.clone() }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            target: Target::generic(),
            budget: None,
            effort: Effort::Auto,
            max_dims: Vec::new(),
            kept_inputs: Vec::new(),
            external_inputs: false,
            external_outputs: false,
            pools: Vec::new(),
        }
    }
}

/// A memory of limited size, such as on-chip RAM.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pool {
    /// Its name in the plan.
    pub name: String,
    /// Its size in bytes.
    pub capacity: u64,
}
