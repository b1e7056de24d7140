//! When each value is written, and when it is last needed.

use super::sizes::Limits;
use super::{Buffer, Options, PlanError, Scratch};
use crate::ir::{Graph, Module, NodeId, Value, ValueId};
use crate::ops::Constant;

/// The values to place, with their sizes and lifetimes. None has an offset yet.
#[derive(Clone)]
pub(super) struct Lifetimes {
    pub steps: Vec<NodeId>,
    pub buffers: Vec<Buffer>,
    pub scratch: Vec<Scratch>,
    pub unplanned: Vec<ValueId>,
    pub external: Vec<ValueId>,
    /// For each value, one more than the position of its buffer, or 0.
    positions: Vec<u32>,
}

struct Walk<'a> {
    found: Lifetimes,
    limits: &'a Limits,
    options: &'a Options,
}

impl Lifetimes {
    pub fn of(module: &Module, limits: &Limits, options: &Options) -> Result<Self, PlanError> {
        let (main, positions) = (module.main(), vec![0; module.value_bound()]);
        let (steps, buffers) =
            (Vec::with_capacity(main.node_count()), Vec::with_capacity(main.node_count()));
        let found = Self {
            steps,
            buffers,
            scratch: Vec::new(),
            unplanned: Vec::new(),
            external: Vec::new(),
            positions,
        };
        let mut walk = Walk { found, limits, options };
        walk.graph(main)?;
        // Outputs and kept inputs outlive the last node, which therefore may not overwrite them.
        let end = walk.step() + 1;
        for name in &options.kept_inputs {
            let input = main.inputs().find(|input| input.name() == name);
            walk.keep_until(
                input.ok_or_else(|| PlanError::NoSuchInput { name: name.clone() })?,
                end,
            );
        }
        main.outputs().for_each(|output| walk.keep_until(output, end));
        Ok(walk.found)
    }

    /// The position of the buffer of `value`, if it has one.
    pub fn position(&self, value: Value) -> Option<usize> {
        (self.positions[value.id().index()] as usize).checked_sub(1)
    }
}

impl Walk<'_> {
    fn step(&self) -> usize {
        self.found.steps.len()
    }

    fn graph(&mut self, graph: Graph) -> Result<(), PlanError> {
        graph.inputs().try_for_each(|input| self.define(input))?;
        for node in graph.nodes() {
            self.found.steps.push(node.id());
            if node.view::<Constant>().is_some() {
                continue;
            }
            node.results().flatten().try_for_each(|result| self.define(result))?;
            if let bytes @ 1.. = self.options.target.scratch_bytes(node) {
                self.found.scratch.push(Scratch { step: self.step(), pool: 0, offset: 0, bytes });
            }
            // Bodies follow one another in time, so branches share memory. A body's inputs last as
            // long as its outputs, which a loop copies to them.
            for body in node.bodies() {
                self.graph(body)?;
                self.found.steps.push(node.id());
                body.inputs()
                    .chain(body.outputs())
                    .for_each(|value| self.keep_until(value, self.step()));
            }
            node.reads()
                .chain(node.results().flatten())
                .for_each(|value| self.keep_until(value, self.step()));
        }
        Ok(())
    }

    fn define(&mut self, value: Value) -> Result<(), PlanError> {
        let (Options { external_inputs, external_outputs, .. }, step) = (self.options, self.step());
        let is_main = value.graph().owner().is_none();
        if is_main
            && (*external_inputs && value.is_input() || *external_outputs && value.is_output())
        {
            self.found.external.push(value.id());
            return Ok(());
        }
        let Some(bytes) = self.limits.bytes(value)? else {
            self.found.unplanned.push(value.id());
            return Ok(());
        };
        let (first_step, last_step) = (step, step);
        self.found.buffers.push(Buffer {
            value: value.id(),
            pool: 0,
            offset: 0,
            bytes,
            first_step,
            last_step,
            sharing: None,
            inside: None,
            overlaps: None,
            block: 0,
        });
        self.found.positions[value.id().index()] = self.found.buffers.len() as u32;
        Ok(())
    }

    fn keep_until(&mut self, value: Value, step: usize) {
        if let Some(position) = self.found.position(value) {
            self.found.buffers[position].last_step = step;
        }
    }
}
