//! Convolutions and pools.

use super::classes::{BFLOAT, BYTES, CLASSIC, FLOATS, NARROW_FLOATS, and_bfloat};
use crate::attribute::AttributeKind::Ints;
use crate::diag::Fault;
use crate::fault;
use crate::op::{Decode, Dialect, Draft, Entry};
use crate::ops::{
    CausalConv, Col2Im, Conv, ConvInteger, ConvTranspose, DeformConv, FilterLayout, GlobalPool,
    MaxUnpool, Padding, Pool, PoolKind, QLinearConv, Window,
};
use crate::types::Layout::ChannelsFirst;

pub(super) fn add(ops: &mut Dialect) {
    add_convolutions(ops);
    add_pools(ops);
    add_global_pools(ops);
    add_variants(ops);
}

fn add_variants(ops: &mut Dialect) {
    ops.add("DeformConv", 19.., "X: T, W: T, offset: T, B?: T, mask?: T -> Y: T")
        .with(and_bfloat(FLOATS, 22))
        .with(filtered)
        .default("offset_group", 1)
        .decode(|node| {
            Ok(DeformConv {
                conv: decode_conv(node)?,
                offset_groups: node.positive("offset_group")?,
            })
        });

    let ports = "input: T, weight: T, bias?: T, past_state?: T -> output: T, present_state: T";
    ops.add("CausalConvWithState", 27.., ports)
        .types("T", NARROW_FLOATS)
        .default("activation", "none")
        .default("dilation", 1)
        .during(29..)
        .decode(|node| {
            let activations = [("none", false), ("silu", true), ("swish", true)];
            let applies_silu = node.choice("activation", &activations)?;
            Ok(CausalConv { dilation: node.positive("dilation")?, applies_silu })
        });

    ops.add("MaxUnpool", 9.., "X: T, I: s64, output_shape?: s64 -> output: T")
        .with(and_bfloat(FLOATS, 22))
        .with(strided)
        .required("kernel_shape", Ints)
        .decode(|node| Ok(MaxUnpool { window: decode_window(node)? }));

    ops.add("Col2Im", 18.., "input: T, image_shape: s64, block_shape: s64 -> output: T")
        .types("T", CLASSIC | BFLOAT)
        .with(strided)
        .optional("dilations", Ints)
        .decode(|node| Ok(Col2Im { window: decode_window(node)? }));
}

fn add_convolutions(ops: &mut Dialect) {
    ops.add("Conv", 1.., "X: T, W: T, B?: T -> Y: T")
        .with(and_bfloat(FLOATS, 22))
        .with(convolution)
        .decode(decode_conv);
    ops.emits(|op: &Conv, cx| {
        let is_native = (op.layout, op.filter) == (ChannelsFirst, FilterLayout::Oihw);
        is_native
            .then(|| with_window(cx.node("Conv"), &op.window).with_unless("group", op.groups, 1))
    });

    ops.add("ConvInteger", 10.., "x: T1, w: T2, x_zero_point?: T1, w_zero_point?: T2 -> y: s32")
        .types("T1", BYTES)
        .types("T2", BYTES)
        .with(convolution)
        .decode(|node| decode_conv(node).map(ConvInteger));

    let ports = "x: T1, x_scale: f32, x_zero_point: T1, w: T2, w_scale: f32, w_zero_point: T2, \
                 y_scale: f32, y_zero_point: T3, B?: s32 -> y: T3";
    ops.add("QLinearConv", 10.., ports)
        .types("T1", BYTES)
        .types("T2", BYTES)
        .types("T3", BYTES)
        .with(convolution)
        .decode(|node| decode_conv(node).map(QLinearConv));

    ops.add("ConvTranspose", 1.., "X: T, W: T, B?: T -> Y: T")
        .with(and_bfloat(FLOATS, 22))
        .with(convolution)
        .optional("output_padding", Ints)
        .optional("output_shape", Ints)
        .decode(decode_conv_transpose);
    ops.emits(|op: &ConvTranspose, cx| {
        let node = with_window(cx.node("ConvTranspose"), &op.window)
            .with_unless("group", op.groups, 1)
            .with_unless("output_padding", &op.output_padding[..], &[])
            .with_unless("output_shape", &op.output_shape[..], &[]);
        ((op.layout, op.filter) == (ChannelsFirst, FilterLayout::Iohw)).then_some(node)
    });
}

fn add_pools(ops: &mut Dialect) {
    ops.add("MaxPool", 1.., "X: T -> Y: T, Indices?: s64@8")
        .with(|entry| pool(entry, 10, 10))
        .types_since(12, "T", BYTES)
        .default("storage_order", 0)
        .during(8..)
        .decode(|node| {
            let column_major_indices = node.get("storage_order")?;
            Ok(Pool { column_major_indices, ..decode_pool(node, PoolKind::Max)? })
        });
    ops.add("AveragePool", 7.., "X: T -> Y: T")
        .with(|entry| pool(entry, 10, 19))
        .default("count_include_pad", 0)
        .decode(|node| {
            decode_pool(node, PoolKind::Average { count_padding: node.get("count_include_pad")? })
        });
    ops.add("LpPool", 2.., "X: T -> Y: T")
        .with(|entry| pool(entry, 18, 18))
        .default("p", 2)
        .decode(|node| decode_pool(node, PoolKind::Lp(node.positive("p")?)));
    ops.emits(|op: &Pool, cx| {
        let node = match op.kind {
            PoolKind::Max => {
                cx.node("MaxPool").with_unless("storage_order", op.column_major_indices, false)
            }
            PoolKind::Average { count_padding } => {
                cx.node("AveragePool").with_unless("count_include_pad", count_padding, false)
            }
            PoolKind::Lp(order) => cx.node("LpPool").with_unless("p", order, 2),
        };
        (op.layout == ChannelsFirst).then(|| with_window(node, &op.window))
    });
}

fn add_global_pools(ops: &mut Dialect) {
    let global = |kind| GlobalPool { kind, layout: ChannelsFirst };
    ops.add("GlobalMaxPool", 1.., "X: T -> Y: T")
        .with(and_bfloat(FLOATS, 22))
        .op(global(PoolKind::Max));
    ops.add("GlobalAveragePool", 1.., "X: T -> Y: T")
        .with(and_bfloat(FLOATS, 22))
        .op(global(PoolKind::Average { count_padding: false }));
    ops.add("GlobalLpPool", 2.., "X: T -> Y: T")
        .with(and_bfloat(FLOATS, 22))
        .default("p", 2)
        .decode(move |node| Ok(global(PoolKind::Lp(node.positive("p")?))));
    ops.emits(|op: &GlobalPool, cx| match (op.layout, op.kind) {
        (ChannelsFirst, PoolKind::Lp(order)) => Some(cx.node("GlobalLpPool").with("p", order)),
        (ChannelsFirst, PoolKind::Average { .. }) => Some(cx.node("GlobalAveragePool")),
        _ => None,
    });
}

fn strided(entry: Entry<'_>) -> Entry<'_> {
    entry.optional("pads", Ints).optional("strides", Ints)
}

fn convolution(entry: Entry<'_>) -> Entry<'_> {
    filtered(entry).default("auto_pad", "NOTSET")
}

fn filtered(entry: Entry<'_>) -> Entry<'_> {
    strided(entry).optional("dilations", Ints).default("group", 1).optional("kernel_shape", Ints)
}

fn pool(entry: Entry<'_>, ceil_mode_since: i64, dilations_since: i64) -> Entry<'_> {
    strided(entry)
        .with(and_bfloat(FLOATS, 22))
        .default("auto_pad", "NOTSET")
        .required("kernel_shape", Ints)
        .default("ceil_mode", 0)
        .during(ceil_mode_since..)
        .optional("dilations", Ints)
        .during(dilations_since..)
}

fn list(node: &Decode, name: &str) -> Result<Vec<usize>, Fault> {
    Ok(node.optional(name)?.unwrap_or_default())
}

fn decode_window(node: &Decode) -> Result<Window, Fault> {
    let pads = list(node, "pads")?;
    if pads.len() % 2 != 0 {
        return Err(fault!(AttributeValue, "needs two `pads` for each axis, but gets {pads:?}"));
    }
    let (before, after) = pads.split_at(pads.len() / 2);
    let automatic = [
        ("NOTSET", None),
        ("VALID", Some(Padding::default())),
        ("SAME_UPPER", Some(Padding::SameUpper)),
        ("SAME_LOWER", Some(Padding::SameLower)),
    ];
    // Runtimes read an empty `auto_pad` as the default.
    let automatic = match node.optional("auto_pad")? {
        None | Some("") => None,
        Some(_) => node.choice("auto_pad", &automatic)?,
    };
    let explicit =
        || Padding::Explicit(before.iter().copied().zip(after.iter().copied()).collect());
    Ok(Window {
        kernel: list(node, "kernel_shape")?,
        strides: list(node, "strides")?,
        dilations: list(node, "dilations")?,
        padding: automatic.unwrap_or_else(explicit),
        ceil_mode: node.optional("ceil_mode")?.unwrap_or(false),
    })
}

fn with_window(node: Draft, window: &Window) -> Draft {
    let unless_ones = |node: Draft, name, list: &[usize]| {
        if list.iter().all(|&step| step == 1) { node } else { node.with(name, list) }
    };
    let node = node.with_unless("kernel_shape", &window.kernel[..], &[]);
    let node = unless_ones(node, "strides", &window.strides);
    let node = unless_ones(node, "dilations", &window.dilations);
    let node = node.with_unless("ceil_mode", window.ceil_mode, false);
    match &window.padding {
        padding if padding.is_none() => node,
        Padding::Explicit(pads) => {
            let (before, after): (Vec<usize>, Vec<usize>) = pads.iter().copied().unzip();
            node.with("pads", &[before, after].concat()[..])
        }
        Padding::SameUpper => node.with("auto_pad", "SAME_UPPER"),
        Padding::SameLower => node.with("auto_pad", "SAME_LOWER"),
    }
}

fn decode_conv(node: &Decode) -> Result<Conv, Fault> {
    let (window, groups) = (decode_window(node)?, node.positive("group")?);
    Ok(Conv { layout: ChannelsFirst, filter: FilterLayout::Oihw, window, groups })
}

fn decode_conv_transpose(node: &Decode) -> Result<ConvTranspose, Fault> {
    let Conv { layout, window, groups, .. } = decode_conv(node)?;
    let mut output_shape = list(node, "output_shape")?;
    // Runtimes also take a whole shape here, and skip its batch and channels.
    if node.rank(0).or(node.rank(1)) == Ok(output_shape.len()) && output_shape.len() > 2 {
        output_shape.drain(..2);
    }
    let (filter, output_padding) = (FilterLayout::Iohw, list(node, "output_padding")?);
    Ok(ConvTranspose { layout, filter, window, groups, output_padding, output_shape })
}

fn decode_pool(node: &Decode, kind: PoolKind) -> Result<Pool, Fault> {
    Ok(Pool::new(kind, ChannelsFirst, decode_window(node)?))
}
