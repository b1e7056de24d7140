//! Placing slots across the page.
//!
//! Links that should be straight join their ends into a column, which then moves as one.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::layers::Layers;

const BOX_GAP: i64 = 22;
const LANE_GAP: i64 = 10;
const ROUNDS: usize = 6;

#[derive(Clone, Default)]
struct Column {
    /// The columns next to this one in some layer, and the least distance to each.
    on_left: Vec<(usize, i64)>,
    on_right: Vec<(usize, i64)>,
    /// The other columns that it has links with.
    linked: Vec<usize>,
}

/// The axis of each slot. The leftmost edge is at 0.
pub(super) fn across(layers: &Layers) -> Vec<i64> {
    let (column_of, count) = align(layers);
    let columns = columns(layers, &column_of, count);
    let xs = settle(&columns, &left_to_right(&columns));
    let edges = layers.slots.iter().zip(&column_of).map(|(slot, &at)| xs[at] - slot.size.left);
    let left_edge = edges.min().unwrap_or(0);
    column_of.iter().map(|&column| xs[column] - left_edge).collect()
}

/// Each slot's column, and their number. Straight links never cross, so columns have an order.
fn align(layers: &Layers) -> (Vec<usize>, usize) {
    let positions = layers.positions();
    let from_top = heaviest(layers, layers.rows.iter(), |slot| &layers.slots[slot].above);
    let to_bottom = heaviest(layers, layers.rows.iter().rev(), |slot| &layers.slots[slot].below);
    let (mut column_of, mut count) = (vec![usize::MAX; layers.slots.len()], 0);
    for row in &layers.rows {
        let links =
            row.iter().flat_map(|&to| layers.slots[to].above.iter().map(move |&it| (it, to)));
        let by_priority = links.sorted_by_key(|&(from, to)| {
            Reverse((layers.is_lane(from) && layers.is_lane(to), from_top[from] + to_bottom[to]))
        });
        let mut straight = BTreeMap::new();
        for (from, to) in by_priority {
            let (upper, lower) = (positions[from], positions[to]);
            let is_clear = straight.range(..=upper).next_back().is_none_or(|(_, &end)| end < lower)
                && straight.range(upper..).next().is_none_or(|(_, &end)| end > lower);
            if is_clear {
                straight.insert(upper, lower);
                column_of[to] = column_of[from];
            }
        }
        for &slot in row {
            if column_of[slot] == usize::MAX {
                (column_of[slot], count) = (count, count + 1);
            }
        }
    }
    (column_of, count)
}

/// The weight of the heaviest path that ends at each slot, going through `rows`.
fn heaviest<'l>(
    layers: &'l Layers,
    rows: impl Iterator<Item = &'l Vec<usize>>,
    earlier: impl Fn(usize) -> &'l [usize],
) -> Vec<i64> {
    let mut weights = vec![0; layers.slots.len()];
    for &slot in rows.flatten() {
        let before = earlier(slot).iter().map(|&other| weights[other]).max();
        weights[slot] = before.unwrap_or(0) + layers.slots[slot].size.weight;
    }
    weights
}

fn columns(layers: &Layers, column_of: &[usize], count: usize) -> Vec<Column> {
    let mut columns = vec![Column::default(); count];
    for (&left, &right) in layers.rows.iter().flat_map(|row| row.iter().tuple_windows()) {
        let gap = if layers.is_lane(left) && layers.is_lane(right) { LANE_GAP } else { BOX_GAP };
        let distance = layers.slots[left].size.right + gap + layers.slots[right].size.left;
        let (left, right) = (column_of[left], column_of[right]);
        if columns[left].on_right.last() != Some(&(right, distance)) {
            columns[left].on_right.push((right, distance));
            columns[right].on_left.push((left, distance));
        }
    }
    for (slot, &from) in layers.slots.iter().zip(column_of) {
        for to in slot.below.iter().map(|&next| column_of[next]).filter(|&to| to != from) {
            columns[from].linked.push(to);
            columns[to].linked.push(from);
        }
    }
    columns
}

fn left_to_right(columns: &[Column]) -> Vec<usize> {
    let mut waiting = columns.iter().map(|column| column.on_left.len()).collect_vec();
    let mut order = waiting.iter().positions(|&count| count == 0).collect_vec();
    for next in 0..columns.len() {
        for &(right, _) in &columns[order[next]].on_right {
            waiting[right] -= 1;
            order.extend((waiting[right] == 0).then_some(right));
        }
    }
    order
}

/// Packs the columns to the left, then moves each towards those it is linked with, as far as its
/// neighbours allow.
fn settle(columns: &[Column], order: &[usize]) -> Vec<i64> {
    let least = |xs: &[i64], column: &Column| {
        column.on_left.iter().map(|&(left, distance)| xs[left] + distance).max()
    };
    let mut xs = vec![0; columns.len()];
    order.iter().for_each(|&index| xs[index] = least(&xs, &columns[index]).unwrap_or(0));
    for &index in (0..ROUNDS).flat_map(|_| order.iter().rev().chain(order)) {
        let column = &columns[index];
        let pulls = column.linked.iter().map(|&other| xs[other]).sorted_unstable().collect_vec();
        let Some(upper_median) = pulls.get(pulls.len() / 2) else { continue };
        let wanted = (pulls[(pulls.len() - 1) / 2] + upper_median) / 2;
        let most = column.on_right.iter().map(|&(right, distance)| xs[right] - distance).min();
        xs[index] = wanted.min(most.unwrap_or(wanted)).max(least(&xs, column).unwrap_or(i64::MIN));
    }
    xs
}
