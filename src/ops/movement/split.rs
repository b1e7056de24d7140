//! Cutting a tensor into parts along an axis.

use crate::dim::Dim;
use crate::fault;
use crate::op::{Cut, Infer, Inferred, Memory, Op, Operands, Param, Piece, Ran, Run, Stop, Typed};
use crate::ops::lanes::{input_and_axis, narrow};
use crate::types::ShapeText;

/// Cuts its operand along `axis` into one part for each result.
#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    /// The axis.
    pub axis: i64,
    /// The size of each part. Without them the parts are equal, except that the last may be smaller.
    pub sizes: Param,
}

impl Split {
    /// The size along the axis of each of `count` parts.
    pub fn part_sizes(&self, operands: &Operands, count: usize) -> Result<Vec<Dim>, Stop> {
        let axis = operands.axis(0, self.axis)?;
        let whole = &operands.shape(0)?[axis];
        let sizes = match operands.dims(&self.sizes) {
            Ok(sizes) if !sizes.is_empty() => sizes,
            Err(_) if self.sizes.is_present() => return Ok(vec![Dim::UNKNOWN; count]),
            _ => {
                let mut sizes = vec![whole.ceil_div(&count.into()); count.saturating_sub(1)];
                sizes.push(whole - sizes.iter().sum::<Dim>());
                return Ok(sizes);
            }
        };
        if sizes.len() != count {
            return Err(
                fault!(ElementCount, "has {} sizes for {count} results", sizes.len()).into()
            );
        }
        let total: Dim = sizes.iter().sum();
        if total.differs_unless_empty(whole) {
            let sizes = ShapeText(&sizes);
            let fault = fault!(ElementCount, "cuts {whole} into {sizes}, which add up to {total}");
            return Err(fault.dim(0, axis).into());
        }
        Ok(sizes.into_owned())
    }

    /// Where each part starts in the operand, if each lies there in one run.
    fn views(&self, node: &Typed) -> Option<Memory> {
        let operands = node.operands();
        let (axis, shape) = (operands.axis(0, self.axis).ok()?, operands.shape(0).ok()?);
        if shape[..axis].iter().any(|dim| *dim != 1) {
            return None;
        }
        let (inner, mut end) = (shape[axis + 1..].iter().product::<Dim>(), Dim::ZERO);
        let start_of = |size: Dim| {
            let start = (&end * &inner).as_usize();
            end = &end + size;
            start
        };
        let sizes = self.part_sizes(&operands, node.result_count()).ok()?;
        sizes.into_iter().map(start_of).collect::<Option<_>>().map(Memory::Views)
    }
}

impl Op for Split {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let (axis, mut shape) = (cx.axis(0, self.axis)?, cx.shape(0)?.to_vec());
        for (result, size) in self.part_sizes(cx, cx.result_count())?.into_iter().enumerate() {
            shape[axis] = size;
            cx.set_shape(result, shape.as_slice())?;
        }
        cx.move_elements(self, 0..1)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (input, axis) = input_and_axis(cx, self.axis)?;
        let mut start = 0;
        for result in 0..cx.result_count() {
            let end = start + cx.result_shape(result)?[axis];
            cx.set(result, narrow(input, axis, start..end)?)?;
            start = end;
        }
        Ok(())
    }

    fn memory(&self, node: &Typed) -> Memory {
        self.views(node).unwrap_or(Memory::Fresh)
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        let axis = cut.operands.axis(0, self.axis).ok()?;
        let sizes = self.part_sizes(&cut.operands, cut.result_count).ok()?;
        let (start, range) =
            (sizes[..cut.result].iter().sum::<Dim>().as_usize()?, cut.region.axis(axis));
        Some(
            cut.moved_from(
                cut.region.clone().with_axis(axis, start + range.start..start + range.end),
            ),
        )
    }
}
