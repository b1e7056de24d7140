//! Storing equal constants once.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::ir::{Definition, Graph, GraphId, Use, Value, ValueId};
use crate::ops::BatchNorm;
use crate::rewrite::{Pass, Patch, Rewrite, Rewriter};
use crate::tensor::Tensor;

/// A constant is compared with only this many others that agree with it in their sample.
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
        candidates.iter().rev().any(|&other| {
            rewriter.attempt_in("share_equal_constants", root, |patch| {
                share_equal_constants(patch.module().value(id), patch.module().value(other), patch)
            })
        });
        // It is still there if the other one gave way to it.
        candidates.extend(Some(id).filter(|&id| !rewriter.module().value(id).is_erased()));
    }
}

fn shareable(value: Value<'_>) -> Option<&Tensor> {
    match value.definition() {
        Definition::Constant(tensor) if value.is_used() && !value.is_output() => Some(tensor),
        _ => None,
    }
}

/// Whether `value` is the mean or the variance of a batch normalization that trains. Such a
/// constant is never shared, so it has few readers unless the model itself shares it.
fn is_running_statistic(value: Value) -> bool {
    const FEW_USES: usize = 4;
    value.uses().take(FEW_USES).any(|found| {
        let Use::Operand(user, 3 | 4) = found else { return false };
        user.view::<BatchNorm>().is_some_and(|norm| norm.training)
    })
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
    patch.require(
        !is_running_statistic(later) && !is_running_statistic(earlier),
        "a runtime may update running statistics in place",
    )?;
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
