//! Calling a function that the model defines.

use crate::attribute::BodyIndex;
use crate::dim::Dim;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Reach, Run, Typed};
use crate::types::Fact;

const EXPANSION: BodyIndex = BodyIndex(0);

/// Runs the node's expansion, which has an input for each operand that is present.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call;

impl Op for Call {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.forget_results();
        let inputs: Vec<Fact> =
            cx.present().map(|position| cx.fact(position).cloned()).collect::<Result<_, _>>()?;
        let outputs = cx.infer_body(EXPANSION, &inputs, Reach::Always)?.outputs;
        if cx.result_count() > outputs.len() {
            return Err(fault!(
                BodyInterface,
                "has {} results, but its function gives {}",
                cx.result_count(),
                outputs.len()
            )
            .into());
        }
        outputs.into_iter().enumerate().try_for_each(|(result, fact)| cx.set(result, fact))
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let inputs = (0..cx.operand_count())
            .filter_map(|position| cx.datum(position).ok().cloned())
            .collect();
        let outputs = cx.machine()?.run_body(EXPANSION, inputs)?;
        outputs.into_iter().enumerate().try_for_each(|(result, datum)| cx.set(result, datum))
    }

    fn multiplications(&self, _: &Typed) -> Option<Dim> {
        None
    }
}
