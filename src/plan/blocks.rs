//! Turning blocks of buffers into the plain lifetimes that the packer takes.

use std::collections::BTreeSet;
use std::ops::Range;

use itertools::Itertools;

use super::lifetimes::Lifetimes;
use super::{Buffer, pack};

/// A packer's buffer for each of `count` blocks, then one for each scratch memory.
pub(super) fn to_pack(lifetimes: &Lifetimes, count: usize, alignment: u64) -> Vec<pack::Buffer> {
    let mut members: Vec<&Buffer> = lifetimes.buffers.iter().collect();
    members.sort_by_key(|buffer| buffer.block);
    let mut packed = Vec::with_capacity(count + lifetimes.scratch.len());
    packed.extend(
        members.chunk_by(|a, b| a.block == b.block).map(|block| occupancy(block, alignment)),
    );
    let scratch = lifetimes.scratch.iter();
    packed.extend(scratch.map(|scratch| {
        pack::Buffer::new(
            steps(scratch.step, scratch.step),
            scratch.bytes.next_multiple_of(alignment),
        )
    }));
    packed.into_iter().map(|buffer| buffer.aligned(alignment)).collect()
}

fn steps(first: usize, last: usize) -> Range<i64> {
    first as i64..last as i64 + 1
}

/// At each step a block holds the bytes from its lowest live member to its highest.
fn occupancy(members: &[&Buffer], alignment: u64) -> pack::Buffer {
    let padded = |member: &Buffer| member.offset..member.range().end.next_multiple_of(alignment);
    let last = members.iter().map(|member| member.last_step).max().unwrap_or_default();
    let size = members.iter().map(|member| padded(member).end).max().unwrap_or_default();
    let mut block = pack::Buffer::new(steps(members[0].first_step, last), size);
    if members.iter().all(|member| padded(member) == (0..size)) {
        return block;
    }
    let changes = members.iter().enumerate().filter(|(_, member)| member.bytes > 0).flat_map(
        |(index, member)| {
            let lifetime = steps(member.first_step, member.last_step);
            [(lifetime.start, index), (lifetime.end, index)]
        },
    );
    let (mut starts, mut ends) = (BTreeSet::new(), BTreeSet::new());
    for ((time, index), (next_time, _)) in changes.sorted_unstable().tuple_windows() {
        let bytes = padded(members[index]);
        if !starts.remove(&(bytes.start, index)) | !ends.remove(&(bytes.end, index)) {
            starts.insert((bytes.start, index));
            ends.insert((bytes.end, index));
        }
        let window = starts.first().zip(ends.last()).map(|(start, end)| start.0..end.0);
        match block.gaps.last_mut() {
            _ if time == next_time || window == Some(0..size) => {}
            Some(gap) if gap.lifetime.end == time && gap.window == window => {
                gap.lifetime.end = next_time
            }
            _ => block.gaps.push(pack::Gap { lifetime: time..next_time, window }),
        }
    }
    block
}
