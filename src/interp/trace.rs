//! Recording when each node ran, and summing that up by op.

use std::cmp::Reverse;
use std::time::Instant;

use itertools::Itertools;

use super::Observer;
use crate::ir::{Node, OpName};
use crate::math::{self, MathError};
use crate::types::{Datum, Sizes};

/// An [`Observer`] that keeps a record of each node that runs, in the order that they end.
#[derive(Debug)]
pub struct Trace {
    origin: Instant,
    /// The nodes that are running: when each started, its cycle count then, and the time of its bodies.
    open: Vec<(u64, u64, u64)>,
    records: Vec<TraceRecord>,
}

/// One run of one node.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TraceRecord {
    /// When it started, in nanoseconds since the trace was made.
    pub start: u64,
    /// When it ended.
    pub end: u64,
    /// The ticks of the processor's time-stamp counter in between. 0 on any other than x86-64.
    pub cycles: u64,
    /// The nanoseconds in between that were not spent in the nodes of its bodies.
    pub own_time: u64,
    /// Its op.
    pub op: OpName,
    /// The shape of its first result, if that is a tensor.
    pub shape: Sizes,
}

/// The nodes of one op in a trace. Times are in nanoseconds, without those of bodies.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct OpProfile {
    /// The op.
    pub op: OpName,
    /// How often a node of it ran.
    pub runs: usize,
    /// The time of all those runs.
    pub total: f64,
    /// The mean time of one.
    pub mean: f64,
    /// The standard deviation of that.
    pub deviation: f64,
}

impl Default for Trace {
    fn default() -> Self {
        Self { origin: Instant::now(), open: Vec::new(), records: Vec::new() }
    }
}

impl Trace {
    /// The records so far.
    pub fn records(&self) -> &[TraceRecord] {
        &self.records
    }

    /// Time by op, the slowest first.
    pub fn profile(&self) -> Result<Vec<OpProfile>, MathError> {
        let by_op = self
            .records
            .iter()
            .sorted_by_key(|record| (&record.op.domain, &record.op.name))
            .collect_vec();
        let profiles = by_op.chunk_by(|a, b| a.op == b.op).map(|records| {
            let mut moments = (0.0, 0.0);
            for time in records.iter().map(|record| record.own_time as f64) {
                math::plus(&mut moments, &(time, time * time))?;
            }
            let total = moments.0;
            math::divide(&mut moments, records.len() as f64)?;
            let (mean, deviation) =
                (moments.0, (moments.1 - moments.0 * moments.0).max(0.0).sqrt());
            Ok(OpProfile { op: records[0].op.clone(), runs: records.len(), total, mean, deviation })
        });
        profiles.process_results(|profiles| {
            profiles.sorted_by_key(|profile| Reverse(profile.total as u64)).collect()
        })
    }

    fn now(&self) -> u64 {
        self.origin.elapsed().as_nanos() as u64
    }
}

impl Observer for Trace {
    fn before(&mut self, _: Node) {
        self.open.push((self.now(), cycle_count(), 0));
    }

    fn after(&mut self, node: Node, results: &[Option<Datum>]) {
        let Some((start, start_cycles, in_bodies)) = self.open.pop() else { return };
        let (cycles, end) = (cycle_count().saturating_sub(start_cycles), self.now());
        if let Some((_, _, in_owner)) = self.open.last_mut() {
            *in_owner += end - start;
        }
        let first = results.iter().flatten().next().and_then(Datum::as_tensor);
        let (op, shape) =
            (node.op_name().clone(), first.map(|tensor| tensor.shape().into()).unwrap_or_default());
        self.records.push(TraceRecord {
            start,
            end,
            cycles,
            own_time: end - start - in_bodies,
            op,
            shape,
        });
    }
}

#[cfg(target_arch = "x86_64")]
fn cycle_count() -> u64 {
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    unsafe { std::arch::x86_64::_rdtsc() }
}

#[cfg(not(target_arch = "x86_64"))]
fn cycle_count() -> u64 {
    0
}
