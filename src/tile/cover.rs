//! Choosing stretches so that no step needs more than a goal, at the least cost.

use itertools::iproduct;

use super::estimate::{Candidate, MOST_STEPS, candidates};
use super::stretch::{Division, Outline};
use super::timeline::Timeline;

/// The numbers of pieces that are tried.
const COUNTS: [usize; 12] = [2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 32];
/// Where every node costs memory, so few pieces are also tried in unequal sizes.
const MOST_TAPERED: usize = 6;
const TAPERS: [i8; 4] = [15, 30, 50, -20];
/// A new node must save this share of the arena, for the time that it costs.
const NODE_SHARE: f64 = 1.0 / 5000.0;
/// Each goal lies this far below the peak that the one before gave.
const GOAL_RATIO: f64 = 0.985;
/// Goals stop falling once a cover is this much worse than the best.
const GIVING_UP: f64 = 1.15;
/// What all of the allowed multiplications are worth, as shares of the goal. A higher rate is tried
/// when a lower one spends too many.
const WORK_RATES: [f64; 5] = [0.01, 0.1, 0.4, 2.0, 100.0];

/// Stretches that do not overlap, from the last to the first.
#[derive(Clone, Debug)]
pub(super) struct Cover {
    pub stretches: Vec<Candidate>,
    /// The estimated peak of the whole graph.
    pub peak: u64,
}

impl Cover {
    pub fn total(&self, measure: fn(&Candidate) -> u64) -> u64 {
        self.stretches.iter().map(measure).sum()
    }

    /// The estimated bytes of the peak and of what the stretches add.
    pub fn bytes(&self) -> u64 {
        self.peak + self.total(|stretch| stretch.price)
    }

    /// What the search minimises.
    pub fn score(&self) -> f64 {
        score(self.bytes(), self.total(|stretch| stretch.nodes))
    }
}

/// The bytes of an arena, raised for the nodes that were added to get it.
pub(super) fn score(bytes: u64, added_nodes: u64) -> f64 {
    bytes as f64 * (1.0 + NODE_SHARE * added_nodes as f64)
}

pub(super) struct Coverer<'t, 'm> {
    timeline: &'t Timeline<'m>,
    allowance: u64,
    most_pieces: usize,
    /// The candidates that end at each step, once they were needed.
    ending_at: Vec<Option<Vec<Candidate>>>,
}

impl<'t, 'm> Coverer<'t, 'm> {
    /// Covers may add `allowance` multiplications, with `most_pieces` in each stretch.
    pub fn new(timeline: &'t Timeline<'m>, allowance: u64, most_pieces: usize) -> Self {
        Self { timeline, allowance, most_pieces, ending_at: vec![None; timeline.steps.len()] }
    }

    /// A cover for each of a falling row of goals, until one cannot be met.
    pub fn covers(&mut self) -> Vec<Cover> {
        let (mut covers, mut peak) = (Vec::new(), self.timeline.peak);
        while let Some(cover) =
            (peak > 0).then(|| self.cover((peak as f64 * GOAL_RATIO) as u64)).flatten()
        {
            if covers.iter().any(|other: &Cover| cover.score() > other.score() * GIVING_UP) {
                break;
            }
            peak = cover.peak;
            covers.push(cover);
        }
        covers
    }

    fn cover(&mut self, goal: u64) -> Option<Cover> {
        self.find_candidates(goal);
        let covers = WORK_RATES.iter().map_while(|&rate| self.cheapest(goal, rate));
        covers
            .into_iter()
            .find(|cover| cover.total(|stretch| stretch.multiplications) <= self.allowance)
    }

    /// Estimates the stretches that could cover a step above `goal`, and end below it.
    fn find_candidates(&mut self, goal: u64) {
        let (timeline, mut last_above) = (self.timeline, None);
        for (last, step) in timeline.steps.iter().enumerate() {
            last_above = if step.during > goal { Some(last) } else { last_above };
            let is_near = last_above.is_some_and(|above| last - above < MOST_STEPS);
            if is_near
                && step.after <= goal
                && self.ending_at[last].is_none()
                && self.is_an_end(last)
            {
                self.ending_at[last] = Some(self.candidates_ending_at(last));
            }
        }
    }

    fn candidates_ending_at(&self, last: usize) -> Vec<Candidate> {
        let (timeline, mut found) = (self.timeline, Vec::new());
        let rank =
            timeline.steps[last].node.result(0).and_then(|result| result.rank()).unwrap_or(0);
        let counts = COUNTS.into_iter().filter(|&count| count <= self.most_pieces);
        for (axis, count) in iproduct!(0..rank, counts) {
            let with_taper =
                |taper| candidates(timeline, Division { last, axis, count, taper }, self.allowance);
            let even = with_taper(0);
            if !even.is_empty() && count <= MOST_TAPERED && timeline.runtime.mover_price() > 0 {
                found.extend(TAPERS.into_iter().flat_map(with_taper));
            }
            found.extend(even);
        }
        undominated(found)
    }

    /// A stretch need not end where the next node only shrinks what is alive, in place.
    fn is_an_end(&self, last: usize) -> bool {
        let (step, next) = (&self.timeline.steps[last], self.timeline.steps.get(last + 1));
        next.is_none_or(|next| next.after >= step.after || next.during > step.after)
    }

    /// The shortest path over the steps, where those above `goal` can be crossed only in stretches.
    fn cheapest(&self, goal: u64, work_rate: f64) -> Option<Cover> {
        let steps = &self.timeline.steps;
        let cost = |stretch: &Candidate| {
            let work = stretch.multiplications as f64 / self.allowance.max(1) as f64;
            stretch.price as f64
                + goal as f64 * (NODE_SHARE * stretch.nodes as f64 + work_rate * work)
        };
        // For each number of steps from the start, their least cost and the stretch that ends them.
        let mut best: Vec<(f64, Option<&Candidate>)> = vec![(0.0, None)];
        for (index, (step, ending)) in steps.iter().zip(&self.ending_at).enumerate() {
            let untiled = (if step.during <= goal { best[index].0 } else { f64::INFINITY }, None);
            let fitting = ending.iter().flatten().filter(|stretch| stretch.peak <= goal);
            let tiled = fitting
                .map(|stretch| (best[stretch.outline.first].0 + cost(stretch), Some(stretch)));
            best.push(
                tiled.fold(untiled, |least, other| if other.0 < least.0 { other } else { least }),
            );
        }
        let (mut cover, mut end) = (Cover { stretches: Vec::new(), peak: 0 }, steps.len());
        best[end].0.is_finite().then_some(())?;
        while end > 0 {
            let stretch = best[end].1;
            cover.peak =
                cover.peak.max(stretch.map_or(steps[end - 1].during, |stretch| stretch.peak));
            cover.stretches.extend(stretch);
            end = stretch.map_or(end - 1, |stretch| stretch.outline.first);
        }
        Some(cover)
    }

    /// Drops the candidates that cut like `failed`, which could not be built.
    pub fn forbid(&mut self, failed: &Outline) {
        if let Some(ending) = &mut self.ending_at[failed.division.last] {
            ending.retain(|other| {
                other.outline.division.axis != failed.division.axis
                    || other.outline.first > failed.first
            });
        }
    }
}

/// The candidates, all with one end, for which no other with their start and axis is as good in
/// every way.
fn undominated(mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    let kind = |stretch: &Candidate| (stretch.outline.first, stretch.outline.division.axis);
    candidates.sort_by_key(|stretch| {
        (kind(stretch), stretch.nodes, stretch.peak, stretch.outline.division.taper != 0)
    });
    candidates.dedup_by(|later, kept| {
        kind(later) == kind(kept)
            && later.peak >= kept.peak
            && later.multiplications >= kept.multiplications
    });
    candidates
}
