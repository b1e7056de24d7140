//! Spreads buffers over several memories of limited size.

use super::greedy::Order;
use super::occupancy::Occupancy;
use super::problem::Problem;
use super::{Buffer, Effort, Options, PackError, pack};

/// Where a buffer lies among several pools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    /// The index of its pool.
    pub pool: usize,
    /// Its offset in that pool.
    pub offset: u64,
}

/// The result of [`pack_pools`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolPacking {
    /// The place of each buffer, in the order given.
    pub placements: Vec<Placement>,
    /// The bytes that each pool needs.
    pub pool_sizes: Vec<u64>,
}

/// Packs `buffers` into pools with these `capacities`, the most desirable pool first.
///
/// A pool takes all remaining buffers if they fit, and otherwise as many as it can, largest first.
/// If the last pool then overflows, other orders are tried. Pinned offsets refer to the first pool.
pub fn pack_pools(
    buffers: &[Buffer],
    capacities: &[u64],
    effort: Effort,
) -> Result<PoolPacking, PackError> {
    let problem = Problem::new(buffers)?;
    if is_hopeless(&problem, capacities) {
        return Err(PackError::PoolsFull { impossible: true });
    }
    let effort = effort.divided_by(Order::ALL.len() * capacities.len().max(1));
    for order in Order::ALL {
        if let Some(packing) = fill_pools(buffers, capacities, order, effort)? {
            return Ok(packing);
        }
    }
    Err(PackError::PoolsFull { impossible: false })
}

fn is_hopeless(problem: &Problem, capacities: &[u64]) -> bool {
    let total = capacities.iter().copied().fold(0, u64::saturating_add);
    let alive = problem
        .buffers
        .iter()
        .map(|buffer| buffer.bytes_at(problem.peak_time));
    let has_no_pool = |buffer: &Buffer| match buffer.pinned {
        Some(offset) => capacities
            .first()
            .is_none_or(|&first| offset + buffer.size > first),
        None => capacities.iter().all(|&capacity| buffer.size > capacity),
    };
    alive.sum::<u64>() > total || problem.buffers.iter().any(has_no_pool)
}

fn fill_pools(
    buffers: &[Buffer],
    capacities: &[u64],
    order: Order,
    effort: Effort,
) -> Result<Option<PoolPacking>, PackError> {
    let mut placements = vec![Placement::default(); buffers.len()];
    let mut pool_sizes = vec![0; capacities.len()];
    let mut waiting: Vec<_> = (0..buffers.len()).collect();
    for (pool, &capacity) in capacities.iter().enumerate() {
        let rest: Vec<_> = waiting
            .iter()
            .map(|&index| buffers[index].clone())
            .collect();
        let mut offsets = fill_pool(&rest, capacity, order, effort)?.into_iter();
        waiting.retain(|&index| {
            let Some(offset) = offsets.next().flatten() else {
                return true;
            };
            placements[index] = Placement { pool, offset };
            pool_sizes[pool] = pool_sizes[pool].max(offset + buffers[index].size);
            false
        });
    }
    Ok(waiting.is_empty().then_some(PoolPacking {
        placements,
        pool_sizes,
    }))
}

/// An offset for each buffer that the pool takes.
fn fill_pool(
    buffers: &[Buffer],
    capacity: u64,
    order: Order,
    effort: Effort,
) -> Result<Vec<Option<u64>>, PackError> {
    let problem = Problem::new(buffers)?;
    if problem.lower_bound <= capacity {
        // The smallest arena rather than the first fit: a slow pool's capacity may be vast.
        let packing = pack(
            buffers,
            &Options {
                budget: None,
                effort,
            },
        )?;
        if packing.arena_size <= capacity {
            return Ok(packing.offsets.into_iter().map(Some).collect());
        }
    }
    let fitting = |offset: u64, size: u64| (offset + size <= capacity).then_some(offset);
    let mut offsets: Vec<_> = buffers
        .iter()
        .map(|buffer| fitting(buffer.pinned.unwrap_or(0), buffer.size))
        .collect();
    let mut occupancy = Occupancy::new(&problem);
    for index in order.sort(&problem) {
        let item = &problem.items[index];
        let lowest = item.pinned.unwrap_or_else(|| occupancy.lowest_free(item));
        offsets[item.buffer] = fitting(lowest, item.size);
        if let Some(offset) = offsets[item.buffer] {
            occupancy.insert(item, offset);
        }
    }
    Ok(offsets)
}
