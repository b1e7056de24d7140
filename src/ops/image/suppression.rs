//! Choosing the best of boxes that overlap.

use crate::dim::Dim;
use crate::dtype::DataType;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Run, RunError, Typed};
use crate::ops::lanes::expect_single;
use crate::ops::support::{agreed, expect_shape, optional_values};
use crate::tensor::Tensor;

/// Keeps boxes, from the best down, unless they overlap a kept one too much. The operands are the
/// boxes and their scores, then optionally the most boxes for a class, the bound on overlap, and
/// the bound on scores. Each row of the result is a sample, a class and a box.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NonMaxSuppression {
    /// Whether a box is its centre and its size. Otherwise it is two opposite corners.
    pub centered_boxes: bool,
}

/// The lower and the upper bound on each axis.
type Bounds = [(f32, f32); 2];

impl NonMaxSuppression {
    fn bounds(&self, numbers: &[f32; 4]) -> Bounds {
        [(numbers[0], numbers[2]), (numbers[1], numbers[3])].map(|(a, b)| {
            match self.centered_boxes {
                true => (a - b / 2.0, a + b / 2.0),
                false => (a.min(b), a.max(b)),
            }
        })
    }
}

/// The area of the intersection over that of the union.
fn overlap(a: &Bounds, b: &Bounds) -> f32 {
    let area =
        |bounds: &Bounds| bounds.iter().map(|(low, high)| (high - low).max(0.0)).product::<f32>();
    let shared = area(&[0, 1].map(|axis| (a[axis].0.max(b[axis].0), a[axis].1.min(b[axis].1))));
    if shared > 0.0 { shared / (area(a) + area(b) - shared) } else { 0.0 }
}

impl Op for NonMaxSuppression {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, DataType::S64);
        expect_shape(cx, 0, "boxes", &[Dim::UNKNOWN, Dim::UNKNOWN, 4.into()])?;
        cx.ranked::<3>(1)?;
        agreed(cx, "batch sizes", (0, 0), (1, 0))?;
        agreed(cx, "numbers of boxes", (0, 1), (1, 2))?;
        (2..5).try_for_each(|position| expect_single(cx, position))?;
        cx.set_shape(0, [Dim::UNKNOWN, 3.into()])
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let &[_, classes, count] = cx.tensor(1)?.shape() else { return Err(RunError::Incomplete) };
        let most = optional_values::<i64>(cx, 2)?.map_or(0, |most| most[0].max(0) as usize);
        let most_overlap = optional_values::<f32>(cx, 3)?.map_or(0.0, |bound| bound[0]);
        let least_score = optional_values::<f32>(cx, 4)?.map(|bound| bound[0]);
        if !(0.0..=1.0).contains(&most_overlap) {
            let fault =
                fault!(OperandValue, "needs an overlap from 0 to 1, but gets {most_overlap}");
            return Err(fault.operand(3).into());
        }
        let boxes = cx.tensor(0)?.view::<f32>()?;
        let boxes: Vec<Bounds> =
            boxes.as_chunks().0.iter().map(|numbers| self.bounds(numbers)).collect();
        let mut rows = Vec::new();
        for (index, scores) in cx.tensor(1)?.view::<f32>()?.chunks(count.max(1)).enumerate() {
            let (sample, class) = (index / classes, index % classes);
            let boxes = &boxes[sample * count..];
            let is_candidate = |&at: &usize| least_score.is_none_or(|least| scores[at] > least);
            let mut candidates: Vec<usize> = (0..count).filter(is_candidate).collect();
            candidates.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
            let mut kept: Vec<usize> = Vec::new();
            for candidate in candidates {
                let is_apart =
                    |&other: &usize| overlap(&boxes[candidate], &boxes[other]) <= most_overlap;
                if kept.len() < most && kept.iter().all(is_apart) {
                    kept.push(candidate);
                }
            }
            rows.extend(
                kept.into_iter().flat_map(|at| [sample, class, at].map(|index| index as i64)),
            );
        }
        cx.set(0, Tensor::new([rows.len() / 3, 3], rows)?)
    }

    fn steps(&self, node: &Typed) -> Option<usize> {
        let scores = node.operands().ty(1).ok()?;
        scores.element_count()?.checked_mul(scores.shape()?.last()?.as_usize()?)
    }
}
