//! Giving elements another shape.

use itertools::Itertools;

use crate::diag::Fault;
use crate::dim::Dim;
use crate::fault;
use crate::op::{Infer, Inferred, Memory, Op, Operands, Param, Ran, Run, Typed};
use crate::types::ShapeText;

/// Gives its operand's elements, in order, the shape `target`, where one -1 stands for the rest.
#[derive(Clone, Debug, PartialEq)]
pub struct Reshape {
    /// The new shape.
    pub target: Param,
    /// Whether a 0 in the target copies the operand's dim on that axis.
    pub zero_copies: bool,
}

impl Reshape {
    /// Reshapes to exactly `sizes`.
    pub fn to(sizes: impl IntoIterator<Item = usize>) -> Self {
        Self { target: Param::sizes(sizes), zero_copies: false }
    }

    /// Whether the target may hold a 0 that means 0.
    pub fn needs_literal_zeros(&self, operands: &Operands) -> bool {
        !self.zero_copies && !operands.ints(&self.target).is_ok_and(|target| !target.contains(&0))
    }

    /// The size that entry `axis` of the target stands for, unless it is the -1.
    fn size_of(
        &self,
        entry: &Dim,
        axis: usize,
        input: Option<&[Dim]>,
        has_rest: bool,
    ) -> Result<Dim, Fault> {
        let copied = input.map(|shape| shape.get(axis));
        match (entry.as_int(), copied) {
            (Some(..=-2), _) => {
                Err(fault!(OperandValue, "cannot give axis {axis} the size {entry}"))
            }
            _ if !self.zero_copies => Ok(entry.clone()),
            (Some(0), None) => Ok(Dim::UNKNOWN),
            (Some(0), Some(Some(dim))) => Ok(dim.clone()),
            (Some(0), Some(None)) => {
                Err(fault!(Rank, "copies axis {axis}, which its operand does not have").operand(0))
            }
            // A symbolic entry copies too when it turns out to be 0. Without a -1 to make up for
            // that, the count is then wrong and the node fails.
            (None, Some(Some(dim))) if has_rest && !vanishes_with(dim, entry) => {
                Ok(entry + dim * (Dim::ONE - entry.minimum(&Dim::ONE)))
            }
            _ => Ok(entry.clone()),
        }
    }
}

/// Whether `dim` is 0 whenever `entry` is.
pub(crate) fn vanishes_with(dim: &Dim, entry: &Dim) -> bool {
    dim.exact_div(entry).is_some()
        || Dim::ZERO.prove_lt(entry).holds()
        || dim.prove_le(entry).holds()
}

impl Op for Reshape {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        if let Param::Operand(position) = self.target {
            cx.ranked::<1>(position)?;
        }
        let (target, input) = (cx.dims(&self.target)?, cx.shape(0).ok());
        let Ok(rest) = target.iter().positions(|entry| *entry == -1).at_most_one() else {
            return Err(fault!(
                OperandValue,
                "has more than one -1 in its target {}",
                ShapeText(&target)
            )
            .into());
        };
        let size = |(axis, entry)| {
            if rest == Some(axis) {
                Ok(Dim::ONE)
            } else {
                self.size_of(entry, axis, input, rest.is_some())
            }
        };
        let mut shape: Vec<Dim> = target.iter().enumerate().map(size).try_collect()?;

        let (count, taken) = (
            input.map_or(Dim::UNKNOWN, |input| input.iter().product()),
            shape.iter().product::<Dim>(),
        );
        let fits = match (rest, count.as_int(), taken.as_int()) {
            (None, ..) => !count.differs_unless_empty(&taken),
            (Some(_), Some(count), Some(taken)) => count.checked_rem(taken) == Some(0),
            (Some(_), ..) => true,
        };
        if !fits {
            return Err(fault!(
                ElementCount,
                "cannot arrange {count} elements as {}",
                ShapeText(&target)
            )
            .operand(0)
            .into());
        }
        if let Some(axis) = rest {
            shape[axis] = count.exact_div(&taken).unwrap_or_else(|| count.floor_div(&taken));
        }
        cx.set_shape(0, shape)?;
        cx.keep_elements()
    }

    fn run(&self, cx: &mut Run) -> Ran {
        cx.set(0, cx.tensor(0)?.reshaped(cx.result_shape(0)?)?)
    }

    fn keeps_count(&self) -> bool {
        true
    }

    fn memory(&self, _: &Typed) -> Memory {
        Memory::view_from(0)
    }
}
