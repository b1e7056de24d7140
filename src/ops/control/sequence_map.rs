//! Running a body on each tensor of a sequence.

use itertools::Itertools;

use super::expect_outputs;
use super::iteration::{collect_turn, seen_from_outside};
use crate::attribute::BodyIndex;
use crate::dim::Dim;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Reach, Run, Typed};
use crate::types::{Datum, Fact, Type};

/// Runs a body on the matching tensors of the operands that are sequences, and on the others as
/// they are. Gives a sequence for each output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SequenceMap {
    /// The body.
    pub body: BodyIndex,
}

impl Op for SequenceMap {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.forget_results();
        let input = |position| {
            cx.ty(position).map_or(Fact::default(), |ty| ty.element().unwrap_or(ty).clone().into())
        };
        let inputs = (0..cx.operand_count()).map(input).collect_vec();
        let outputs = cx.infer_body(self.body, &inputs, Reach::Maybe)?.outputs;
        expect_outputs(outputs.len(), cx.result_count())?;
        for (result, output) in outputs.iter().enumerate() {
            cx.set(result, Type::Sequence(seen_from_outside(cx, &output.ty).into()))?;
        }
        Ok(())
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let operands: Vec<&Datum> = (0..cx.operand_count()).map(|at| cx.datum(at)).try_collect()?;
        let lengths = operands.iter().filter_map(|operand| match operand {
            Datum::Sequence(items) => Some(items.len()),
            _ => None,
        });
        let lengths = lengths.dedup().collect_vec();
        let [length] = *lengths else {
            return Err(
                fault!(DimMismatch, "needs sequences of one length, not {lengths:?}").into()
            );
        };
        let mut collected = vec![Vec::new(); cx.result_count()];
        for index in 0..length {
            let input = |operand: &&Datum| match operand {
                Datum::Sequence(items) => items[index].clone().into(),
                other => Datum::clone(other),
            };
            let outputs =
                cx.machine()?.run_body(self.body, operands.iter().map(input).collect())?;
            collect_turn(&mut collected, &outputs)?;
        }
        collected.into_iter().enumerate().try_for_each(|(result, items)| cx.set(result, items))
    }

    fn multiplications(&self, _: &Typed) -> Option<Dim> {
        None
    }
}
