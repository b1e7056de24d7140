//! Reshapes that are given by axes.

use itertools::Itertools;

use crate::dim::{Dim, Proof};
use crate::fault;
use crate::op::{Cut, Infer, Inferred, Memory, Op, Param, Piece, Ran, Run, Stop, Typed};
use crate::ops::reshaped_piece;

/// Implements [`Op`] for a type whose `infer_shape` gives its operand's elements another shape.
macro_rules! reshapes {
    ($($op:ty),*) => {$(
        impl Op for $op {
            fn infer(&self, cx: &mut Infer) -> Inferred {
                self.infer_shape(cx)?;
                cx.keep_elements()
            }

            fn run(&self, cx: &mut Run) -> Ran {
                cx.set(0, cx.tensor(0)?.reshaped(cx.result_shape(0)?)?)
            }

            fn memory(&self, _: &Typed) -> Memory {
                Memory::view_from(0)
            }

            fn piece(&self, cut: &Cut) -> Option<Piece> {
                reshaped_piece(cut)
            }
        }
    )*};
}

reshapes!(Flatten, Squeeze, Unsqueeze);

/// Makes a matrix whose rows run through the axes from `axis` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flatten {
    /// The first axis within a row. It may equal the rank.
    pub axis: i64,
}

impl Flatten {
    fn infer_shape(&self, cx: &mut Infer) -> Inferred {
        let Ok(shape) = cx.shape(0) else { return cx.set_rank(0, 2) };
        let is_past_last = self.axis == shape.len() as i64;
        let axis = if is_past_last { shape.len() } else { cx.axis(0, self.axis)? };
        cx.set_shape(0, [&shape[..axis], &shape[axis..]].map(|dims| dims.iter().product::<Dim>()))
    }
}

/// Removes axes of size 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Squeeze {
    /// The axes. With none, every axis of size 1 goes.
    pub axes: Param,
}

impl Squeeze {
    fn infer_shape(&self, cx: &mut Infer) -> Inferred {
        let shape = cx.shape(0)?;
        let count = if self.axes.is_present() { cx.dims(&self.axes)?.len() } else { 0 };
        let axes: Vec<usize> = match cx.ints(&self.axes) {
            _ if count == 0 => ones(shape)?,
            Ok(axes) => axes.into_iter().map(|axis| cx.axis(0, axis)).try_collect()?,
            Err(_) => return cx.set_rank(0, shape.len().checked_sub(count).ok_or(Stop::Unknown)?),
        };
        if let Some(&axis) = axes.iter().find(|&&axis| shape[axis].differs_unless_empty(&Dim::ONE))
        {
            let fault =
                fault!(DimMismatch, "removes axis {axis}, of size {} and not 1", shape[axis]);
            return Err(fault.dim(0, axis).into());
        }
        let kept = (0..shape.len()).filter(|axis| !axes.contains(axis));
        cx.set_shape(0, kept.map(|axis| shape[axis].clone()).collect_vec())
    }
}

/// The axes of size 1, if that is the same for all input sizes.
fn ones(shape: &[Dim]) -> Result<Vec<usize>, Stop> {
    let proofs = shape.iter().map(|dim| dim.prove_eq(&Dim::ONE)).collect_vec();
    if proofs.contains(&Proof::Unknown) {
        return Err(Stop::Unknown);
    }
    Ok(proofs.into_iter().positions(Proof::holds).collect())
}

/// Inserts axes of size 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Unsqueeze {
    /// The new axes, as the result counts them.
    pub axes: Param,
}

impl Unsqueeze {
    fn infer_shape(&self, cx: &mut Infer) -> Inferred {
        let mut shape = cx.shape(0)?.to_vec();
        let rank = shape.len() + cx.dims(&self.axes)?.len();
        cx.set_rank(0, rank)?;
        for axis in cx.axes(&self.axes, rank)?.into_iter().sorted() {
            shape.insert(axis, Dim::ONE);
        }
        cx.set_shape(0, shape)
    }
}
