//! Reading a tensor's dims as data.

use crate::dim::Dim;
use crate::dtype::DataType;
use crate::op::{Infer, Inferred, Op, Ran, Run};

/// Lists its operand's dims from axis `start` up to `end`. Negative axes count from the end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ShapeOf {
    /// The first axis.
    pub start: i64,
    /// The axis after the last, if not all that follow are wanted.
    pub end: Option<i64>,
}

impl ShapeOf {
    /// The axes that it lists of an operand of `rank`.
    pub fn axes(&self, rank: usize) -> std::ops::Range<usize> {
        let rank = rank as i64;
        let clamped = |axis: i64| if axis < 0 { axis + rank } else { axis }.clamp(0, rank) as usize;
        let start = clamped(self.start);
        start..clamped(self.end.unwrap_or(rank)).max(start)
    }
}

impl Op for ShapeOf {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, DataType::S64);
        let Ok(shape) = cx.shape(0) else { return cx.set_rank(0, 1) };
        let dims = &shape[self.axes(shape.len())];
        cx.set_shape(0, [Dim::from(dims.len())])?;
        cx.set_elements(0, dims.to_vec())
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let shape = cx.tensor(0)?.shape();
        cx.set_elements(0, shape[self.axes(shape.len())].iter().map(|&size| size as i64).collect())
    }
}

/// Counts its operand's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size;

impl Op for Size {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, DataType::S64);
        cx.set_rank(0, 0)?;
        cx.set_elements(0, vec![cx.shape(0)?.iter().product()])
    }

    fn run(&self, cx: &mut Run) -> Ran {
        cx.set_elements(0, vec![cx.tensor(0)?.len() as i64])
    }
}
