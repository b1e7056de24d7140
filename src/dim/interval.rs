//! Interval arithmetic: quick bounds that treat each occurrence of a symbol as independent.

use super::{Atom, Dim, Repr, Symbol, Term};

/// Stands for no bound. It lies far enough inside `i128` that a sum of two cannot overflow.
pub(super) const INFINITY: i128 = 1 << 120;

const MAX_SIZE: i64 = (1 << 62) - 1;

/// The integers from `low` to `high`, both included.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    const ALL: Interval = Interval { low: -INFINITY, high: INFINITY };

    /// Widens ends that are out of range, so that only an open end is infinite.
    fn new(low: i128, high: i128) -> Interval {
        Interval {
            low: low.clamp(-INFINITY, INFINITY - 1),
            high: high.clamp(1 - INFINITY, INFINITY),
        }
    }

    fn point(value: i64) -> Interval {
        Interval::new(value.into(), value.into())
    }

    pub fn as_point(self) -> Option<i64> {
        self.low.try_into().ok().filter(|_| self.low == self.high)
    }

    fn negated(self) -> Interval {
        Interval::new(-self.high, -self.low)
    }

    fn plus(self, other: Interval) -> Interval {
        let add = |left: i128, right: i128, open| {
            if left == open || right == open { open } else { left + right }
        };
        Interval::new(add(self.low, other.low, -INFINITY), add(self.high, other.high, INFINITY))
    }

    fn times(self, other: Interval) -> Interval {
        self.at_corners(other, i128::saturating_mul)
    }

    /// The range of a function that is monotonic in each argument.
    fn at_corners(self, other: Interval, function: impl Fn(i128, i128) -> i128) -> Interval {
        let [a, b] = [other.low, other.high].map(|right| function(self.low, right));
        let [c, d] = [other.low, other.high].map(|right| function(self.high, right));
        Interval::new(a.min(b).min(c).min(d), a.max(b).max(c).max(d))
    }

    /// A quotient has a value only where its divisor is not 0, so 0 is left out.
    fn divided(self, divisor: Interval, divide: fn(i128, i128) -> i128) -> Interval {
        if divisor.low < 0 {
            return self.hull(self.negated());
        }
        let divisor = Interval::new(divisor.low.max(1), divisor.high.max(1));
        self.at_corners(divisor, |dividend, divisor| {
            if dividend.abs() == INFINITY { dividend } else { divide(dividend, divisor) }
        })
    }

    fn modulo(self, divisor: Interval) -> Interval {
        let remainder = divisor.plus(Interval::point(-1));
        match (self.low >= 0, divisor.low >= 0) {
            (true, true) => Interval::new(0, remainder.high.clamp(0, self.high)),
            (false, true) => Interval::new(0, remainder.high.max(0)),
            (_, false) => divisor.hull(Interval::point(0)),
        }
    }

    fn least(self, other: Interval) -> Interval {
        Interval::new(self.low.min(other.low), self.high.min(other.high))
    }

    fn greatest(self, other: Interval) -> Interval {
        Interval::new(self.low.max(other.low), self.high.max(other.high))
    }

    fn hull(self, other: Interval) -> Interval {
        Interval::new(self.low.min(other.low), self.high.max(other.high))
    }
}

/// The values that symbols may take.
#[derive(Clone, Copy)]
pub(super) enum Domain<'a> {
    /// Any size.
    Sizes,
    /// From 0 to each symbol's limit, and without end where it has none.
    Limited(&'a dyn Fn(&Symbol) -> Option<i64>),
}

impl Domain<'_> {
    pub fn of(self, dim: &Dim) -> Interval {
        match (&dim.0, self) {
            (Repr::Unknown, _) => Interval::ALL,
            (Repr::Polynomial(polynomial), Domain::Sizes) => polynomial.interval,
            _ => self.of_sum(dim.terms(), dim.constant_term()),
        }
    }

    pub fn of_sum(self, terms: &[Term], constant: i64) -> Interval {
        let terms = terms.iter().map(|term| self.of_term(term));
        terms.fold(Interval::point(constant), Interval::plus)
    }

    pub fn of_term(self, term: &Term) -> Interval {
        let factors = term.factors.iter().map(|atom| self.of_atom(atom));
        factors.fold(Interval::point(term.coefficient), Interval::times)
    }

    fn of_atom(self, atom: &Atom) -> Interval {
        let combine: fn(Interval, Interval) -> Interval = match atom {
            Atom::Symbol(symbol) => return Interval::new(0, self.limit(symbol)),
            Atom::FloorDiv(_) => |left, right| left.divided(right, i128::div_euclid),
            Atom::TruncDiv(_) => |left, right| left.divided(right, i128::wrapping_div),
            Atom::Modulo(_) => Interval::modulo,
            Atom::Min(_) => Interval::least,
            Atom::Max(_) => Interval::greatest,
            Atom::Broadcast(_) => Interval::hull,
        };
        let arguments = atom.arguments().iter().map(|argument| self.of(argument));
        arguments.reduce(combine).unwrap_or(Interval::ALL)
    }

    fn limit(self, symbol: &Symbol) -> i128 {
        match self {
            Domain::Sizes => MAX_SIZE.into(),
            Domain::Limited(limit) => limit(symbol).map_or(INFINITY, |limit| limit.max(0).into()),
        }
    }
}
