//! The part of a model around one node.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::ir::{Graph, GraphId, Module, Node, NodeId, Output, Value, ValueId};

/// Nothing in the model has the name that was asked for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no node or value is called {0:?}")]
pub struct NoSuchNode(pub String);

/// The nodes within `depth` links of the node called `name`, or else of the node that gives the
/// value of that name. For an input or a weight, the count starts at its readers.
///
/// The result is for showing, in any format: it keeps the types and the ids that `module` has, and
/// each value that crosses its border is an input or an output.
pub fn neighbourhood(module: &Module, name: &str, depth: usize) -> Result<Module, NoSuchNode> {
    let centre = find(module, name).ok_or_else(|| NoSuchNode(name.into()))?;
    let near = within_reach(centre, depth);
    let around = near.iter().flat_map(|&node| module.node(node).graph().ancestors());
    let open: FxHashSet<GraphId> = around.map(Graph::id).collect();
    let owners = open.iter().filter_map(|&graph| Some(module.graph(graph).owner()?.id()));
    let kept: FxHashSet<NodeId> = near.iter().copied().chain(owners).collect();
    let is_whole = |graph: Graph| {
        graph.ancestors().filter_map(Graph::owner).any(|owner| near.contains(&owner.id()))
    };

    let mut part = module.clone();
    part.functions_mut().retain(|function| open.contains(&function.graph));
    // Inner graphs go first, so that an outer one sees which of its values they still read.
    for graph in module.stored_graphs().into_iter().rev().filter(|&graph| !is_whole(graph)) {
        cut(&mut part, graph, &kept);
    }
    Ok(part)
}

fn find<'m>(module: &'m Module, name: &str) -> Option<Vec<Node<'m>>> {
    let graphs = module.stored_graphs();
    if let Some(node) = graphs.iter().flat_map(|graph| graph.nodes()).find(|it| it.name() == name) {
        return Some(vec![node]);
    }
    let value = graphs.into_iter().flat_map(Graph::values).find(|value| value.name() == name)?;
    Some(value.node().map_or_else(|| value.users().collect(), |node| vec![node]))
}

/// A node that reads nothing, such as a constant, comes with its reader and leads no further.
fn within_reach(mut frontier: Vec<Node>, depth: usize) -> FxHashSet<NodeId> {
    let is_source = |node: &Node| node.reads().next().is_none();
    let mut near: FxHashSet<NodeId> = frontier.iter().map(|node| node.id()).collect();
    for distance in 0..=depth {
        near.extend(frontier.iter().flat_map(|node| node.preds()).filter(is_source).map(Node::id));
        let next = frontier.into_iter().flat_map(|node| node.preds().chain(node.succs()));
        frontier = next.filter(|node| distance < depth && near.insert(node.id())).collect();
        if frontier.is_empty() {
            break;
        }
    }
    near
}

/// Leaves only the `kept` nodes in `part`'s copy of `graph`.
fn cut(part: &mut Module, graph: Graph, kept: &FxHashSet<NodeId>) {
    let is_kept = |node: &Node| kept.contains(&node.id());
    let is_read_outside = |value: &Value| {
        let mut readers = value.uses().map(|found| found.reader()?.ancestor_in(graph));
        readers.any(|reader| !reader.is_some_and(|reader| is_kept(&reader)))
    };
    part.clear_outputs(graph.id());
    let results = graph.nodes().filter(is_kept).flat_map(|node| node.results().flatten());
    for value in results.filter(is_read_outside) {
        part.add_output(graph.id(), value.id(), Output::default());
    }

    let dropped = graph.nodes().filter(|node| !is_kept(node)).collect_vec();
    dropped.iter().rev().for_each(|node| part.erase_node(node.id()));
    for value in dropped.iter().flat_map(|node| node.results().flatten()) {
        if part.value(value.id()).is_used() {
            let input = part.add_input(graph.id(), value.name(), value.ty().clone());
            *part.fact_mut(input) = value.fact().clone();
            part.replace(value.id()).with(input);
        }
    }
    let left = part.graph(graph.id());
    let unread = left.inputs().chain(left.locals()).filter(|value| !value.is_used());
    unread.map(Value::id).collect::<Vec<ValueId>>().into_iter().for_each(|it| part.erase_value(it));
    part.keep_names();
}
