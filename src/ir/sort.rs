//! Putting nodes after those whose results they read.

use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use rustc_hash::FxHashSet;

use super::{Dependencies, Graph, GraphId, Module, NodeId};

/// Why a graph was not in order.
#[derive(Clone, Debug)]
pub(crate) enum Disorder {
    /// The first node stood before the second, whose result it reads.
    Unsorted(NodeId, NodeId),
    /// Each of these nodes needs the others' results.
    Cycle(Vec<NodeId>),
}

impl Module {
    /// Sorts a graph, moving as little as it can, and says what was wrong with its order.
    pub(crate) fn sort(&mut self, graph: GraphId) -> Vec<Disorder> {
        let graph = self.graph(graph);
        let misplaced =
            |node: super::Node| Some((node.id, node.preds().find(|pred| !pred.precedes(node))?.id));
        let Some((early, late)) = graph.nodes().find_map(misplaced) else { return Vec::new() };
        let mut disorders = cycles(graph);
        if disorders.is_empty() {
            disorders.push(Disorder::Unsorted(early, late));
        }
        self.reorder(graph.id, preds_first(graph));
        disorders
    }
}

fn cycles(graph: Graph) -> Vec<Disorder> {
    let reads_itself = |id: NodeId| graph.module.node(id).preds().any(|pred| pred.id == id);
    let components = kosaraju_scc(&Dependencies::of_data(graph)).into_iter();
    let cyclic = components.filter(|nodes| nodes.len() > 1 || reads_itself(nodes[0]));
    cyclic
        .map(|nodes| nodes.into_iter().sorted().collect_vec())
        .sorted()
        .map(Disorder::Cycle)
        .collect()
}

/// The nodes in their present order, except that each is preceded by whatever it still needs.
fn preds_first(graph: Graph) -> Vec<NodeId> {
    let (mut order, mut seen, mut path) = (Vec::new(), FxHashSet::default(), Vec::new());
    for start in graph.nodes() {
        if seen.insert(start.id) {
            path.push((start, start.preds()));
        }
        while let Some((node, preds)) = path.last_mut() {
            match preds.find(|pred| seen.insert(pred.id)) {
                Some(pred) => path.push((pred, pred.preds())),
                None => {
                    order.push(node.id);
                    path.pop();
                }
            }
        }
    }
    order
}
