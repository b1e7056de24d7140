//! Quotients and remainders.

use super::interval::Domain;
use super::polynomial::gcd;
use super::{Atom, Dim, Term};

impl Dim {
    /// The quotient rounded down: Python's `//`.
    #[inline]
    pub fn floor_div(&self, other: &Dim) -> Dim {
        match (self.as_int(), other.as_int()) {
            (Some(dividend), Some(divisor @ 1..)) => dividend.div_euclid(divisor).into(),
            (Some(dividend), Some(divisor)) => rounded_quotient(dividend, divisor, -1),
            (_, Some(divisor)) => self.floor_div_by_integer(divisor),
            _ => self.floor_div_by_expression(other),
        }
    }

    /// The quotient rounded up.
    pub fn ceil_div(&self, other: &Dim) -> Dim {
        match (self.as_int(), other.as_int()) {
            (Some(dividend), Some(divisor)) => rounded_quotient(dividend, divisor, 1),
            (_, Some(divisor @ 1..)) => self.add_scaled(&Dim::ONE, divisor - 1).floor_div(other),
            _ if other.is_at_least(0) => {
                self.evident_quotient(other).unwrap_or_else(|| (self + other - 1).floor_div(other))
            }
            _ => -(-self).floor_div(other),
        }
    }

    /// The quotient rounded toward zero, as integer tensors divide.
    pub fn trunc_div(&self, other: &Dim) -> Dim {
        match (self.as_int(), other.as_int()) {
            (Some(dividend), Some(divisor)) => Dim::int_or_unknown(dividend.checked_div(divisor)),
            (_, Some(0)) => Dim::UNKNOWN,
            (_, Some(..0)) => -self.trunc_div(&-other),
            _ if other.is_at_least(0) && self.is_at_least(0) => self.floor_div(other),
            _ if other.is_at_least(0) && (-self).is_at_least(0) => -(-self).floor_div(other),
            _ => self
                .evident_quotient(other)
                .unwrap_or_else(|| self.divide_as(Atom::TruncDiv, other)),
        }
    }

    /// The remainder that has the divisor's sign: Python's `%`.
    pub fn modulo(&self, other: &Dim) -> Dim {
        match (self.as_int(), other.as_int()) {
            (_, Some(0)) => Dim::UNKNOWN,
            (Some(dividend), Some(divisor)) => match dividend.wrapping_rem_euclid(divisor) {
                remainder @ 1.. if divisor < 0 => (remainder + divisor).into(),
                remainder => remainder.into(),
            },
            (_, Some(_)) => self.add_scaled(&(other * self.floor_div(other)), -1),
            _ if self.evident_quotient(other).is_some_and(|it| !it.is_unknown()) => Dim::ZERO,
            _ if self.is_remainder_of(other) => self.clone(),
            _ => Dim::from_atom(Atom::Modulo([self.clone(), other.clone()])),
        }
    }

    fn floor_div_by_integer(&self, divisor: i64) -> Dim {
        match divisor {
            _ if self.is_unknown() => Dim::UNKNOWN,
            0 | i64::MIN => Dim::UNKNOWN,
            1 => self.clone(),
            ..0 => (-self).floor_div_by_integer(-divisor),
            _ => {
                let (whole, rest) = self.split_multiples(divisor);
                whole.add_scaled(&rest.floor_div_rest(divisor), 1)
            }
        }
    }

    /// `whole` and `rest` such that `self` is `divisor*whole + rest`. No coefficient of `rest` is a
    /// multiple of the divisor, and its constant lies in `0..divisor`.
    fn split_multiples(&self, divisor: i64) -> (Dim, Dim) {
        let divides = |term: &&Term| term.coefficient % divisor == 0;
        let divide = |term: &Term| Some(term.with_coefficient(term.coefficient / divisor));
        let whole = self.terms().iter().filter(divides).map(divide);
        let rest = self.terms().iter().filter(|term| !divides(term)).cloned().map(Some);
        let constant = self.constant_term();
        (
            Dim::from_terms(whole, constant.div_euclid(divisor)),
            Dim::from_terms(rest, constant.rem_euclid(divisor)),
        )
    }

    /// Divides what [`split_multiples`](Dim::split_multiples) left.
    fn floor_div_rest(&self, divisor: i64) -> Dim {
        let Some(leading) = self.terms().first() else {
            return self.floor_div(&divisor.into());
        };
        let common = self.common_factor(divisor);
        if common > 1 {
            return self.split_multiples(common).0.floor_div_by_integer(divisor / common);
        }
        if leading.coefficient < 0 {
            return -(-self).ceil_div(&divisor.into());
        }
        self.merge_nested_quotient(divisor)
            .or_else(|| self.quotient_inside_extreme(divisor))
            .or_else(|| self.constant_quotient(divisor))
            .unwrap_or_else(|| self.divide_as(Atom::FloorDiv, &divisor.into()))
    }

    /// `(max(n - 1, 0) + 1) // 2` is `max(n // 2, 0)`, which is shorter once simplified.
    fn quotient_inside_extreme(&self, divisor: i64) -> Option<Dim> {
        self.map_extreme(|argument| argument.floor_div(&divisor.into()))
            .filter(|quotient| !quotient.is_unknown() && quotient.complexity() <= self.complexity())
    }

    /// `(x // a + y) // b` is `(x + a*y) // (a*b)`, so a chain of strides stays one division.
    fn merge_nested_quotient(&self, divisor: i64) -> Option<Dim> {
        let mut quotients = self.terms().iter().filter_map(Term::as_quotient);
        let (term, dividend, inner_divisor) = quotients.next()?;
        if term.coefficient != 1 || quotients.next().is_some() {
            return None;
        }
        let merged = dividend.add_scaled(&self.without_term(term), inner_divisor);
        let quotient = merged.floor_div(&inner_divisor.checked_mul(divisor)?.into());
        (!quotient.is_unknown()).then_some(quotient)
    }

    /// The quotient, if the dividend stays between two multiples of the divisor.
    fn constant_quotient(&self, divisor: i64) -> Option<Dim> {
        let highest = self.highest(Domain::Sizes)?.div_euclid(divisor);
        self.is_at_least(highest.checked_mul(divisor)?).then(|| highest.into())
    }

    fn floor_div_by_expression(&self, divisor: &Dim) -> Dim {
        if let Some(quotient) = self.evident_quotient(divisor) {
            return quotient;
        }
        if self.is_remainder_of(divisor) {
            return Dim::ZERO;
        }
        self.divide_as(Atom::FloorDiv, divisor)
    }

    /// The exact quotient, if the divisor is never 0.
    fn evident_quotient(&self, divisor: &Dim) -> Option<Dim> {
        divisor.is_at_least(1).then(|| self.exact_div(divisor))?
    }

    /// Whether the value provably lies in `0..divisor`.
    fn is_remainder_of(&self, divisor: &Dim) -> bool {
        self.is_at_least(0) && divisor.add_scaled(self, -1).is_at_least(1)
    }

    /// A quotient that does not simplify, in lowest terms.
    fn divide_as(&self, quotient: fn([Dim; 2]) -> Atom, divisor: &Dim) -> Dim {
        let constants = gcd(self.constant_term(), divisor.constant_term());
        let common = self.common_factor(divisor.common_factor(constants));
        let reduce = |dim: &Dim| match common {
            2.. if !dim.is_unknown() => dim.split_multiples(common).0,
            _ => dim.clone(),
        };
        Dim::from_atom(quotient([reduce(self), reduce(divisor)]))
    }
}

impl Term {
    /// The term with its dividend and divisor, if it is a multiple of a floor division by an integer.
    pub(super) fn as_quotient(&self) -> Option<(&Term, &Dim, i64)> {
        let (dividend, divisor) = self.lone_factor()?.as_quotient()?;
        Some((self, dividend, divisor))
    }
}

/// The quotient rounded down for a `direction` of -1, and up for 1.
fn rounded_quotient(dividend: i64, divisor: i64, direction: i64) -> Dim {
    Dim::int_or_unknown(dividend.checked_div(divisor).map(|truncated| {
        let dropped = (dividend % divisor).signum() * divisor.signum();
        truncated + if dropped == direction { direction } else { 0 }
    }))
}
