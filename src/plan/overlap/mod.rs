//! Results that start a little below the operand that they are computed from, and grow over it.
//!
//! That is sound for a kernel that writes its result from the first element to the last, and reads
//! what each needs just before: the operand's bytes are spent by the time that they are reached.

mod distance;
mod proof;

pub(super) use proof::reads_before_overwriting;

use super::lifetimes::Lifetimes;
use super::{Buffer, Plan, Target, pack};
use crate::ir::{Module, Node};

/// The checker visits every element of an overlapping result, so larger ones stay apart.
const MOST_ELEMENTS: usize = 1 << 26;

impl Target {
    /// How far below its first operand the result of `node` must start, if the two may overlap.
    pub fn overlap_distance(&self, node: Node) -> Option<u64> {
        let is_allowed = self.overlaps.include(node)
            && node.results().len() == 1
            && node.result(0)?.ty().element_count()? <= MOST_ELEMENTS
            && node.operands().skip(1).flatten().all(|operand| operand.constant().is_some())
            && self.scratch_bytes(node) == 0;
        let distance = is_allowed.then(|| distance::safe_distance(node))??;
        Some(distance.max(1).next_multiple_of(self.alignment))
    }
}

/// Lets the packer overlap results with the operands that they are the last to read.
///
/// While such a result is written, its block claims only the safe distance. The operand can then lie
/// wholly below it, or from that distance on, whichever packs better. Whatever else is alive lasts
/// into the next step, where the block is whole.
pub(super) fn permit(
    module: &Module,
    lifetimes: &Lifetimes,
    target: &Target,
    blocks: &mut [pack::Buffer],
) {
    let mut permit_at = |node: Node| {
        let distance = target.overlap_distance(node)?;
        let buffer = |value| Some(&lifetimes.buffers[lifetimes.position(value?)?]);
        let (operand, result): (&Buffer, &Buffer) =
            (buffer(node.operand(0))?, buffer(node.result(0))?);
        let step = result.first_step as i64..result.first_step as i64 + 1;
        let is_handed_over = blocks[operand.block].lifetime.end == step.end
            && blocks[result.block].lifetime.start == step.start
            && result.last_step > result.first_step
            && (operand.offset, result.offset) == (0, 0);
        let block = &mut blocks[result.block];
        let is_whole = block.gaps.first().is_none_or(|gap| gap.lifetime.start >= step.end);
        (is_handed_over && is_whole && distance < result.bytes)
            .then(|| block.gaps.insert(0, pack::Gap { lifetime: step, window: Some(0..distance) }))
    };
    for &node in &lifetimes.steps {
        permit_at(module.node(node));
    }
}

/// Notes in each buffer of a placed plan the operand that it came to overlap.
pub(super) fn record(module: &Module, plan: &mut Plan) {
    let mut places = vec![None; module.value_bound()];
    plan.places().for_each(|(value, bytes)| places[value.index()] = Some(bytes));
    for buffer in plan.buffers.iter_mut().filter(|buffer| buffer.sharing.is_none()) {
        let node =
            module.value(buffer.value).node().filter(|&node| plan.target.overlaps.include(node));
        buffer.overlaps = node.and_then(|node| Some(node.operand(0)?.id())).filter(|operand| {
            let both = places[operand.index()].as_ref().zip(places[buffer.value.index()].as_ref());
            both.is_some_and(|(old, new)| new.start < old.start && old.start < new.end)
        });
    }
}
