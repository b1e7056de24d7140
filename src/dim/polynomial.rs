//! The canonical sum of products, and the ring operations on it.

use std::cmp::Ordering;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::interval::{Domain, Interval};
use super::{Atom, Dim, Repr};

type Factors = SmallVec<[Atom; 1]>;
type Terms = SmallVec<[Term; 1]>;

/// An integer times a product of atoms.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term {
    pub(super) factors: Factors,
    pub(super) coefficient: i64,
}

/// One or more terms with distinct factors, in [`Term::order`], plus a constant.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Polynomial {
    pub complexity: usize,
    pub terms: Terms,
    pub constant: i64,
    /// The interval over [`Domain::Sizes`], which settles most proofs at once.
    pub interval: Interval,
}

impl Term {
    /// The integer, which is never 0.
    pub fn coefficient(&self) -> i64 {
        self.coefficient
    }

    /// The atoms, sorted. There is at least one, and a power repeats its atom.
    pub fn factors(&self) -> &[Atom] {
        &self.factors
    }

    /// The term as an expression of its own.
    pub fn to_dim(&self) -> Dim {
        Dim::from_term(self.clone())
    }

    pub(super) fn new(coefficient: i64, atom: Atom) -> Term {
        let factors = smallvec![atom];
        Term { factors, coefficient }
    }

    pub(super) fn lone_factor(&self) -> Option<&Atom> {
        match self.factors() {
            [atom] => Some(atom),
            _ => None,
        }
    }

    pub(super) fn with_coefficient(&self, coefficient: i64) -> Term {
        let factors = self.factors.clone();
        Term { factors, coefficient }
    }

    pub(super) fn without_factor(&self, index: usize) -> Term {
        let mut term = self.clone();
        term.factors.remove(index);
        term
    }

    /// Highest degree first. Multiplication preserves this order, which long division relies on.
    fn order(&self, other: &Term) -> Ordering {
        let by_degree = other.factors.len().cmp(&self.factors.len());
        by_degree.then_with(|| self.factors.cmp(&other.factors))
    }

    fn complexity(&self) -> usize {
        let factors: usize = self.factors.iter().map(Atom::complexity).sum();
        factors + usize::from(self.coefficient != 1)
    }

    fn times(&self, other: &Term) -> Option<Term> {
        let coefficient = self.coefficient.checked_mul(other.coefficient)?;
        let mut factors: Factors = self.factors.iter().chain(&other.factors).cloned().collect();
        factors.sort_unstable();
        Some(Term { factors, coefficient })
    }

    fn exact_div(&self, divisor: &Term) -> Option<Term> {
        if self.coefficient.checked_rem(divisor.coefficient)? != 0 {
            return None;
        }
        let mut quotient = self.with_coefficient(self.coefficient / divisor.coefficient);
        for factor in &divisor.factors {
            let index = quotient.factors.iter().position(|atom| atom == factor)?;
            quotient.factors.remove(index);
        }
        Some(quotient)
    }
}

impl Dim {
    /// Divides polynomials, if that leaves no remainder.
    ///
    /// The caller must know that the divisor is not 0, as for the `-1` of a reshape: unlike
    /// [`floor_div`](Dim::floor_div), this cancels a symbol that might be.
    pub fn exact_div(&self, other: &Dim) -> Option<Dim> {
        if self.is_unknown() || other.is_unknown() {
            return Some(Dim::UNKNOWN);
        }
        if let (Some(dividend), Some(divisor)) = (self.as_int(), other.as_int()) {
            return (dividend.checked_rem(divisor)? == 0).then(|| (dividend / divisor).into());
        }
        let leading = other.all_terms().next()?;
        let mut quotient = Terms::new();
        let mut remainder = self.clone();
        while remainder != 0 && quotient.len() < Dim::MAX_COMPLEXITY {
            let step = remainder.all_terms().next()?.exact_div(&leading)?;
            remainder = remainder.add_scaled(&other.multiply(&Dim::from_term(step.clone())), -1);
            quotient.push(step);
        }
        (remainder == 0).then(|| Dim::from_terms(quotient.into_iter().map(Some), 0))
    }

    pub(super) fn from_atom(atom: Atom) -> Dim {
        if atom.arguments().iter().any(Dim::is_unknown) {
            return Dim::UNKNOWN;
        }
        Dim::from_term(Term::new(1, atom))
    }

    pub(super) fn from_term(term: Term) -> Dim {
        Dim::from_terms([Some(term)], 0)
    }

    /// The canonical sum of any terms, with or without factors. `None` stands for an overflow.
    pub(super) fn from_terms(terms: impl IntoIterator<Item = Option<Term>>, constant: i64) -> Dim {
        let terms: Option<Terms> = terms.into_iter().collect();
        let sum = terms.and_then(|terms| canonical_sum(terms, constant));
        sum.unwrap_or(Dim::UNKNOWN)
    }

    /// `self + scale*other`.
    pub(super) fn add_scaled(&self, other: &Dim, scale: i64) -> Dim {
        if self.is_unknown() || other.is_unknown() {
            return Dim::UNKNOWN;
        }
        if *other == 0 {
            return self.clone();
        }
        if *self == 0 && scale == 1 {
            return other.clone();
        }
        let scaled = other.all_terms().map(|mut term| {
            term.coefficient = term.coefficient.checked_mul(scale)?;
            Some(term)
        });
        let own = self.terms().iter().cloned().map(Some);
        Dim::from_terms(own.chain(scaled), self.constant_term())
    }

    pub(super) fn multiply(&self, other: &Dim) -> Dim {
        match (&self.0, &other.0) {
            (Repr::Unknown, _) | (_, Repr::Unknown) => Dim::UNKNOWN,
            (Repr::Int(scale), _) => Dim::ZERO.add_scaled(other, *scale),
            (_, Repr::Int(scale)) => Dim::ZERO.add_scaled(self, *scale),
            _ if self.terms().len() * other.terms().len() > Dim::MAX_COMPLEXITY => Dim::UNKNOWN,
            _ => {
                let products = self
                    .all_terms()
                    .flat_map(|left| other.all_terms().map(move |right| left.times(&right)));
                Dim::from_terms(products, 0)
            }
        }
    }

    /// The sum of everything but one of the terms.
    pub(super) fn without_term(&self, term: &Term) -> Dim {
        let others = self.terms().iter().filter(|other| *other != term);
        Dim::from_terms(others.cloned().map(Some), self.constant_term())
    }

    /// The greatest common divisor of `seed` and the coefficients. The constant plays no part.
    pub(super) fn common_factor(&self, seed: i64) -> i64 {
        self.terms().iter().map(Term::coefficient).fold(seed, gcd)
    }

    /// The terms, then a nonzero constant as a term with no factors.
    fn all_terms(&self) -> impl Iterator<Item = Term> {
        let constant = (self.constant_term() != 0)
            .then(|| Term { factors: Factors::new(), coefficient: self.constant_term() });
        self.terms().iter().cloned().chain(constant)
    }
}

fn canonical_sum(mut summands: Terms, mut constant: i64) -> Option<Dim> {
    summands.sort_unstable_by(Term::order);
    let mut terms = Terms::new();
    for term in summands {
        let total = match terms.last_mut() {
            _ if term.factors.is_empty() => &mut constant,
            Some(last) if last.factors == term.factors => &mut last.coefficient,
            _ => {
                terms.push(term);
                continue;
            }
        };
        *total = total.checked_add(term.coefficient)?;
    }
    terms.retain(|term| term.coefficient != 0);

    let complexity = terms.iter().map(Term::complexity).sum::<usize>() + usize::from(constant != 0);
    if complexity > Dim::MAX_COMPLEXITY {
        return None;
    }
    let interval = Domain::Sizes.of_sum(&terms, constant);
    Some(match interval.as_point() {
        Some(value) => value.into(),
        None => {
            let polynomial = Polynomial { complexity, terms, constant, interval };
            Dim(Repr::Polynomial(Arc::new(polynomial)))
        }
    })
}

/// The greatest common divisor, or 1 where that would be 2^63.
pub(super) fn gcd(left: i64, right: i64) -> i64 {
    let (mut left, mut right) = (left.unsigned_abs(), right.unsigned_abs());
    while right != 0 {
        (left, right) = (right, left % right);
    }
    left.try_into().unwrap_or(1)
}
