//! Seeded properties, judged by the checker and by brute force.

use std::time::Duration;

use fastrand::Rng;
use itertools::Itertools;

use super::search::{Index, Outcome, search};
use super::*;

const BRIEF: Options = Options { budget: None, effort: Effort::Steps(50_000) };

/// Buffers with alignments, gaps and, if `lowest_window` allows, windows that start above 0.
fn random_buffers(rng: &mut Rng, count: usize, lowest_window: u64) -> Vec<Buffer> {
    let alignments = [&[1][..], &[1], &[4], &[1, 2, 3], &[2, 4]][rng.usize(..5)];
    let (horizon, has_gaps) = (count as i64, rng.bool());
    let mut buffers = Vec::new();
    for _ in 0..count {
        let start = rng.i64(-1..horizon);
        let end = start + rng.i64(0..=horizon.min(8));
        let mut buffer = Buffer::new(start..end, rng.u64(0..7));
        buffer.alignment = alignments[rng.usize(..alignments.len())];
        let mut resumed = start;
        while has_gaps && resumed < end && rng.bool() {
            let from = rng.i64(resumed..end);
            resumed = rng.i64(from..=end);
            let low = rng.u64(0..=lowest_window.min(buffer.size));
            let window = rng.bool().then(|| low..rng.u64(low..=buffer.size));
            buffer = buffer.with_gap(from..resumed, window);
        }
        buffers.push(buffer);
    }
    if rng.u8(..4) == 0 {
        buffers[0].pinned = Some(buffers[0].alignment * rng.u64(0..4));
    }
    buffers
}

/// Buffers that fill a rectangle of this `height` without a hole.
fn perfect_puzzle(rng: &mut Rng, duration: usize, height: u64) -> Vec<Buffer> {
    let mut floors = vec![0; duration];
    let mut buffers = Vec::new();
    while let Some(start) = floors.iter().position_min().filter(|&time| floors[time] < height) {
        let room = floors[start..].iter().take_while(|&&floor| floor == floors[start]).count();
        let end = start + rng.usize(1..=room.min(8));
        let size = rng.u64(1..=height / 3).min(height - floors[start]);
        floors[start..end].iter_mut().for_each(|floor| *floor += size);
        buffers.push(Buffer::new(start as i64..end as i64, size));
    }
    buffers
}

/// The bytes that a buffer holds at a time, as bits.
fn bytes_held(buffer: &Buffer, offset: u64, time: i64) -> u128 {
    let window = match buffer.gaps.iter().find(|gap| gap.lifetime.contains(&time)) {
        Some(gap) => gap.window.clone().unwrap_or(0..0),
        None if buffer.lifetime.contains(&time) => 0..buffer.size,
        None => 0..0,
    };
    ((1 << window.end) - (1 << window.start)) << offset
}

/// Whether buffer `index` at `offset` collides with one of those that have `offsets`.
fn collides(buffers: &[Buffer], offsets: &[u64], index: usize, offset: u64) -> bool {
    buffers[index].lifetime.clone().any(|time| {
        let held = bytes_held(&buffers[index], offset, time);
        buffers.iter().zip(offsets).any(|(other, &at)| bytes_held(other, at, time) & held != 0)
    })
}

/// Tries every offset for every buffer after those that have `offsets`.
fn fits(buffers: &[Buffer], offsets: &mut Vec<u64>, capacity: u64) -> bool {
    let Some(buffer) = buffers.get(offsets.len()) else { return true };
    (0..(capacity + 1).saturating_sub(buffer.size)).any(|offset| {
        let allowed =
            offset % buffer.alignment == 0 && buffer.pinned.is_none_or(|pin| pin == offset);
        if !allowed || collides(buffers, offsets, offsets.len(), offset) {
            return false;
        }
        offsets.push(offset);
        let found = fits(buffers, offsets, capacity);
        offsets.pop();
        found
    })
}

/// Runs the exact search alone, and checks what it finds.
fn search_fits(buffers: &[Buffer], capacity: u64) -> bool {
    let problem = Problem::new(buffers).unwrap();
    match search(&problem, &Index::new(&problem), capacity, Rng::with_seed(0), &|_| false).0 {
        Outcome::Fit(offsets) => {
            assert_eq!(check(buffers, &problem.buffer_offsets(&offsets), capacity), Ok(()));
            true
        }
        Outcome::Exhausted | Outcome::GaveUp => false,
    }
}

/// At most five bytes are alive, but the pin leaves no three in a row below it.
fn split_by_a_pin() -> [Buffer; 2] {
    [Buffer::new(0..2, 2).pinned_at(2), Buffer::new(1..3, 3)]
}

#[test]
fn random_packings_pass_the_checker() {
    for seed in 0..150 {
        let buffers = random_buffers(&mut Rng::with_seed(seed), 1 + seed as usize % 60, 6);
        let packing = pack(&buffers, &BRIEF).unwrap();
        assert_eq!(check(&buffers, &packing.offsets, packing.arena_size), Ok(()), "seed {seed}");
        assert!(packing.lower_bound <= packing.arena_size, "seed {seed}");
        assert_eq!(pack(&buffers, &BRIEF), Ok(packing), "seed {seed}");
    }
}

#[test]
fn small_cases_agree_with_brute_force() {
    let mut above_the_bound = 0;
    for seed in 0..300 {
        let buffers = random_buffers(&mut Rng::with_seed(seed), 5, 0);
        let Packing { arena_size, lower_bound, optimal, .. } = pack(&buffers, &BRIEF).unwrap();
        assert!(optimal && search_fits(&buffers, arena_size), "seed {seed}");
        if let Some(less) = arena_size.checked_sub(1) {
            assert!(!fits(&buffers, &mut Vec::new(), less), "seed {seed}");
            assert!(!search_fits(&buffers, less), "seed {seed}");
        }
        above_the_bound += usize::from(arena_size > lower_bound);
    }
    assert!(above_the_bound > 20, "too few cases need a proof: {above_the_bound}");
}

#[test]
fn raised_windows_never_lead_to_a_false_proof() {
    for seed in 0..300 {
        let buffers = random_buffers(&mut Rng::with_seed(seed), 4, 6);
        let packing = pack(&buffers, &BRIEF).unwrap();
        if packing.optimal && packing.arena_size > 0 {
            assert!(!fits(&buffers, &mut Vec::new(), packing.arena_size - 1), "seed {seed}");
        }
    }
}

#[test]
fn the_search_solves_perfect_puzzles() {
    for seed in 0..100 {
        let buffers = perfect_puzzle(&mut Rng::with_seed(seed), 20, 40);
        assert!(search_fits(&buffers, 40), "seed {seed}");
    }
}

#[test]
fn the_checker_rejects_exactly_the_spoiled_packings() {
    let mut rejected = 0;
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let buffers = random_buffers(&mut rng, 8, 6);
        let mut offsets = pack(&buffers, &BRIEF).unwrap().offsets;
        offsets[7] = buffers[7].alignment * rng.u64(0..4);
        let overlaps = matches!(check(&buffers, &offsets, 128), Err(Violation::Overlap { .. }));
        assert_eq!(overlaps, collides(&buffers, &offsets[..7], 7, offsets[7]), "seed {seed}");
        rejected += usize::from(overlaps);
    }
    assert!(rejected > 50, "too few packings were spoiled: {rejected}");
}

#[test]
fn the_checker_names_each_broken_rule() {
    let buffers = [Buffer::new(0..1, 4).aligned(4), Buffer::new(1..2, 4).pinned_at(2)];
    assert_eq!(check(&buffers, &[0, 2], 6), Ok(()));
    assert_eq!(check(&buffers, &[2, 2], 6), Err(Violation::Misaligned(0)));
    assert_eq!(check(&buffers, &[0, 0], 6), Err(Violation::Moved(1)));
    assert_eq!(check(&buffers, &[0, 2], 5), Err(Violation::OutsideArena(1)));
    assert_eq!(check(&buffers, &[0], 6), Err(Violation::Count { buffers: 2, offsets: 1 }));
}

#[test]
fn a_missed_budget_says_whether_a_fit_is_impossible() {
    let missed =
        |budget, effort| match pack(&split_by_a_pin(), &Options { budget: Some(budget), effort }) {
            Err(PackError::OverBudget { impossible, best, .. }) => {
                (impossible, best.arena_size, best.peak_time)
            }
            other => panic!("{other:?}"),
        };
    assert_eq!(missed(4, Effort::Steps(0)), (true, 7, 1));
    assert_eq!(missed(6, Effort::Steps(0)), (false, 7, 1));
    assert_eq!(missed(6, Effort::Auto), (true, 7, 1));
}

#[test]
fn a_time_limit_ends_early_with_a_proof() {
    let options = Options { budget: None, effort: Effort::Time(Duration::from_secs(3600)) };
    let packing = pack(&split_by_a_pin(), &options).unwrap();
    assert_eq!((packing.lower_bound, packing.arena_size, packing.optimal), (5, 7, true));
}

#[test]
fn the_bound_counts_padding_except_the_topmost() {
    let buffers = [17, 30, 16].map(|size| Buffer::new(0..1, size).aligned(16));
    assert_eq!(lower_bound(&buffers), Ok(32 + 16 + 17));
    assert_eq!(pack(&buffers, &Options::default()).unwrap().offsets[0], 48);
}

#[test]
fn gaps_lend_their_bytes() {
    let lender = Buffer::new(0..6, 8).with_gap(1..2, None).with_gap(3..5, Some(6..8));
    let buffers = [lender, Buffer::new(1..2, 8), Buffer::new(3..5, 6)];
    assert_eq!(pack(&buffers, &Options::default()).unwrap().offsets, [0, 0, 0]);
}

#[test]
fn faulty_buffers_are_refused() {
    let plain = || Buffer::new(0..4, 8);
    let cases = [
        (Buffer { lifetime: plain().lifetime.end..0, ..plain() }, BufferFault::ReversedLifetime),
        (plain().aligned(0), BufferFault::ZeroAlignment),
        (plain().aligned(4).pinned_at(2), BufferFault::MisalignedPin),
        (plain().with_gap(3..5, None), BufferFault::MisplacedGap),
        (plain().with_gap(1..3, None).with_gap(2..4, None), BufferFault::MisplacedGap),
        (plain().with_gap(1..2, Some(0..9)), BufferFault::MisplacedWindow),
        (Buffer::new(0..4, (1 << 63) - 8), BufferFault::Overflow),
        (plain().pinned_at(u64::MAX), BufferFault::Overflow),
    ];
    for (buffer, fault) in cases {
        assert_eq!(lower_bound(&[plain(), buffer]), Err(PackError::Invalid { buffer: 1, fault }));
    }
    let clash = [plain(), plain().pinned_at(0), Buffer::new(3..5, 1).pinned_at(7)];
    assert_eq!(lower_bound(&clash), Err(PackError::PinsOverlap { first: 1, second: 2, time: 3 }));
}

#[test]
fn nothing_to_pack_takes_no_bytes() {
    for buffers in [&[][..], &[Buffer::new(0..3, 0)]] {
        let packing = pack(buffers, &Options::default()).unwrap();
        assert_eq!((packing.arena_size, packing.optimal), (0, true));
    }
}

#[test]
fn long_chains_and_crowds_reach_the_bound() {
    let size = |index: i64| 1 + index.cast_unsigned() * 7919 % 1000;
    let chain = (0..20_000).map(|index| Buffer::new(index..index + 2, size(index))).collect_vec();
    let crowd = (0..20_000).map(|index| Buffer::new(index..20_000, size(index))).collect_vec();
    for buffers in [chain, crowd] {
        let packing = pack(&buffers, &BRIEF).unwrap();
        assert_eq!(packing.arena_size, packing.lower_bound);
        assert_eq!(check(&buffers, &packing.offsets, packing.arena_size), Ok(()));
    }
}

#[test]
fn each_pool_passes_the_checker_within_its_capacity() {
    for seed in 0..60 {
        let buffers = random_buffers(&mut Rng::with_seed(seed), 30, 6);
        let capacities = [18, 7, 1000];
        let packing = pack_pools(&buffers, &capacities, BRIEF.effort).unwrap();
        for (pool, (&size, capacity)) in packing.pool_sizes.iter().zip(capacities).enumerate() {
            let placed = buffers.iter().zip(&packing.placements).filter(|(_, at)| at.pool == pool);
            let (inside, offsets): (Vec<_>, Vec<_>) =
                placed.map(|(buffer, at)| (buffer.clone(), at.offset)).unzip();
            assert_eq!(check(&inside, &offsets, size), Ok(()), "seed {seed}");
            assert!(size <= capacity, "seed {seed}");
        }
    }
}

#[test]
fn pools_fill_in_order_and_say_why_they_cannot() {
    let buffers = [6, 4, 4].map(|size| Buffer::new(0..1, size));
    let sizes = |capacities: &[u64]| {
        pack_pools(&buffers, capacities, Effort::Auto).map(|found| found.pool_sizes)
    };
    assert_eq!(sizes(&[14, 100]), Ok(vec![14, 0]));
    assert_eq!(sizes(&[11, 100]), Ok(vec![10, 4]));
    assert_eq!(sizes(&[8, 6]), Ok(vec![8, 6]));
    assert_eq!(sizes(&[7, 7]), Err(PackError::PoolsFull { impossible: false }));
    assert_eq!(sizes(&[7, 6]), Err(PackError::PoolsFull { impossible: true }));
    assert_eq!(sizes(&[5, 5, 5]), Err(PackError::PoolsFull { impossible: true }));
}
