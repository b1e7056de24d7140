//! Repeating elements.

use itertools::Itertools;

use crate::dim::Dim;
use crate::fault;
use crate::op::{Cut, Infer, Inferred, Memory, Op, Param, Piece, Ran, Run, Typed};
use crate::ops::broadcast::broadcast_shapes;
use crate::tensor::Tensor;

/// Broadcasts its operand with a shape.
#[derive(Clone, Debug, PartialEq)]
pub struct Expand {
    /// The shape. Where it has a 1, or no axis, the operand's dim stays.
    pub shape: Param,
}

impl Op for Expand {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let target = cx.dims(&self.shape)?;
        let shape = broadcast_shapes(&[(0, cx.shape(0)?), (1, &target)]).map_err(|mut fault| {
            // The target's dims are the elements of its operand.
            fault.blamed.retain(|blame| blame.operand == 0);
            if let Param::Operand(position) = self.shape { fault.operand(position) } else { fault }
        })?;
        cx.set_shape(0, shape)?;
        cx.move_elements(self, 0..1)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        cx.set(0, cx.tensor(0)?.broadcast_to(cx.result_shape(0)?)?)
    }

    fn memory(&self, node: &Typed) -> Memory {
        let count =
            |shape: Option<&[Dim]>| shape.map_or(Dim::UNKNOWN, |dims| dims.iter().product());
        let is_same = count(node.operands().shape(0).ok()).prove_eq(&count(node.result_shape(0)));
        if is_same.holds() { Memory::view_from(0) } else { Memory::Fresh }
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        let piece = cut.piece().reading(0, cut.region.broadcast_from(&cut.operand_sizes(0)?)?);
        Some(piece.computed_by(Self { shape: Param::sizes(cut.region.shape()) }))
    }
}

/// Lays copies of its operand side by side.
#[derive(Clone, Debug, PartialEq)]
pub struct Tile {
    /// The number of copies along each axis.
    pub repeats: Param,
}

impl Op for Tile {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let (shape, repeats) = match (cx.shape(0), cx.dims(&self.repeats)) {
            (Ok(shape), Ok(repeats)) => (shape, repeats),
            (Ok(shape), Err(_)) => return cx.set_rank(0, shape.len()),
            (Err(_), repeats) => return cx.set_rank(0, repeats?.len()),
        };
        if shape.len() != repeats.len() {
            let (count, rank) = (repeats.len(), shape.len());
            return Err(fault!(Rank, "has {count} repeats for {rank} axes").operand(0).into());
        }
        if let Some(count) =
            repeats.iter().find(|count| count.as_int().is_some_and(i64::is_negative))
        {
            return Err(fault!(OperandValue, "cannot make {count} copies").into());
        }
        cx.set_shape(0, shape.iter().zip(&*repeats).map(|(dim, count)| dim * count).collect_vec())?;
        cx.move_elements(self, 0..1)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (input, shape) = (cx.tensor(0)?, cx.result_shape(0)?);
        if shape.contains(&0) {
            return cx.set(0, Tensor::zeros(input.dtype(), shape)?);
        }
        let pairs = shape.iter().zip(input.shape()).flat_map(|(whole, &part)| [whole / part, part]);
        let strides = input.strides().into_iter().flat_map(|stride| [0, stride]).collect_vec();
        cx.set(0, input.strided(pairs.collect_vec(), 0, &strides)?.reshaped(shape)?)
    }
}
