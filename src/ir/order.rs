//! The order of a graph's nodes: a ring, with labels that tell at once which of two comes first.

use super::{GraphId, Module, NodeId};

/// The distance between the labels of nodes that are appended.
const APPEND_STEP: u64 = 1 << 32;
/// The most that an inserted node takes of a gap, so that a run of insertions does not halve it.
const INSERT_STEP: u64 = 1 << 16;

/// Where in a graph a node goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// After every node of this graph.
    End(GraphId),
    /// Just before this node.
    Before(NodeId),
    /// Just after this node.
    After(NodeId),
}

impl Module {
    /// Moves a node, and its results, to `place`.
    pub fn move_node(&mut self, node: NodeId, place: Place) {
        let next = self.node_after(place);
        if next == node {
            return;
        }
        let graph = self.nodes[next].graph;
        if graph != self.nodes[node].graph {
            self.mark_edited();
            for result in self.nodes[node].results.clone().into_iter().flatten() {
                self.values[result].graph = graph;
            }
        }
        self.unlink(node);
        self.link(node, next);
    }

    /// Puts the nodes of `graph` in the order of `nodes`, which lists each once.
    pub fn reorder(&mut self, graph: GraphId, nodes: impl IntoIterator<Item = NodeId>) {
        // Names that were safe may come to hide one another.
        self.names_are_settled &= self.graphs.len() == 1;
        let exit = self.graphs[graph].exit;
        let mut previous = exit;
        for (node, position) in nodes.into_iter().zip(1..) {
            self.join(previous, node);
            self.nodes[node].label = position * APPEND_STEP;
            previous = node;
        }
        self.join(previous, exit);
    }

    pub(super) fn node_after(&self, place: Place) -> NodeId {
        match place {
            Place::End(graph) => self.graphs[graph].exit,
            Place::Before(node) => node,
            Place::After(node) => self.nodes[node].next,
        }
    }

    fn join(&mut self, first: NodeId, second: NodeId) {
        self.nodes[first].next = second;
        self.nodes[second].previous = first;
    }

    pub(super) fn link(&mut self, node: NodeId, next: NodeId) {
        let (previous, graph) = (self.nodes[next].previous, self.nodes[next].graph);
        self.join(previous, node);
        self.join(node, next);
        self.nodes[node].graph = graph;
        self.graphs[graph].node_count += 1;

        let low = if self.node(previous).is_exit() { 0 } else { self.nodes[previous].label };
        let most = if self.node(next).is_exit() { APPEND_STEP } else { INSERT_STEP };
        match ((self.nodes[next].label - low) / 2).min(most) {
            0 => self.spread_labels(node, low),
            step => self.nodes[node].label = low + step,
        }
    }

    /// Relabels the shortest run from `first` that leaves room for the square of its length, which
    /// keeps the amortized cost logarithmic (Dietz and Sleator).
    fn spread_labels(&mut self, first: NodeId, low: u64) {
        let (mut end, mut count) = (self.nodes[first].next, 1);
        while self.nodes[end].label - low <= (count + 1) * (count + 1) * 64
            && !self.node(end).is_exit()
        {
            (end, count) = (self.nodes[end].next, count + 1);
        }
        let step = ((self.nodes[end].label - low) / (count + 1)).min(APPEND_STEP);
        let mut node = first;
        for position in 1..=count {
            self.nodes[node].label = low + position * step;
            node = self.nodes[node].next;
        }
    }

    pub(super) fn unlink(&mut self, node: NodeId) {
        let data = &self.nodes[node];
        let (previous, next, graph) = (data.previous, data.next, data.graph);
        self.join(previous, next);
        self.graphs[graph].node_count -= 1;
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::ir::NodeSpec;

    #[test]
    fn labels_follow_the_order_when_every_node_goes_into_the_same_gap() {
        let mut module = Module::new([]);
        let first = module.add_node(Place::End(module.main().id()), NodeSpec::new("A"));
        module.add_node(Place::After(first), NodeSpec::new("Z"));
        for _ in 0..5000 {
            module.add_node(Place::After(first), NodeSpec::new("B"));
        }
        assert_eq!(module.main().nodes().count(), 5002);
        assert!(module.main().nodes().tuple_windows().all(|(a, b)| a.precedes(b)));
    }
}
