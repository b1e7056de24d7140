//! Ops that rearrange blocks, sequences and bits.

use super::classes::*;
use super::code_of;
use crate::attribute::AttributeKind::{Int, Ints};
use crate::diag::Fault;
use crate::dtype::DataType::U8;
use crate::fault;
use crate::op::{Decode, Dialect, Draft, Entry};
use crate::ops::{
    BlockOrder, CenterCropPad, DepthToSpace, Pack, Packing, ReverseSequence, SpaceToDepth, Unpack,
};

const BLOCK_ORDERS: [(&str, BlockOrder); 2] =
    [("DCR", BlockOrder::PixelMajor), ("CRD", BlockOrder::ChannelMajor)];

pub(super) fn add(ops: &mut Dialect) {
    add_blocks(ops);
    add_packing(ops);

    ops.add("CenterCropPad", 18.., "input_data: T, shape: s32|s64 -> output_data: T")
        .types("T", CLASSIC | BFLOAT)
        .optional("axes", Ints)
        .decode(|node| Ok(CenterCropPad { axes: node.param("axes", 2) }));
    ops.emits(|op: &CenterCropPad, cx| {
        cx.ints_param(cx.node_with_first("CenterCropPad", 2), &op.axes, "axes", i64::MAX)
    });

    ops.add("ReverseSequence", 10.., "input: T, sequence_lens: s64 -> Y: T")
        .with(and_bfloat(CLASSIC, 28))
        .default("batch_axis", 1)
        .default("time_axis", 0)
        .decode(|node| match (node.get("batch_axis")?, node.get("time_axis")?) {
            (batch_axis, time_axis) if batch_axis + time_axis == 1_usize => {
                Ok(ReverseSequence { batch_axis, time_axis })
            }
            (batch, time) => {
                Err(fault!(Axis, "needs the axes 0 and 1, but gets {batch} and {time}"))
            }
        });
    ops.emits(|op: &ReverseSequence, cx| {
        Some(
            cx.node("ReverseSequence")
                .with("batch_axis", op.batch_axis)
                .with("time_axis", op.time_axis),
        )
    });
}

fn add_blocks(ops: &mut Dialect) {
    fn entry<'d>(ops: &'d mut Dialect, name: &'static str, mode_since: i64) -> Entry<'d> {
        let entry = ops.add(name, 1.., "input: T -> output: T").with(and_bfloat(CLASSIC, 13));
        entry.required("blocksize", Int).default("mode", "DCR").during(mode_since..)
    }
    fn with_blocks(node: Draft, block: usize, order: BlockOrder) -> Option<Draft> {
        Some(node.with("blocksize", block).with_unless(
            "mode",
            word_for(&BLOCK_ORDERS, order)?,
            "DCR",
        ))
    }
    entry(ops, "DepthToSpace", 11).decode(|node| {
        Ok(DepthToSpace {
            block: node.positive("blocksize")?,
            order: node.choice("mode", &BLOCK_ORDERS)?,
        })
    });
    entry(ops, "SpaceToDepth", 28).decode(|node| {
        Ok(SpaceToDepth {
            block: node.positive("blocksize")?,
            order: node.choice("mode", &BLOCK_ORDERS)?,
        })
    });
    ops.emits(|op: &DepthToSpace, cx| with_blocks(cx.node("DepthToSpace"), op.block, op.order));
    ops.emits(|op: &SpaceToDepth, cx| with_blocks(cx.node("SpaceToDepth"), op.block, op.order));
}

fn add_packing(ops: &mut Dialect) {
    fn attributes(entry: Entry<'_>) -> Entry<'_> {
        entry
            .default("axis", -1)
            .optional("bits", Int)
            .optional("radix", Int)
            .optional("group_size", Int)
    }
    fn with_packing(node: Draft, axis: i64, packing: Packing) -> Draft {
        let node = node.with("axis", axis).with("radix", packing.radix() as i64);
        node.with("group_size", i64::from(packing.group_size()))
    }
    ops.add("Pack", 29.., "X: u8 -> Y: u8|u32").with(attributes).default("output_type", 2).decode(
        |node| {
            let word = dtype_attribute(node, "output_type")?.unwrap_or(U8);
            Ok(Pack { axis: node.get("axis")?, packing: packing(node)?, word })
        },
    );
    ops.add("Unpack", 29.., "X: u8|u32, count: s64 -> Y: u8")
        .with(attributes)
        .decode(|node| Ok(Unpack { axis: node.get("axis")?, packing: packing(node)? }));
    ops.emits(|op: &Pack, cx| {
        Some(
            with_packing(cx.node("Pack"), op.axis, op.packing)
                .with("output_type", code_of(op.word)),
        )
    });
    ops.emits(|op: &Unpack, cx| Some(with_packing(cx.node("Unpack"), op.axis, op.packing)));
}

fn packing(node: &Decode) -> Result<Packing, Fault> {
    let size = |name| node.optional::<usize>(name);
    let packing = match (size("bits")?, size("radix")?, size("group_size")?) {
        (Some(bits @ 1..=8), None, None) => Packing::new(1 << bits, 1),
        (None, Some(radix), Some(group_size)) => Packing::new(radix as u64, group_size as u32),
        _ => None,
    };
    packing.ok_or_else(|| {
        fault!(
            AttributeValue,
            "needs 1 to 8 `bits`, or a `radix` and a `group_size` that fit 63 bits"
        )
    })
}
