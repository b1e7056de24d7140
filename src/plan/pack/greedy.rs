//! First fit: each item in turn takes the lowest free offset. The order decides the quality.

use std::cmp::Reverse;

use super::occupancy::Occupancy;
use super::problem::Problem;

/// What makes an item go early. *Pressure* is the highest load during its life.
#[derive(Clone, Copy, Debug)]
pub(super) enum Order {
    Size,
    PressureThenLength,
    Length,
    PressureThenSize,
    SizeThenLatest,
    Area,
}

impl Order {
    /// The most promising first.
    pub const ALL: [Self; 6] = [
        Self::Size,
        Self::PressureThenLength,
        Self::Length,
        Self::PressureThenSize,
        Self::SizeThenLatest,
        Self::Area,
    ];

    /// The indices of the items in this order, with the pinned ones first.
    pub fn sort(self, problem: &Problem) -> Vec<usize> {
        let pressures = problem.pressures();
        let mut order: Vec<_> = (0..problem.items.len()).collect();
        order.sort_by_cached_key(|&index| {
            let item = &problem.items[index];
            let length = item.sections.len() as u64;
            let key = match self {
                Self::Size => (item.size, length, 0),
                Self::PressureThenLength => (pressures[index], length, item.size),
                Self::Length => (length, item.size, 0),
                Self::PressureThenSize => (pressures[index], item.size, length),
                Self::SizeThenLatest => (item.size, item.sections.end as u64, length),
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
