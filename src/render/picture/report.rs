//! The pages about a plan and about a whole compilation.

use std::io::{self, Write};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Picture;
use super::card::type_text;
use super::memory_map::MemoryMap;
use super::page::{Page, Section};
use crate::diag::Report;
use crate::ir::{Graph, Module, OpName};
use crate::plan::Plan;
use crate::render::Summary;
use crate::render::table::{Table, grouped};
use crate::rewrite::PassStatistics;

/// A larger graph is not drawn, so that a report never takes much of a compilation's time.
const MOST_DRAWN_NODES: usize = 2500;
const LARGEST_AT_PEAK: usize = 10;

/// What a report keeps of the source model.
#[derive(Clone, Debug)]
pub(crate) struct Before {
    summary: Summary,
    drawn: Option<Module>,
}

impl Before {
    pub fn of(source: &Module) -> Self {
        Self { summary: Summary::of(source), drawn: is_drawn(source).then(|| source.clone()) }
    }
}

fn is_drawn(module: &Module) -> bool {
    let ports = |graph: Graph| {
        let of_nodes = graph.nodes().map(|node| node.operands().len() + node.results().len());
        graph.inputs().len() + graph.outputs().len() + of_nodes.sum::<usize>()
    };
    module.node_count() <= MOST_DRAWN_NODES
        && module.stored_graphs().into_iter().map(ports).sum::<usize>() <= 10 * MOST_DRAWN_NODES
}

fn left_out(which: &str, nodes: usize) -> String {
    format!(
        "The graph {which}, with {} nodes, is too large to draw here. \
         `railgraph dump --format html` draws any graph.",
        grouped(nodes as u64)
    )
}

/// Writes a page with the graph and the memory map, in which a buffer and its node select each
/// other.
pub fn write_plan_page(module: &Module, plan: &Plan, output: &mut dyn Write) -> io::Result<()> {
    let faults = Report::default();
    let picture = Picture::new(module, &faults);
    let page = Page {
        title: "Memory plan",
        sections: plan_sections(module, plan, Some(&picture)).into(),
        pictures: vec![("Graph", &picture)],
        notes: Vec::new(),
        map: Some(MemoryMap::new(module, plan)),
    };
    page.write(output)
}

pub(crate) fn write_report(
    before: &Before,
    passes: &[PassStatistics],
    untiled_bytes: Option<u64>,
    module: &Module,
    plan: &Plan,
    output: &mut dyn Write,
) -> io::Result<()> {
    let (faults, after) = (Report::default(), Summary::of(module));
    let result = is_drawn(module).then(|| Picture::new(module, &faults));
    let source = before.drawn.as_ref().filter(|_| result.is_some());
    let source = source.map(|source| Picture::new(source, &faults));
    let mut page = Page { title: "Compile report", ..Page::default() };
    page.pictures.extend(result.iter().map(|picture| ("After", picture)));
    page.pictures.extend(source.iter().map(|picture| ("Before", picture)));
    match (&result, &source) {
        (None, _) => page.notes.push(left_out("after compiling", after.node_count())),
        (_, None) => page.notes.push(left_out("before compiling", before.summary.node_count())),
        _ => {}
    }
    page.notes
        .extend(untiled_bytes.map(|bytes| {
            format!("Without tiling, the arena would take {} bytes.", grouped(bytes))
        }));
    page.sections.push(totals(&before.summary, &after).into());
    page.sections.extend(plan_sections(module, plan, result.as_ref()));
    page.sections.extend([rewrites(passes).into(), ops(&before.summary, &after).into()]);
    page.map = Some(MemoryMap::new(module, plan));
    page.write(output)
}

fn totals(before: &Summary, after: &Summary) -> Table {
    let pairs = before.totals().into_iter().zip(after.totals());
    Table::new(
        ["model", "before", "after"],
        pairs.map(|((name, old), (_, new))| [name.into(), old, new]),
    )
}

fn ops(before: &Summary, after: &Summary) -> Table {
    let [old, new] = [before, after].map(|summary| {
        summary.ops.iter().map(|(op, count)| (op, *count)).collect::<FxHashMap<_, _>>()
    });
    let row = |op: &OpName| {
        let count =
            |counts: &FxHashMap<&OpName, usize>| grouped(*counts.get(op).unwrap_or(&0) as u64);
        [op.to_string(), count(&old), count(&new)]
    };
    let all = before.ops.iter().chain(&after.ops).map(|(op, _)| op).unique();
    Table::new(["op", "before", "after"], all.map(row))
}

fn rewrites(passes: &[PassStatistics]) -> Table {
    let busy = passes.iter().filter(|pass| pass.rewrites > 0);
    let row = |pass: &PassStatistics| {
        [format!("{}: {}", pass.name, pass.summary), grouped(pass.rewrites as u64)]
    };
    Table::new(["pass", "rewrites"], busy.map(row))
}

fn plan_sections(module: &Module, plan: &Plan, picture: Option<&Picture>) -> [Section; 2] {
    let limited = plan.pools.iter().filter(|pool| pool.capacity.is_some());
    let sizes = [("arena", plan.arena_bytes()), ("lower bound", plan.lower_bound_bytes)];
    let sizes = sizes.into_iter().chain(limited.map(|pool| (pool.name.as_str(), pool.bytes)));
    let sizes = Table::new(["memory", "bytes"], sizes.map(|(name, it)| [name.into(), grouped(it)]));

    let largest = plan.alive_at_peak().into_iter().take(LARGEST_AT_PEAK);
    let largest = largest.map(|buffer| (module.value(buffer.value), buffer.bytes)).collect_vec();
    let rows = largest.iter().map(|&(it, bytes)| [it.name().into(), type_text(it), grouped(bytes)]);
    let peak = Section {
        table: Table::new(["at the peak", "type", "bytes"], rows),
        targets: largest.iter().map(|&(value, _)| picture?.number_of_source(value)).collect(),
    };
    [sizes.into(), peak]
}
