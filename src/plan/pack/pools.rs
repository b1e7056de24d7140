//! Spreads buffers over several memories of limited size.

use super::greedy::Order;
use super::occupancy::Occupancy;
use super::problem::Problem;
use super::solve::solve;
use super::{Buffer, Effort, Options, PackError};

/// Puts the items of a problem in the order in which a pool takes them.
type Ranking = fn(&Problem) -> Vec<usize>;

const RANKINGS: [Ranking; 4] = [
    |problem| Order::LargestEarliest.sort(problem),
    |problem| Order::PeakLatest.sort(problem),
    |problem| Order::Area.sort(problem),
    smallest_first,
];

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
    let effort = effort.divided_by(RANKINGS.len() * capacities.len().max(1));
    for ranking in RANKINGS {
        if let Some(packing) = fill_pools(buffers, capacities, ranking, effort)? {
            return Ok(packing);
        }
    }
    Err(PackError::PoolsFull { impossible: false })
}

fn smallest_first(problem: &Problem) -> Vec<usize> {
    let mut order: Vec<_> = (0..problem.items.len()).collect();
    order.sort_by_key(|&item| (problem.items[item].pinned.is_none(), problem.items[item].size));
    order
}

fn is_hopeless(problem: &Problem, capacities: &[u64]) -> bool {
    let total = capacities.iter().copied().fold(0, u64::saturating_add);
    let alive = problem.buffers.iter().map(|buffer| buffer.bytes_at(problem.peak_time));
    let has_no_pool = |buffer: &Buffer| match buffer.pinned {
        Some(offset) => capacities.first().is_none_or(|&first| offset + buffer.size > first),
        None => capacities.iter().all(|&capacity| buffer.size > capacity),
    };
    alive.sum::<u64>() > total || problem.buffers.iter().any(has_no_pool)
}

fn fill_pools(
    buffers: &[Buffer],
    capacities: &[u64],
    ranking: Ranking,
    effort: Effort,
) -> Result<Option<PoolPacking>, PackError> {
    let mut placements = vec![Placement::default(); buffers.len()];
    let mut pool_sizes = vec![0; capacities.len()];
    let mut waiting: Vec<_> = (0..buffers.len()).collect();
    for (pool, &capacity) in capacities.iter().enumerate() {
        let rest: Vec<_> = waiting.iter().map(|&index| buffers[index].clone()).collect();
        let mut offsets = fill_pool(&rest, capacity, ranking, effort)?.into_iter();
        waiting.retain(|&index| {
            let Some(offset) = offsets.next().flatten() else {
                return true;
            };
            placements[index] = Placement { pool, offset };
            pool_sizes[pool] = pool_sizes[pool].max(offset + buffers[index].size);
            false
        });
    }
    Ok(waiting.is_empty().then_some(PoolPacking { placements, pool_sizes }))
}

/// An offset for each buffer that the pool takes.
fn fill_pool(
    buffers: &[Buffer],
    capacity: u64,
    ranking: Ranking,
    effort: Effort,
) -> Result<Vec<Option<u64>>, PackError> {
    let problem = Problem::new(buffers)?;
    if problem.lower_bound <= capacity {
        // Aim for the smallest arena first: in a vast pool, the first fit could be a wasteful one.
        for options in [Options::default(), Options { budget: Some(capacity), effort }] {
            let (packing, _) = solve(&problem, &options);
            if packing.arena_size <= capacity {
                return Ok(packing.offsets.into_iter().map(Some).collect());
            }
        }
    }
    let fitting = |offset: u64, size: u64| (offset + size <= capacity).then_some(offset);
    let mut offsets: Vec<_> =
        buffers.iter().map(|buffer| fitting(buffer.pinned.unwrap_or(0), buffer.size)).collect();
    let mut occupancy = Occupancy::new(&problem);
    for index in ranking(&problem) {
        let item = &problem.items[index];
        let lowest = item.pinned.unwrap_or_else(|| occupancy.lowest_free(item));
        offsets[item.buffer] = fitting(lowest, item.size);
        if let Some(offset) = offsets[item.buffer] {
            occupancy.insert(item, offset);
        }
    }
    Ok(offsets)
}
