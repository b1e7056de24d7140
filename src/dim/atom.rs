//! The factors that a polynomial cannot look into.

use std::sync::Arc;

use super::{Dim, Symbol};

/// A factor of a [`Term`](super::Term): a symbol, or a function that did not simplify away.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    /// A symbol.
    Symbol(Symbol),
    /// Dividend and divisor of a quotient that rounds down.
    FloorDiv([Dim; 2]),
    /// Dividend and divisor of a quotient that rounds toward zero.
    TruncDiv([Dim; 2]),
    /// Dividend and divisor of a remainder that has the divisor's sign. The divisor is never an
    /// integer: `x % 4` is held as `x - 4*(x // 4)`, which cancels against other terms.
    Modulo([Dim; 2]),
    /// The least of two or more dims.
    Min(Arc<[Dim]>),
    /// The greatest of two or more dims.
    Max(Arc<[Dim]>),
    /// The size to which two or more sizes broadcast: any of them that is not 1, or else 1.
    Broadcast(Arc<[Dim]>),
}

impl Atom {
    /// The atom as an expression of its own.
    pub fn to_dim(&self) -> Dim {
        Dim::from_atom(self.clone())
    }

    /// The function's arguments. A symbol has none.
    pub fn arguments(&self) -> &[Dim] {
        match self {
            Atom::Symbol(_) => &[],
            Atom::FloorDiv(pair) | Atom::TruncDiv(pair) | Atom::Modulo(pair) => pair,
            Atom::Min(list) | Atom::Max(list) | Atom::Broadcast(list) => list,
        }
    }

    /// Dividend and divisor, if this is a floor division by an integer, which is then at least 2.
    pub(super) fn as_quotient(&self) -> Option<(&Dim, i64)> {
        match self {
            Atom::FloorDiv([dividend, divisor]) => Some((dividend, divisor.as_int()?)),
            _ => None,
        }
    }

    /// Whether `other` occurs inside the arguments, at any depth.
    pub(super) fn encloses(&self, other: &Atom) -> bool {
        let mut arguments = self.arguments().iter();
        arguments.any(|argument| argument.any_atom(&mut |atom| atom == other))
    }

    pub(super) fn complexity(&self) -> usize {
        1 + self.arguments().iter().map(Dim::complexity).sum::<usize>()
    }

    pub(super) fn substitute(&self, replacement: &dyn Fn(&Symbol) -> Option<Dim>) -> Dim {
        let apply: fn(&Dim, &Dim) -> Dim = match self {
            Atom::Symbol(symbol) => {
                return replacement(symbol).unwrap_or_else(|| symbol.clone().into());
            }
            Atom::FloorDiv(_) => Dim::floor_div,
            Atom::TruncDiv(_) => Dim::trunc_div,
            Atom::Modulo(_) => Dim::modulo,
            Atom::Min(_) => Dim::minimum,
            Atom::Max(_) => Dim::maximum,
            Atom::Broadcast(_) => |left, right| left.broadcast(right).unwrap_or(Dim::UNKNOWN),
        };
        self.arguments()
            .iter()
            .map(|argument| argument.substitute_dyn(replacement))
            .reduce(|left, right| apply(&left, &right))
            .unwrap_or(Dim::UNKNOWN)
    }
}
