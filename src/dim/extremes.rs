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

    /// The dims of which `dim` is this extreme: `min(a, b) + 1` is the least of `a + 1` and `b + 1`.
    fn flatten(self, dim: &Dim) -> Arguments {
        if let [term] = dim.terms()
            && Extreme::in_term(term) == Some(self)
            && let Some(arguments) = distribute(term, &dim.constant_term().into())
        {
            return arguments;
        }
        smallvec![dim.clone()]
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
