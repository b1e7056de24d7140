//! Halving the element-wise gates at the peak, which copies nothing and computes nothing twice.
//!
//! `x * sigmoid(x)` holds two tensors at once. Applied to each half of `x` in turn, it holds one
//! and a half: the halves are views, and their results stay where they are.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::ir::{Module, Node, NodeId, Value, ValueId};
use crate::op::{Effect, Memory, Param};
use crate::ops::{Concat, Split, Trilu};
use crate::plan::pack::Effort;
use crate::plan::{self, Ops, Plan, PlanError};
use crate::rewrite::{self, Patch, Rewrite};

const MOST_NODES: usize = 12;
/// The extra nodes are worth it only for this share of the arena, and this many bytes.
const LEAST_GAIN: f64 = 0.05;
const LEAST_GAINED_BYTES: u64 = 16 << 10;

/// Element-wise nodes that read `source` more than once, and of whose results only the last is
/// needed afterwards.
struct Gate {
    source: ValueId,
    nodes: Vec<NodeId>,
}

/// Schedules and plans `module`, with the gates at its peak halved if that clearly helps and a
/// budget is not already met. Also gives the number of such gates.
pub(crate) fn plan_with_halved_gates(
    module: &mut Module,
    options: &plan::Options,
) -> Result<(Plan, usize), PlanError> {
    let quick = options.for_trials();
    let whole = plan::schedule_and_plan(module, &quick)?;
    let fits = options.budget.is_some_and(|budget| whole.arena_bytes() <= budget);
    let (plan, count) =
        if fits { None } else { halve_gates(module, &whole, &quick)? }.unwrap_or((whole, 0));
    let is_final = (options.budget.is_none() || fits)
        && options.effort == Effort::Auto
        && options.pools.is_empty();
    Ok((if is_final { plan } else { plan::plan(module, options)? }, count))
}

fn halve_gates(
    module: &mut Module,
    plan: &Plan,
    options: &plan::Options,
) -> Result<Option<(Plan, usize)>, PlanError> {
    let goal = (plan.arena_bytes() as f64 * (1.0 - LEAST_GAIN)) as u64;
    let goal = goal.min(plan.arena_bytes().saturating_sub(LEAST_GAINED_BYTES));
    let is_free = [&plan.target.parts, &plan.target.joins, &plan.target.in_place]
        .into_iter()
        .all(|ops| *ops == Ops::All);
    let gates = if is_free && goal > 0 { gates_at_peak(module, plan, goal) } else { Vec::new() };
    if gates.is_empty() {
        return Ok(None);
    }
    let mut halved = module.clone();
    let count = gates
        .iter()
        .rev()
        .filter(|gate| rewrite::apply(&mut halved, |patch| gate.halve(patch)))
        .count();
    let smaller = Some(plan::schedule_and_plan(&mut halved, options)?)
        .filter(|plan| plan.arena_bytes() <= goal);
    if smaller.is_some() {
        *module = halved;
    }
    Ok(smaller.map(|plan| (plan, count)))
}

/// The gates above the level that halving can reach, if that is at most `goal`.
fn gates_at_peak(module: &Module, plan: &Plan, goal: u64) -> Vec<Gate> {
    let gates = module.main().values().filter_map(Gate::starting_at).collect_vec();
    let gate_of: FxHashMap<NodeId, usize> = gates
        .iter()
        .enumerate()
        .flat_map(|(index, gate)| gate.nodes.iter().map(move |&node| (node, index)))
        .collect();
    let (mut peaks, mut level) = (vec![0; gates.len()], 0);
    for (node, alive) in plan.steps.iter().zip(plan.alive_bytes().into_iter().skip(1)) {
        let Some(&index) = gate_of.get(node) else {
            level = alive.max(level);
            continue;
        };
        let half = module.value(gates[index].source).ty().byte_count().unwrap_or(0) / 2;
        (peaks[index], level) = (alive.max(peaks[index]), alive.saturating_sub(half).max(level));
    }
    gates
        .into_iter()
        .zip(peaks)
        .filter(|(_, peak)| level <= goal && *peak > level)
        .map(|(gate, _)| gate)
        .collect()
}

impl Gate {
    fn starting_at(source: Value) -> Option<Self> {
        (2..=MOST_NODES).contains(&source.uses().len()).then_some(())?;
        let (mut values, mut nodes): (_, Vec<Node>) = (vec![source], Vec::new());
        loop {
            let is_open = |value: &&Value| {
                value.is_output() || value.users().any(|user| !nodes.contains(&user))
            };
            if nodes.len() > 1 && !values[..values.len() - 1].iter().any(|value| is_open(&value)) {
                return Some(Self {
                    source: source.id(),
                    nodes: nodes.into_iter().map(Node::id).collect(),
                });
            }
            let readers = values
                .iter()
                .flat_map(|value| value.users().take(MOST_NODES))
                .filter(|user| !nodes.contains(user));
            let next = readers
                .reduce(|a, b| if b.precedes(a) { b } else { a })
                .filter(|_| nodes.len() < MOST_NODES)?;
            let is_known = |operand: Value| {
                values.contains(&operand)
                    || operand.constant().is_some_and(|constant| constant.len() == 1)
            };
            let is_elementwise = next.memory() == Memory::OverwritesAny
                && next.effect() == Effect::Pure
                && next.view::<Trilu>().is_none();
            let result = next.result(0).filter(|result| {
                is_elementwise && result.ty() == source.ty() && result.graph() == source.graph()
            })?;
            (next.results().len() == 1 && next.operands().flatten().all(is_known)).then_some(())?;
            values.push(result);
            nodes.push(next);
        }
    }

    /// Only along the first axis that is longer than 1 are the halves contiguous.
    fn halve(&self, patch: &mut Patch) -> Rewrite {
        let module = patch.module();
        let sizes = module.value(self.source).ty().sizes()?;
        let (axis, size) = (0i64..).zip(sizes).find(|(_, size)| *size > 1)?;
        let parts = patch.emit_many(
            Split { axis, sizes: Param::sizes([size - size / 2, size / 2]) },
            &[Some(self.source)],
            2,
        )?;
        let mut results = Vec::new();
        for part in parts {
            let (mut halves, mut last) = (FxHashMap::from_iter([(self.source, part)]), part);
            for node in self.nodes.iter().map(|&node| module.node(node)) {
                let half_of =
                    |operand: Value| halves.get(&operand.id()).copied().unwrap_or(operand.id());
                last = patch.copy(
                    node,
                    node.operands().map(|operand| operand.map(half_of)).collect_vec(),
                )?[0];
                halves.insert(node.result(0)?.id(), last);
            }
            results.push(last);
        }
        let whole = patch.emit(Concat { axis }, results)?;
        patch.replace(module.node(*self.nodes.last()?).result(0)?).with(whole)
    }
}
