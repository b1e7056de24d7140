//! Computing once what the graph computes twice.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;

use crate::ir::{Node, NodeId, Value};
use crate::op::Effect;
use crate::ops::Identity;
use crate::rewrite::{Pass, Patch, Rewrite, Rewriter, is_available};

/// Equal nodes in bodies that cannot see one another are all kept, but only this many are compared.
const MAX_CANDIDATES: usize = 16;

#[derive(Default)]
pub(super) struct CommonSubexpressions {
    seen: FxHashMap<u64, SmallVec<[NodeId; 2]>>,
}

impl Pass for CommonSubexpressions {
    fn name(&self) -> &'static str {
        "common-subexpressions"
    }

    fn summary(&self) -> &'static str {
        "Merges pure nodes that have the same op, attributes and operands."
    }

    fn run(&mut self, rewriter: &mut Rewriter) {
        while let Some(id) = rewriter.next_node() {
            let node = rewriter.module().node(id);
            // An Identity that is still there bears an output's name.
            if node.bodies().len() > 0
                || node.view::<Identity>().is_some()
                || !node.operands().flatten().all(|operand| operand.uses().len() > 1)
            {
                continue;
            }
            let twins = self.seen.entry(fingerprint(node)).or_default();
            twins.retain(|twin| *twin != id && !rewriter.module().node(*twin).is_erased());
            twins.drain(..twins.len().saturating_sub(MAX_CANDIDATES));
            for &twin in twins.iter().rev() {
                rewriter.attempt("merge_equal_nodes", id, |node, patch| {
                    merge_equal_nodes(node, patch.module().node(twin), patch)
                });
            }
            twins.push(id);
        }
    }

    fn reset(&mut self) {
        self.seen.clear();
    }
}

fn fingerprint(node: Node) -> u64 {
    let mut hasher = FxHasher::default();
    node.op_name().name.hash(&mut hasher);
    node.operands().for_each(|operand| operand.map(Value::id).hash(&mut hasher));
    node.attributes().digest().hash(&mut hasher);
    hasher.finish()
}

fn merge_equal_nodes<'m>(a: Node<'m>, b: Node<'m>, patch: &mut Patch) -> Rewrite {
    let same_results =
        a.results().map(|result| result.is_some()).eq(b.results().map(|result| result.is_some()));
    if b.is_erased()
        || a.op_name() != b.op_name()
        || !a.operands().eq(b.operands())
        || !same_results
        || a.attributes() != b.attributes()
    {
        return None;
    }
    patch.require(
        a.effect() == Effect::Pure,
        "each run of the node gives other results or has effects",
    )?;
    let comes_first = |first: Node, second: Node| {
        first.results().flatten().all(|result| is_available(result, second))
    };
    let (kept, dropped) =
        [(b, a), (a, b)].into_iter().find(|&(first, second)| comes_first(first, second))?;
    patch.replace_results(dropped, kept.results().flatten().map(Value::id))
}
