//! Sampling at given points, and making such points. Each axis spans -1 to 1.

use super::{Interpolation, Stencil};
use crate::dim::Dim;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Run, RunError, Stop};
use crate::ops::support::{
    agreed, expect_shape, known_of, shape_or_unknown, zero_if_empty, zeroed,
};

/// What lies outside a sampled input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outside {
    /// Zeros.
    Zeros,
    /// Its nearest edge.
    Border,
    /// Its mirror image.
    Reflection,
}

/// Samples a channels-first input at the points of a grid, whose coordinates name the last axis
/// first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GridSample {
    /// How a value between elements is found. A tie for the nearest goes to the even one.
    pub interpolation: Interpolation,
    /// What lies outside the input.
    pub outside: Outside,
    /// Whether -1 and 1 are the centres of the outermost elements, not their outer edges.
    pub align_corners: bool,
}

/// The grid that an affine map makes of a regular one. The operands are a matrix for each sample,
/// and the shape of the feature map that the grid is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AffineGrid {
    /// Whether -1 and 1 are the centres of the outermost elements, not their outer edges.
    pub align_corners: bool,
}

impl GridSample {
    fn stencil(&self, sizes: &[usize], point: &[f64]) -> Stencil {
        let mut stencil = Stencil::default();
        for (&size, coordinate) in sizes.iter().rev().zip(point) {
            let position = match self.align_corners {
                true => (coordinate + 1.0) / 2.0 * (size as f64 - 1.0),
                false => ((coordinate + 1.0) * size as f64 - 1.0) / 2.0,
            };
            stencil.add_outer_axis(size, self.interpolation, position, |index| {
                self.fold(index, size as i64)
            });
        }
        stencil
    }

    fn fold(&self, index: i64, size: i64) -> i64 {
        match self.outside {
            Outside::Zeros => index,
            Outside::Border => index.min(size - 1).max(0),
            Outside::Reflection => {
                let repeated_edge = i64::from(!self.align_corners);
                let period = (2 * (size - 1 + repeated_edge)).max(1);
                let index = index.rem_euclid(period);
                if index < size { index } else { period - repeated_edge - index }
            }
        }
    }
}

impl Op for GridSample {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let rank = cx.shape_of_at_least(if cx.rank(0).is_ok() { 0 } else { 1 }, 3)?.len();
        let (input, mut grid) = (shape_or_unknown(cx, 0, rank)?, shape_or_unknown(cx, 1, rank)?);
        let batch = agreed(cx, "batch sizes", (0, 0), (1, 0))?;
        grid[rank - 1] = (rank - 2).into();
        expect_shape(cx, 1, "grid", &grid)?;
        cx.set_shape(0, [&[batch, input[1].clone()], &grid[1..rank - 1]].concat())
    }

    fn run(&self, cx: &mut Run) -> Ran {
        zero_if_empty(cx, |cx| {
            let (input, shape) = (cx.tensor(0)?, cx.result_shape(0)?);
            let is_nearest = matches!(self.interpolation, Interpolation::Nearest(_));
            let dtype = input.dtype();
            if !(dtype.is_float() || is_nearest && dtype.bits() <= Some(32)) {
                return Err(RunError::Unsupported(format!("interpolating {dtype}")));
            }
            let (sizes, channels) = (&input.shape()[2..], shape[1]);
            let (plane_len, points): (usize, usize) =
                (sizes.iter().product(), shape[2..].iter().product());
            let (elements, mut output) = (input.to_floats()?, zeroed::<f64>(&shape)?);
            for (index, point) in cx.tensor(1)?.to_floats()?.chunks(sizes.len()).enumerate() {
                let (stencil, sample) = (self.stencil(sizes, point), index / points);
                for plane in sample * channels..(sample + 1) * channels {
                    output[plane * points + index % points] =
                        stencil.read(&elements[plane * plane_len..]);
                }
            }
            cx.set_elements(0, output)
        })
    }
}

impl AffineGrid {
    fn coordinate(&self, index: usize, size: usize) -> f64 {
        match self.align_corners {
            true => 2.0 * index as f64 / (size - 1).max(1) as f64 - 1.0,
            false => (2.0 * index as f64 + 1.0) / size as f64 - 1.0,
        }
    }
}

impl Op for AffineGrid {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.ranked::<1>(1)?;
        let target = cx.dims(1)?;
        let [batch, _, spatial @ ..] = &target[..] else { return Err(wrong_rank(target.len())) };
        if !(2..=3).contains(&spatial.len()) {
            return Err(wrong_rank(target.len()));
        }
        let axes = Dim::from(spatial.len());
        expect_shape(cx, 0, "matrices", &[batch.clone(), axes.clone(), &axes + 1])?;
        let batch = known_of(batch, &cx.ranked::<3>(0)?[0]);
        cx.set_shape(0, [&[batch], spatial, &[axes]].concat())
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (shape, matrices) = (cx.result_shape(0)?, cx.tensor(0)?.to_floats()?);
        let (axes, mut grid) = (shape.len() - 2, zeroed::<f64>(&shape)?);
        for (mut index, point) in grid.chunks_mut(axes).enumerate() {
            let mut regular = [1.0; 4];
            for (coordinate, &size) in regular.iter_mut().zip(shape[1..=axes].iter().rev()) {
                *coordinate = self.coordinate(index % size, size);
                index /= size;
            }
            for (slot, row) in
                point.iter_mut().zip(matrices[index * axes * (axes + 1)..].chunks(axes + 1))
            {
                *slot =
                    row.iter().zip(regular).map(|(factor, coordinate)| factor * coordinate).sum();
            }
        }
        cx.set_elements(0, grid)
    }
}

fn wrong_rank(rank: usize) -> Stop {
    fault!(Rank, "makes grids for rank 4 or 5, but gets rank {rank}").operand(1).into()
}
