//! From lifetimes to offsets: aliasing, packing, and choosing among the results.

use itertools::Itertools;

use super::aliasing::form_blocks;
use super::blocks::to_pack;
use super::lifetimes::Lifetimes;
use super::pack::{self, Effort, PackError};
use super::schedule::better_order;
use super::sizes::Limits;
use super::{Ops, Options, Overflow, Plan, PlanError, PoolUse, Sharing, Target, check, overlap};
use crate::infer::infer;
use crate::ir::{Module, Node, ValueId};

/// Plans an inferred module for the order that its nodes are in. The plan has passed [`check`].
pub fn plan(module: &Module, options: &Options) -> Result<Plan, PlanError> {
    let limits = prepare(module, options)?;
    finish(module, quick_plan(module, &limits, options)?, options)
}

/// Reorders the nodes of `module` if that gives a smaller arena, and plans it.
pub fn schedule_and_plan(module: &mut Module, options: &Options) -> Result<Plan, PlanError> {
    infer(module);
    let limits = prepare(module, options)?;
    let mut best = quick_plan(module, &limits, options)?;
    for graph in module.main().with_nested().into_iter().map(|graph| graph.id()).collect_vec() {
        if options.budget.is_some_and(|budget| best.arena_bytes() <= budget) {
            break;
        }
        // Only the graphs that run at the peak can lower it.
        let is_at_peak = best
            .peak_node()
            .is_some_and(|node| module.node(node).graph().is_within(module.graph(graph)));
        let Some(order) =
            is_at_peak.then(|| better_order(module.graph(graph), &limits, options)).flatten()
        else {
            continue;
        };
        let original = module.graph(graph).nodes().map(Node::id).collect_vec();
        module.reorder(graph, order);
        match quick_plan(module, &limits, options)? {
            plan if plan.arena_bytes() < best.arena_bytes() => best = plan,
            _ => module.reorder(graph, original),
        }
    }
    module.assign_names();
    finish(module, best, options)
}

fn prepare(module: &Module, options: &Options) -> Result<Limits, PlanError> {
    match options.target.alignment {
        _ if !module.is_inferred() => Err(PlanError::NotInferred),
        alignment if !alignment.is_power_of_two() || alignment > 1 << 30 => {
            Err(PlanError::Alignment { alignment })
        }
        _ => Limits::new(module, options),
    }
}

/// The best plan that a short search finds.
///
/// Leaving parts where they are, and producing operands inside results, lowers the bound but ties
/// buffers together. So when the packer then misses the bound, it gets looser problems too.
fn quick_plan(module: &Module, limits: &Limits, options: &Options) -> Result<Plan, PlanError> {
    let (lifetimes, target) = (Lifetimes::of(module, limits, options)?, &options.target);
    let attempt = |sharing: &Target| place(module, lifetimes.clone(), sharing, target);
    let mut best = attempt(target)?;
    let has_holes = (target.joins != Ops::None || target.parts != Ops::None)
        && best.blocks.iter().any(|(block, _)| !block.gaps.is_empty());
    let joins_apart = || Target { joins: Ops::None, ..target.clone() };
    for looser in
        [joins_apart(), Target { parts: Ops::None, ..joins_apart() }].iter().filter(|_| has_holes)
    {
        let alive: u64 = best
            .alive_at_peak()
            .iter()
            .map(|buffer| buffer.bytes.next_multiple_of(target.alignment))
            .sum();
        if best.arena_bytes() > alive
            && options.budget.is_none_or(|budget| best.arena_bytes() > budget)
        {
            best = [best, attempt(looser)?]
                .into_iter()
                .min_by_key(Plan::arena_bytes)
                .expect("there are two");
        }
    }
    Ok(best)
}

fn place(
    module: &Module,
    mut lifetimes: Lifetimes,
    sharing: &Target,
    target: &Target,
) -> Result<Plan, PlanError> {
    let count = form_blocks(module, &mut lifetimes, sharing);
    let mut blocks = to_pack(&lifetimes, count, target.alignment);
    overlap::permit(module, &lifetimes, target, &mut blocks);
    let packing = pack::pack(&blocks, &pack::Options::default())?;
    let mut plan = Plan {
        target: target.clone(),
        steps: lifetimes.steps,
        buffers: lifetimes.buffers,
        scratch: lifetimes.scratch,
        pools: Vec::new(),
        lower_bound_bytes: 0,
        is_optimal: false,
        peak_step: 0,
        unplanned: lifetimes.unplanned,
        external: lifetimes.external,
        overwritten_inputs: Vec::new(),
        blocks: blocks.into_iter().map(|block| (block, 0)).collect(),
    };
    adopt(&mut plan, packing);
    Ok(plan)
}

fn adopt(plan: &mut Plan, packing: pack::Packing) {
    move_blocks(
        plan,
        &packing.offsets.iter().map(|&offset| pack::Placement { pool: 0, offset }).collect_vec(),
    );
    plan.pools = vec![PoolUse { name: "arena".into(), bytes: packing.arena_size, capacity: None }];
    (plan.lower_bound_bytes, plan.is_optimal) = (packing.lower_bound, packing.optimal);
    plan.peak_step = (packing.peak_time.max(0) as usize).min(plan.steps.len());
}

fn move_blocks(plan: &mut Plan, placements: &[pack::Placement]) {
    for buffer in &mut plan.buffers {
        let pack::Placement { pool, offset } = placements[buffer.block];
        (buffer.pool, buffer.offset) = (pool, buffer.offset - plan.blocks[buffer.block].1 + offset);
    }
    for (scratch, placement) in plan.scratch.iter_mut().rev().zip(placements.iter().rev()) {
        (scratch.pool, scratch.offset) = (placement.pool, placement.offset);
    }
    for (block, placement) in plan.blocks.iter_mut().zip(placements) {
        block.1 = placement.offset;
    }
}

/// Spends the effort that was asked for, and has the result checked.
fn finish(module: &Module, mut plan: Plan, options: &Options) -> Result<Plan, PlanError> {
    let blocks = |plan: &Plan| plan.blocks.iter().map(|(block, _)| block.clone()).collect_vec();
    let overflow = |plan: &Plan, available, impossible| {
        PlanError::DoesNotFit(Overflow::of(module, plan, available, impossible).into())
    };
    let wants_more =
        options.budget.map_or(options.effort != Effort::Auto && !plan.is_optimal, |budget| {
            plan.arena_bytes() > budget
        });
    if wants_more {
        match pack::pack(
            &blocks(&plan),
            &pack::Options { budget: options.budget, effort: options.effort },
        ) {
            Ok(packing) if packing.arena_size <= plan.arena_bytes() => adopt(&mut plan, packing),
            Ok(_) => {}
            Err(PackError::OverBudget { budget, impossible, .. }) => {
                return Err(overflow(&plan, budget, impossible));
            }
            Err(error) => return Err(error.into()),
        }
    }
    if !options.pools.is_empty() {
        let capacities = options.pools.iter().map(|pool| pool.capacity).collect_vec();
        let packing =
            pack::pack_pools(&blocks(&plan), &capacities, options.effort).map_err(|error| {
                match error {
                    PackError::PoolsFull { impossible } => overflow(
                        &plan,
                        capacities.iter().fold(0, |sum, &bytes| bytes.saturating_add(sum)),
                        impossible,
                    ),
                    error => error.into(),
                }
            })?;
        move_blocks(&mut plan, &packing.placements);
        let used = |(pool, bytes): (&super::Pool, u64)| PoolUse {
            name: pool.name.clone(),
            bytes,
            capacity: Some(pool.capacity),
        };
        plan.pools = options.pools.iter().zip(packing.pool_sizes).map(used).collect();
        plan.is_optimal = plan.arena_bytes() == plan.lower_bound_bytes;
    }
    plan.overwritten_inputs = overwritten_inputs(&plan);
    overlap::record(module, &mut plan);
    check(module, &plan)?;
    Ok(plan)
}

/// The inputs that share a byte with something that a later step writes.
fn overwritten_inputs(plan: &Plan) -> Vec<ValueId> {
    let (inputs, results): (Vec<_>, Vec<_>) = plan
        .buffers
        .iter()
        .filter(|buffer| buffer.bytes > 0)
        .partition(|buffer| buffer.first_step == 0);
    let is_written = |buffer: &&super::Buffer| !matches!(buffer.sharing, Some(Sharing::Views(_)));
    let scratch = plan
        .scratch
        .iter()
        .map(|scratch| (scratch.pool, scratch.offset, scratch.offset + scratch.bytes));
    let writes = results
        .into_iter()
        .filter(is_written)
        .map(|buffer| (buffer.pool, buffer.offset, buffer.range().end))
        .chain(scratch);
    let merge = |a: (usize, u64, u64), b: (usize, u64, u64)| {
        if a.0 == b.0 && b.1 <= a.2 { Ok((a.0, a.1, a.2.max(b.2))) } else { Err((a, b)) }
    };
    let written = writes.sorted_unstable().coalesce(merge).collect_vec();
    let is_overwritten = |input: &&super::Buffer| {
        let after =
            written.partition_point(|&(pool, _, end)| (pool, end) <= (input.pool, input.offset));
        input.last_step <= plan.steps.len()
            && written
                .get(after)
                .is_some_and(|&(pool, start, _)| pool == input.pool && start < input.range().end)
    };
    inputs.into_iter().filter(is_overwritten).map(|input| input.value).collect()
}
