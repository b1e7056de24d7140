//! Folding a Pad into the window of the node that reads it.

use std::sync::Arc;

use crate::ir::{Node, Value, ValueId, View};
use crate::op::Param;
use crate::ops::{
    Conv, FilterLayout, Pad, PadMode, Padding, Pool, PoolKind, Unary, Window, run_on,
};
use crate::passes::matching::has_filled_samples;
use crate::rewrite::{Patch, Rewrite, Rules};
use crate::tensor::Tensor;
use crate::types::Layout;

pub fn pads() -> Rules {
    Rules::new(
        "pads",
        "Folds a Pad into the Conv or pool that reads it, where that pads with the same value.",
    )
    .needs::<Pad>()
    .on_any(pad_in_conv)
    .on(pad_in_pool)
}

/// A window that also does the padding before it.
struct Widened<'m> {
    source: Value<'m>,
    window: Window,
    /// What the Pad filled in.
    fill: f64,
}

fn widen<'m>(
    reader: Node<'m>,
    window: &Window,
    layout: Layout,
    patch: &mut Patch,
) -> Option<Widened<'m>> {
    let pad = reader.operand(0)?.producer::<Pad>()?;
    let typed = pad.node.typed();
    let amounts = pad.resolve(&typed.operands()).ok()?;
    let spatial = layout.spatial_axes(amounts.len());
    patch.require(pad.mode == PadMode::Constant, "the Pad does not fill in a constant")?;
    let fill = if pad.value.is_present() {
        *typed.operands().floats(&pad.value).ok()?.first()?
    } else {
        0.0
    };
    let Some(added) = amounts
        .iter()
        .map(|(before, after)| before.as_usize().zip(after.as_usize()))
        .collect::<Option<Vec<_>>>()
    else {
        return patch.refuse("the Pad crops, or its amounts are not fixed");
    };
    patch.require(
        added.iter().enumerate().all(|(axis, amount)| spatial.contains(&axis) || *amount == (0, 0)),
        "the Pad adds to the batch or the channels",
    )?;
    let sum = |(axis, (before, after)): (usize, &(usize, usize))| {
        window.padding.explicit(axis).map(|own| (own.0 + before, own.1 + after))
    };
    let Some(total) = added[spatial].iter().enumerate().map(sum).collect::<Option<Vec<_>>>() else {
        return patch.refuse("the node works out its padding from the size of its input");
    };
    Some(Widened {
        source: pad.input(),
        window: Window { padding: Padding::Explicit(total), ..window.clone() },
        fill,
    })
}

/// Trades multiplications for memory, so it is not among the standard passes.
pub fn wider_kernels() -> Rules {
    Rules::new(
        "wider-kernels",
        "Adds zero taps to a depthwise kernel, if it can then do a Pad's work.",
    )
    .needs::<Pad>()
    .on_any(pad_in_wider_conv)
}

/// The stored element that stands for 0.
fn zero_of(value: Value) -> i64 {
    value.ty().quantization().and_then(|own| own.zero_points.first().copied()).unwrap_or(0)
}

/// A quantized convolution pads with the zero point, so its sums stay the same.
fn widen_conv<'m>(node: Node<'m>, patch: &mut Patch) -> Option<(Value<'m>, Conv)> {
    let conv: &Conv = node.op()?.unwrapped().downcast()?;
    let Widened { source, window, fill } = widen(node, &conv.window, conv.layout, patch)?;
    patch.require(fill == zero_of(source) as f64, "a convolution pads with zeros")?;
    Some((source, Conv { window, ..conv.clone() }))
}

fn replace_conv(
    node: Node,
    conv: Conv,
    input: Value,
    weight: ValueId,
    patch: &mut Patch,
) -> Rewrite {
    let (op, result) = (node.op()?.rewrapped(Arc::new(conv)), node.result(0)?);
    let operands = [Some(input.id()), Some(weight), node.operand(2).map(Value::id)];
    let results = patch.emit_results(&*op, &operands, &[Some(result.ty())])?;
    patch.replace(result).with(results[0])
}

fn pad_in_conv(node: Node, patch: &mut Patch) -> Rewrite {
    let (source, conv) = widen_conv(node, patch)?;
    replace_conv(node, conv, source, node.operand(1)?.id(), patch)
}

/// With a stride of 2, automatic padding puts one element fewer before an even axis than a Pad of
/// half a kernel does. It puts just as many for a kernel with one more tap.
fn pad_in_wider_conv(node: Node, patch: &mut Patch) -> Rewrite {
    let ((source, conv), weight) = (widen_conv(node, patch)?, node.operand(1)?);
    let taps =
        weight.constant().filter(|taps| taps.rank() == 4 && conv.filter == FilterLayout::Ihwo)?;
    patch.require(source.ty().quantization().is_some(), "a zero tap turns an infinity into NaN")?;
    patch.require_single_use(node.operand(0)?)?;
    [[1, 0], [0, 1], [1, 1]].into_iter().find_map(|added: [usize; 2]| {
        let after = |axis: usize| added[axis] * conv.window.dilation(axis);
        let pads =
            |axis| conv.window.padding.explicit(axis).map(|own| (own.0, own.1 + after(axis)));
        let window =
            Window { padding: Padding::Explicit(vec![pads(0)?, pads(1)?]), ..conv.window.clone() };
        let zeros = Pad {
            value: Param::Fixed(Tensor::scalar(zero_of(weight))),
            ..Pad::with_zeros(&[(0, 0), (0, added[0]), (0, added[1]), (0, 0)])
        };
        patch.attempt(|patch| {
            let wider =
                patch.constant_like(run_on(&zeros, [Some(taps.clone())]).ok()?, weight.ty());
            replace_conv(node, Conv { window, ..conv.clone() }, source, wider, patch)
        })
    })
}

fn pad_in_pool(pool: View<Pool>, patch: &mut Patch) -> Rewrite {
    let Widened { source, window, fill } = widen(pool.node, &pool.window, pool.layout, patch)?;
    let is_inside = |(axis, &size): (usize, &usize)| {
        window.padding.explicit(axis).is_some_and(|(before, after)| before.max(after) < size)
            && window.dilation(axis) == 1
    };
    patch.require(
        window.kernel.iter().enumerate().all(is_inside) && !window.ceil_mode,
        "a window could lie wholly in the padding",
    )?;
    patch.require(has_filled_samples(source), "the image may be empty, which a pool refuses")?;
    patch.require(pool.node.result(1).is_none(), "the indices count the padding")?;
    let is_never_negative = source.node().is_some_and(|node| node.is(&Unary::Relu));
    let kind = match pool.kind {
        PoolKind::Max if fill == f64::NEG_INFINITY || fill == 0.0 && is_never_negative => {
            PoolKind::Max
        }
        PoolKind::Average { count_padding }
            if fill == 0.0 && (count_padding || pool.window.padding.is_none()) =>
        {
            PoolKind::Average { count_padding: true }
        }
        _ => return patch.refuse("the pool treats its own padding otherwise"),
    };
    let padded = patch.emit(Pool { kind, window, ..pool.op.clone() }, [source])?;
    patch.replace(pool.result()).with(padded)
}
