//! Comparisons of the values that dims stand for.

use super::Dim;
use super::interval::Domain;

/// Whether a claim is true for every value of the symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Proof {
    /// It is always true.
    Yes,
    /// It is never true.
    No,
    /// It depends on the symbols, or is too hard to settle.
    Unknown,
}

impl Proof {
    /// Whether the claim is always true.
    #[inline]
    pub fn holds(self) -> bool {
        self == Proof::Yes
    }

    /// Whether the claim is never true.
    #[inline]
    pub fn fails(self) -> bool {
        self == Proof::No
    }

    #[inline]
    fn of(truth: bool) -> Proof {
        if truth { Proof::Yes } else { Proof::No }
    }
}

impl Dim {
    /// Whether the two have the same value.
    #[inline]
    pub fn prove_eq(&self, other: &Dim) -> Proof {
        match (self.as_int(), other.as_int()) {
            (Some(left), Some(right)) => Proof::of(left == right),
            _ if self == other && !self.is_unknown() => Proof::Yes,
            _ => self.add_scaled(other, -1).prove_zero(),
        }
    }

    /// Whether `self` is at most `other`.
    #[inline]
    pub fn prove_le(&self, other: &Dim) -> Proof {
        match (self.as_int(), other.as_int()) {
            (Some(left), Some(right)) => Proof::of(left <= right),
            _ if self.never_exceeds(other) => Proof::Yes,
            _ if other.is_below_by(self, 1) => Proof::No,
            _ => Proof::Unknown,
        }
    }

    /// Whether `self` is less than `other`.
    #[inline]
    pub fn prove_lt(&self, other: &Dim) -> Proof {
        match other.prove_le(self) {
            Proof::Yes => Proof::No,
            Proof::No => Proof::Yes,
            Proof::Unknown => Proof::Unknown,
        }
    }

    /// Whether the two provably differ whenever every symbol is at least 1, as `2*n` and `3*n` do.
    pub fn differs_unless_empty(&self, other: &Dim) -> bool {
        match self.prove_eq(other) {
            Proof::Unknown => self.add_scaled(other, -1).without_empty().prove_zero().fails(),
            proof => proof.fails(),
        }
    }

    /// Whether the value is provably positive whenever every symbol is at least 1.
    pub fn is_positive_unless_empty(&self) -> bool {
        self.is_at_least(1) || self.without_empty().is_at_least(1)
    }

    /// Whether `self` is provably at most `other`.
    pub(super) fn never_exceeds(&self, other: &Dim) -> bool {
        if self.is_unknown() || other.is_unknown() {
            return false;
        }
        // Whatever its form, a dim stands for an `i64`.
        self == other || *self == i64::MIN || *other == i64::MAX || self.is_below_by(other, 0)
    }

    /// Whether `other - self` is provably `margin` or more.
    fn is_below_by(&self, other: &Dim, margin: i64) -> bool {
        let (own, others) = (Domain::Sizes.of(self), Domain::Sizes.of(other));
        if others.high - own.low < margin.into() {
            return false;
        }
        others.low - own.high >= margin.into() || other.add_scaled(self, -1).is_at_least(margin)
    }

    fn prove_zero(&self) -> Proof {
        let step = self.common_factor(0);
        if step > 1 && self.constant_term() % step != 0 {
            return Proof::No;
        }
        let negated = -self;
        if self.is_at_least(1) || negated.is_at_least(1) {
            Proof::No
        } else if self.is_at_least(0) && negated.is_at_least(0) {
            Proof::Yes
        } else {
            Proof::Unknown
        }
    }

    /// An expression that takes the values which this one takes while no symbol is 0.
    fn without_empty(&self) -> Dim {
        self.substitute(&|symbol| Some(Dim::from(symbol.clone()) + 1))
    }
}
