//! Symbolic dimension expressions.
//!
//! A [`Dim`] is an integer or a polynomial over [`Atom`]s. Every operation returns a canonical
//! form, so equality is structural and cheap; a [`Proof`] answers what structure alone cannot.
//! Each simplification holds for every value of the symbols, 0 and 1 included.
//!
//! ```
//! use railgraph::dim::Dim;
//!
//! let two = Dim::from(2);
//! let strided = |size: &Dim| (size - 1).floor_div(&two) + 1;
//! let height = Dim::named("height");
//! let quarter = strided(&strided(&height));
//! assert_eq!(quarter.to_string(), "(height + 3) // 4");
//! assert!(quarter.prove_le(&height).holds());
//! ```

mod arithmetic;
mod atom;
mod bounds;
mod broadcast;
mod display;
mod division;
mod extremes;
mod identities;
mod interval;
mod polynomial;
mod proof;
#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use smol_str::SmolStr;

pub use atom::Atom;
use polynomial::Polynomial;
pub use polynomial::Term;
pub use proof::Proof;

/// A size that is not known until the model runs: at least 0, and below 2^62.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Symbol {
    /// A size that a graph input names.
    Named(SmolStr),
    /// A size with no name, such as one that depends on data.
    Fresh {
        /// The value that introduces the size.
        owner: u32,
        /// Which of the owner's sizes it is.
        axis: u32,
    },
}

/// The size of an axis, or an element of a small integer tensor: an integer, an expression over
/// symbols, or [`Dim::UNKNOWN`].
///
/// `==` and `<` compare structure. To compare values, use [`Dim::prove_eq`] and [`Dim::prove_lt`].
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Dim(Repr);

/// Integers sort after expressions, so that `min(n, 512)` prints in that order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Repr {
    Polynomial(Arc<Polynomial>),
    Int(i64),
    Unknown,
}

const _: () = assert!(size_of::<Dim>() == 16);

impl Dim {
    /// The integer 0.
    pub const ZERO: Dim = Dim(Repr::Int(0));
    /// The integer 1.
    pub const ONE: Dim = Dim(Repr::Int(1));
    /// The result of an overflow, a division by zero, or an expression that grew too large.
    /// It absorbs every operation, and nothing can be proved about it.
    pub const UNKNOWN: Dim = Dim(Repr::Unknown);

    /// The largest [`complexity`](Dim::complexity) that an expression may have.
    pub const MAX_COMPLEXITY: usize = 128;

    /// The symbol with this name.
    pub fn named(name: &str) -> Dim {
        Symbol::Named(name.into()).into()
    }

    /// The nameless symbol for one axis of one owner.
    pub fn fresh(owner: u32, axis: u32) -> Dim {
        Symbol::Fresh { owner, axis }.into()
    }

    /// The value, if this is an integer.
    #[inline]
    pub fn as_int(&self) -> Option<i64> {
        match self.0 {
            Repr::Int(value) => Some(value),
            _ => None,
        }
    }

    /// The value, if this is an integer and not negative.
    #[inline]
    pub fn as_usize(&self) -> Option<usize> {
        self.as_int()?.try_into().ok()
    }

    /// The symbol, if this is one symbol and nothing more.
    pub fn as_symbol(&self) -> Option<&Symbol> {
        match self.as_atom()? {
            Atom::Symbol(symbol) => Some(symbol),
            _ => None,
        }
    }

    /// The atom, if this is one atom and nothing more.
    pub fn as_atom(&self) -> Option<&Atom> {
        match self.terms() {
            [term] if term.coefficient == 1 && self.constant_term() == 0 => term.lone_factor(),
            _ => None,
        }
    }

    /// Whether this is [`Dim::UNKNOWN`].
    #[inline]
    pub fn is_unknown(&self) -> bool {
        matches!(self.0, Repr::Unknown)
    }

    /// The terms that hold symbols. Unless it is unknown, a dim is their sum plus its
    /// [`constant_term`](Dim::constant_term).
    pub fn terms(&self) -> &[Term] {
        match &self.0 {
            Repr::Polynomial(polynomial) => &polynomial.terms,
            _ => &[],
        }
    }

    /// The integer that is added to the [`terms`](Dim::terms).
    pub fn constant_term(&self) -> i64 {
        match &self.0 {
            Repr::Polynomial(polynomial) => polynomial.constant,
            Repr::Int(value) => *value,
            Repr::Unknown => 0,
        }
    }

    /// About how many symbols, integers and functions it takes to write the expression.
    /// An integer or a symbol counts 1.
    pub fn complexity(&self) -> usize {
        match &self.0 {
            Repr::Polynomial(polynomial) => polynomial.complexity,
            _ => 1,
        }
    }

    /// The symbols in the expression, sorted, each once.
    pub fn symbols(&self) -> Vec<&Symbol> {
        let mut symbols = Vec::new();
        self.any_atom(&mut |atom| {
            if let Atom::Symbol(symbol) = atom {
                symbols.push(symbol);
            }
            false
        });
        symbols.sort_unstable();
        symbols.dedup();
        symbols
    }

    /// Whether the expression holds a fresh symbol.
    pub fn has_fresh(&self) -> bool {
        self.any_atom(&mut |atom| matches!(atom, Atom::Symbol(Symbol::Fresh { .. })))
    }

    /// Replaces each symbol for which `replacement` gives a dim, and simplifies the result.
    pub fn substitute(&self, replacement: &impl Fn(&Symbol) -> Option<Dim>) -> Dim {
        self.substitute_dyn(replacement)
    }

    fn substitute_dyn(&self, replacement: &dyn Fn(&Symbol) -> Option<Dim>) -> Dim {
        if self.terms().is_empty() {
            return self.clone();
        }
        let constant = Dim::from(self.constant_term());
        self.terms().iter().fold(constant, |sum, term| {
            let factors = term.factors.iter().map(|atom| atom.substitute(replacement));
            sum + factors.product::<Dim>() * term.coefficient
        })
    }

    /// Whether `test` holds for an atom at any depth.
    fn any_atom<'a>(&'a self, test: &mut dyn FnMut(&'a Atom) -> bool) -> bool {
        let mut atoms = self.terms().iter().flat_map(Term::factors);
        atoms.any(|atom| test(atom) || atom.arguments().iter().any(|inner| inner.any_atom(test)))
    }

    #[inline]
    fn int_or_unknown(value: Option<i64>) -> Dim {
        Dim(value.map_or(Repr::Unknown, Repr::Int))
    }
}

impl From<i64> for Dim {
    #[inline]
    fn from(value: i64) -> Dim {
        Dim(Repr::Int(value))
    }
}

impl From<i32> for Dim {
    #[inline]
    fn from(value: i32) -> Dim {
        Dim(Repr::Int(value.into()))
    }
}

impl From<usize> for Dim {
    #[inline]
    fn from(value: usize) -> Dim {
        Dim::int_or_unknown(value.try_into().ok())
    }
}

impl From<Symbol> for Dim {
    fn from(symbol: Symbol) -> Dim {
        Dim::from_atom(Atom::Symbol(symbol))
    }
}

impl PartialEq<i64> for Dim {
    #[inline]
    fn eq(&self, other: &i64) -> bool {
        self.as_int() == Some(*other)
    }
}
