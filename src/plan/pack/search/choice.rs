//! Which item to try next. Any choice keeps the search exact; a good one makes it short.

use std::ops::Range;

use fastrand::Rng;
use libm::logf;

use super::skyline::{Conflict, DONE, Skyline};
use crate::plan::pack::problem::Problem;

/// The share of its blame that a section keeps at a restart.
const BLAME_DECAY: f32 = 0.8;

/// What makes a section urgent, besides having few options.
/// Each run takes the next of these, since none wins everywhere.
#[derive(Clone, Copy)]
enum Urgency {
    OptionsOnly,
    Blame,
    BlameAndTightness,
}

/// A section in a valley: a run of sections with one floor, which no unplaced item links to a
/// lower one.
struct Site {
    section: usize,
    valley: Range<usize>,
}

pub(super) struct Chooser {
    rng: Rng,
    urgency: Urgency,
    /// For each item, the highest load during its life, as a share of the highest of all.
    pressures: Vec<f32>,
    /// For each item, how early this run tries it.
    priorities: Vec<f32>,
    /// What each edge that an item shares with its valley adds to its priority.
    edge_bonus: f32,
    /// For each item, the offset that it last had, unless that led to a dead end.
    remembered: Vec<Option<u64>>,
    /// For each section, how often it overflowed lately.
    blame: Vec<f32>,
    /// The section of the last choice or dead end. Its component is finished first.
    focus: usize,
    /// Scratch space: how the number of options changes from one section to the next.
    option_changes: Vec<i32>,
}

impl Chooser {
    pub fn new(problem: &Problem, rng: Rng) -> Self {
        let share = |load| load as f32 / problem.lower_bound as f32;
        Self {
            rng,
            urgency: Urgency::OptionsOnly,
            pressures: problem.pressures().into_iter().map(share).collect(),
            priorities: vec![0.0; problem.items.len()],
            edge_bonus: 0.0,
            remembered: vec![None; problem.items.len()],
            blame: vec![0.0; problem.loads.len()],
            focus: 0,
            option_changes: vec![0; problem.loads.len() + 1],
        }
    }

    /// Draws the strategy of a run: long items first, with a random regard for size and pressure.
    pub fn vary(&mut self, problem: &Problem, run: u64) {
        self.urgency = match run % 3 {
            0 => Urgency::OptionsOnly,
            1 => Urgency::BlameAndTightness,
            _ => Urgency::Blame,
        };
        self.edge_bonus = 2.0 * self.rng.f32();
        let (size_weight, pressure_weight) = (0.5 * self.rng.f32(), 20.0 * self.rng.f32());
        for (index, item) in problem.items.iter().enumerate() {
            self.priorities[index] = logf(item.sections.len() as f32)
                + size_weight * logf(item.size as f32)
                + pressure_weight * self.pressures[index]
                + 0.3 * self.rng.f32();
        }
        self.blame.iter_mut().for_each(|blame| *blame *= BLAME_DECAY);
    }

    pub fn blame(&mut self, conflict: &Conflict) {
        if conflict.len() == 1 {
            self.blame[conflict.start] += 1.0;
        }
    }

    /// Notes that placing `item` led to a conflict.
    pub fn retract(&mut self, item: usize, conflict: &Conflict) {
        self.remembered[item] = None;
        self.focus = conflict.start;
    }

    /// Forgets the offsets in the component of a dead end, and in a random margin around it.
    pub fn forget_around(&mut self, skyline: &Skyline, section: usize) {
        let (component, sections) = (skyline.component(section), self.blame.len());
        let margin = 1 << self.rng.u32(0..=sections.ilog2());
        let around = component.start.saturating_sub(margin)..sections.min(component.end + margin);
        skyline.index.meeting(&around).for_each(|item| self.remembered[item] = None);
    }

    /// An item whose lowest offset is the floor of a valley, or `None` if all are placed.
    pub fn next_item(&mut self, skyline: &mut Skyline) -> Option<usize> {
        let site = self.most_urgent_site(skyline)?;
        self.focus = site.section;
        let floor = skyline.floors[site.section];
        let options =
            skyline.index.members(site.section).filter(|&item| skyline.lowest[item] == floor);
        let rated = options.map(|item| (self.appeal(skyline, &site, item), item));
        let (_, item) = rated.max_by(|a, b| a.0.total_cmp(&b.0))?;
        if skyline.rests_at(item, floor) {
            self.remembered[item] = Some(floor);
        }
        Some(item)
    }

    fn most_urgent_site(&mut self, skyline: &mut Skyline) -> Option<Site> {
        let is_unfinished = |&section: &usize| skyline.floors[section] != DONE;
        let seed = (self.focus..self.blame.len()).chain(0..self.focus).find(is_unfinished)?;
        let component = skyline.component(seed);
        skyline.steps += (component.len() + seed.abs_diff(self.focus)) as u64;

        let (mut best, mut best_rating) = (None, (f32::INFINITY, 0.0));
        for valley in valleys(&skyline.floors, component) {
            skyline.steps += self.count_options(skyline, &valley);
            let mut options = 0;
            for section in valley.clone() {
                options += self.option_changes[section];
                let rating = self.rate(skyline, section, options);
                if rating < best_rating {
                    (best, best_rating) = (Some(Site { section, valley: valley.clone() }), rating);
                }
            }
        }
        best
    }

    /// Fills `option_changes` for a valley, and returns the steps that this took.
    fn count_options(&mut self, skyline: &Skyline, valley: &Range<usize>) -> u64 {
        self.option_changes[valley.clone()].fill(0);
        let items = skyline.index.starting_in(valley.clone());
        for item in
            items.clone().filter(|&item| skyline.rests_at(item, skyline.floors[valley.start]))
        {
            let sections = &skyline.items[item].sections;
            self.option_changes[sections.start] += 1;
            self.option_changes[sections.end] -= 1;
        }
        (items.len() + 4 * valley.len()) as u64
    }

    /// The lower, the more urgent.
    fn rate(&self, skyline: &Skyline, section: usize, items: i32) -> (f32, f32) {
        let slack = skyline.slack(section) as f32 / skyline.capacity as f32;
        // Leaving the floor empty is one more option, if the section has bytes to spare.
        let options = (items + i32::from(slack > 0.0)) as f32;
        let blame = self.blame[section] + 0.1;
        match self.urgency {
            Urgency::OptionsOnly => (options, slack),
            Urgency::Blame => (options / blame, slack),
            Urgency::BlameAndTightness => {
                (options * (slack + 0.01) / blame, skyline.floors[section] as f32)
            }
        }
    }

    /// Favours what worked before, then items that leave the skyline smooth.
    fn appeal(&self, skyline: &Skyline, site: &Site, item: usize) -> f32 {
        let floor = skyline.floors[site.section];
        if !skyline.rests_at(item, floor) {
            return f32::MIN;
        }
        if self.remembered[item] == Some(floor) {
            return f32::MAX;
        }
        let (sections, valley) = (&skyline.items[item].sections, &site.valley);
        let top = floor + skyline.items[item].pieces[0].bytes.end;
        let edges = |touches_wall: bool, wall: usize| {
            u8::from(touches_wall)
                + u8::from(touches_wall && skyline.floors.get(wall) == Some(&top))
        };
        let left = edges(sections.start == valley.start, valley.start.wrapping_sub(1));
        let right = edges(sections.end == valley.end, valley.end);
        self.priorities[item] + self.edge_bonus * f32::from(left + right)
    }
}

/// The runs of equal floors in a component that have no lower neighbour in it.
fn valleys(floors: &[u64], component: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut end = component.start;
    floors[component.clone()].chunk_by(u64::eq).filter_map(move |run| {
        let start = end;
        end += run.len();
        let is_valley = (start == component.start || floors[start - 1] > run[0])
            && (end == component.end || floors[end] > run[0]);
        is_valley.then_some(start..end)
    })
}
