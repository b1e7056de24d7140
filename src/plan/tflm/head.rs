//! The head of the arena: scratch buffers, and the runtime's own planning.

use std::cmp::Reverse;
use std::ops::{Range, RangeInclusive};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::aligned;
use crate::dialect::tflite::CUSTOM_DOMAIN;
use crate::dtype::DataType;
use crate::ir::{Graph, Module, Node, NodeId, Value};
use crate::plan::Plan;

/// An unknown kernel is taken to ask for at most this many times the bytes of its activations.
const MOST_SCRATCH_FACTOR: u64 = 4;

fn count(value: Option<Value>) -> u64 {
    value.and_then(|value| value.ty().element_count()).map_or(0, |count| count.min(1 << 40) as u64)
}

fn size(value: Option<Value>, axis: usize) -> u64 {
    value
        .and_then(|value| value.shape()?.get(axis)?.as_usize())
        .map_or(0, |size| size.min(1 << 20) as u64)
}

/// The size of each buffer that a node's reference kernel asks for.
pub(super) fn scratch_buffers(node: Node) -> Vec<u64> {
    let (input, second, result) = (node.operand(0), node.operand(1), node.result(0));
    let dtype = |value: Option<Value>| value?.dtype();
    let is_quantized = matches!(dtype(result), Some(DataType::S8 | DataType::S16));
    let axes = 4 * input.and_then(Value::rank).unwrap_or(0) as u64;
    let buffers = match node.op_name().name.as_str() {
        "CONV_2D" | "DEPTHWISE_CONV_2D" | "FULLY_CONNECTED"
            if dtype(second) == Some(DataType::S4) =>
        {
            vec![count(second)]
        }
        "MEAN" | "SUM" if is_quantized => vec![4 * count(result), axes, 4 * count(second)],
        "MEAN" | "SUM" | "REDUCE_MAX" | "REDUCE_MIN" | "REDUCE_ALL" => {
            vec![axes, 4 * count(second)]
        }
        "MIRROR_PAD" => vec![axes, axes],
        "ADD_N" => vec![8 * node.operands().len() as u64],
        "TRANSPOSE_CONV" if dtype(result) == Some(DataType::S16) => {
            // A narrow bias is widened first.
            let bias = node.operand(3).filter(|bias| bias.dtype() == Some(DataType::S16));
            vec![8 * count(result), 8 * count(bias)]
        }
        "TRANSPOSE_CONV" if is_quantized => vec![4 * count(result)],
        "SVDF" if is_quantized => vec![4 * size(input, 0) * size(second, 0), 4 * count(result)],
        "SVDF" => vec![4 * size(input, 0) * size(second, 0)],
        // One for each gate, as large as the cell state.
        "UNIDIRECTIONAL_SEQUENCE_LSTM" => vec![node.operand(19).map_or(0, bytes); 4],
        _ => Vec::new(),
    };
    buffers.into_iter().map(aligned).collect()
}

fn bytes(value: Value) -> u64 {
    aligned(value.ty().byte_count().unwrap_or(0))
}

fn is_activation(value: &Value) -> bool {
    value.is_input() || value.node().is_some()
}

/// A generous guess at what the runtime adds to the head for a node of which that is not known.
fn unknown_scratch(node: Node) -> Option<u64> {
    let total = |values: &mut dyn Iterator<Item = Value>| {
        values.filter(is_activation).map(bytes).sum::<u64>()
    };
    if node.op_name().domain == CUSTOM_DOMAIN {
        return Some(
            MOST_SCRATCH_FACTOR * total(&mut node.operands().chain(node.results()).flatten()),
        );
    }
    let runs_subgraphs = matches!(node.op_name().name.as_str(), "IF" | "WHILE" | "CALL_ONCE");
    let subgraphs = || total(&mut node.module().roots().skip(1).flat_map(Graph::values));
    runs_subgraphs.then(subgraphs).filter(|&bytes| bytes > 0)
}

/// How the runtime lays out a model that comes with no plan.
#[derive(Clone, Debug)]
pub struct Stock {
    /// The bytes of the head, without the scratch buffers of custom ops.
    pub head_bytes: u64,
    /// The bytes that are alive at each node whose scratch buffers are not known.
    alive_at: FxHashMap<NodeId, u64>,
}

impl Stock {
    /// The layout of an inferred module's main graph.
    pub fn of(module: &Module) -> Self {
        let graph = module.main();
        let steps: FxHashMap<NodeId, usize> = graph.nodes().map(Node::id).zip(1..).collect();
        let step = |node: Node| steps.get(&node.id()).copied();
        let lifetime = |value: Value| {
            let first = value.node().and_then(step).unwrap_or(0);
            let last =
                value.users().filter_map(step).chain(value.is_output().then_some(steps.len()));
            (bytes(value), first..=last.max().unwrap_or(first))
        };
        let scratch = graph.nodes().zip(1..).flat_map(|(node, step)| {
            scratch_buffers(node).into_iter().map(move |bytes| (bytes, step..=step))
        });
        let buffers =
            graph.values().filter(is_activation).map(lifetime).chain(scratch).collect_vec();
        let alive = |(node, step): (Node, usize)| {
            unknown_scratch(node)?;
            Some((
                node.id(),
                buffers
                    .iter()
                    .filter(|(_, life)| life.contains(&step))
                    .map(|(bytes, _)| bytes)
                    .sum(),
            ))
        };
        let alive_at = graph.nodes().zip(1..).filter_map(alive).collect();
        Self { head_bytes: first_fit_by_size(buffers), alive_at }
    }

    /// Whether the head is no larger with `plan`, for a rewritten form of the same module.
    ///
    /// The runtime fits scratch buffers around a plan. Where their size is not known, the plan must
    /// end no higher than any layout could, or leave ample room.
    pub fn is_matched_by(&self, module: &Module, plan: &Plan) -> bool {
        let leaves_room = |(&node, step): (&NodeId, usize)| {
            let Some(guess) = unknown_scratch(module.node(node)) else { return true };
            let alive = plan.buffers.iter().filter(|buffer| buffer.is_alive_at(step));
            let top = alive.map(|buffer| aligned(buffer.range().end)).max().unwrap_or(0);
            self.alive_at.get(&node).is_some_and(|&least| top <= least)
                || top + guess <= self.head_bytes
        };
        // Rewrites may have cost some bytes, which the runtime's own planning would not win back.
        let fits = |stock: &Self| plan.arena_bytes() <= stock.head_bytes;
        (fits(self) || fits(&Self::of(module))) && plan.steps.iter().zip(1..).all(leaves_room)
    }
}

/// Gives each buffer the lowest offset that is free, the largest first, and in a tie the last.
fn first_fit_by_size(buffers: Vec<(u64, RangeInclusive<usize>)>) -> u64 {
    let steps = buffers.iter().map(|(_, life)| life.end() + 1).max().unwrap_or(0);
    let mut taken_at: Vec<Vec<Range<u64>>> = vec![Vec::new(); steps];
    let mut height = 0;
    for (bytes, life) in buffers.into_iter().rev().sorted_by_key(|(bytes, _)| Reverse(*bytes)) {
        let mut offset = 0;
        for taken in taken_at[life.clone()].iter().flatten().sorted_by_key(|taken| taken.start) {
            if taken.start < offset + bytes {
                offset = offset.max(taken.end);
            }
        }
        taken_at[life].iter_mut().for_each(|taken| taken.push(offset..offset + bytes));
        height = height.max(offset + bytes);
    }
    height
}
