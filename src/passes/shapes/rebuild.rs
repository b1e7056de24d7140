//! Computing each list of sizes once, in as few nodes as can be found.

use super::sources::{Builder, Sizes, Sources};
use crate::ir::{Node, NodeId, Value, ValueId};
use crate::ops::ShapeOf;
use crate::rewrite::{Pass, Patch, Rewrite, Rewriter};
use crate::types::Contents;

/// Expressions this deep count as equally deep.
const MAX_DEPTH: usize = 6;

#[derive(Default)]
pub struct RebuildShapes {
    sources: Sources,
    has_seen_inputs: bool,
}

impl Pass for RebuildShapes {
    fn name(&self) -> &'static str {
        "rebuild-shapes"
    }

    fn summary(&self) -> &'static str {
        "Computes each list of sizes once, from the inputs where it can, in the fewest nodes found."
    }

    fn run(&mut self, rewriter: &mut Rewriter) {
        if !std::mem::replace(&mut self.has_seen_inputs, true) {
            rewriter
                .module()
                .roots()
                .flat_map(|root| root.inputs())
                .for_each(|input| self.sources.note(input));
        }
        while let Some(node) = rewriter.next_node() {
            let first_new = rewriter.module().node_bound();
            rewriter.attempt("rebuild_sizes", node, |node, patch| {
                rebuild_sizes(node, &self.sources, patch)
            });
            // New nodes are noted at once, so that the next rewrite can use them.
            let module = rewriter.module();
            let nodes = (first_new..module.node_bound()).map(NodeId::from_index).chain([node]);
            nodes
                .flat_map(|node| module.node(node).results().flatten())
                .for_each(|result| self.sources.note(result));
        }
    }

    fn reset(&mut self) {
        *self = Self::default();
    }
}

fn rebuild_sizes<'m>(node: Node<'m>, sources: &Sources, patch: &mut Patch<'m>) -> Rewrite {
    let result = node.result(0).filter(|result| result.is_used() && node.results().len() == 1)?;
    let sizes = Sizes::in_value(result)?;
    let mut builder = Builder { sources, at: node, patch, built: Vec::new() };
    let first_owner = sizes.dims.iter().find_map(|dim| builder.owner(dim));
    let rebuilt = builder.build(&sizes)?;
    // At no gain, a rewrite must still be progress, or rules could go round in circles. Asking an
    // inner tensor for its shape keeps it from being fused away, and a shallower expression lets
    // the values that share its parts go their own ways.
    let is_progress = |patch: &Patch| {
        let reads_later_tensor = node.view::<ShapeOf>().is_some_and(|shape| {
            is_later(shape.input(), first_owner) && !patch.reads(shape.input())
        });
        reads_later_tensor
            || depth(rebuilt, patch, MAX_DEPTH) < depth(result.id(), patch, MAX_DEPTH)
    };
    let saved = patch.nodes_saved(result, rebuilt);
    patch.require(
        saved > 0 || saved == 0 && is_progress(patch),
        "no shorter way to these sizes was found",
    )?;
    patch.replace(result).with(rebuilt)
}

fn is_later(tensor: Value, first_owner: Option<Value>) -> bool {
    tensor.node().is_some() && first_owner != Some(tensor)
}

/// The longest chain of nodes from a tensor to the sizes in `value`, counted up to `limit`.
fn depth(value: ValueId, patch: &Patch, limit: usize) -> usize {
    if limit == 0 || !matches!(patch.fact(value).contents, Contents::Symbolic(_)) {
        return 0;
    }
    1 + patch
        .operands_of(value)
        .into_iter()
        .take(MAX_DEPTH)
        .map(|operand| depth(operand, patch, limit - 1))
        .max()
        .unwrap_or(0)
}
