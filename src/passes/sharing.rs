//! Storing equal constants once.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::ir::{Definition, Graph, Value, ValueId};
use crate::rewrite::{Pass, Patch, Rewrite, Rewriter};
use crate::tensor::Tensor;

/// Constants that agree in their sample but differ elsewhere are compared with only this many others.
const MAX_CANDIDATES: usize = 16;

/// Types are compared first, then a sample, and only then all bytes.
#[derive(Default)]
pub(super) struct ShareConstants {
    /// The values from this index on have not been looked at.
    next: usize,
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
        let Some((tensor, root)) = shareable(module.value(id)).zip(root_of(module.value(id)))
        else {
            return;
        };
        let (candidates, root) =
            (self.by_sample.entry(tensor.sample_hash()).or_default(), root.id());
        candidates.retain(|candidate| !module.value(*candidate).is_erased());
        let is_shared = candidates.iter().rev().take(MAX_CANDIDATES).any(|&other| {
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

/// The root that holds `value`, unless that is in a function or in a copy of one.
fn root_of(value: Value<'_>) -> Option<Graph<'_>> {
    let outermost =
        value.graph().ancestors().find(|graph| graph.owner().is_none() || graph.is_expansion())?;
    outermost.module().roots().find(|root| *root == outermost)
}

fn share_equal_constants(later: Value, earlier: Value, patch: &mut Patch) -> Rewrite {
    let tensor = shareable(later)?;
    if root_of(earlier)? != patch.graph()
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
