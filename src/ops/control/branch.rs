//! Running one of two bodies.

use super::expect_outputs;
use crate::attribute::BodyIndex;
use crate::dim::Dim;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Reach, Run, Typed};
use crate::ops::lanes::expect_single;
use crate::types::{Contents, Fact};

/// Gives the outputs of the body that its operand, a single boolean, chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct If {
    /// The body for true.
    pub then_branch: BodyIndex,
    /// The body for false.
    pub else_branch: BodyIndex,
}

impl Op for If {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.forget_results();
        expect_single(cx, 0)?;
        let condition = cx.ints(0).ok().map(|condition| condition != [0]);
        let reach = |side| if condition == Some(side) { Reach::Always } else { Reach::Maybe };
        let then = cx.infer_body(self.then_branch, &[], reach(true))?;
        let otherwise = cx.infer_body(self.else_branch, &[], reach(false))?;
        expect_outputs(then.outputs.len(), cx.result_count())?;
        expect_outputs(otherwise.outputs.len(), cx.result_count())?;

        for (result, (a, b)) in then.outputs.into_iter().zip(otherwise.outputs).enumerate() {
            let Some(ty) = a.ty.join(&b.ty) else {
                let (a, b) = (a.ty, b.ty);
                let fault =
                    fault!(DtypeMismatch, "gives {a} from one branch and {b} from the other");
                return Err(fault.into());
            };
            let fact = match (condition, then.is_faulty, otherwise.is_faulty) {
                (Some(true), ..) => a,
                (Some(false), ..) => b,
                (None, false, true) => a.ty.into(),
                (None, true, false) => b.ty.into(),
                _ if a.contents == b.contents && a.ty == b.ty => a,
                _ => Fact { ty, contents: Contents::Unknown },
            };
            cx.set(result, fact)?;
        }
        Ok(())
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let body =
            if cx.tensor(0)?.to_ints()? == [0] { self.else_branch } else { self.then_branch };
        let outputs = cx.machine()?.run_body(body, Vec::new())?;
        outputs.into_iter().enumerate().try_for_each(|(result, datum)| cx.set(result, datum))
    }

    fn multiplications(&self, _: &Typed) -> Option<Dim> {
        None
    }
}
