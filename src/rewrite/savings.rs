//! Whether a patch leaves fewer nodes than it finds.

use rustc_hash::FxHashMap;

use super::Patch;
use crate::ir::{Value, ValueId};
use crate::op::Effect;

/// Counting stops this far past the number of new nodes, since the answer is then clear.
const MARGIN: usize = 1;

impl Patch<'_> {
    /// The operands of the node that gives `value`, old or new.
    pub fn operands_of(&self, value: ValueId) -> Vec<ValueId> {
        match self.existing(value) {
            Some(value) => value
                .node()
                .into_iter()
                .flat_map(|node| node.operands().flatten())
                .map(Value::id)
                .collect(),
            None => {
                let givers = self
                    .staged
                    .nodes
                    .iter()
                    .filter(|(spec, _)| spec.results.contains(&Some(value)));
                givers.flat_map(|(spec, _)| spec.operands.iter().flatten().copied()).collect()
            }
        }
    }

    /// Whether one of the new nodes has `value` as an operand.
    pub fn reads(&self, value: Value) -> bool {
        self.staged.nodes.iter().any(|(spec, _)| spec.operands.contains(&Some(value.id())))
    }

    /// How many more nodes would go than come if `new` replaced `old`: 1 for one or more, 0 for as
    /// many, and less than 0 for fewer.
    pub fn nodes_saved(&self, old: Value, new: ValueId) -> isize {
        let is_kept = |value: Value| value.id() == new || self.reads(value);
        let mut lost_uses = FxHashMap::from_iter([(old.id(), old.uses().len())]);
        let (mut pending, mut gone) = (vec![old], 0);
        while let Some(value) = pending.pop().filter(|_| gone < self.node_count() + MARGIN) {
            let is_unread = |result: Value| {
                !is_kept(result)
                    && lost_uses.get(&result.id()).copied().unwrap_or(0) == result.uses().len()
            };
            let Some(node) = value.node().filter(|node| {
                node.effect() != Effect::Effectful && node.results().flatten().all(is_unread)
            }) else {
                continue;
            };
            gone += 1;
            for operand in node.operands().flatten() {
                let lost = lost_uses.entry(operand.id()).or_default();
                *lost += 1;
                pending.extend((*lost == operand.uses().len()).then_some(operand));
            }
            // A node with several results is counted once.
            pending.retain(|other| other.node() != Some(node));
        }
        gone as isize - self.node_count() as isize
    }
}
