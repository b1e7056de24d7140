//! Giving every value a name of its own.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::{SmolStr, format_smolstr};

use super::{Graph, Module, NodeId, Value, ValueId};

impl Module {
    /// Names each value that has no name, or whose name another took first, and tells nodes of one
    /// name apart. The inputs and outputs of the main graph choose first.
    pub fn assign_names(&mut self) {
        if self.names_are_settled {
            return;
        }
        let templates = self.functions().iter().map(|function| self.graph(function.graph));
        let (mut values, mut nodes) = (Vec::new(), Vec::new());
        for root in self.roots().chain(templates) {
            let graphs = root.with_stored_nested();
            values.extend(new_value_names(&graphs));
            nodes.extend(graphs.into_iter().flat_map(new_node_names));
        }
        for (value, name) in values {
            self.values[value].name = name;
        }
        for (node, name) in nodes {
            self.nodes[node].name = name;
        }
        self.names_are_settled = true;
    }

    /// This module, or a clone of it if names have yet to be assigned.
    pub fn named(&self) -> Cow<'_, Self> {
        let mut module = Cow::Borrowed(self);
        if !self.names_are_settled {
            module.to_mut().assign_names();
        }
        module
    }

    /// For a reader: the names are the file's, and are written back as they are.
    pub(crate) fn keep_names(&mut self) {
        self.names_are_settled = true;
    }
}

/// Hands out names that are not yet taken.
#[derive(Default)]
struct Namer<'m> {
    taken: FxHashSet<&'m str>,
    /// The last number that was tried after each stem.
    counters: FxHashMap<&'m str, usize>,
}

impl<'m> Namer<'m> {
    fn claim(&mut self, name: &'m str) -> bool {
        !name.is_empty() && self.taken.insert(name)
    }

    /// A stem and a number never spell what another stem and number do, so only claimed names
    /// can clash.
    fn fresh(&mut self, stem: &'m str) -> SmolStr {
        let counter = self.counters.entry(stem).or_default();
        loop {
            *counter += 1;
            let name = format_smolstr!("{stem}_{counter}");
            if !self.taken.contains(name.as_str()) {
                return name;
            }
        }
    }
}

fn new_value_names(graphs: &[Graph]) -> Vec<(ValueId, SmolStr)> {
    let interface = || graphs[0].inputs().chain(graphs[0].outputs());
    let mut namer = Namer::default();
    namer.taken.reserve(graphs.iter().map(|graph| graph.node_count() * 2).sum());
    let settled: FxHashSet<ValueId> =
        interface().filter(|value| namer.claim(value.name())).map(Value::id).collect();
    let values = graphs.iter().flat_map(|graph| graph.values());
    let unnamed: Vec<Value> =
        values.filter(|value| !settled.contains(&value.id) && !namer.claim(value.name())).collect();
    unnamed.into_iter().map(|value| (value.id, namer.fresh(stem(value)))).collect()
}

fn stem(value: Value<'_>) -> &str {
    match value.node() {
        _ if !value.name().is_empty() => value.name(),
        Some(node) => &node.op_name().name,
        None if value.is_input() => "input",
        None => "const",
    }
}

fn new_node_names(graph: Graph) -> Vec<(NodeId, SmolStr)> {
    let mut namer = Namer::default();
    namer.taken.reserve(graph.node_count());
    let clashing: Vec<_> =
        graph.nodes().filter(|node| !node.name().is_empty() && !namer.claim(node.name())).collect();
    clashing.into_iter().map(|node| (node.id, namer.fresh(node.name()))).collect()
}
