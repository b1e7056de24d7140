//! A plan as JSON, for code generators. `docs/planning.md` describes the format.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::{Serialize, Serializer};

use super::json::dim_json;
use crate::ir::{Module, Node, Value, ValueId};
use crate::plan::{Buffer, Plan, Sharing, fingerprint};

/// The version of the format.
pub const VERSION: u32 = 1;

#[derive(Serialize)]
struct Document<'a, Buffers, Steps> {
    version: u32,
    fingerprint: String,
    target: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    needs_in_order_kernels: Vec<&'a str>,
    alignment: u64,
    arena_bytes: u64,
    lower_bound_bytes: u64,
    optimal: bool,
    peak_step: usize,
    pools: Vec<PoolEntry<'a>>,
    overwritten_inputs: Vec<Cow<'a, str>>,
    external: Vec<Cow<'a, str>>,
    unplanned: Vec<Cow<'a, str>>,
    scratch: Vec<ScratchEntry>,
    steps: Steps,
    buffers: Buffers,
}

#[derive(Serialize)]
struct PoolEntry<'a> {
    name: &'a str,
    bytes: u64,
    capacity: Option<u64>,
}

#[derive(Serialize)]
struct ScratchEntry {
    step: usize,
    pool: usize,
    offset: u64,
    bytes: u64,
}

#[derive(Serialize)]
struct StepEntry<'a> {
    op: &'a str,
    node: &'a str,
}

#[derive(Serialize)]
struct BufferEntry<'a, Shape> {
    value: Cow<'a, str>,
    pool: usize,
    offset: u64,
    bytes: u64,
    alignment: u64,
    dtype: &'static str,
    shape: Shape,
    first_step: usize,
    last_step: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    views: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    overwrites: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    inside: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    overlaps: Option<Cow<'a, str>>,
}

/// A list that is written as it is made, since a plan may have a million entries.
struct Streamed<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Streamed<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// A value's name, after the name of each call whose copy of a function holds it.
pub(super) fn qualified_name(value: Value<'_>) -> Cow<'_, str> {
    let calls = value
        .graph()
        .ancestors()
        .filter(|graph| graph.is_expansion())
        .filter_map(|graph| graph.owner());
    calls.fold(value.name().into(), |name, call| format!("{}/{name}", call.label()).into())
}

/// Writes `plan`, which was made for `module`.
pub fn write(module: &Module, plan: &Plan, output: &mut dyn Write) -> io::Result<()> {
    let name = |value: ValueId| qualified_name(module.value(value));
    let names = |values: &[ValueId]| values.iter().copied().map(name).collect();
    let buffer_entry = |buffer: &Buffer| {
        let value = module.value(buffer.value);
        BufferEntry {
            value: name(buffer.value),
            pool: buffer.pool,
            offset: buffer.offset,
            bytes: buffer.bytes,
            alignment: plan.target.alignment,
            dtype: value.dtype().map_or("", |dtype| dtype.numpy_name()),
            shape: Streamed(value.shape().unwrap_or_default().iter().map(dim_json)),
            first_step: buffer.first_step,
            last_step: buffer.last_step,
            views: if let Some(Sharing::Views(operand)) = buffer.sharing {
                Some(name(operand))
            } else {
                None
            },
            overwrites: if let Some(Sharing::Overwrites(operand)) = buffer.sharing {
                Some(name(operand))
            } else {
                None
            },
            overlaps: buffer.overlaps.map(name),
            inside: buffer.inside.map(name),
        }
    };
    let document = Document {
        version: VERSION,
        fingerprint: format!("{:032x}", fingerprint(module)),
        target: &plan.target.name,
        needs_in_order_kernels: plan.overlapping_ops(module),
        alignment: plan.target.alignment,
        arena_bytes: plan.arena_bytes(),
        lower_bound_bytes: plan.lower_bound_bytes,
        optimal: plan.is_optimal,
        peak_step: plan.peak_step,
        pools: plan
            .pools
            .iter()
            .map(|pool| PoolEntry { name: &pool.name, bytes: pool.bytes, capacity: pool.capacity })
            .collect(),
        overwritten_inputs: names(&plan.overwritten_inputs),
        external: names(&plan.external),
        unplanned: names(&plan.unplanned),
        scratch: plan
            .scratch
            .iter()
            .map(|at| ScratchEntry {
                step: at.step,
                pool: at.pool,
                offset: at.offset,
                bytes: at.bytes,
            })
            .collect(),
        steps: Streamed(plan.steps.iter().map(|&node| step_entry(module.node(node)))),
        buffers: Streamed(plan.buffers.iter().map(buffer_entry)),
    };
    let mut output = io::BufWriter::with_capacity(1 << 16, output);
    document.serialize(&mut serde_json::Serializer::with_formatter(
        &mut output,
        EntryPerLine::default(),
    ))?;
    writeln!(output)?;
    output.flush()
}

fn step_entry(node: Node<'_>) -> StepEntry<'_> {
    StepEntry { op: &node.op_name().name, node: node.label() }
}

/// Starts a line for each field of the document and each entry of its lists, so that plans diff well.
#[derive(Default)]
struct EntryPerLine {
    depth: usize,
}

impl EntryPerLine {
    fn separate<W: Write + ?Sized>(
        &self,
        output: &mut W,
        is_first: bool,
        line_start: Option<&str>,
    ) -> io::Result<()> {
        output.write_all(if is_first { b"" } else { b"," })?;
        output.write_all(line_start.unwrap_or_default().as_bytes())
    }
}

impl serde_json::ser::Formatter for EntryPerLine {
    fn begin_object<W: Write + ?Sized>(&mut self, output: &mut W) -> io::Result<()> {
        self.depth += 1;
        output.write_all(b"{")
    }

    fn end_object<W: Write + ?Sized>(&mut self, output: &mut W) -> io::Result<()> {
        self.depth -= 1;
        output.write_all(if self.depth == 0 { b"\n}" } else { b"}" })
    }

    fn begin_object_key<W: Write + ?Sized>(
        &mut self,
        output: &mut W,
        is_first: bool,
    ) -> io::Result<()> {
        self.separate(output, is_first, (self.depth == 1).then_some("\n  "))
    }

    fn begin_array_value<W: Write + ?Sized>(
        &mut self,
        output: &mut W,
        is_first: bool,
    ) -> io::Result<()> {
        self.separate(output, is_first, (self.depth == 1).then_some("\n    "))
    }
}
