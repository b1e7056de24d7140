//! Layer, RMS and instance normalization.

use crate::dim::Dim;
use crate::dtype::DataType;
use crate::ir::{Node, Value, ValueId, View};
use crate::ops::{Binary, InstanceNorm, LayerNorm, Reduce, ReduceKind, RmsNorm, Unary};
use crate::passes::matching::{
    either_way, has_filled_samples, inner, is_all, pair, scalar_for, under, under_offset,
    under_pair,
};
use crate::rewrite::{Patch, Rewrite, Rules};
use crate::tensor::{Tensor, element_count};
use crate::types::sizes_of;

/// A norm over more elements than this is not fused, since it needs a scale of that size.
const MAX_NORMALIZED: usize = 1 << 16;

pub fn normalization() -> Rules {
    Rules::new(
        "fuse-normalization",
        "Fuses layer and RMS norms with their scale and bias, and instance norms.",
    )
    .on(fuse_norm)
    .on(absorb_scale)
    .on(absorb_bias)
}

/// The operand and the first axis of a mean over the last axes that keeps them.
fn trailing_mean(value: Value<'_>) -> Option<(Value<'_>, usize)> {
    let mean = value
        .producer::<Reduce>()
        .filter(|mean| mean.kind == ReduceKind::Mean && mean.keep_dims)?;
    let (axes, rank) = (mean.resolve(&mean.node.typed().operands()).ok()?, mean.input().rank()?);
    let first = *axes.iter().min()?;
    (axes.len() == rank - first).then_some((mean.input(), first))
}

fn is_square_of(value: Value, x: Value) -> bool {
    under_pair(value, Binary::Mul) == Some([x, x])
        || under_pair(value, Binary::Pow)
            .is_some_and(|[base, exponent]| base == x && scalar_for(exponent, x) == Some(2.0))
}

/// `x / √(mean(x²) + ε)` is an RMS norm, and a layer norm if `x` is some `y - mean(y)`. Where
/// a layer norm would need too large a scale, one over each channel is an instance norm.
fn fuse_norm(root: View<Binary>, patch: &mut Patch) -> Rewrite {
    let [x, deviation] = pair(root.node, Binary::Div)?;
    let (variance, epsilon) = under_offset(under(deviation, Unary::Sqrt)?)?;
    let (_, axis) = trailing_mean(variance).filter(|(squares, _)| is_square_of(*squares, x))?;
    patch.require(x.dtype() == Some(DataType::FLOAT32), "the fused op computes in f32")?;
    let uncentred = x
        .node()
        .and_then(|node| pair(node, Binary::Sub))
        .and_then(|[y, mean]| (trailing_mean(mean) == Some((y, axis))).then_some(y));

    let (shape, epsilon) = (x.shape()?, epsilon as f32);
    let fused = match (scale_sizes(&shape[axis..]), uncentred) {
        (None, Some(y)) if axis == 2 => {
            let channels = scale_sizes(&shape[1..2]);
            patch.require(channels.is_some(), "the number of channels is not fixed")?;
            patch
                .require(has_filled_samples(y), "a channel may be empty, which runtimes refuse")?;
            let [ones, zeros] = [1.0, 0.0].map(|number| filled(patch, channels.as_ref()?, number));
            patch.emit(InstanceNorm { epsilon }, [y.id(), ones?, zeros?])?
        }
        (sizes, _) => {
            patch.require(
                sizes.is_some(),
                "the size of the normalized axes is not fixed, or is very large",
            )?;
            let ones = filled(patch, &sizes?, 1.0)?;
            let (axis, stash) = (axis as i64 - shape.len() as i64, DataType::FLOAT32);
            match uncentred {
                Some(y) => patch.emit(LayerNorm { axis, epsilon, stash }, [y.id(), ones])?,
                None => patch.emit(RmsNorm { axis, epsilon, stash }, [x.id(), ones])?,
            }
        }
    };
    patch.replace(root.result()).with(fused)
}

/// The sizes of `dims`, if a scale of that shape can be stored.
fn scale_sizes(dims: &[Dim]) -> Option<Vec<usize>> {
    let sizes = sizes_of(dims)?;
    (1..=MAX_NORMALIZED).contains(&element_count(&sizes).ok()?).then(|| sizes.to_vec())
}

fn filled(patch: &mut Patch, sizes: &[usize], number: f32) -> Option<ValueId> {
    Some(patch.constant(Tensor::scalar(number).broadcast_to(sizes).ok()?))
}

/// A norm with no bias yet that only `op` reads, and the other operand of `op` as its setting.
fn norm_under<'m>(
    root: View<'m, Binary>,
    op: Binary,
    patch: &mut Patch,
) -> Option<(Node<'m>, ValueId)> {
    let (norm, other) = either_way(pair(root.node, op)?, |normed, other| {
        let norm = inner::<LayerNorm>(normed)
            .map(|norm| norm.node)
            .or_else(|| Some(inner::<RmsNorm>(normed)?.node))?;
        (norm.operand(2).is_none() && norm.results().flatten().count() == 1)
            .then_some((norm, other))
    })?;
    let (dims, own) = (other.shape()?, norm.operand(1)?.shape()?);
    let fits = dims.len() <= norm.result(0)?.rank()?
        && dims.strip_suffix(own).is_some_and(|leading| leading.iter().all(|dim| *dim == 1));
    patch.require(fits, "the operand does not have the shape of the normalized axes")?;
    let setting = if dims.len() == own.len() {
        other.id()
    } else {
        patch.constant(other.constant()?.reshaped(sizes_of(own)?).ok()?)
    };
    Some((norm, setting))
}

fn absorb_scale(root: View<Binary>, patch: &mut Patch) -> Rewrite {
    let (norm, scale) = norm_under(root, Binary::Mul, patch)?;
    patch.require(is_all(norm.operand(1)?, 1.0), "the norm already has a scale")?;
    let scaled = patch.copy_with(norm, 1, scale)?;
    patch.replace(root.result()).with(scaled)
}

fn absorb_bias(root: View<Binary>, patch: &mut Patch) -> Rewrite {
    let (norm, bias) = norm_under(root, Binary::Add, patch)
        .filter(|(norm, _)| norm.view::<LayerNorm>().is_some())?;
    let biased = patch.copy_with(norm, 2, bias)?;
    patch.replace(root.result()).with(biased)
}
