//! A finished plan.

use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;

use super::{Target, pack};
use crate::interp::ArenaLayout;
use crate::ir::{Module, NodeId, ValueId};

/// Where each value of a module lies while it runs.
///
/// Time is counted in steps. At step 0 the caller writes the inputs, and node `steps[i]` runs at
/// step `i + 1`. A node with bodies has a step before the nodes in them, and one after each body.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The runtime that the plan is valid for.
    pub target: Target,
    /// The node at each step from 1 on.
    pub steps: Vec<NodeId>,
    /// A buffer for each input and each computed value whose size is known, in order of birth.
    pub buffers: Vec<Buffer>,
    /// The working memory of nodes that need some.
    pub scratch: Vec<Scratch>,
    /// The memories that hold them: one, unless pools were asked for.
    pub pools: Vec<PoolUse>,
    /// No plan with this order of nodes and this sharing of bytes is smaller.
    pub lower_bound_bytes: u64,
    /// Whether it is proved that none is smaller than this one.
    pub is_optimal: bool,
    /// The first step at which the most bytes are alive.
    pub peak_step: usize,
    /// Values whose size depends on the data, or that are not tensors. The runtime allocates them.
    pub unplanned: Vec<ValueId>,
    /// Inputs and outputs that the caller owns.
    pub external: Vec<ValueId>,
    /// The inputs whose bytes a run overwrites.
    pub overwritten_inputs: Vec<ValueId>,
    /// What was packed: each set of buffers that share bytes, in the order of [`Buffer::block`],
    /// then the scratch memory, each with its offset.
    pub blocks: Vec<(pack::Buffer, u64)>,
}

/// The place and lifetime of one value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Buffer {
    /// The value.
    pub value: ValueId,
    /// Its position among the plan's pools.
    pub pool: usize,
    /// Its offset in that pool.
    pub offset: u64,
    /// Its size.
    pub bytes: u64,
    /// The step that writes it.
    pub first_step: usize,
    /// The last step that needs it.
    pub last_step: usize,
    /// The bytes that it shares with another value.
    pub sharing: Option<Sharing>,
    /// The result that it is produced inside, which therefore need not copy it.
    pub inside: Option<ValueId>,
    /// The operand that it starts below, and grows over while its node runs.
    pub overlaps: Option<ValueId>,
    /// Its position among the plan's blocks.
    pub block: usize,
}

/// How a result shares bytes with an operand of its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// It is all or part of this operand, where that lies. The node has nothing to do.
    Views(ValueId),
    /// It takes the place of this operand.
    Overwrites(ValueId),
}

/// The working memory of one node.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Scratch {
    /// The step at which the node runs.
    pub step: usize,
    /// Its position among the plan's pools.
    pub pool: usize,
    /// Its offset in that pool.
    pub offset: u64,
    /// Its size.
    pub bytes: u64,
}

/// How much of a memory a plan uses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolUse {
    /// The pool's name, or `arena`.
    pub name: String,
    /// The bytes that the plan needs.
    pub bytes: u64,
    /// The bytes that there are, if that was limited.
    pub capacity: Option<u64>,
}

impl Buffer {
    /// The bytes of its pool that it takes.
    pub fn range(&self) -> Range<u64> {
        self.offset..self.offset + self.bytes
    }

    /// Whether it must be intact at `step`.
    pub fn is_alive_at(&self, step: usize) -> bool {
        (self.first_step..=self.last_step).contains(&step)
    }
}

impl Plan {
    /// The bytes that the plan needs, over all pools.
    pub fn arena_bytes(&self) -> u64 {
        self.pools.iter().map(|pool| pool.bytes).sum()
    }

    /// The bytes that are alive at each step, from step 0 on.
    pub fn alive_bytes(&self) -> Vec<u64> {
        let mut changes = vec![0i64; self.steps.len() + 3];
        for (when, bytes) in self.blocks.iter().flat_map(|(block, _)| block.pieces()) {
            changes[when.start as usize] += (bytes.end - bytes.start) as i64;
            changes[when.end as usize] -= (bytes.end - bytes.start) as i64;
        }
        let sums = changes
            .into_iter()
            .scan(0, |alive, change| Some(*alive + change).inspect(|&sum| *alive = sum));
        sums.take(self.steps.len() + 1).map(|alive| alive as u64).collect()
    }

    /// The node that runs at the peak. `None` if the inputs alone are the peak.
    pub fn peak_node(&self) -> Option<NodeId> {
        self.steps.get(self.peak_step.checked_sub(1)?).copied()
    }

    /// The buffers that are alive at the peak, the largest first. Those that lie in the bytes of
    /// another are left out.
    pub fn alive_at_peak(&self) -> Vec<&Buffer> {
        let alive = self
            .buffers
            .iter()
            .filter(|buffer| buffer.is_alive_at(self.peak_step) && buffer.bytes > 0);
        let by_place =
            alive.sorted_by_key(|buffer| (buffer.pool, buffer.offset, Reverse(buffer.bytes)));
        let covers = |outer: &Buffer, inner: &Buffer| {
            outer.pool == inner.pool && inner.range().end <= outer.range().end
        };
        let outermost =
            by_place.coalesce(
                |outer, next| if covers(outer, next) { Ok(outer) } else { Err((outer, next)) },
            );
        outermost.sorted_by_key(|buffer| Reverse(buffer.bytes)).collect()
    }

    /// Where a pool starts, if the pools are laid one after another.
    pub fn pool_start(&self, pool: usize) -> u64 {
        self.pools.iter().take(pool).map(|earlier| earlier.bytes).sum()
    }

    /// The plan as [the interpreter](crate::interp::Interpreter::in_arena) takes it.
    pub fn arena_layout(&self) -> ArenaLayout {
        ArenaLayout { size: self.arena_bytes() as usize, places: self.places().collect() }
    }

    /// Each value's bytes in one block of memory that holds the pools one after another.
    pub fn places(&self) -> impl Iterator<Item = (ValueId, Range<usize>)> {
        self.buffers.iter().map(|buffer| {
            let start = self.pool_start(buffer.pool) + buffer.offset;
            (buffer.value, start as usize..(start + buffer.bytes) as usize)
        })
    }

    /// The names of the ops whose results overlap an operand. The plan is valid only with kernels for
    /// these that write in order, as [`Target::overlaps`] says.
    pub fn overlapping_ops<'m>(&self, module: &'m Module) -> Vec<&'m str> {
        let overlapping = self.buffers.iter().filter(|buffer| buffer.overlaps.is_some());
        let nodes = overlapping.filter_map(|buffer| module.value(buffer.value).node());
        nodes.map(|node| node.op_name().name.as_str()).sorted().dedup().collect()
    }
}
