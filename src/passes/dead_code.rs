//! Dropping what no output depends on.

use crate::ir::{GraphId, Node, Value, ValueId};
use crate::op::Effect;
use crate::rewrite::{Pass, Patch, Rewrite, Rewriter};

/// The rewriter drops what a rewrite leaves unread, so this finds what was dead from the start.
#[derive(Default)]
pub(super) struct DeadCode {
    has_seen_constants: bool,
}

impl Pass for DeadCode {
    fn name(&self) -> &'static str {
        "dead-code"
    }

    fn summary(&self) -> &'static str {
        "Drops nodes and constants that no output depends on."
    }

    fn run(&mut self, rewriter: &mut Rewriter) {
        while let Some(node) = rewriter.next_node() {
            rewriter.attempt("drop_unread_node", node, drop_unread_node);
        }
        if std::mem::replace(&mut self.has_seen_constants, true) {
            return;
        }
        let locals = rewriter.module().graphs().into_iter().flat_map(|graph| graph.locals());
        let unread = locals.filter(|local| local.is_stored() && !local.is_used());
        for (graph, constant) in unread
            .map(|local| (local.graph().id(), local.id()))
            .collect::<Vec<(GraphId, ValueId)>>()
        {
            rewriter.attempt_in("drop_unread_constant", graph, |patch| {
                patch.remove_constant(patch.module().value(constant))
            });
        }
    }

    fn reset(&mut self) {
        self.has_seen_constants = false;
    }
}

fn drop_unread_node(node: Node, patch: &mut Patch) -> Rewrite {
    if node.results().flatten().any(Value::is_used) {
        return None;
    }
    patch.require(node.effect() != Effect::Effectful, "the node may have effects")?;
    patch.remove(node)
}
