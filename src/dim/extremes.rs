//! Minimum and maximum.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::{Atom, Dim, Term};

pub(super) type Arguments = SmallVec<[Dim; 4]>;

impl Dim {
    /// The lesser of the two values.
    #[inline]
    pub fn minimum(&self, other: &Dim) -> Dim {
        match (self.as_int(), other.as_int()) {
            (Some(left), Some(right)) => left.min(right).into(),
            _ => Extreme::Min.of(self, other),
        }
    }

    /// The greater of the two values.
    #[inline]
    pub fn maximum(&self, other: &Dim) -> Dim {
        match (self.as_int(), other.as_int()) {
            (Some(left), Some(right)) => left.max(right).into(),
            _ => Extreme::Max.of(self, other),
        }
    }

    /// This sum as one extreme, if `term` is one: `n - min(n, 1)` is `max(n - 1, 0)`.
    pub(super) fn moved_into_extreme(&self, term: &Term) -> Option<Dim> {
        // A larger coefficient stays outside, where a division can cancel it.
        let extreme = Extreme::in_term(term).filter(|_| term.coefficient.unsigned_abs() == 1)?;
        let mut arguments = distribute(term, &self.without_term(term))?;
        arguments.sort_unstable();
        Some(Dim::from_atom(extreme.function()(arguments[..].into())))
    }

    /// Applies a function that never falls to each argument, if this is an extreme.
    pub(super) fn map_extreme(&self, function: impl Fn(&Dim) -> Dim) -> Option<Dim> {
        let (extreme, arguments) = self.as_extreme()?;
        arguments.iter().map(function).reduce(|left, right| extreme.of(&left, &right))
    }

    /// The dims of which this is an extreme: `min(a, b) + 1` is the least of `a + 1` and `b + 1`.
    fn as_extreme(&self) -> Option<(Extreme, Arguments)> {
        let [term] = self.terms() else { return None };
        Some((Extreme::in_term(term)?, distribute(term, &self.constant_term().into())?))
    }

    /// `function` of the arguments that no other one `covers`, in canonical order. Of two that
    /// cover each other the simpler stays.
    pub(super) fn from_essential(
        function: fn(Arc<[Dim]>) -> Atom,
        mut arguments: Arguments,
        covers: &dyn Fn(&Dim, &Dim) -> bool,
    ) -> Dim {
        arguments.sort_unstable();
        arguments.dedup();
        let mut kept = Arguments::new();
        for argument in arguments {
            if !kept.iter().any(|other| covers(other, &argument)) {
                kept.retain(|other| !covers(&argument, other));
                kept.push(argument);
            }
        }
        match kept.as_slice() {
            [only] => only.clone(),
            several => Dim::from_atom(function(several.into())),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Extreme {
    Min,
    Max,
}

impl Extreme {
    fn of(self, left: &Dim, right: &Dim) -> Dim {
        if left.is_unknown() || right.is_unknown() {
            return Dim::UNKNOWN;
        }
        let (simpler, other) = (left.min(right), left.max(right));
        if self.prefers(simpler, other) {
            return simpler.clone();
        }
        if self.prefers(other, simpler) {
            return other.clone();
        }
        let mut arguments = self.flatten(left);
        arguments.extend(self.flatten(right));
        if arguments.len() == 2 {
            return Dim::from_atom(self.function()([simpler.clone(), other.clone()].into()));
        }
        Dim::from_essential(self.function(), arguments, &|a, b| self.prefers(a, b))
    }

    fn function(self) -> fn(Arc<[Dim]>) -> Atom {
        match self {
            Extreme::Min => Atom::Min,
            Extreme::Max => Atom::Max,
        }
    }

    /// Whether the extreme of the two is always `winner`.
    fn prefers(self, winner: &Dim, loser: &Dim) -> bool {
        match self {
            Extreme::Min => winner.never_exceeds(loser),
            Extreme::Max => loser.never_exceeds(winner),
        }
    }

    fn flatten(self, dim: &Dim) -> Arguments {
        match dim.as_extreme() {
            Some((extreme, arguments)) if extreme == self => arguments,
            _ => smallvec![dim.clone()],
        }
    }

    /// Which extreme a term is, once its coefficient has moved into the arguments.
    fn in_term(term: &Term) -> Option<Extreme> {
        match (term.lone_factor()?, term.coefficient > 0) {
            (Atom::Min(_), true) | (Atom::Max(_), false) => Some(Extreme::Min),
            (Atom::Max(_), true) | (Atom::Min(_), false) => Some(Extreme::Max),
            _ => None,
        }
    }
}

/// `offset + term` for each argument in place of the term's one factor.
fn distribute(term: &Term, offset: &Dim) -> Option<Arguments> {
    let arguments = term.lone_factor()?.arguments().iter();
    arguments
        .map(|argument| offset.add_scaled(argument, term.coefficient))
        .map(|moved| (!moved.is_unknown()).then_some(moved))
        .collect()
}
