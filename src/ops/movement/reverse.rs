//! Reversing the filled part of each sequence in a batch.

use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Run};
use crate::ops::lanes::{Lanes, agreed};

/// Reverses the first steps of each sequence, as many as its second operand lists for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReverseSequence {
    /// The axis that counts sequences.
    pub batch_axis: usize,
    /// The axis that counts steps, which is another.
    pub time_axis: usize,
}

impl Op for ReverseSequence {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let [lengths] = cx.ranked(1)?;
        let shape = cx.shape_of_at_least(0, self.batch_axis.max(self.time_axis) + 1)?;
        let batch = &shape[self.batch_axis];
        if agreed(batch, &lengths).is_none() {
            let fault = fault!(DimMismatch, "has {lengths} lengths for {batch} sequences");
            return Err(fault.dim(0, self.batch_axis).dim(1, 0).into());
        }
        cx.copy_shape(0, 0)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (input, lengths) = (cx.tensor(0)?, cx.tensor(1)?.to_ints()?);
        let [batch, time] =
            [self.batch_axis, self.time_axis].map(|axis| Lanes::along(input.shape(), axis));
        if let Some(length) = lengths.iter().find(|length| !(0..=time.len as i64).contains(length))
        {
            let fault = fault!(IndexOutOfRange, "cannot reverse {length} of {} steps", time.len);
            return Err(fault.operand(1).into());
        }
        let run_len = batch.inner.min(time.inner);
        let source = |place: usize| {
            let length = lengths[place / batch.inner % batch.len] as usize;
            match place / time.inner % time.len {
                step if step < length => {
                    place - step * time.inner + (length - 1 - step) * time.inner
                }
                _ => place,
            }
        };
        let starts: Vec<usize> = (0..input.len()).step_by(run_len.max(1)).map(source).collect();
        cx.set(0, input.take(starts, run_len, input.shape())?)
    }
}
