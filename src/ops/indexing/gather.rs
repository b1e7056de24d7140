//! Picking slices by index.

use itertools::Itertools;

use super::places::{Places, check_elements, shape_of_slices};
use crate::op::{Cut, Infer, Inferred, Memory, Op, Piece, Ran, Run, Typed};
use crate::ops::lanes::{
    check_indices, index_within, input_and_axis, resized, run_start, take_along,
};
use crate::region::Region;
use crate::types::Sizes;

/// Picks the slices along `axis` that its second operand names, whose axes take that one's place.
/// A negative index counts from the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gather {
    /// The axis.
    pub axis: i64,
}

impl Gather {
    /// Where the result starts in the operand, if it lies there in one run.
    fn view_start(&self, node: &Typed) -> Option<usize> {
        let operands = node.operands();
        let (axis, whole) = (operands.axis(0, self.axis).ok()?, operands.ty(0).ok()?.sizes()?);
        let within = |index| index_within(index, whole[axis]);
        let indices: Vec<_> = operands.ints(1).ok()?.into_iter().map(within).try_collect().ok()?;
        if !indices.is_sorted_by(|a, b| a + 1 == *b) {
            return None;
        }
        let corner = resized(&Sizes::from_elem(0, whole.len()), axis, *indices.first()?);
        run_start(&whole, &corner, &resized(&whole, axis, indices.len()))
    }
}

impl Op for Gather {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let (axis, shape) = (cx.axis(0, self.axis)?, cx.shape(0)?);
        check_indices(cx, axis)?;
        cx.set_shape(0, [&shape[..axis], cx.shape(1)?, &shape[axis + 1..]].concat())?;
        cx.move_elements(self, 0..1)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (input, axis) = input_and_axis(cx, self.axis)?;
        let within = |index| index_within(index, input.shape()[axis]);
        let indices: Vec<usize> = cx.tensor(1)?.to_ints()?.into_iter().map(within).try_collect()?;
        cx.set(0, take_along(input, axis, indices.iter().copied())?.reshaped(cx.result_shape(0)?)?)
    }

    fn memory(&self, node: &Typed) -> Memory {
        self.view_start(node).map_or(Memory::Fresh, Memory::view_from)
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        let (axis, table) = (cut.operands.axis(0, self.axis).ok()?, cut.operand_sizes(0)?);
        let mut axes: Vec<_> = cut.region.axes().collect();
        let indexed = axis..axis + cut.operands.rank(1).ok()?;
        let indices = Region::new(axes.splice(indexed, std::iter::once(0..table[axis])));
        Some(cut.piece().reading(0, Region::new(axes)).reading(1, indices))
    }
}

/// Picks an element for each of its second operand: the one at the same place, except that its
/// index along `axis` is the one given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GatherElements {
    /// The axis.
    pub axis: i64,
}

impl Op for GatherElements {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        check_elements(cx, self.axis)?;
        cx.copy_shape(0, 1)?;
        cx.move_elements(self, 0..1)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let ((data, axis), indices) = (input_and_axis(cx, self.axis)?, cx.tensor(1)?);
        let Places { starts, run_len } = Places::of_elements(data, indices, axis)?;
        cx.set(0, data.take(starts, run_len, indices.shape())?)
    }
}

/// Picks a slice for each row of its second operand, which lists that slice's leading indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GatherND {
    /// How many leading axes both operands share, and the rows leave out.
    pub batch_rank: usize,
}

impl Op for GatherND {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let shape = shape_of_slices(cx, self.batch_rank)?;
        cx.set_shape(0, shape)?;
        cx.move_elements(self, 0..1)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let data = cx.tensor(0)?;
        let Places { starts, run_len } = Places::of_slices(data, cx.tensor(1)?, self.batch_rank)?;
        cx.set(0, data.take(starts, run_len, cx.result_shape(0)?)?)
    }
}
