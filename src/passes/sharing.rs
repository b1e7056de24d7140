//! Storing equal constants once.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::ir::{Definition, Graph, GraphId, Value, ValueId};
use crate::rewrite::{Pass, Patch, Rewrite, Rewriter};
use crate::tensor::Tensor;

/// Constants that agree in their sample but differ elsewhere are compared with only this many others.
const MAX_CANDIDATES: usize = 16;

/// Types are compared first, then a sample, and only then all bytes.
#[derive(Default)]
pub(super) struct ShareConstants {
    /// The values from this index on have not been looked at.
    next: usize,
    roots: FxHashSet<GraphId>,
    /// For each dtype and shape, a constant that has not been sampled because it is the only one.
    alone: FxHashMap<u64, Option<ValueId>>,
    by_sample: FxHashMap<u64, SmallVec<[ValueId; 2]>>,
}

impl Pass for ShareConstants {
    fn name(&self) -> &'static str {
        "share-constants"
    }

    fn summary(&self) -> &'static str {
        "Stores constants with equal types and bytes once."
    }

    fn run(&mut self, rewriter: &mut Rewriter) {
        if self.next == 0 {
            self.roots = rewriter.module().roots().map(Graph::id).collect();
        }
        while self.next < rewriter.module().value_bound() {
            let id = ValueId::from_index(self.next);
            self.next += 1;
            let Some(tensor) = shareable(rewriter.module().value(id)) else { continue };
            match self.alone.entry(FxBuildHasher.hash_one((tensor.dtype(), tensor.shape()))) {
                Entry::Vacant(entry) => drop(entry.insert(Some(id))),
                Entry::Occupied(mut entry) => entry
                    .get_mut()
                    .take()
                    .into_iter()
                    .chain([id])
                    .for_each(|id| self.share(id, rewriter)),
            }
        }
    }
}

impl ShareConstants {
    fn share(&mut self, id: ValueId, rewriter: &mut Rewriter) {
        let module = rewriter.module();
        let (value, root) = (module.value(id), outermost(module.value(id)).id());
        let Some(tensor) = shareable(value).filter(|_| self.roots.contains(&root)) else { return };
        let candidates = self.by_sample.entry(tensor.sample_hash()).or_default();
        candidates.retain(|candidate| !module.value(*candidate).is_erased());
        candidates.drain(..candidates.len().saturating_sub(MAX_CANDIDATES));
        let is_shared = candidates.iter().rev().any(|&other| {
            rewriter.attempt_in("share_equal_constants", root, |patch| {
                share_equal_constants(patch.module().value(id), patch.module().value(other), patch)
            })
        });
        candidates.extend((!is_shared).then_some(id));
    }
}

fn shareable(value: Value<'_>) -> Option<&Tensor> {
    match value.definition() {
        Definition::Constant(tensor) if value.is_used() && !value.is_output() => Some(tensor),
        _ => None,
    }
}

/// The root, the function or the copy of a function that holds `value`.
fn outermost(value: Value<'_>) -> Graph<'_> {
    let is_outermost = |graph: &Graph| graph.owner().is_none() || graph.is_expansion();
    value.graph().ancestors().find(is_outermost).unwrap_or(value.graph())
}

fn share_equal_constants(later: Value, earlier: Value, patch: &mut Patch) -> Rewrite {
    let tensor = shareable(later)?;
    if outermost(earlier) != patch.graph()
        || later.ty() != earlier.ty()
        || tensor != shareable(earlier)?
    {
        return None;
    }
    if later.graph().is_within(earlier.graph()) {
        return patch.replace(later).with(earlier);
    }
    if earlier.graph().is_within(later.graph()) {
        return patch.replace(earlier).with(later);
    }
    let hoisted = patch.constant_like(tensor.clone(), later.ty());
    patch.replace(earlier).with(hoisted)?;
    patch.replace(later).with(hoisted)
}
