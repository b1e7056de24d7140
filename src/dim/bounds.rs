//! Bounds that see through divisions and extremes.
//!
//! Intervals cannot tell that `n - n // 2` is never negative. Here one atom at a time gives way to
//! its arguments, so that like terms cancel, for a fixed number of steps at most.

use super::interval::{Domain, INFINITY};
use super::{Atom, Dim, Symbol, Term};

/// How many atoms one bound may open.
const STEPS: u32 = 24;

impl Dim {
    /// A lower and an upper bound, where one exists however large the symbols are.
    pub fn bounds(&self) -> (Option<i64>, Option<i64>) {
        if let Some(value) = self.as_int() {
            return (Some(value), Some(value));
        }
        let domain = Domain::Limited(&|_| None);
        (self.lowest(domain), self.highest(domain))
    }

    /// A value that is never exceeded while each symbol lies between 0 and its `limit`.
    ///
    /// It is the true maximum for an expression that grows with its symbols, as sizes mostly do.
    /// There is none if it depends on a symbol with no limit, or does not fit in an `i64`.
    pub fn upper_bound(&self, limit: &impl Fn(&Symbol) -> Option<i64>) -> Option<i64> {
        self.as_int().or_else(|| self.highest(Domain::Limited(limit)))
    }

    /// Whether the value is provably `goal` or more.
    pub(super) fn is_at_least(&self, goal: i64) -> bool {
        let (goal, domain) = (goal.into(), Domain::Sizes);
        domain.of(self).high >= goal && Bounder::new(domain).lower(self, goal) >= goal
    }

    pub(super) fn lowest(&self, domain: Domain) -> Option<i64> {
        Bounder::new(domain).lower(self, INFINITY).try_into().ok()
    }

    pub(super) fn highest(&self, domain: Domain) -> Option<i64> {
        let refined = -Bounder::new(domain).lower(&-self, INFINITY);
        refined.min(domain.of(self).high).try_into().ok()
    }
}

/// How a sum is bounded from below through one of its atoms. The ways that lose least come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Opening {
    /// The atom equals one of its arguments, so the worst of them gives a bound.
    WorstArgument,
    /// Each argument gives a bound, so the best does.
    BestArgument,
    /// `x // divisor` lies within `slack / divisor` below `x / divisor`.
    Fraction { divisor: i64, slack: i64 },
}

struct Bounder<'a> {
    domain: Domain<'a>,
    steps_left: u32,
}

impl Bounder<'_> {
    fn new(domain: Domain) -> Bounder {
        Bounder { domain, steps_left: STEPS }
    }

    /// A lower bound of `sum`. The work stops once it reaches `goal`.
    fn lower(&mut self, sum: &Dim, goal: i128) -> i128 {
        let plain = self.domain.of(sum).low;
        if plain >= goal || self.steps_left == 0 {
            return plain;
        }
        let Some((opening, term, index)) = self.choose(sum) else {
            return plain;
        };
        self.steps_left -= 1;
        let rest = sum.without_term(term);
        let weight = Dim::from_term(term.without_factor(index));
        let arguments = term.factors[index].arguments();
        let cases = arguments.iter().map(|argument| rest.add_scaled(&(&weight * argument), 1));
        let refined = match opening {
            Opening::WorstArgument => cases.map(|case| self.lower(&case, goal)).min(),
            Opening::BestArgument => Some(self.best(cases, goal)),
            Opening::Fraction { divisor, slack } => {
                let scaled = (weight * arguments[0].add_scaled(&Dim::ONE, -slack))
                    .add_scaled(&rest, divisor);
                Some(self.lower_of_fraction(&scaled, divisor.into(), goal))
            }
        };
        refined.map_or(plain, |refined| refined.max(plain))
    }

    fn best(&mut self, cases: impl Iterator<Item = Dim>, goal: i128) -> i128 {
        let mut best = -INFINITY;
        for case in cases {
            best = best.max(self.lower(&case, goal));
            if best >= goal {
                break;
            }
        }
        best
    }

    /// A lower bound of an integer that is at least `numerator / divisor`.
    fn lower_of_fraction(&mut self, numerator: &Dim, divisor: i128, goal: i128) -> i128 {
        let goal = (goal - 1).saturating_mul(divisor).clamp(-INFINITY, INFINITY) + 1;
        match self.lower(numerator, goal) {
            low if low == -INFINITY => low,
            low => -(-low).div_euclid(divisor),
        }
    }

    /// The factor to open next. One that also occurs inside another waits, since it may cancel.
    fn choose<'d>(&self, sum: &'d Dim) -> Option<(Opening, &'d Term, usize)> {
        let atoms = || sum.terms().iter().flat_map(Term::factors);
        sum.terms()
            .iter()
            .flat_map(|term| (0..term.factors.len()).map(move |index| (term, index)))
            .filter_map(|(term, index)| Some((self.opening(term, index)?, term, index)))
            .min_by_key(|&(opening, term, index)| {
                let is_nested = atoms().any(|outer| outer.encloses(&term.factors[index]));
                (is_nested, opening)
            })
    }

    fn opening(&self, term: &Term, index: usize) -> Option<Opening> {
        let atom = &term.factors[index];
        if matches!(atom, Atom::Symbol(_)) {
            return None;
        }
        let weight = self.domain.of_term(&term.without_factor(index));
        let (rises, falls) = (weight.low >= 0, weight.high <= 0);
        match atom {
            Atom::Min(_) if falls => Some(Opening::BestArgument),
            Atom::Max(_) if rises => Some(Opening::BestArgument),
            Atom::Min(_) | Atom::Max(_) | Atom::Broadcast(_) => Some(Opening::WorstArgument),
            _ => {
                let (_, divisor) = atom.as_quotient().filter(|_| rises || falls)?;
                let slack = if rises { divisor - 1 } else { 0 };
                Some(Opening::Fraction { divisor, slack })
            }
        }
    }
}
