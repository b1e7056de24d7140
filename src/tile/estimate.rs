//! What a stretch would cost, from a few of its pieces and without building it.

use super::strand::Strand;
use super::stretch::{Division, Outline, Role, Stretch};
use super::timeline::Timeline;
use crate::ir::Value;
use crate::plan::Ops;
use crate::region::Region;

/// The most steps in a stretch, and the most of those that run whole.
pub(super) const MOST_STEPS: usize = 96;
const MOST_UNTILED_STEPS: u64 = 24;

/// A stretch with its estimated cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Candidate {
    pub outline: Outline,
    /// The most bytes that are alive during its steps.
    pub peak: u64,
    /// What it adds: multiplications, nodes, and bytes that the runtime keeps.
    pub multiplications: u64,
    pub nodes: u64,
    pub price: u64,
}

/// The stretches that end in `division`, lower the peak of their steps, and add at most `allowance`
/// multiplications.
pub(super) fn candidates(
    timeline: &Timeline,
    division: Division,
    allowance: u64,
) -> Vec<Candidate> {
    // Among equal pieces memory changes steadily, so those at the two ends tell the peak.
    let is_telling =
        |&index: &usize| division.taper != 0 || index < 2 || index + 2 >= division.count;
    let samples = (0..division.count).filter(is_telling);
    let Some(mut stretch) = Stretch::new(timeline, division, samples) else { return Vec::new() };
    let (mut found, mut whole) = (Vec::new(), Whole::default());
    while let Some(role) = stretch.grow().filter(|_| stretch.roles.len() <= MOST_STEPS) {
        let step = &timeline.steps[stretch.first()];
        whole.peak = whole.peak.max(step.during);
        match role {
            Role::Tiled => {}
            _ if stretch.roles.len() as u64 > whole.nodes + MOST_UNTILED_STEPS => break,
            _ => continue,
        }
        let channels = step.node.result(0).and_then(|result| result.shape()?.last()?.as_usize());
        whole.price += timeline.runtime.node_price(step.node, channels.unwrap_or(1), 0);
        whole.multiplications += step.multiplications;
        whole.nodes += 1;
        let candidate = stretch.estimate(&whole);
        // None of these shrinks as the stretch grows.
        let least =
            stretch.strands.iter().map(|strand| strand.peak).fold(stretch.untiled_peak, u64::max);
        if candidate.multiplications > allowance || least + candidate.price >= timeline.peak {
            break;
        }
        let gains = candidate.peak < whole.peak && candidate.peak + candidate.price < timeline.peak;
        found.extend(gains.then_some(candidate));
    }
    found
}

/// What a stretch's steps cost untiled.
#[derive(Default)]
struct Whole {
    peak: u64,
    multiplications: u64,
    nodes: u64,
    price: u64,
}

/// Whether the elements of `region` lie in one run in `value`.
fn is_one_run(value: Value, region: &Region) -> bool {
    let axes = region.axes().zip(value.shape().unwrap_or_default());
    axes.skip_while(|(range, _)| range.len() == 1)
        .skip(1)
        .all(|(range, dim)| dim.as_usize() == Some(range.len()))
}

impl<'m> Stretch<'_, 'm> {
    /// Whether only the pieces need `value`, from their first node on and each a part of it.
    pub fn consumes(&self, value: Value<'m>) -> bool {
        self.timeline.steps[self.first()].node.operands().any(|operand| operand == Some(value))
            && !self.survives(value)
            && self.strands.iter().all(|strand| strand.reads_part_of(value))
    }

    /// Whether a piece from the one at `index` on may read `value`.
    fn is_read_from(&self, value: Value<'m>, index: usize) -> bool {
        let reads = |strand: &&Strand| strand.entries().any(|demand| demand.value == value);
        let last =
            self.strands.iter().rfind(reads).map_or(self.division.count / 2, |strand| strand.index);
        index <= last
    }

    /// A sum over all pieces. Those that are not followed count like the second.
    fn total(&self, measure: impl Fn(&Strand<'m>) -> u64) -> u64 {
        let unfollowed = (self.division.count - self.strands.len()) as u64;
        self.strands.iter().map(&measure).sum::<u64>() + unfollowed * measure(&self.strands[1])
    }

    fn estimate(&self, whole: &Whole) -> Candidate {
        let slices = |strand: &Strand| -> usize {
            let sliced = strand.entries().filter(|demand| demand.bytes > 0);
            sliced.map(|demand| 1 + demand.slices_of(&demand.hull)).sum()
        };
        let movers =
            self.total(|strand| (strand.movers + slices(strand)) as u64) + self.exits.len() as u64;
        let price =
            self.total(|strand| strand.price) + movers * self.timeline.runtime.mover_price();
        let (on_demand, ahead) = self.peaks();
        Candidate {
            outline: Outline {
                first: self.first(),
                division: self.division,
                slices_ahead: ahead < on_demand,
            },
            peak: on_demand.min(ahead).max(self.joining_peak()).max(self.untiled_peak),
            multiplications: self
                .total(|strand| strand.multiplications)
                .saturating_sub(whole.multiplications),
            nodes: (self.total(|strand| strand.tasks.len() as u64) + movers)
                .saturating_sub(whole.nodes),
            price: price.saturating_sub(whole.price),
        }
    }

    /// The peak of the pieces if each slices what it consumes, and if that is done ahead for all.
    fn peaks(&self) -> (u64, u64) {
        let (timeline, count) = (self.timeline, self.division.count);
        let passing = self.entries.iter().copied().filter(|&entry| !self.survives(entry));
        let (consumed, read): (Vec<_>, Vec<_>) = passing.partition(|&entry| self.consumes(entry));
        let source: u64 = consumed.iter().map(|&entry| timeline.bytes(entry)).sum();
        let sliced = |strand: &Strand<'m>, counts_views: bool| -> u64 {
            let own = strand.entries().filter(|demand| consumed.contains(&demand.value));
            let is_view =
                |value, hull| timeline.target.parts != Ops::None && is_one_run(value, hull);
            own.filter(|demand| counts_views || !is_view(demand.value, &demand.hull))
                .map(|demand| demand.bytes)
                .sum()
        };
        let exits = self.exit_bytes();

        let at_start =
            self.bystanders + source + read.iter().map(|&entry| timeline.bytes(entry)).sum::<u64>();
        let (mut on_demand, mut ahead) = (0, at_start + self.total(|strand| sliced(strand, false)));
        let (mut waiting, mut next) = (self.total(|strand| sliced(strand, true)), 0);
        for strand in &self.strands {
            let done = (u128::from(exits) * self.bounds[strand.index] as u128
                / self.bounds[count] as u128) as u64;
            waiting -= sliced(strand, true)
                + (strand.index - next) as u64 * sliced(&self.strands[1], true);
            next = strand.index + 1;
            let unspent = |values: &[Value<'m>]| -> u64 {
                let needed = values.iter().filter(|&&value| self.is_read_from(value, strand.index));
                needed.map(|&value| timeline.bytes(value)).sum()
            };
            let held = self.bystanders + done + unspent(&read);
            on_demand = on_demand.max(match next == count {
                true => held + strand.peak.max(source + sliced(strand, false)),
                false => held + source + strand.peak,
            });
            ahead = ahead.max(held + waiting + strand.peak);
        }
        (on_demand, ahead)
    }

    /// The peak while the shares are joined, one exit after another.
    fn joining_peak(&self) -> u64 {
        let joins_in_place = self.timeline.target.joins != Ops::None;
        let copied = self
            .exits
            .iter()
            .filter(|exit| !(joins_in_place && is_one_run(exit.value, &exit.shares[0])));
        let largest = copied.map(|exit| self.timeline.bytes(exit.value)).max().unwrap_or(0);
        self.bystanders + largest + self.exit_bytes()
    }
}
