//! Finding the function that a node calls, and whether the call may be expanded.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use crate::diag::Fault;
use crate::fault;
use crate::ir::{Function, Graph, MAX_NESTING, Module, Node, OVERLOAD, OpName};

/// The nodes, operands and values that all expansions together may have.
const MAX_EXPANDED: usize = 1 << 22;

/// A module's functions, for the time of one inference. The default has none.
#[derive(Default)]
pub(super) struct Calls {
    /// The positions of the functions of each name.
    by_name: FxHashMap<OpName, Vec<usize>>,
    /// What a call of each function expands to, with the calls in it.
    sizes: OnceCell<Vec<usize>>,
    expanded: usize,
}

impl Calls {
    pub fn of(module: &Module) -> Self {
        let mut calls = Self::default();
        for (position, function) in module.functions().iter().enumerate() {
            calls.by_name.entry(function.name.clone()).or_default().push(position);
        }
        calls
    }

    fn callee(&self, node: Node) -> Option<usize> {
        let (named, module) = (self.by_name.get(node.op_name())?, node.graph().module());
        named.iter().copied().find(|&position| {
            let template = module.graph(module.functions()[position].graph);
            template.metadata().get(OVERLOAD) == node.metadata().get(OVERLOAD)
        })
    }

    /// The function with which to expand `node`, if it is a call that has no expansion yet.
    pub fn admit(&mut self, node: Node) -> Result<Option<Function>, Fault> {
        let Some(callee) = self.callee(node).filter(|_| node.bodies().len() == 0) else {
            return Ok(None);
        };
        let module = node.graph().module();
        let function = &module.functions()[callee];
        let (given, inputs) = (node.operands().len(), module.graph(function.graph).inputs().len());
        if node.operands().skip(inputs).flatten().next().is_some() {
            return Err(fault!(
                BodyInterface,
                "is given {given} operands, but its function has {inputs} inputs"
            ));
        }
        let mut owners = node.graph().ancestors().filter_map(Graph::owner);
        if owners.any(|owner| self.callee(owner) == Some(callee)) {
            return Err(fault!(PastLimit, "calls itself"));
        }
        // The outermost call answers for all that it leads to, before any of that is made.
        if !node.graph().ancestors().any(Graph::is_expansion) {
            let size = self.sizes.get_or_init(|| self.expanded_sizes(module))[callee];
            if size > MAX_EXPANDED - self.expanded {
                return Err(fault!(
                    PastLimit,
                    "expands the model's functions to more than {MAX_EXPANDED} nodes, operands and values"
                ));
            }
            self.expanded += size;
        }
        Ok(Some(function.clone()))
    }

    /// Each round counts one more level of calls, down to where nesting is refused.
    fn expanded_sizes(&self, module: &Module) -> Vec<usize> {
        let describe = |function: &Function| {
            let graphs = module.graph(function.graph).with_stored_nested();
            let nodes = graphs.iter().flat_map(|graph| graph.nodes());
            let callees: Vec<usize> = nodes.filter_map(|node| self.callee(node)).collect();
            (graphs.into_iter().map(own_size).sum::<usize>(), callees)
        };
        let templates: Vec<_> = module.functions().iter().map(describe).collect();
        (0..=MAX_NESTING).fold(vec![0; templates.len()], |sizes, _| {
            let size = |(own, callees): &(usize, Vec<usize>)| {
                callees.iter().map(|&callee| sizes[callee]).fold(*own, usize::saturating_add)
            };
            templates.iter().map(size).collect()
        })
    }
}

fn own_size(graph: Graph) -> usize {
    let nodes = graph.nodes().map(|node| 1 + node.operands().len() + node.attributes().len());
    let imports = graph.own_imports().map_or(0, <[_]>::len);
    nodes.sum::<usize>() + graph.values().count() + graph.outputs().len() + imports
}
