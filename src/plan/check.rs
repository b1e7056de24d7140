//! Replaying a plan, write by write. It knows nothing of lifetimes: a read is sound if no byte of
//! the value has been written since the value was.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::overlap::reads_before_overwriting;
use super::sizes::{byte_offset, fits_over};
use super::{Buffer, Plan, Scratch};
use crate::ir::{Graph, Module, Node, NodeId, Value};
use crate::op::Memory;
use crate::ops::Constant;

/// The way in which a plan is wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message explains its fields")]
pub enum PlanFault {
    #[error("{value:?} has no buffer")]
    Missing { value: String },
    #[error("the buffer of {value:?} is misaligned, too small, or not inside its pool")]
    Misplaced { value: String },
    #[error("{value:?} is overwritten before {reader} reads it")]
    Overwritten { value: String, reader: String },
    #[error("{result:?} overlaps its operand {operand:?} in a way that the target does not allow")]
    Overlap { result: String, operand: String },
}

/// Checks that running `module` in its order, with values where `plan` says, gives right results.
pub fn check(module: &Module, plan: &Plan) -> Result<(), PlanFault> {
    let mut replay = Replay {
        plan,
        places: vec![Place::Missing; module.value_bound()],
        written_at: vec![0; module.value_bound()],
        scratch: plan
            .scratch
            .iter()
            .filter_map(|scratch| Some((*plan.steps.get(scratch.step.checked_sub(1)?)?, scratch)))
            .collect(),
        pools: vec![Writes::default(); plan.pools.len()],
        clock: 0,
    };
    plan.unplanned
        .iter()
        .chain(&plan.external)
        .for_each(|value| replay.places[value.index()] = Place::Elsewhere);
    plan.buffers.iter().for_each(|buffer| replay.places[buffer.value.index()] = Place::In(buffer));
    replay.graph(module.main())?;
    let overwritten: FxHashSet<_> = plan.overwritten_inputs.iter().collect();
    let mut kept = module.main().inputs().filter(|input| !overwritten.contains(&input.id()));
    kept.try_for_each(|input| replay.read(input, None))
}

#[derive(Clone, Copy)]
enum Place<'p> {
    Missing,
    Elsewhere,
    In(&'p Buffer),
}

/// When each byte was last written: the time at the start of each run of bytes.
#[derive(Clone, Default)]
struct Writes(BTreeMap<u64, usize>);

impl Writes {
    fn at(&self, byte: u64) -> usize {
        self.0.range(..=byte).next_back().map_or(0, |(_, &time)| time)
    }

    fn record(&mut self, bytes: Range<u64>, time: usize) {
        if !bytes.is_empty() {
            self.0.insert(bytes.end, self.at(bytes.end));
            self.0.extract_if(bytes.clone(), |_, _| true).for_each(drop);
            self.0.insert(bytes.start, time);
        }
    }

    fn latest(&self, bytes: Range<u64>) -> usize {
        if bytes.is_empty() {
            0
        } else {
            self.0
                .range(bytes.clone())
                .map(|(_, &time)| time)
                .fold(self.at(bytes.start), usize::max)
        }
    }
}

struct Replay<'p> {
    plan: &'p Plan,
    places: Vec<Place<'p>>,
    written_at: Vec<usize>,
    scratch: FxHashMap<NodeId, &'p Scratch>,
    pools: Vec<Writes>,
    clock: usize,
}

impl<'p> Replay<'p> {
    fn buffer(&self, value: Value) -> Option<&'p Buffer> {
        if let Place::In(buffer) = self.places[value.id().index()] { Some(buffer) } else { None }
    }

    fn graph(&mut self, graph: Graph) -> Result<(), PlanFault> {
        graph.inputs().try_for_each(|input| self.write(input, &[]))?;
        graph
            .nodes()
            .filter(|node| node.view::<Constant>().is_none())
            .try_for_each(|node| self.node(node))?;
        // A loop copies a body's outputs to its inputs, which must not spoil either.
        if graph.owner().is_some() {
            graph.inputs().try_for_each(|input| self.read(input, graph.owner()))?;
        }
        graph.outputs().try_for_each(|output| self.read(output, graph.owner()))
    }

    fn node(&mut self, node: Node) -> Result<(), PlanFault> {
        if let Some(scratch) = self.scratch.get(&node.id()) {
            self.clock += 1;
            self.pools[scratch.pool]
                .record(scratch.offset..scratch.offset + scratch.bytes, self.clock);
        }
        node.reads().try_for_each(|operand| self.read(operand, Some(node)))?;
        let memory = self.plan.target.memory(node);
        for (position, result) in node.results().enumerate() {
            let Some(result) = result else { continue };
            let untouched = self.untouched_bytes(node, &memory, position, result)?;
            self.write(result, &untouched)?;
        }
        if let Some(scratch) = self.scratch.get(&node.id()) {
            self.clock += 1;
            self.pools[scratch.pool]
                .record(scratch.offset..scratch.offset + scratch.bytes, self.clock);
        }
        if node.bodies().len() > 0 {
            node.bodies().try_for_each(|body| self.graph(body))?;
            node.reads().try_for_each(|operand| self.read(operand, Some(node)))?;
        }
        node.results().flatten().try_for_each(|result| self.read(result, Some(node)))
    }

    /// The bytes of `result` that are right before `node` runs. Fails if it overlaps an operand
    /// in any other way than the target allows.
    fn untouched_bytes(
        &self,
        node: Node,
        memory: &Memory,
        position: usize,
        result: Value,
    ) -> Result<Vec<Range<u64>>, PlanFault> {
        let Some(new) = self.buffer(result) else { return Ok(Vec::new()) };
        let overlapping = |(index, operand): (usize, Option<_>)| {
            let old = self.buffer(operand?).filter(|old| {
                old.pool == new.pool
                    && old.offset.max(new.offset) < old.range().end.min(new.range().end)
            })?;
            Some((index, operand?, old))
        };
        let lies_at = |inner: &Buffer, outer: &Buffer, start: Option<&usize>| {
            start
                .and_then(|&start| byte_offset(result, start))
                .is_some_and(|offset| inner.offset == outer.offset + offset)
        };
        let (mut untouched, mut misplaced) = (Vec::new(), Vec::new());
        for (index, operand, old) in node.operands().enumerate().filter_map(overlapping) {
            match memory {
                Memory::Views(starts) if index == 0 && lies_at(new, old, starts.get(position)) => {
                    untouched.push(new.range())
                }
                Memory::Embeds(starts) if position == 0 && lies_at(old, new, starts.get(index)) => {
                    untouched.push(old.range())
                }
                Memory::OverwritesAny | Memory::OverwritesFirst
                    if position == 0
                        && (index == 0 || *memory == Memory::OverwritesAny)
                        && new.offset == old.offset
                        && fits_over(result, operand) => {}
                _ if (index, position) == (0, 0)
                    && self.plan.target.overlaps.include(node)
                    && reads_before_overwriting(node, old.offset, new.offset) => {}
                _ => misplaced.push((operand, old.range())),
            }
        }
        // Any operand may lie in bytes that the node does not write.
        let is_safe = |bytes: &Range<u64>| {
            untouched.iter().any(|safe| {
                safe.start <= bytes.start.max(new.offset)
                    && bytes.end.min(new.range().end) <= safe.end
            })
        };
        match misplaced.into_iter().find(|(_, bytes)| !is_safe(bytes)) {
            Some((operand, _)) => Err(PlanFault::Overlap {
                result: result.name().into(),
                operand: operand.name().into(),
            }),
            None => Ok(untouched),
        }
    }

    /// Writes `value`, except for the `untouched` bytes, which are in rising order.
    fn write(&mut self, value: Value, untouched: &[Range<u64>]) -> Result<(), PlanFault> {
        let buffer = match self.places[value.id().index()] {
            Place::Missing => return Err(PlanFault::Missing { value: value.name().into() }),
            Place::Elsewhere => return Ok(()),
            Place::In(buffer) => buffer,
        };
        let is_inside = self.plan.pools.get(buffer.pool).is_some_and(|pool| {
            buffer.offset.checked_add(buffer.bytes).is_some_and(|end| end <= pool.bytes)
        });
        if !is_inside
            || !buffer.offset.is_multiple_of(self.plan.target.alignment)
            || value.ty().byte_count().is_some_and(|bytes| bytes > buffer.bytes)
        {
            return Err(PlanFault::Misplaced { value: value.name().into() });
        }
        self.clock += 1;
        self.written_at[value.id().index()] = self.clock;
        let mut next = buffer.offset;
        for skipped in untouched.iter().chain([&(buffer.range().end..buffer.range().end)]) {
            self.pools[buffer.pool].record(next..skipped.start, self.clock);
            next = next.max(skipped.end);
        }
        Ok(())
    }

    fn read(&self, value: Value, reader: Option<Node>) -> Result<(), PlanFault> {
        match self.buffer(value) {
            Some(buffer)
                if self.pools.get(buffer.pool).is_none_or(|pool| {
                    pool.latest(buffer.range()) > self.written_at[value.id().index()]
                }) =>
            {
                let reader = reader
                    .map_or("the caller".to_owned(), |node| format!("the node {:?}", node.label()));
                Err(PlanFault::Overwritten { value: value.name().into(), reader })
            }
            _ => Ok(()),
        }
    }
}
