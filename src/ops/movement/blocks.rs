//! Trading channels for square blocks of pixels, in images whose channels come second.

use crate::diag::Fault;
use crate::dim::Dim;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Run, RunError};
use crate::types::Permutation;

/// How the pixels of a block and their channels lie along the deep axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockOrder {
    /// Each pixel's channels lie together.
    PixelMajor,
    /// Each channel's pixels lie together.
    ChannelMajor,
}

impl BlockOrder {
    /// From the deep image to `[batch, channel, row, row in block, column, column in block]`.
    fn spreading(self) -> Permutation {
        match self {
            Self::PixelMajor => Permutation::moving(6, 3, 1).then(&Self::ChannelMajor.spreading()),
            Self::ChannelMajor => {
                Permutation::moving(6, 4, 2).then(&Permutation::swapping(6, 4, 5))
            }
        }
    }
}

/// Spreads channels over blocks of pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DepthToSpace {
    /// The side of a block.
    pub block: usize,
    /// The order of the operand's channels.
    pub order: BlockOrder,
}

impl Op for DepthToSpace {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let ([batch, depth, height, width], block) = (cx.ranked(0)?, Dim::from(self.block));
        let channels = divided(&depth, &(&block * &block), 1)?;
        cx.set_shape(0, [batch, channels, height * &block, width * &block])
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (shape, spreading) = (cx.result_shape(0)?, self.order.spreading());
        let deep = spreading.inverse().apply(&in_blocks(&shape, self.block)?);
        cx.set(0, cx.tensor(0)?.reshaped(deep)?.transposed(spreading.axes())?.reshaped(shape)?)
    }
}

/// Gathers blocks of pixels into channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpaceToDepth {
    /// The side of a block.
    pub block: usize,
    /// The order of the result's channels.
    pub order: BlockOrder,
}

impl Op for SpaceToDepth {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let ([batch, channels, height, width], block) = (cx.ranked(0)?, Dim::from(self.block));
        let (rows, columns) = (divided(&height, &block, 2)?, divided(&width, &block, 3)?);
        cx.set_shape(0, [batch, channels * &block * &block, rows, columns])
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let input = cx.tensor(0)?;
        let blocks = input.reshaped(in_blocks(input.shape(), self.block)?)?;
        let deep = blocks.transposed(self.order.spreading().inverse().axes())?;
        cx.set(0, deep.reshaped(cx.result_shape(0)?)?)
    }
}

fn in_blocks(shape: &[usize], block: usize) -> Result<[usize; 6], RunError> {
    let &[batch, channels, height, width] = shape else { return Err(RunError::Incomplete) };
    Ok([batch, channels, height / block, block, width / block, block])
}

fn divided(size: &Dim, divisor: &Dim, axis: usize) -> Result<Dim, Fault> {
    if size.modulo(divisor).differs_unless_empty(&Dim::ZERO) {
        let fault =
            fault!(ElementCount, "needs a multiple of {divisor} on axis {axis}, not {size}");
        return Err(fault.dim(0, axis));
    }
    Ok(size.floor_div(divisor))
}
