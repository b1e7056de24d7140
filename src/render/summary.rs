//! A model in a few figures.

use std::cmp::Reverse;
use std::fmt;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::table::{Table, grouped};
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::ir::{Graph, Module, Node, OpName, Value};
use crate::ops::Constant;
use crate::types::Type;

/// What an inferred module takes, gives, holds and computes. It displays as tables.
///
/// ```
/// let mut module = railgraph::text::parse(
///     r#"rail 1
///     import "" 18
///     graph main(%x: f32[batch,8]) -> (%y) {
///       const %w: f32[8,4] = [0.5]
///       %y = MatMul(%x, %w)
///     }"#,
/// )?;
/// railgraph::infer::infer(&mut module);
/// let summary = railgraph::render::Summary::of(&module);
/// assert_eq!(summary.weights[0].parameters, 32);
/// assert_eq!(summary.multiplications.to_string(), "32*batch");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The name and type of each input.
    pub inputs: Vec<(String, Type)>,
    /// The name and type of each output.
    pub outputs: Vec<(String, Type)>,
    /// How many nodes have each op, the most frequent first. One that only holds a constant counts
    /// among the weights.
    pub ops: Vec<(OpName, usize)>,
    /// The stored tensors by dtype, the most bytes first.
    pub weights: Vec<Weights>,
    /// The multiplications in matrix products and convolutions. Each body counts once.
    pub multiplications: Dim,
    /// The nodes whose multiplications are not known, and so are left out.
    pub uncounted_nodes: usize,
}

/// The stored tensors of one dtype.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Weights {
    /// The dtype.
    pub dtype: DataType,
    /// Their elements.
    pub parameters: u64,
    /// Their bytes.
    pub bytes: u64,
}

impl Summary {
    /// The figures of `module`.
    pub fn of(module: &Module) -> Self {
        let port = |value: Value| (value.name().to_owned(), value.ty().clone());
        let stored = module.stored_graphs();
        let mut summary = Self {
            inputs: module.main().inputs().map(port).collect(),
            outputs: module.main().outputs().map(port).collect(),
            ops: op_counts(&stored),
            weights: weights(&stored),
            multiplications: Dim::ZERO,
            uncounted_nodes: 0,
        };
        module.graphs().into_iter().flat_map(Graph::nodes).for_each(|node| summary.count(node));
        summary
    }

    fn count(&mut self, node: Node) {
        let count = node.op().and_then(|op| op.multiplications(&node.typed()));
        if count.as_ref().is_some_and(|count| *count == 0) {
            return;
        }
        let total = count.map(|count| &self.multiplications + &count);
        match total.filter(|total| !total.is_unknown() && !total.has_fresh()) {
            Some(total) => self.multiplications = total,
            None => self.uncounted_nodes += usize::from(node.bodies().len() == 0),
        }
    }

    /// The nodes, those in bodies and functions included.
    pub fn node_count(&self) -> usize {
        self.ops.iter().map(|(_, count)| count).sum()
    }

    /// The name and the figure of each total.
    pub(super) fn totals(&self) -> [(&'static str, String); 4] {
        let sum = |part: fn(&Weights) -> u64| {
            grouped(self.weights.iter().map(part).fold(0, u64::saturating_add))
        };
        let counted = match self.multiplications.as_usize() {
            Some(count) => grouped(count as u64),
            None => self.multiplications.to_string(),
        };
        let multiplications = match self.uncounted_nodes {
            0 => counted,
            nodes => format!("{counted}, with {nodes} of the nodes not counted"),
        };
        [
            ("nodes", grouped(self.node_count() as u64)),
            ("parameters", sum(|weights| weights.parameters)),
            ("weight bytes", sum(|weights| weights.bytes)),
            ("multiplications", multiplications),
        ]
    }

    pub(super) fn tables(&self) -> Vec<Table> {
        let port = |(name, ty): &(String, Type)| [name.clone(), ty.to_string()];
        let op = |(op, count): &(OpName, usize)| [op.to_string(), grouped(*count as u64)];
        let weights = |weights: &Weights| {
            [weights.dtype.to_string(), grouped(weights.parameters), grouped(weights.bytes)]
        };
        let tables = [
            Table::new(["input", "type"], self.inputs.iter().map(port)),
            Table::new(["output", "type"], self.outputs.iter().map(port)),
            Table::new(["op", "nodes"], self.ops.iter().map(op)),
            Table::new(["weights", "parameters", "bytes"], self.weights.iter().map(weights)),
            Table::new(["total", ""], self.totals().map(|(name, figure)| [name.into(), figure])),
        ];
        tables.into_iter().filter(|table| !table.rows.is_empty()).collect()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.tables().iter().format("\n").fmt(f)
    }
}

fn op_counts(graphs: &[Graph]) -> Vec<(OpName, usize)> {
    let mut counts: FxHashMap<&OpName, usize> = FxHashMap::default();
    let nodes = graphs.iter().flat_map(|graph| graph.nodes());
    for node in nodes.filter(|node| node.view::<Constant>().is_none()) {
        *counts.entry(node.op_name()).or_default() += 1;
    }
    let sorted =
        counts.into_iter().sorted_by_key(|&(op, count)| (Reverse(count), &op.domain, &op.name));
    sorted.map(|(op, count)| (op.clone(), count)).collect()
}

fn weights(graphs: &[Graph]) -> Vec<Weights> {
    let mut by_dtype: FxHashMap<DataType, Weights> = FxHashMap::default();
    for tensor in graphs.iter().flat_map(|graph| graph.stored_tensors()) {
        let dtype = tensor.dtype();
        let weights = by_dtype.entry(dtype).or_insert(Weights { dtype, parameters: 0, bytes: 0 });
        weights.parameters = weights.parameters.saturating_add(tensor.len() as u64);
        weights.bytes = weights.bytes.saturating_add(tensor.byte_len() as u64);
    }
    by_dtype.into_values().sorted_by_key(|it| (Reverse(it.bytes), it.dtype.to_string())).collect()
}
