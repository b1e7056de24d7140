//! The buffer packer on the shapes of input that matter: networks, puzzles and extremes.

use divan::Bencher;
use fastrand::Rng;
use itertools::Itertools;
use railgraph::plan::pack::{Buffer, Options, check, pack};

fn main() {
    divan::main();
}

/// Each buffer is read by the next step, and every fourth also skips a block.
fn residual_network(count: i64) -> Vec<Buffer> {
    let mut rng = Rng::with_seed(0);
    let buffer = |step| {
        let (life, size) = if step % 4 == 0 { (5, 4096) } else { (2, 1024 << rng.u32(0..5)) };
        Buffer::new(step..step + life, size).aligned(16)
    };
    (0..count).map(buffer).collect()
}

/// Random sizes, with lives of up to `longest` steps.
fn scattered(count: i64, longest: i64) -> Vec<Buffer> {
    let mut rng = Rng::with_seed(0);
    let buffer = |step| Buffer::new(step..step + rng.i64(2..=longest), rng.u64(1..10_000));
    (0..count).map(buffer).collect()
}

/// Buffers that fill `height` bytes without a hole, so that only a perfect packing fits.
fn puzzle(duration: usize, height: u64) -> Vec<Buffer> {
    let mut rng = Rng::with_seed(0);
    let mut floors = vec![0; duration];
    let mut buffers = Vec::new();
    while let Some(start) = floors.iter().position_min().filter(|&time| floors[time] < height) {
        let room = floors[start..].iter().take_while(|&&floor| floor == floors[start]).count();
        let end = start + rng.usize(1..=room);
        let size = rng.u64(1..=height / 4).min(height - floors[start]);
        floors[start..end].iter_mut().for_each(|floor| *floor += size);
        buffers.push(Buffer::new(start as i64..end as i64, size));
    }
    buffers
}

fn bench_pack(bencher: Bencher, buffers: &[Buffer], budget: Option<u64>) {
    bencher.bench(|| pack(buffers, &Options { budget, ..Options::default() }).unwrap());
}

#[divan::bench(args = [300, 3000])]
fn network(bencher: Bencher, count: i64) {
    bench_pack(bencher, &residual_network(count), None);
}

/// The bound is out of reach, so the whole default effort is spent.
#[divan::bench]
fn default_effort(bencher: Bencher) {
    let buffers = scattered(1000, 30);
    assert!(!pack(&buffers, &Options::default()).unwrap().optimal);
    bench_pack(bencher, &buffers, None);
}

#[divan::bench(sample_count = 10)]
fn perfect_fit(bencher: Bencher) {
    bench_pack(bencher, &puzzle(40, 64), Some(64));
}

#[divan::bench(args = [100_000, 1_000_000], sample_count = 3)]
fn chain(bencher: Bencher, count: i64) {
    bench_pack(bencher, &scattered(count, 2), None);
}

#[divan::bench(args = [10_000, 100_000], sample_count = 3)]
fn all_alive(bencher: Bencher, count: i64) {
    let mut buffers = scattered(count, count);
    buffers.iter_mut().for_each(|buffer| buffer.lifetime.end += count);
    bench_pack(bencher, &buffers, None);
}

#[divan::bench(args = [300, 100_000], sample_count = 10)]
fn checker(bencher: Bencher, count: i64) {
    let buffers = residual_network(count);
    let packing = pack(&buffers, &Options::default()).unwrap();
    bencher.bench(|| check(&buffers, &packing.offsets, packing.arena_size).unwrap());
}
