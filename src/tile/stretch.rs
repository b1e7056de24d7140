//! A run of steps that is computed in pieces. It grows backwards from its last node.

use itertools::Itertools;
use smallvec::SmallVec;

use super::strand::{Strand, bytes_of};
use super::timeline::Timeline;
use crate::ir::{Node, Value};
use crate::region::Region;

/// How the result of a stretch's last node is divided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Division {
    /// The step of that node.
    pub last: usize,
    pub axis: usize,
    pub count: usize,
    /// How much the pieces shrink from the first to the last, in percent of their mean either way.
    /// Later ones have the shares of the earlier ones beside them.
    pub taper: i8,
}

/// All that it takes to build a stretch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Outline {
    /// The step at which it starts.
    pub first: usize,
    pub division: Division,
    /// Whether what it consumes is sliced for all pieces at the start, so that each frees its part.
    pub slices_ahead: bool,
}

/// When a node among a stretch's steps runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// Whole, before the pieces, which need it.
    Before,
    /// In pieces.
    Tiled,
    /// Whole, after the pieces, which do not need it.
    After,
}

/// A value that is computed in pieces and needed whole. Each piece gives its share along `axis`.
pub(super) struct Exit<'m> {
    pub value: Value<'m>,
    pub axis: usize,
    /// The share of each of the stretch's strands.
    pub shares: SmallVec<[Region; 4]>,
}

pub(super) struct Stretch<'t, 'm> {
    pub timeline: &'t Timeline<'m>,
    pub division: Division,
    /// Where each piece starts along the axis, and where the last ends.
    pub bounds: Vec<usize>,
    /// The role of each step, from the last backwards.
    pub roles: Vec<Role>,
    pub strands: Vec<Strand<'m>>,
    pub exits: Vec<Exit<'m>>,
    /// What tiled nodes read, and no tiled node computes.
    pub entries: Vec<Value<'m>>,
    /// The bytes that are alive from before the pieces until after them.
    pub bystanders: u64,
    /// The peak of the nodes that run whole.
    pub untiled_peak: u64,
    /// What nodes that run before the pieces read.
    read_before: Vec<Value<'m>>,
    /// What nodes that run after them read.
    read_after: Vec<Value<'m>>,
}

impl Division {
    /// Where each piece starts on an axis of `size`, and where the last ends.
    fn bounds(self, size: usize) -> Vec<usize> {
        let (least, spare) = (size / self.count, size % self.count);
        // The outer pieces have less halo, so they take what is left over.
        let even = |index: usize| {
            index * least
                + index.min(spare.div_ceil(2))
                + (index + spare / 2).saturating_sub(self.count)
        };
        let tapered = |index: usize| {
            let done = index as f64 / self.count as f64;
            (size as f64 * done * (1.0 + f64::from(self.taper) / 100.0 * (1.0 - done))).round()
                as usize
        };
        (0..=self.count)
            .map(|index| if self.taper == 0 { even(index) } else { tapered(index) })
            .collect()
    }
}

impl<'t, 'm> Stretch<'t, 'm> {
    /// A stretch with no steps yet, which follows the `pieces` with these positions.
    pub fn new(
        timeline: &'t Timeline<'m>,
        division: Division,
        pieces: impl IntoIterator<Item = usize>,
    ) -> Option<Self> {
        let last = &timeline.steps[division.last];
        let size = last.node.result(0)?.shape()?.get(division.axis)?.as_usize()?;
        let bounds = (size >= division.count).then(|| division.bounds(size))?;
        (bounds.is_sorted_by(|a, b| a < b) && bounds.last() == Some(&size)).then(|| Self {
            timeline,
            division,
            bounds,
            roles: Vec::new(),
            strands: pieces.into_iter().map(Strand::new).collect(),
            exits: Vec::new(),
            entries: Vec::new(),
            bystanders: last.after,
            untiled_peak: 0,
            read_before: Vec::new(),
            read_after: Vec::new(),
        })
    }

    /// The first of its steps.
    pub fn first(&self) -> usize {
        self.division.last + 1 - self.roles.len()
    }

    /// Whether `value` is needed after the pieces.
    pub fn survives(&self, value: Value<'m>) -> bool {
        self.timeline.outlives(value, self.division.last) || self.read_after.contains(&value)
    }

    /// The bytes of all exits.
    pub fn exit_bytes(&self) -> u64 {
        self.exits.iter().map(|exit| self.timeline.bytes(exit.value)).sum()
    }

    /// Takes in the step before the first, and gives its role. `None` if no earlier node can be tiled.
    pub fn grow(&mut self) -> Option<Role> {
        let index = self.first().checked_sub(1)?;
        let step = Some(&self.timeline.steps[index]).filter(|step| step.is_movable())?;
        let has_result_in =
            |values: &[Value]| step.node.results().flatten().any(|result| values.contains(&result));
        let role = match () {
            () if self.roles.is_empty() => self.tile(index).map(|()| Role::Tiled)?,
            () if !self.can_tile_more() => return None,
            () if has_result_in(&self.read_before) => Role::Before,
            () if has_result_in(&self.entries) => {
                self.tile(index).map_or(Role::Before, |()| Role::Tiled)
            }
            () if self.is_sibling(step.node) => {
                self.tile(index).map_or(Role::After, |()| Role::Tiled)
            }
            () => Role::After,
        };
        match role {
            Role::Before => self.run_before(index),
            Role::Tiled => {}
            Role::After => self.run_after(index),
        }
        self.roles.push(role);
        Some(role)
    }

    fn can_tile_more(&self) -> bool {
        let mut open = self.strands.iter().flat_map(|strand| &strand.open);
        open.any(|demand| {
            demand.bytes > 0
                && demand.value.node().is_some()
                && !self.read_before.contains(&demand.value)
        })
    }

    /// Whether `node` feeds no piece, but is all that would keep one of their entries alive.
    fn is_sibling(&self, node: Node<'m>) -> bool {
        let written: u64 = node.results().flatten().map(|result| self.timeline.bytes(result)).sum();
        let is_shared = |operand: Value<'m>| {
            self.strands.iter().all(|strand| strand.reads_part_of(operand))
                && !self.survives(operand)
                && written <= self.timeline.bytes(operand)
        };
        node.operand(0).is_some_and(is_shared)
    }

    fn tile(&mut self, index: usize) -> Option<()> {
        let (timeline, node) = (self.timeline, self.timeline.steps[index].node);
        let exit = match node
            .results()
            .flatten()
            .filter(|&result| self.survives(result))
            .at_most_one()
            .ok()?
        {
            Some(value) if node.results().len() == 1 => Some(self.exit(value)?),
            None if !self.roles.is_empty() => None,
            _ => return None,
        };
        let share = |position: usize| exit.as_ref().map(|exit| &exit.shares[position]);
        let tasks_of = |(position, strand): (usize, &Strand<'m>)| {
            strand.tasks_for(timeline, index, share(position))
        };
        let tasks: SmallVec<[_; 4]> =
            self.strands.iter().enumerate().map(tasks_of).collect::<Option<_>>()?;
        if tasks.iter().all(Vec::is_empty) {
            return None;
        }
        for (position, (strand, tasks)) in self.strands.iter_mut().zip(tasks).enumerate() {
            let shared =
                exit.as_ref().map_or(0, |exit| bytes_of(exit.value, &exit.shares[position]));
            strand.add(timeline, tasks, shared);
        }
        if let Some(exit) = exit {
            self.bystanders -= timeline.bytes(exit.value);
            self.exits.push(exit);
        }
        self.entries.retain(|entry| entry.node() != Some(node));
        for operand in node.operands().flatten() {
            if operand.constant().is_some() {
                self.read_before.extend(operand.node().and(Some(operand)));
            } else if !self.entries.contains(&operand) {
                self.entries.push(operand);
            }
        }
        Some(())
    }

    /// Shares `value` out in proportion to the bounds: along the one axis on which the pieces differ
    /// if they read it, or else along that of the division.
    fn exit(&self, value: Value<'m>) -> Option<Exit<'m>> {
        let sizes = value.ty().sizes().filter(|sizes| !sizes.contains(&0))?;
        let demands = self
            .strands
            .iter()
            .flat_map(|strand| &strand.open)
            .filter(|demand| demand.value == value);
        let differs =
            |&axis: &usize| !demands.clone().map(|demand| demand.hull.axis(axis)).all_equal();
        let axis = match self.entries.contains(&value) {
            false => Some(self.division.axis).filter(|&axis| axis < sizes.len())?,
            true => (0..sizes.len()).filter(differs).exactly_one().ok()?,
        };
        let bound = |index: usize| {
            (self.bounds[index] as u128 * sizes[axis] as u128
                / self.bounds[self.division.count] as u128) as usize
        };
        let share = |strand: &Strand| {
            let range = bound(strand.index)..bound(strand.index + 1);
            (!range.is_empty()).then(|| Region::whole(&sizes).with_axis(axis, range))
        };
        Some(Exit { value, axis, shares: self.strands.iter().map(share).collect::<Option<_>>()? })
    }

    fn run_before(&mut self, index: usize) {
        let (timeline, step) = (self.timeline, &self.timeline.steps[index]);
        let passing = |values: &mut dyn Iterator<Item = Value<'m>>| -> u64 {
            values.filter(|&value| !self.survives(value)).map(|value| timeline.bytes(value)).sum()
        };
        let own = step.footprint(
            passing(&mut step.node.operands().flatten()),
            passing(&mut step.node.results().flatten()),
        );
        self.untiled_peak = self.untiled_peak.max(step.during.min(self.bystanders + own));
        for result in step.node.results().flatten() {
            self.strands.iter_mut().for_each(|strand| strand.settle(result));
        }
        self.read_before.extend(step.node.operands().flatten());
    }

    fn run_after(&mut self, index: usize) {
        let (timeline, step) = (self.timeline, &self.timeline.steps[index]);
        let written = step.node.results().flatten().filter(|&result| self.survives(result));
        let written: u64 = written.map(|result| timeline.bytes(result)).sum();
        let mut freed = 0;
        for operand in step.node.operands().flatten() {
            if !self.survives(operand) {
                freed += timeline.bytes(operand);
                self.read_after.push(operand);
            }
        }
        let others = self.bystanders - written;
        self.untiled_peak =
            self.untiled_peak.max(others + self.exit_bytes() + step.footprint(freed, written));
        self.bystanders = others + freed;
    }
}
