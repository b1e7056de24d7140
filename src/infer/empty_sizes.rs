//! Which input sizes can be 0 in a run that succeeds.
//!
//! A computed Reshape target copies a dim wherever it turns out to be 0. Saying so exactly makes
//! every later dim unwieldy, and most models fail at that size anyway. So when a rule asks, the
//! driver stops, infers the model once with that size at 0, and starts again knowing the answer.

use crate::attribute::BodyIndex;
use crate::dim::{Atom, Dim, Symbol, Term};
use crate::op::{BodyFacts, Reach, Stop, Surroundings};
use crate::types::Fact;

/// Each costs two partial inferences, and real models ask one or two.
const MAX_QUESTIONS: usize = 6;

#[derive(Default)]
pub(super) struct EmptySizes {
    /// Whether each symbol that was asked about can be 0.
    answers: Vec<(Symbol, bool)>,
    takes_questions: bool,
    pub question: Option<Symbol>,
}

impl EmptySizes {
    pub fn asking() -> Self {
        Self { takes_questions: true, ..Self::default() }
    }

    pub fn answer(&mut self, symbol: Symbol, can_be_zero: bool) {
        self.answers.push((symbol, can_be_zero));
        self.takes_questions = self.answers.len() < MAX_QUESTIONS;
    }

    fn is_never_zero(&mut self, atom: &Atom) -> bool {
        let Atom::Symbol(symbol @ Symbol::Named(_)) = atom else { return false };
        let answer = self.answers.iter().find(|(asked, _)| asked == symbol);
        if answer.is_none() && self.takes_questions {
            self.question.get_or_insert_with(|| symbol.clone());
        }
        answer.is_some_and(|(_, can_be_zero)| !can_be_zero)
    }
}

/// The surroundings of a node that has no bodies.
impl Surroundings for EmptySizes {
    fn infer_body(&mut self, _: BodyIndex, _: &[Fact], _: Reach) -> Result<BodyFacts, Stop> {
        Err(Stop::Unknown)
    }

    fn can_be_zero(&mut self, size: &Dim) -> bool {
        let is_size = |term: &Term| {
            term.coefficient() > 0
                && term.factors().iter().all(|atom| matches!(atom, Atom::Symbol(_)))
        };
        let is_sum_of_sizes = size.constant_term() == 0 && size.terms().iter().all(is_size);
        !is_sum_of_sizes
            || !size
                .terms()
                .iter()
                .any(|term| term.factors().iter().all(|atom| self.is_never_zero(atom)))
    }
}
