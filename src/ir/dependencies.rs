//! A graph's nodes as petgraph sees them.

use std::vec;

use itertools::Itertools;
use petgraph::visit::{
    GraphBase, GraphProp, IntoNeighbors, IntoNeighborsDirected, IntoNodeIdentifiers, NodeCount,
    NodeIndexable, Visitable,
};
use petgraph::{Directed, Direction};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Graph, NodeId};
use crate::op::Effect;

/// Which of a graph's nodes must run before which. A reference to it works with petgraph.
///
/// There is an edge from each node to those that read its results, and from each effectful node
/// to the next. petgraph's `is_cyclic_directed`, `tarjan_scc` and `depth_first_search` recurse, so
/// on a deep graph use `toposort`, `kosaraju_scc` and `Dfs`.
#[derive(Clone, Debug)]
pub struct Dependencies<'m> {
    graph: Graph<'m>,
    next_effect: FxHashMap<NodeId, NodeId>,
    previous_effect: FxHashMap<NodeId, NodeId>,
}

impl<'m> Dependencies<'m> {
    pub(super) fn of(graph: Graph<'m>) -> Self {
        let effectful = graph.nodes().filter(|node| node.effect() == Effect::Effectful);
        Self::with_effects(graph, effectful.map(|node| node.id).tuple_windows().collect())
    }

    /// Only the edges along which data flows.
    pub(super) fn of_data(graph: Graph<'m>) -> Self {
        Self::with_effects(graph, FxHashMap::default())
    }

    fn with_effects(graph: Graph<'m>, next_effect: FxHashMap<NodeId, NodeId>) -> Self {
        let previous_effect = next_effect.iter().map(|(&first, &second)| (second, first)).collect();
        Self { graph, next_effect, previous_effect }
    }
}

impl GraphBase for Dependencies<'_> {
    type NodeId = NodeId;
    type EdgeId = (NodeId, NodeId);
}

impl GraphProp for Dependencies<'_> {
    type EdgeType = Directed;
}

impl IntoNeighbors for &Dependencies<'_> {
    type Neighbors = vec::IntoIter<NodeId>;

    fn neighbors(self, node: NodeId) -> Self::Neighbors {
        self.neighbors_directed(node, Direction::Outgoing)
    }
}

impl IntoNeighborsDirected for &Dependencies<'_> {
    type NeighborsDirected = vec::IntoIter<NodeId>;

    fn neighbors_directed(self, id: NodeId, direction: Direction) -> Self::NeighborsDirected {
        let node = self.graph.module.node(id);
        let (mut neighbors, effects): (Vec<_>, _) = match direction {
            Direction::Outgoing => (node.succs().map(|succ| succ.id).collect(), &self.next_effect),
            Direction::Incoming => {
                (node.preds().map(|pred| pred.id).collect(), &self.previous_effect)
            }
        };
        neighbors.extend(effects.get(&id));
        neighbors.sort_unstable();
        neighbors.dedup();
        neighbors.into_iter()
    }
}

impl IntoNodeIdentifiers for &Dependencies<'_> {
    type NodeIdentifiers = vec::IntoIter<NodeId>;

    fn node_identifiers(self) -> Self::NodeIdentifiers {
        self.graph.nodes().map(|node| node.id).collect_vec().into_iter()
    }
}

impl NodeCount for Dependencies<'_> {
    fn node_count(&self) -> usize {
        self.graph.node_count()
    }
}

impl NodeIndexable for Dependencies<'_> {
    fn node_bound(&self) -> usize {
        self.graph.module.node_bound()
    }

    fn to_index(&self, node: NodeId) -> usize {
        node.index()
    }

    fn from_index(&self, index: usize) -> NodeId {
        NodeId::from_index(index)
    }
}

impl Visitable for Dependencies<'_> {
    type Map = FxHashSet<NodeId>;

    fn visit_map(&self) -> Self::Map {
        FxHashSet::default()
    }

    fn reset_map(&self, map: &mut Self::Map) {
        map.clear();
    }
}
