//! Giving elements another shape.

use std::cmp::Ordering;
use std::ops::Range;

use itertools::Itertools;

use crate::diag::Fault;
use crate::dim::Dim;
use crate::fault;
use crate::op::{Cut, Infer, Inferred, Memory, Op, Operands, Param, Piece, Ran, Run, Typed};
use crate::region::Region;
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
        can_copy: &mut dyn FnMut(&Dim) -> bool,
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
            // A symbolic entry copies too when it turns out to be 0.
            (None, Some(Some(dim))) if !vanishes_with(dim, entry) && can_copy(entry) => {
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

/// The piece of an op that keeps its operand's elements in order. The axes of both shapes fall into
/// groups with equal counts, and in each the piece is a run of elements that is a box in both.
pub(crate) fn reshaped_piece(cut: &Cut) -> Option<Piece> {
    let (old, new) = (cut.operand_sizes(0)?, &cut.sizes);
    let (mut needs, mut gives) = (Vec::new(), Vec::new());
    while needs.len() < old.len() || gives.len() < new.len() {
        let (old_rest, new_rest) = (&old[needs.len()..], &new[gives.len()..]);
        let (old_group, new_group) = leading_group(old_rest, new_rest)?;
        let wanted = cut.region.axes().skip(gives.len()).take(new_group.len()).collect_vec();
        let mut run = run_around(&wanted, new_group);
        loop {
            let (need, give) = (box_around(&run, old_group), box_around(&run, new_group));
            let (a, b) = (run_around(&need, old_group), run_around(&give, new_group));
            if a == b {
                needs.extend(need);
                gives.extend(give);
                break;
            }
            run = a.start.min(b.start)..a.end.max(b.end);
        }
    }
    let gives = Region::new(gives);
    let piece = cut.piece().reading(0, Region::new(needs)).computed_by(Reshape::to(gives.shape()));
    Some(Piece { gives, ..piece })
}

/// The fewest leading axes of two shapes that hold equally many elements.
fn leading_group<'s>(a: &'s [usize], b: &'s [usize]) -> Option<(&'s [usize], &'s [usize])> {
    let (mut in_a, mut in_b) = (a.len().min(1), b.len().min(1));
    loop {
        let (group_a, group_b) = (a.get(..in_a)?, b.get(..in_b)?);
        match group_a.iter().product::<usize>().cmp(&group_b.iter().product()) {
            Ordering::Less => in_a += 1,
            Ordering::Greater => in_b += 1,
            Ordering::Equal => return Some((group_a, group_b)),
        }
    }
}

/// The elements from the first of a box to its last.
fn run_around(ranges: &[Range<usize>], sizes: &[usize]) -> Range<usize> {
    let (first, last) = ranges.iter().zip(sizes).fold((0, 0), |(first, last), (range, size)| {
        (first * size + range.start, last * size + range.end - 1)
    });
    first..last + 1
}

/// The smallest box that holds a run of elements, and is a run itself.
fn box_around(run: &Range<usize>, sizes: &[usize]) -> Vec<Range<usize>> {
    let (mut stride, mut has_spread) = (sizes.iter().product::<usize>(), false);
    let range_of = |&size: &usize| {
        stride /= size;
        let range = if has_spread {
            0..size
        } else {
            run.start / stride % size..(run.end - 1) / stride % size + 1
        };
        has_spread |= range.len() > 1;
        range
    };
    sizes.iter().map(range_of).collect()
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
        // An entry made of the operand's sizes is 0 when the operand is empty. A copy in its place
        // then makes the count wrong and the node fails, unless a -1 makes up for it.
        let is_foreign = |entry: &Dim| {
            let is_own =
                |symbol| input.into_iter().flatten().any(|dim| dim.symbols().contains(&symbol));
            !entry.symbols().into_iter().all(is_own)
        };
        let mut can_copy =
            |entry: &Dim| (rest.is_some() || is_foreign(entry)) && cx.can_be_zero(entry);
        let size = |(axis, entry)| {
            if rest == Some(axis) {
                Ok(Dim::ONE)
            } else {
                self.size_of(entry, axis, input, &mut can_copy)
            }
        };
        let mut shape: Vec<Dim> = target.iter().enumerate().map(size).try_collect()?;

        // With literal zeros, ONNX Runtime lets empty dims cancel around a -1.
        let is_empty = |dims: &[Dim]| dims.contains(&Dim::ZERO);
        let cancels =
            rest.is_some() && !self.zero_copies && is_empty(&shape) && input.is_some_and(is_empty);
        let product =
            |dims: &[Dim]| dims.iter().filter(|dim| !cancels || **dim != 0).product::<Dim>();
        let (count, taken) = (input.map_or(Dim::UNKNOWN, product), product(&shape));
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

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        reshaped_piece(cut)
    }
}
