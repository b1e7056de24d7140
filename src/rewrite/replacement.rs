//! Saying which values a patch replaces, and checking that it may.

use super::patch::Substitution;
use super::{Patch, Rewrite};
use crate::dim::Dim;
use crate::ir::{Graph, Node, Use, Value, ValueId};
use crate::ops::Identity;
use crate::types::Type;

/// The first half of `patch.replace(a).with(b)`.
#[must_use = "nothing is replaced until `with`"]
pub struct Replacement<'p, 'm> {
    patch: &'p mut Patch<'m>,
    old: Value<'m>,
}

impl Replacement<'_, '_> {
    /// Makes every reader of the old value read `new`, which must hold the same contents.
    ///
    /// A graph's output keeps its name. If `new` cannot take that name, an `Identity` bears it.
    pub fn with(self, new: impl Into<ValueId>) -> Rewrite {
        let (Self { patch, old }, new) = (self, new.into());
        patch.require(
            may_be_same(old.ty(), &patch.fact(new).ty),
            "the replacement has another type",
        )?;
        let is_identity_of_new =
            old.producer::<Identity>().is_some_and(|identity| identity.input().id() == new);
        let as_output = match () {
            () if !old.is_output() || patch.can_become_output(new, old.graph()) => new,
            () if !is_identity_of_new => patch.emit(Identity, [new])?,
            () if old.users().next().is_some() => old.id(),
            () => return patch.refuse("an output needs a node of its own to bear its name"),
        };
        patch.staged.replacements.push(Substitution { old: old.id(), new, as_output });
        Some(())
    }
}

impl<'m> Patch<'m> {
    /// Starts `patch.replace(a).with(b)`.
    pub fn replace(&mut self, old: Value) -> Replacement<'_, 'm> {
        Replacement { old: self.module().value(old.id()), patch: self }
    }

    /// Replaces the results of `node` that are present, in order.
    pub fn replace_results(
        &mut self,
        node: Node,
        new: impl IntoIterator<Item = ValueId>,
    ) -> Rewrite {
        node.results().flatten().zip(new).try_for_each(|(old, new)| self.replace(old).with(new))
    }

    /// Whether `value` is the result of a node in `graph`, and not yet one of its outputs.
    fn can_become_output(&self, value: ValueId, graph: Graph) -> bool {
        let inlined = self.staged.inlined.as_ref().map(|(body, _)| *body);
        let is_free = match self.existing(value) {
            None => !self.staged.values[value.index() - self.module().value_bound()].is_constant,
            Some(value) => {
                value.node().is_some()
                    && (value.graph() == graph || Some(value.graph().id()) == inlined)
                    && !value.uses().any(|found| matches!(found, Use::Output(of, _) if of == graph))
            }
        };
        is_free
            && self.staged.replacements.iter().all(|taken| {
                taken.as_output != value || !self.module().value(taken.old).is_output()
            })
    }
}

/// Whether nothing that is known of the two types tells them apart.
fn may_be_same(a: &Type, b: &Type) -> bool {
    let differ = |(a, b): (&Dim, &Dim)| a != b && a.differs_unless_empty(b);
    let dtypes_differ = a.dtype().zip(b.dtype()).is_some_and(|(a, b)| a != b);
    let shapes_differ = a
        .shape()
        .zip(b.shape())
        .is_some_and(|(a, b)| a.len() != b.len() || a.iter().zip(b).any(differ));
    !dtypes_differ && !shapes_differ && a.quantization() == b.quantization()
}

/// Whether `value` exists by the time that `node` runs.
pub fn is_available(value: Value, node: Node) -> bool {
    match value.node() {
        Some(producer) => {
            node.ancestor_in(value.graph()).is_some_and(|reader| producer.precedes(reader))
        }
        None => !value.is_erased() && node.graph().is_within(value.graph()),
    }
}
