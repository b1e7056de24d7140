//! Ops that rearrange all of their operand's elements, or say what shape it has.

use std::sync::Arc;

use itertools::Itertools;

use super::define::{
    Decoded, define, dtype_option, index_list, moved, moving, plain, settled, single, spell,
};
use super::slicing::{border, zero_of};
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::fault;
use crate::op::{Decode, Dialect, Draft, Emit, Operands, Param, Stop};
use crate::ops::{
    BlockOrder, Cast, Declared, DepthToSpace, Pad, PadMode, Recipe, Reshape, ShapeOf, Size,
    SpaceToDepth, Squeeze, Transpose, Unsqueeze,
};
use crate::types::Layout::{self, ChannelsFirst, ChannelsLast};
use crate::types::Permutation;

pub(super) fn add(ops: &mut Dialect) {
    define(ops, "RESHAPE", "input: T, shape?: I -> output: T", reshape);
    spell(ops, emit_reshape);
    define(ops, "SQUEEZE", "input: T -> output: T", |node| {
        let axes = node.optional::<Vec<i64>>("squeeze_dims")?.filter(|axes| !axes.is_empty());
        moved(node, Arc::new(Squeeze { axes: axes.map_or(Param::Absent, Param::ints) }))
    });
    define(ops, "EXPAND_DIMS", "input: T, axis: I -> output: T", |node| {
        let core = settled(node, |operands| {
            Ok(Arc::new(Unsqueeze { axes: Param::ints([single(operands, 1)?]) }))
        });
        moved(node, core?)
    });

    define(ops, "TRANSPOSE", "input: T, perm: I -> output: T", |node| {
        let core = settled(node, |operands| {
            let axes = operands.axes(1, operands.constant(1)?.len())?;
            Ok(Arc::new(Transpose { permutation: Permutation::new(axes) }))
        });
        moved(node, core?)
    });
    spell(ops, |op: &Transpose, cx| {
        let axes = op.permutation.as_ref()?.axes().iter().map(|&axis| axis as i64).collect_vec();
        (axes.len() <= 5).then_some(moving(cx, "TRANSPOSE").operand(&index_list(&axes)?))
    });

    define(ops, "SHAPE", "input: T -> output: s32|s64", |node| {
        let dtype = dtype_option(node, "out_type").ok().filter(|dtype| dtype.is_integer());
        let cast = Cast::new(dtype.unwrap_or(DataType::S32));
        plain(Recipe::new(1).then(ShapeOf { start: 0, end: None }).then(cast))
    });
    define(ops, "RANK", "input: T -> output: s32", |_| {
        let shape = Recipe::new(1).then(ShapeOf { start: 0, end: None });
        plain(shape.then(Size).then(Cast::new(DataType::S32)))
    });
    add_blocks(ops);
}

/// The shape is a vector operand, or else an option, or else that of the result's tensor.
fn reshape(node: &Decode) -> Decoded {
    let declared = || node.declared_result(0)?.sizes().map(Param::sizes);
    let target = match node.optional::<&[i64]>("new_shape")? {
        _ if node.rank(1) == Ok(1) => Some(Param::Operand(1)),
        // Old converters spell a scalar so.
        Some([0]) => Some(Param::ints([])),
        Some(sizes @ [_, ..]) => Some(Param::ints(sizes.iter().copied())),
        _ => declared().or((!node.has(1)).then(|| Param::ints([]))),
    };
    match target {
        Some(target) => moved(node, Arc::new(Reshape { target, zero_copies: false })),
        None => plain(Declared::of(node)),
    }
}

fn emit_reshape(op: &Reshape, cx: &Emit) -> Option<Draft> {
    let target = match cx.ints(&op.target) {
        Ok(sizes) => {
            let size = |(axis, &size): (usize, &i64)| match size {
                0 if op.zero_copies => cx.shape(0).ok()?.get(axis)?.as_int(),
                size => Some(size),
            };
            index_list(&sizes.iter().enumerate().map(size).collect::<Option<Vec<_>>>()?)?
        }
        Err(_) if op.zero_copies => return None,
        Err(_) => op.target.clone(),
    };
    Some(moving(cx, "RESHAPE").operand(&target))
}

fn add_blocks(ops: &mut Dialect) {
    let reorder = |from: Layout, to| Transpose::new(from.permutation_to(to, 4));
    for (name, spreads) in [("DEPTH_TO_SPACE", true), ("SPACE_TO_DEPTH", false)] {
        define(ops, name, "input: T -> output: T", move |node| {
            let (block, order) = (node.positive("block_size")?, BlockOrder::PixelMajor);
            let recipe = Recipe::new(1).then(reorder(ChannelsLast, ChannelsFirst));
            let recipe = match spreads {
                true => recipe.then(DepthToSpace { block, order }),
                false => recipe.then(SpaceToDepth { block, order }),
            };
            moved(node, Arc::new(recipe.then(reorder(ChannelsFirst, ChannelsLast))))
        });
    }
    define(
        ops,
        "SPACE_TO_BATCH_ND",
        "input: T, block_shape: s32, paddings: s32 -> output: T",
        |node| {
            let fill = zero_of(node);
            moved(
                node,
                settled(node, move |operands| Ok(Arc::new(space_to_batch(operands, &fill)?)))?,
            )
        },
    );
    define(
        ops,
        "BATCH_TO_SPACE_ND",
        "input: T, block_shape: s32, crops: s32 -> output: T",
        |node| moved(node, settled(node, |operands| Ok(Arc::new(batch_to_space(operands)?)))?),
    );
}

/// The sizes of a feature map and of its blocks, and the margins of its spatial axes.
struct Blocks {
    spatial: Vec<i64>,
    channels: i64,
    block: Vec<i64>,
    margins: Vec<i64>,
}

impl Blocks {
    fn read(operands: &Operands) -> Result<Self, Stop> {
        let (block, margins) = (operands.ints(1)?, border(operands, 2)?);
        let shape = operands.shape(0)?;
        if !(1..=2).contains(&block.len())
            || shape.len() != block.len() + 2
            || margins.len() != 2 * block.len()
        {
            let fault = fault!(
                Rank,
                "needs a block size and two margins for each of one or two spatial axes"
            );
            return Err(fault.operand(0).operand(1).into());
        }
        if block.iter().any(|&size| size < 1) {
            return Err(fault!(OperandValue, "needs positive block sizes, but gets {block:?}")
                .operand(1)
                .into());
        }
        let size = |dim: &Dim| dim.as_int().filter(|&size| size <= i32::MAX.into());
        let mut spatial: Vec<i64> =
            shape[1..].iter().map(size).collect::<Option<_>>().ok_or(Stop::Unknown)?;
        let channels = spatial.pop().ok_or(Stop::Unknown)?;
        Ok(Self { spatial, channels, block, margins })
    }

    /// The axes of `[batch, rows, block, columns, block, channels]`, with those of blocks first.
    fn blocks_first(&self) -> Permutation {
        let count = self.block.len();
        let (blocks, places) =
            ((1..=count).map(|axis| 2 * axis), (0..=count).map(|axis| 2 * axis + 1));
        Permutation::new(blocks.chain([0]).chain(places)).expect("each axis is named once")
    }

    /// Reshapes to `before`, any batch, `after` and the channels.
    fn reshape(&self, before: &[i64], after: impl Iterator<Item = i64>) -> Reshape {
        let sizes = before.iter().copied().chain([-1]).chain(after).chain([self.channels]);
        Reshape { target: Param::ints(sizes), zero_copies: false }
    }

    fn margins(&self, sign: i64, value: Param) -> Pad {
        let pads = Param::ints(self.margins.iter().map(|width| sign * width));
        Pad { pads, value, axes: Param::sizes(1..=self.block.len()), mode: PadMode::Constant }
    }
}

fn space_to_batch(operands: &Operands, fill: &Param) -> Result<Recipe, Stop> {
    let blocks = Blocks::read(operands)?;
    let count = blocks.block.len();
    let padded =
        |axis: usize| blocks.spatial[axis] + blocks.margins[axis] + blocks.margins[count + axis];
    if let Some(axis) = (0..count).find(|&axis| padded(axis) % blocks.block[axis] != 0) {
        let fault = fault!(
            ElementCount,
            "cannot cut {} into blocks of {}",
            padded(axis),
            blocks.block[axis]
        );
        return Err(fault.dim(0, axis + 1).into());
    }
    let places = || (0..count).map(|axis| padded(axis) / blocks.block[axis]);
    Ok(Recipe::new(1)
        .then(blocks.margins(1, fill.clone()))
        .then(blocks.reshape(&[], places().interleave(blocks.block.iter().copied())))
        .then(Transpose::new(blocks.blocks_first()))
        .then(blocks.reshape(&[], places())))
}

fn batch_to_space(operands: &Operands) -> Result<Recipe, Stop> {
    let blocks = Blocks::read(operands)?;
    let spread = blocks.spatial.iter().zip(&blocks.block).map(|(size, block)| size * block);
    Ok(Recipe::new(1)
        .then(blocks.reshape(&blocks.block, blocks.spatial.iter().copied()))
        .then(Transpose::new(blocks.blocks_first().inverse()))
        .then(blocks.reshape(&[], spread))
        .then(blocks.margins(-1, Param::Absent)))
}
