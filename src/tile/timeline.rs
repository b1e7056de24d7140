//! The main graph as a row of steps, with the bytes that are alive at each.

use super::runtime::Runtime;
use crate::ir::{Module, Node, Value};
use crate::op::{Effect, Memory, Typed};
use crate::plan::{Plan, Target};

/// Larger values and nodes count as this, so that sums of them cannot overflow.
pub(super) const MOST_BYTES: u64 = 1 << 40;
const MOST_MULTIPLICATIONS: u64 = 1 << 48;

/// A model of memory that is simple enough to update while a stretch grows: each value has bytes of
/// its own from its node to its last reader, and a node may reuse those that it frees.
pub(super) struct Timeline<'m> {
    pub steps: Vec<Step<'m>>,
    /// The most bytes that are alive at once.
    pub peak: u64,
    pub target: &'m Target,
    pub runtime: Runtime,
    lives: Vec<Life>,
}

pub(super) struct Step<'m> {
    pub node: Node<'m>,
    pub typed: Typed<'m>,
    /// The bytes that are alive while the node runs, and when it has run.
    pub during: u64,
    pub after: u64,
    pub scratch: u64,
    pub multiplications: u64,
    /// If its result may take the bytes of its operands, the room that it needs beside them.
    pub clearance: Option<u64>,
}

#[derive(Clone, Copy, Default)]
struct Life {
    bytes: u64,
    last_read: usize,
}

impl Step<'_> {
    /// Whether the node may change places with others.
    pub fn is_movable(&self) -> bool {
        self.node.effect() == Effect::Pure && self.node.bodies().len() == 0
    }

    /// What the node takes while it reads `freed` bytes for the last time, and writes `written`.
    pub fn footprint(&self, freed: u64, written: u64) -> u64 {
        let reused = self.clearance.map_or(0, |room| freed.min(written).saturating_sub(room));
        freed + written - reused + self.scratch
    }
}

impl<'m> Timeline<'m> {
    /// The timeline of `module`, whose values have the sizes that they have in `plan`.
    pub fn new(module: &'m Module, plan: &'m Plan) -> Self {
        let (graph, target) = (module.main(), &plan.target);
        let mut lives = vec![Life::default(); module.value_bound()];
        for buffer in &plan.buffers {
            lives[buffer.value.index()].bytes = buffer.bytes.min(MOST_BYTES);
        }
        for (step, node) in graph.nodes().enumerate() {
            for value in node.reads().chain(node.results().flatten()) {
                lives[value.id().index()].last_read = step;
            }
        }
        let kept = plan.buffers.iter().filter(|buffer| buffer.last_step > plan.steps.len());
        for value in graph.outputs().map(Value::id).chain(kept.map(|buffer| buffer.value)) {
            lives[value.index()].last_read = usize::MAX;
        }
        let mut dying = vec![0; graph.node_count()];
        for life in graph.values().map(|value| lives[value.id().index()]) {
            if let Some(bytes) = dying.get_mut(life.last_read) {
                *bytes += life.bytes;
            }
        }

        let bytes = |value: Value| lives[value.id().index()].bytes;
        let mut alive: u64 = graph.inputs().map(bytes).sum();
        let step_of = |(node, freed): (Node<'m>, u64)| {
            let written: u64 = node.results().flatten().map(bytes).sum();
            let mut step = Step {
                node,
                typed: node.typed(),
                during: 0,
                after: alive + written - freed,
                scratch: target.scratch_bytes(node),
                multiplications: multiplications_of(node).min(MOST_MULTIPLICATIONS),
                clearance: clearance(node, target),
            };
            step.during = alive + step.footprint(freed, written) - freed;
            alive = step.after;
            step
        };
        let steps: Vec<Step> = graph.nodes().zip(dying).map(step_of).collect();
        let peak = steps.iter().map(|step| step.during).max().unwrap_or(0);
        Self { steps, peak, target, runtime: Runtime::of(target), lives }
    }

    /// The bytes of the arena that `value` takes.
    pub fn bytes(&self, value: Value) -> u64 {
        self.lives[value.id().index()].bytes
    }

    /// Whether `value` is needed after `step`.
    pub fn outlives(&self, value: Value, step: usize) -> bool {
        self.lives[value.id().index()].last_read > step
    }
}

fn clearance(node: Node, target: &Target) -> Option<u64> {
    if target.memory(node) != Memory::Fresh {
        return Some(0);
    }
    let distance = target.overlap_distance(node)?;
    let growth =
        node.result(0)?.ty().byte_count()?.saturating_sub(node.operand(0)?.ty().byte_count()?);
    Some(distance.saturating_sub(growth))
}

/// The multiplications of a node, or 0 if they are not a known number.
pub(super) fn multiplications_of(node: Node) -> u64 {
    let count = node.op().and_then(|op| op.multiplications(&node.typed())?.as_usize());
    count.unwrap_or(0) as u64
}
