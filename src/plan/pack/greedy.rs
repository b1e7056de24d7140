//! First fit: each item in turn takes the lowest free offset. The order decides the quality.

use std::cmp::Reverse;

use super::occupancy::Occupancy;
use super::problem::Problem;

/// What makes an item go early.
#[derive(Clone, Copy, Debug)]
pub(super) enum Order {
    /// Its size, then an early start.
    LargestEarliest,
    /// Its size, then a late end.
    LargestLatest,
    /// Being alive at the peak, and the later its end the better; otherwise its size.
    PeakLatest,
    /// Being alive at the peak, and the earlier its start the better; otherwise its size.
    PeakEarliest,
    /// The highest load during its life, then the length of that life.
    Pressure,
    /// Its size times the length of its life.
    Area,
}

impl Order {
    /// The most promising first.
    pub const ALL: [Self; 6] = [
        Self::LargestEarliest,
        Self::PeakLatest,
        Self::PeakEarliest,
        Self::LargestLatest,
        Self::Pressure,
        Self::Area,
    ];

    /// The indices of the items in this order, with the pinned ones first.
    pub fn sort(self, problem: &Problem) -> Vec<usize> {
        let pressures = problem.pressures();
        let mut order: Vec<_> = (0..problem.items.len()).collect();
        order.sort_by_cached_key(|&index| {
            let item = &problem.items[index];
            let (length, lateness) = (item.sections.len() as u64, item.sections.end as u64);
            let earliness = (problem.loads.len() - item.sections.start) as u64;
            let at_peak = u64::from(pressures[index] >= problem.lower_bound);
            let key = match self {
                Self::LargestEarliest => (item.size, earliness, length),
                Self::LargestLatest => (item.size, lateness, length),
                Self::PeakLatest => (at_peak * lateness, item.size, length),
                Self::PeakEarliest => (at_peak * earliness, item.size, length),
                Self::Pressure => (pressures[index], length, item.size),
                Self::Area => (item.size.saturating_mul(length), length, 0),
            };
            Reverse((item.pinned.is_some(), key))
        });
        order
    }
}

/// An offset for each item, unless `give_up` says so when told the steps taken and the size reached.
pub(super) fn first_fit(
    problem: &Problem,
    occupancy: &mut Occupancy,
    order: &[usize],
    give_up: &dyn Fn(u64, u64) -> bool,
) -> Option<Vec<u64>> {
    occupancy.clear();
    let mut offsets = vec![0; order.len()];
    for &index in order {
        let item = &problem.items[index];
        let offset = item.pinned.unwrap_or_else(|| occupancy.lowest_free(item));
        if give_up(occupancy.steps, offset + item.size) {
            return None;
        }
        occupancy.insert(item, offset);
        offsets[index] = offset;
    }
    Some(offsets)
}
