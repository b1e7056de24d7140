//! Ops that are like another, with a reservation.

use crate::dim::Dim;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Run, RunError, Typed};

/// An op with a feature that leaves its types alone, but that its kernel does not cover.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Uncovered<T> {
    pub op: T,
    pub feature: &'static str,
}

impl<T: Op> Op for Uncovered<T> {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        self.op.infer(cx)
    }

    fn run(&self, _: &mut Run) -> Ran {
        Err(RunError::Unsupported(self.feature.into()))
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        self.op.multiplications(node)
    }
}

/// An op that runtimes accept in a domain whose specification lacks it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Unofficial<T>(pub T);

impl<T: Op> Op for Unofficial<T> {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.warn(fault!(
            BendsSpecification,
            "is not part of its domain, but runtimes accept it there"
        ));
        self.0.infer(cx)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        self.0.run(cx)
    }
}
