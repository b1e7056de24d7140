//! Passing a value on unchanged.

use crate::op::{Cut, Infer, Inferred, Memory, Op, Piece, Ran, Run, Typed};

/// Gives its operand, of any kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity;

impl Op for Identity {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set(0, cx.fact(0)?.clone())
    }

    fn run(&self, cx: &mut Run) -> Ran {
        cx.set(0, cx.datum(0)?.clone())
    }

    fn memory(&self, _: &Typed) -> Memory {
        Memory::view_from(0)
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        Some(cut.moved_from(cut.region.clone()))
    }
}
