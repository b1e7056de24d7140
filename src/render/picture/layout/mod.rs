//! Laying a graph out in layers, from the top down.
//!
//! Boxes get a layer each. What a box gives to later layers travels down one lane, which all its
//! readers share. Each layer is ordered to avoid crossings, and then lanes and the heaviest paths
//! are made straight. Every step is a sweep or a sort.

mod layers;
mod order;
mod place;

use layers::Layers;

/// The least room between two layers, for the links to bend in.
const LEAST_GAP: i64 = 18;
const MOST_GAP: i64 = 90;

/// A box to place. Its links enter at the top and leave at the bottom, around its axis.
#[derive(Clone, Copy, Debug)]
pub(super) struct Vertex {
    /// How far it reaches to the left of its axis.
    pub left: i64,
    /// How far it reaches to the right.
    pub right: i64,
    pub height: i64,
    /// The path with the most weight is drawn straight.
    pub weight: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Point {
    pub x: i64,
    pub y: i64,
}

/// A piece of the lines that leave a vertex: straight down from `start` to the height `bend`, then
/// a curve to `end`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stroke {
    /// `None` starts at the vertex itself.
    pub start: Option<Point>,
    pub bend: Point,
    pub end: Point,
    /// The vertex at whose top it ends, unless a lane goes on from there.
    pub reader: Option<usize>,
}

#[derive(Debug, Default)]
pub(super) struct Layout {
    pub width: i64,
    pub height: i64,
    /// Where each vertex has the top of its axis.
    pub tops: Vec<Point>,
    /// The lines that leave each vertex.
    pub strokes: Vec<Vec<Stroke>>,
    /// The links that have no route: they point upwards, or there was no room for more lanes.
    pub unrouted: Vec<(usize, usize)>,
}

/// `links` are distinct pairs of positions in `vertices`, which come in the order that they run.
pub(super) fn lay_out(vertices: &[Vertex], links: &[(usize, usize)]) -> Layout {
    let mut layers = Layers::new(vertices, links);
    order::untangle(&mut layers);
    let xs = place::across(&layers);
    let bands = bands(&layers, &xs);
    let top = |slot: usize| Point { x: xs[slot], y: bands[layers.slots[slot].layer].0 };
    let bottom = |slot: usize| Point { x: xs[slot], y: bands[layers.slots[slot].layer].1 };

    let mut strokes = vec![Vec::new(); vertices.len()];
    // Where the straight run of each lane began. The slots of a lane follow one another.
    let mut run_start = None;
    for (index, slot) in layers.slots.iter().enumerate() {
        let mut start = if layers.is_lane(index) { run_start.take() } else { None };
        if layers.is_lane(index) {
            start = start.or(Some(top(index)));
        }
        for &next in &slot.below {
            let reader = Some(next).filter(|&next| !layers.is_lane(next));
            if layers.is_lane(index) && reader.is_none() && xs[next] == xs[index] {
                run_start = start;
            } else {
                let stroke = Stroke { start, bend: bottom(index), end: top(next), reader };
                strokes[slot.owner].push(stroke);
                start = Some(bottom(index));
            }
        }
    }
    let right_edges = layers.slots.iter().zip(&xs).map(|(slot, x)| x + slot.size.right);
    Layout {
        width: right_edges.max().unwrap_or(0),
        height: bands.last().map_or(0, |band| band.1),
        tops: (0..vertices.len()).map(top).collect(),
        strokes,
        unrouted: layers.unrouted,
    }
}

/// The top and bottom of each layer. The further links go sideways, the more room they get.
fn bands(layers: &Layers, xs: &[i64]) -> Vec<(i64, i64)> {
    let mut top = 0;
    let band = |row: &Vec<usize>| {
        let height = row.iter().map(|&slot| layers.slots[slot].size.height).max().unwrap_or(0);
        let sideways = row.iter().flat_map(|&slot| {
            layers.slots[slot].below.iter().map(move |&next| (xs[next] - xs[slot]).abs())
        });
        let band = (top, top + height);
        top += height + (LEAST_GAP + sideways.max().unwrap_or(0) / 9).min(MOST_GAP);
        band
    };
    layers.rows.iter().map(band).collect()
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    const BOX: Vertex = Vertex { left: 40, right: 60, height: 30, weight: 1 };

    #[test]
    fn the_main_path_of_a_residual_block_is_straight() {
        let layout = lay_out(&[BOX; 5], &[(0, 1), (1, 2), (2, 3), (0, 3), (3, 4)]);
        assert!(layout.tops.iter().map(|top| top.x).all_equal());
    }

    #[test]
    fn a_source_sits_just_above_its_reader() {
        let layout = lay_out(&[BOX; 6], &[(1, 2), (2, 3), (3, 4), (0, 4), (4, 5)]);
        assert_eq!(layout.tops[0].y, layout.tops[3].y);
    }

    #[test]
    fn no_boxes_overlap_and_every_link_arrives() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in 1..60 {
            let links = (0..2 * count).map(|_| (random.usize(..count), random.usize(..count)));
            let links = links.unique().collect_vec();
            let layout = lay_out(&vec![BOX; count], &links);
            for (index, a) in layout.tops.iter().enumerate() {
                assert!(a.x >= BOX.left && a.x + BOX.right <= layout.width);
                let is_apart = |b: &Point| (a.x - b.x).abs() >= 100 || (a.y - b.y).abs() >= 30;
                assert!(layout.tops[..index].iter().all(is_apart));
            }
            for &(from, to) in &links {
                let arrives = layout.strokes[from].iter().any(|stroke| stroke.reader == Some(to));
                assert_eq!(arrives, from < to);
                assert_eq!(layout.unrouted.contains(&(from, to)), from >= to);
            }
        }
    }

    #[test]
    fn nested_skips_do_not_take_quadratic_room() {
        let count = 4000;
        let chain = (1..count).map(|to| (to - 1, to));
        let links = chain.chain((0..count / 2 - 1).map(|from| (from, count - 1 - from)));
        let layers = Layers::new(&vec![BOX; count], &links.collect_vec());
        assert!(layers.slots.len() < 50 * count && !layers.unrouted.is_empty());
    }
}
