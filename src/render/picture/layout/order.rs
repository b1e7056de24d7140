//! Ordering each layer so that few links cross.

use itertools::Itertools;

use super::layers::{Layers, Slot};

const ROUNDS: usize = 4;

/// Sweeps down and up, moving each slot to the mean of its neighbours, and keeps the best order.
pub(super) fn untangle(layers: &mut Layers) {
    let mut positions = layers.positions();
    let mut best = (usize::MAX, Vec::new());
    for is_downward in [true, false].repeat(ROUNDS) {
        let Layers { slots, rows, .. } = layers;
        if is_downward {
            rows.iter_mut().for_each(|row| sort(row, &mut positions, |slot| &slots[slot].above));
        } else {
            let upward = rows.iter_mut().rev();
            upward.for_each(|row| sort(row, &mut positions, |slot| &slots[slot].below));
        }
        let count = rows.iter().map(|row| crossings_below(row, slots, &positions)).sum();
        if count < best.0 {
            best = (count, rows.clone());
        }
        if count == 0 {
            break;
        }
    }
    layers.rows = best.1;
}

/// A slot without neighbours on the fixed side keeps its position.
fn sort<'s>(row: &mut [usize], positions: &mut [usize], fixed: impl Fn(usize) -> &'s [usize]) {
    if row.len() == 1 {
        return;
    }
    let mean = |slot: usize| {
        let sum: usize = fixed(slot).iter().map(|&neighbour| positions[neighbour]).sum();
        (sum * 64).checked_div(fixed(slot).len())
    };
    let movable = row.iter().filter_map(|&slot| Some((mean(slot)?, slot)));
    let sorted = movable.sorted_by_key(|&(mean, _)| mean);
    let places = row.iter_mut().enumerate().filter(|(_, slot)| !fixed(**slot).is_empty());
    for ((position, place), (_, slot)) in places.zip(sorted) {
        (*place, positions[slot]) = (slot, position);
    }
}

fn crossings_below(row: &[usize], slots: &[Slot], positions: &[usize]) -> usize {
    // The lower ends of the links so far, sorted. Most links are added at the back.
    let mut ends: Vec<usize> = Vec::new();
    let mut count = 0;
    for &slot in row {
        for end in slots[slot].below.iter().map(|&next| positions[next]).sorted_unstable() {
            let place = ends.partition_point(|&earlier| earlier <= end);
            count += ends.len() - place;
            ends.insert(place, end);
        }
    }
    count
}
