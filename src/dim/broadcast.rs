//! NumPy's broadcasting of one axis.

use super::{Atom, Dim};

impl Dim {
    /// The size to which the two broadcast, or `None` for two integers that cannot.
    ///
    /// The result takes for granted that they can: that they are equal, or one of them is 1.
    /// It is not their maximum, since 0 with 1 gives 0.
    #[inline]
    pub fn broadcast(&self, other: &Dim) -> Option<Dim> {
        match (self.as_int(), other.as_int()) {
            (Some(1), _) => Some(other.clone()),
            (_, Some(1)) => Some(self.clone()),
            (Some(left), Some(right)) => (left == right).then(|| left.into()),
            _ => Some(self.broadcast_expressions(other)),
        }
    }

    fn broadcast_expressions(&self, other: &Dim) -> Dim {
        if self.is_unknown() || other.is_unknown() {
            return Dim::UNKNOWN;
        }
        if self == other || self.as_int().is_some() {
            return self.clone();
        }
        if other.as_int().is_some() {
            return other.clone();
        }
        let sizes = self.broadcast_sizes().iter().chain(other.broadcast_sizes());
        Dim::from_essential(Atom::Broadcast, sizes.cloned().collect(), &Dim::decides_broadcast)
    }

    fn broadcast_sizes(&self) -> &[Dim] {
        match self.as_atom() {
            Some(Atom::Broadcast(sizes)) => sizes,
            _ => std::slice::from_ref(self),
        }
    }

    /// Whether `other` is 1 whenever `self` is, so that it never stretches `self`.
    fn decides_broadcast(&self, other: &Dim) -> bool {
        if self.as_symbol().is_some() && other.as_symbol().is_some() {
            return false;
        }
        if self.is_product_of_symbols() && self.has_every_symbol_of(other) {
            return other.substitute(&|_| Some(Dim::ONE)) == 1;
        }
        self.prove_eq(&Dim::ONE).fails()
            || (other.never_exceeds(&self.maximum(&Dim::ONE))
                && self.minimum(&Dim::ONE).never_exceeds(other))
    }

    fn is_product_of_symbols(&self) -> bool {
        let [term] = self.terms() else { return false };
        term.coefficient == 1
            && self.constant_term() == 0
            && term.factors.iter().all(|atom| matches!(atom, Atom::Symbol(_)))
    }

    fn has_every_symbol_of(&self, other: &Dim) -> bool {
        let own = self.symbols();
        other.symbols().iter().all(|symbol| own.contains(symbol))
    }
}
