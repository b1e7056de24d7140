//! Reordering axes.

use crate::fault;
use crate::op::{Cut, Infer, Inferred, Memory, Op, Piece, Ran, Run, Stop, Typed};
use crate::types::Permutation;

/// Reorders its operand's axes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transpose {
    /// The new order. `None` reverses the axes of an operand whose rank is not known.
    pub permutation: Option<Permutation>,
}

impl Transpose {
    /// Reorders axes by `permutation`.
    pub fn new(permutation: Permutation) -> Self {
        Self { permutation: Some(permutation) }
    }

    fn permutation(&self, rank: usize) -> Permutation {
        self.permutation.clone().unwrap_or_else(|| Permutation::reversed(rank))
    }
}

impl Op for Transpose {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let Ok(shape) = cx.shape(0) else {
            return cx.set_rank(0, self.permutation.as_ref().ok_or(Stop::Unknown)?.rank());
        };
        let permutation = self.permutation(shape.len());
        if permutation.rank() != shape.len() {
            let fault = fault!(
                Rank,
                "permutes {} axes, but its operand has {}",
                permutation.rank(),
                shape.len()
            );
            return Err(fault.operand(0).into());
        }
        cx.set_shape(0, permutation.apply(shape))?;
        cx.move_elements(self, 0..1)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let input = cx.tensor(0)?;
        cx.set(0, input.transposed(self.permutation(input.rank()).axes())?)
    }

    /// Moving only axes of size 1 moves no element.
    fn memory(&self, node: &Typed) -> Memory {
        let Ok(shape) = node.operands().shape(0) else { return Memory::Fresh };
        let keeps_order = self
            .permutation(shape.len())
            .axes()
            .iter()
            .filter(|&&axis| shape[axis] != 1)
            .is_sorted();
        if keeps_order { Memory::view_from(0) } else { Memory::Fresh }
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        let permutation = self.permutation(cut.rank());
        let ranges = permutation.axes().iter().zip(cut.region.axes());
        Some(ranges.fold(cut.piece(), |piece, (&axis, range)| piece.narrowing(0, axis, range)))
    }
}
