//! Identities that shorten a sum, such as those that join the parts of a split axis again.

use super::{Atom, Dim, Term};

impl Dim {
    /// `self + scale*other`, in the shortest form that one identity gives.
    pub(super) fn add_and_shorten(&self, other: &Dim, scale: i64) -> Dim {
        let sum = self.add_scaled(other, scale);
        let shortest = sum
            .terms()
            .iter()
            .flat_map(|term| sum.rewritten_at(term))
            .flatten()
            .filter(|form| !form.is_unknown() && form.complexity() < sum.complexity())
            .min();
        shortest.unwrap_or(sum)
    }

    /// Other forms of this sum, in which `term` is written differently.
    fn rewritten_at(&self, term: &Term) -> [Option<Dim>; 2] {
        let with = |equal: Dim| self.without_term(term).add_scaled(&equal, term.coefficient);
        match term.lone_factor() {
            Some(atom @ Atom::FloorDiv(_)) if self.terms().len() > 1 => {
                [through_other_half(atom).map(with), None]
            }
            Some(atom @ (Atom::Min(_) | Atom::Max(_))) => {
                let others = self.terms().iter().filter_map(Term::lone_factor);
                let twin =
                    others.filter(|other| *other != atom).find_map(|it| through_twin(atom, it));
                [twin.map(with), self.moved_into_extreme(term)]
            }
            _ => [None, None],
        }
    }
}

/// `x // 2` is `x - (x + 1) // 2`.
fn through_other_half(atom: &Atom) -> Option<Dim> {
    let (dividend, divisor) = atom.as_quotient().filter(|(_, divisor)| *divisor == 2)?;
    let other_half = dividend.add_scaled(&Dim::ONE, 1).floor_div(&divisor.into());
    Some(dividend.add_scaled(&other_half, -1))
}

/// An extreme of `a + shift` and `b + shift`, in terms of a `twin` that is one of `a` and `b`.
fn through_twin(atom: &Atom, twin: &Atom) -> Option<Dim> {
    let is_same_kind = match (atom, twin) {
        (Atom::Min(_), Atom::Min(_)) | (Atom::Max(_), Atom::Max(_)) => true,
        (_, Atom::Min(_) | Atom::Max(_)) => false,
        _ => return None,
    };
    let ([first, second], [a, b]) = (atom.arguments(), twin.arguments()) else {
        return None;
    };
    let (shift, a, b) = [(a, b), (b, a)].into_iter().find_map(|(a, b)| {
        let shift = first.add_scaled(a, -1);
        (shift == second.add_scaled(b, -1)).then_some((shift, a, b))
    })?;
    let twin = Dim::from_atom(twin.clone());
    Some(if is_same_kind {
        shift.add_scaled(&twin, 1)
    } else {
        // The least and the greatest of two add up to their sum.
        shift.add_scaled(a, 1).add_scaled(b, 1).add_scaled(&twin, -1)
    })
}
