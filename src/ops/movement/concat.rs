//! Joining tensors along an axis.

use itertools::Itertools;

use crate::dim::Dim;
use crate::op::{Cut, Form, Infer, Inferred, Memory, Op, Piece, Ran, Run, Stop, Typed};
use crate::ops::lanes::{agreed, expect_same_dims, input_and_axis};
use crate::tensor::Tensor;

/// Joins operands that differ only in their size along `axis`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Concat {
    /// The axis.
    pub axis: i64,
}

impl Concat {
    /// Where each operand starts in the result, if each lies there in one run.
    fn embedding(&self, node: &Typed) -> Option<Memory> {
        let operands = node.operands();
        let axis = operands.axis(0, self.axis).ok()?;
        if node.result_shape(0)?[..axis].iter().any(|dim| *dim != 1) {
            return None;
        }
        let mut end = 0_usize;
        let start_of = |position| {
            let start = end;
            end = end.checked_add(operands.ty(position).ok()?.element_count()?)?;
            Some(start)
        };
        (0..operands.operand_count()).map(start_of).collect::<Option<_>>().map(Memory::Embeds)
    }
}

impl Op for Concat {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, cx.present().find_map(|position| cx.dtype(position).ok()));
        let first =
            cx.present().find(|&position| cx.shape(position).is_ok()).ok_or(Stop::Unknown)?;
        let axis = cx.axis(first, self.axis)?;
        let mut shape = cx.shape(first)?.to_vec();
        // The operand from which each dim of `shape` comes.
        let mut sources = vec![first; shape.len()];
        shape[axis] = Dim::ZERO;
        for position in cx.present() {
            let Ok(part) = cx.shape(position) else {
                shape[axis] = Dim::UNKNOWN;
                continue;
            };
            for &source in sources.iter().dedup() {
                expect_same_dims(cx, [source, position], Some(axis))?;
            }
            shape[axis] = &shape[axis] + &part[axis];
            for other in (0..part.len()).filter(|&other| other != axis) {
                if agreed(&shape[other], &part[other]) != Some(&shape[other]) {
                    (shape[other], sources[other]) = (part[other].clone(), position);
                }
            }
        }
        cx.set_shape(0, shape)?;
        cx.move_elements(self, 0..cx.operand_count())
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (_, axis) = input_and_axis(cx, self.axis)?;
        cx.set(0, Tensor::concat(&cx.tensors()?, axis)?)
    }

    fn memory(&self, node: &Typed) -> Memory {
        self.embedding(node).unwrap_or(Memory::Fresh)
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        let axis = cut.operands.axis(0, self.axis).ok()?;
        let (mut piece, wanted, mut start) = (cut.piece(), cut.region.axis(axis), 0);
        for need in &mut piece.needs {
            let size = need.as_ref()?.axis(axis).len();
            let [first, end] =
                [wanted.start, wanted.end].map(|index| index.saturating_sub(start).min(size));
            *need = (first < end).then(|| cut.region.clone().with_axis(axis, first..end));
            start += size;
        }
        Some(Piece { form: Form::Joined(axis), ..piece })
    }
}
