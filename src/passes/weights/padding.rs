//! Folding a Pad into the window of the node that reads it.

use std::sync::Arc;

use crate::ir::{Node, Value, View};
use crate::ops::{Conv, Pad, PadMode, Padding, Pool, PoolKind, Unary, Window};
use crate::rewrite::{Patch, Rewrite, Rules};
use crate::types::Layout;

pub fn pads() -> Rules {
    Rules::new(
        "pads",
        "Folds a Pad into the Conv or pool that reads it, where that pads with the same value.",
    )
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

/// A quantized convolution pads with the zero point, so its sums stay the same.
fn pad_in_conv(node: Node, patch: &mut Patch) -> Rewrite {
    let (op, result) = (node.op()?, node.result(0)?);
    let conv: &Conv = op.unwrapped().downcast()?;
    let Widened { source, window, fill } = widen(node, &conv.window, conv.layout, patch)?;
    let zero = source.ty().quantization().and_then(|quantization| quantization.zero_points.first());
    patch
        .require(fill == zero.map_or(0.0, |&zero| zero as f64), "a convolution pads with zeros")?;
    let operands = [Some(source)].into_iter().chain(node.operands().skip(1));
    let operands: Vec<_> = operands.map(|operand| operand.map(Value::id)).collect();
    let padded = op.rewrapped(Arc::new(Conv { window, ..conv.clone() }));
    let results = patch.emit_results(&*padded, &operands, &[Some(result.ty())])?;
    patch.replace(result).with(results[0])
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
