//! Running a body on each slice of some tensors.

use itertools::{Itertools, chain, izip};

use super::iteration::{Iteration, collect_turn, seen_from_outside, stacked, stacked_type};
use crate::attribute::BodyIndex;
use crate::dim::Dim;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Reach, Run, RunError, Stop, Typed, axis_within};
use crate::ops::lanes::{agreed, narrow, resized, slice_at};
use crate::tensor::Tensor;
use crate::types::{Datum, Fact, Type};

/// Takes states, then tensors to scan. The body takes the states and a slice of each of those, and
/// gives the next states and tensors to collect. The results are the last states and the collections.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scan {
    /// The body.
    pub body: BodyIndex,
    /// How each scanned operand is read. There is at least one.
    pub inputs: Vec<ScanAxis>,
    /// How each collection is written.
    pub outputs: Vec<ScanAxis>,
}

/// The axis along which a [`Scan`] reads or writes a tensor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ScanAxis {
    /// The axis.
    pub axis: i64,
    /// Whether the first turn is at its end.
    pub reverse: bool,
}

/// The type of the slices along `axis`, and their number.
fn sliced_type(ty: &Type, axis: i64) -> Result<(Type, Dim), Stop> {
    let Some(mut shape) = ty.shape().map(<[Dim]>::to_vec) else {
        return Ok((ty.clone(), Dim::UNKNOWN));
    };
    let count = shape.remove(axis_within(axis, shape.len())?);
    Ok((ty.with_shape(Some(shape.into())), count))
}

/// The types of the slices of several tensors, and their number, on which all must agree.
fn sliced_types<'a>(
    tensors: impl Iterator<Item = (&'a Type, i64)>,
) -> Result<(Vec<Type>, Dim), Stop> {
    let (mut slices, mut count) = (Vec::new(), Dim::UNKNOWN);
    for (ty, axis) in tensors {
        let (slice, own) = sliced_type(ty, axis)?;
        let differ =
            || fault!(DimMismatch, "scans {count} slices of one operand and {own} of another");
        count = agreed(&count, &own).ok_or_else(differ)?.clone();
        slices.push(slice);
    }
    Ok((slices, count))
}

fn operand_types(cx: &Infer, first: usize) -> Vec<Type> {
    (first..cx.operand_count()).map(|at| cx.ty(at).cloned().unwrap_or_default()).collect()
}

impl Scan {
    fn result_types(&self, cx: &mut Infer, mut states: Vec<Type>) -> Result<Vec<Type>, Stop> {
        let scanned = states.split_off(states.len().saturating_sub(self.inputs.len()));
        let (slices, turns) =
            sliced_types(scanned.iter().zip(self.inputs.iter().map(|read| read.axis)))?;
        let slices = slices.into_iter().map(Fact::from).collect_vec();
        let reach = if turns.is_positive_unless_empty() { Reach::Always } else { Reach::Maybe };
        let iteration =
            Iteration { body: self.body, reach, leading: &[], trailing: &slices, skipped: 0 };
        let (mut results, outputs) = iteration.settle(cx, states)?;
        for (output, write) in outputs[results.len()..].iter().zip(&self.outputs) {
            results.push(stacked_type(&seen_from_outside(cx, &output.ty), write.axis, &turns)?);
        }
        Ok(results)
    }

    fn results(&self, cx: &mut Run, operands: &[Tensor]) -> Result<Vec<Tensor>, RunError> {
        let (states, scanned) = operands.split_at(operands.len().saturating_sub(self.inputs.len()));
        let within = |(tensor, read): (&Tensor, &ScanAxis)| axis_within(read.axis, tensor.rank());
        let axes: Vec<usize> = scanned.iter().zip(&self.inputs).map(within).try_collect()?;
        let turns = scanned.first().ok_or(RunError::Incomplete)?.shape()[axes[0]];
        let (mut states, mut collected) = (states.to_vec(), vec![Vec::new(); self.outputs.len()]);
        for turn in 0..turns {
            let mut inputs = states.iter().cloned().map(Datum::from).collect_vec();
            for (tensor, &axis, read) in izip!(scanned, &axes, &self.inputs) {
                let index = if read.reverse { turns - 1 - turn } else { turn };
                inputs.push(slice_at(tensor, axis, index)?.into());
            }
            let outputs = cx.machine()?.run_body(self.body, inputs)?;
            let (next, items) =
                outputs.split_at_checked(states.len()).ok_or(RunError::Incomplete)?;
            let next = next.iter().map(|state| state.as_tensor().cloned());
            states = next.collect::<Option<_>>().ok_or(RunError::Incomplete)?;
            collect_turn(&mut collected, items)?;
        }
        for (mut items, write) in collected.into_iter().zip(&self.outputs) {
            if write.reverse {
                items.reverse();
            }
            states.push(stacked(cx, states.len(), &items, write.axis)?);
        }
        Ok(states)
    }
}

impl Op for Scan {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.forget_results();
        let results = self.result_types(cx, operand_types(cx, 0))?;
        results.into_iter().enumerate().try_for_each(|(result, ty)| cx.set(result, ty))
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let operands = cx.tensors()?.into_iter().cloned().collect_vec();
        let results = self.results(cx, &operands)?;
        results.into_iter().enumerate().try_for_each(|(result, tensor)| cx.set(result, tensor))
    }

    fn multiplications(&self, _: &Typed) -> Option<Dim> {
        None
    }
}

/// A [`Scan`] for each entry of a first axis that all operands and results have. An optional
/// operand before the others lists each entry's number of turns; collections are padded with zeros.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BatchedScan {
    /// The scan of one entry, which reads and writes along that entry's first axes.
    pub scan: Scan,
}

impl BatchedScan {
    /// The results for one entry's operands, of which only the first `turns` slices are scanned.
    fn entry_results(
        &self,
        cx: &mut Run,
        mut operands: Vec<Tensor>,
        turns: Option<i64>,
    ) -> Result<Vec<Tensor>, RunError> {
        let Some(turns) = turns else { return self.scan.results(cx, &operands) };
        let state_count = operands.len() - self.scan.inputs.len();
        let length = operands[state_count].shape()[0];
        let Some(turns) = usize::try_from(turns).ok().filter(|turns| (1..=length).contains(turns))
        else {
            return Err(fault!(OperandValue, "cannot scan {turns} of {length} slices")
                .operand(0)
                .into());
        };
        for scanned in &mut operands[state_count..] {
            *scanned = narrow(scanned, 0, 0..turns)?;
        }
        let mut results = self.scan.results(cx, &operands)?;
        for collected in &mut results[state_count..] {
            let zeros =
                Tensor::zeros(collected.dtype(), resized(collected.shape(), 0, length - turns))?;
            *collected = Tensor::concat(&[collected, &zeros], 0)?;
        }
        Ok(results)
    }
}

impl Op for BatchedScan {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.forget_results();
        let (lengths, operands) = (cx.ty(0).ok(), operand_types(cx, 1));
        let (mut entries, batch) = sliced_types(chain(&operands, lengths).map(|ty| (ty, 0)))?;
        entries.truncate(operands.len());
        for (result, ty) in self.scan.result_types(cx, entries)?.iter().enumerate() {
            cx.set(result, stacked_type(ty, 0, &batch)?)?;
        }
        Ok(())
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let lengths = cx.optional(0).map(Tensor::to_ints).transpose()?;
        let operands: Vec<&Tensor> =
            (1..cx.operand_count()).map(|at| cx.tensor(at)).try_collect()?;
        let mut collected = vec![Vec::new(); cx.result_count()];
        for entry in 0..operands[0].shape()[0] {
            let slices =
                operands.iter().map(|operand| slice_at(operand, 0, entry)).try_collect()?;
            let turns = lengths.as_ref().and_then(|lengths| lengths.get(entry).copied());
            for (list, tensor) in collected.iter_mut().zip(self.entry_results(cx, slices, turns)?) {
                list.push(tensor);
            }
        }
        for (result, items) in collected.iter().enumerate() {
            let tensor = stacked(cx, result, items, 0)?;
            cx.set(result, tensor)?;
        }
        Ok(())
    }

    fn multiplications(&self, _: &Typed) -> Option<Dim> {
        None
    }
}
