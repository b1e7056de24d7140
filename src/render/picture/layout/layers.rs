//! Giving each vertex a layer, and each long link a lane through the layers between its ends.

use itertools::Itertools;
use smallvec::SmallVec;

use super::Vertex;

/// Lanes may take this many slots for each vertex, which keeps the work linear.
const LANE_SLOTS_PER_VERTEX: usize = 40;
const LANE: Vertex = Vertex { left: 0, right: 0, height: 0, weight: 0 };

type Neighbours = SmallVec<[usize; 2]>;

/// A place in a layer: a vertex, or a lane passing through.
pub(super) struct Slot {
    pub size: Vertex,
    pub layer: usize,
    /// The vertex that this is, or that the lane comes from.
    pub owner: usize,
    pub above: Neighbours,
    pub below: Neighbours,
}

/// A graph whose links all go from one layer to the next.
pub(super) struct Layers {
    /// The vertices, then each lane from top to bottom.
    pub slots: Vec<Slot>,
    /// The slots of each layer, from left to right.
    pub rows: Vec<Vec<usize>>,
    pub unrouted: Vec<(usize, usize)>,
}

impl Layers {
    pub fn new(vertices: &[Vertex], links: &[(usize, usize)]) -> Self {
        let (downward, unrouted): (Vec<_>, _) = links.iter().partition(|(from, to)| from < to);
        let mut readers = vec![Neighbours::new(); vertices.len()];
        downward.iter().for_each(|&(from, to)| readers[from].push(to));
        let ranks = ranks(&readers);
        let rows = vec![Vec::new(); ranks.iter().max().map_or(0, |last| last + 1)];
        let mut layers = Self { slots: Vec::new(), rows, unrouted };
        for (vertex, &size) in vertices.iter().enumerate() {
            layers.add(size, ranks[vertex], vertex);
        }

        readers.iter_mut().for_each(|readers| readers.sort_by_key(|&reader| ranks[reader]));
        let reach = |vertex: usize| readers[vertex].last().map_or(0, |&last| ranks[last]);
        let lane_length = |vertex: usize| reach(vertex).saturating_sub(ranks[vertex] + 1);
        let mut room = LANE_SLOTS_PER_VERTEX * vertices.len();
        for vertex in (0..vertices.len()).sorted_by_key(|&vertex| lane_length(vertex)) {
            let left = room.checked_sub(lane_length(vertex));
            room = left.unwrap_or(0);
            layers.route(vertex, &readers[vertex], left.is_some());
        }
        layers
    }

    pub fn is_lane(&self, slot: usize) -> bool {
        self.slots[slot].owner != slot
    }

    /// Each slot's position in its row.
    pub fn positions(&self) -> Vec<usize> {
        let mut positions = vec![0; self.slots.len()];
        for (position, &slot) in self.rows.iter().flat_map(|row| row.iter().enumerate()) {
            positions[slot] = position;
        }
        positions
    }

    fn add(&mut self, size: Vertex, layer: usize, owner: usize) -> usize {
        let (above, below) = Default::default();
        self.rows[layer].push(self.slots.len());
        self.slots.push(Slot { size, layer, owner, above, below });
        self.slots.len() - 1
    }

    fn link(&mut self, from: usize, to: usize) {
        self.slots[from].below.push(to);
        self.slots[to].above.push(from);
    }

    fn route(&mut self, vertex: usize, readers_by_layer: &[usize], gets_lane: bool) {
        let mut end = vertex;
        for &reader in readers_by_layer {
            let skipped = self.slots[end].layer + 1..self.slots[reader].layer;
            if !gets_lane && !skipped.is_empty() {
                self.unrouted.push((vertex, reader));
                continue;
            }
            for layer in skipped {
                let next = self.add(LANE, layer, vertex);
                self.link(end, next);
                end = next;
            }
            self.link(end, reader);
        }
    }
}

/// Each vertex as high as it can be. Then side inputs move down to their readers, together with
/// whatever else can follow without making a lane longer.
fn ranks(readers: &[Neighbours]) -> Vec<usize> {
    let mut ranks = vec![0; readers.len()];
    let push_down = |ranks: &mut [usize]| {
        for (vertex, readers) in readers.iter().enumerate() {
            readers.iter().for_each(|&reader| ranks[reader] = ranks[reader].max(ranks[vertex] + 1));
        }
    };
    push_down(&mut ranks);
    let mut is_held = vec![false; readers.len()];
    for (vertex, readers) in readers.iter().enumerate() {
        if is_held[vertex] || readers.len() > 1 {
            let last = readers.iter().max_set_by_key(|&&reader| ranks[reader]);
            last.into_iter().for_each(|&reader| is_held[reader] = true);
        }
    }
    for vertex in (0..readers.len()).rev().filter(|&vertex| !is_held[vertex]) {
        let inner = readers[vertex].iter().filter(|&&reader| !readers[reader].is_empty());
        if let Some(first) = inner.map(|&reader| ranks[reader]).min() {
            ranks[vertex] = first - 1;
        }
    }
    // Outputs held nothing back, and now follow.
    push_down(&mut ranks);
    ranks
}
