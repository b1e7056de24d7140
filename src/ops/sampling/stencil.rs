//! The elements around a point, with their weights.

use itertools::Itertools;
use smallvec::{SmallVec, smallvec};

use super::Interpolation;

/// What interpolation at one point reads. It is built from the last axis to the first.
pub(crate) struct Stencil {
    taps: SmallVec<[(usize, f64); 16]>,
    stride: usize,
}

impl Default for Stencil {
    fn default() -> Self {
        Self { taps: smallvec![(0, 1.0)], stride: 1 }
    }
}

impl Stencil {
    /// Adds an axis of `size`, on which the point lies at `position`. Each neighbour is replaced by
    /// what `fold` makes of it, and counts as zero if that lies outside the axis.
    pub fn add_outer_axis(
        &mut self,
        size: usize,
        interpolation: Interpolation,
        position: f64,
        fold: impl Fn(i64) -> i64,
    ) {
        let (below, reach) = (position.floor(), interpolation.reach() as i32);
        let neighbours: SmallVec<[(f64, f64); 4]> = match interpolation {
            Interpolation::Nearest(_) => smallvec![(position.round_ties_even(), 1.0)],
            _ => (1 - reach..=reach)
                .map(|step| below + f64::from(step))
                .map(|index| (index, interpolation.weight(index - position)))
                .collect(),
        };
        let inside = neighbours.into_iter().filter_map(|(index, weight)| {
            let index = usize::try_from(fold(index as i64)).ok().filter(|&index| index < size)?;
            Some((index * self.stride, weight))
        });
        let joined = |((outer, weight), &(inner, factor)): ((usize, f64), &(usize, f64))| {
            (outer + inner, weight * factor)
        };
        self.taps = inside.cartesian_product(&self.taps).map(joined).collect();
        self.stride *= size;
    }

    /// Each neighbour in `plane`, times its weight.
    pub fn terms(&self, plane: &[f64]) -> impl Iterator<Item = f64> {
        self.taps.iter().map(|&(at, weight)| plane[at] * weight)
    }

    /// The value at the point.
    pub fn read(&self, plane: &[f64]) -> f64 {
        self.terms(plane).fold(0.0, |sum, term| sum + term)
    }
}
