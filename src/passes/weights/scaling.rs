//! Folding normalization, scale and bias into weights.

use itertools::{Itertools, izip};

use super::affine::{
    Affine, affine_input, bias_like, per_channel, require_ordinary_shift, scaled_weight,
};
use crate::ir::{Node, Value, ValueId, View};
use crate::ops::{Binary, Conv, ConvTranspose, FilterLayout, Gemm, MatMul, Transpose};
use crate::passes::arithmetic::MILD_FACTORS;
use crate::passes::matching::{
    inner, inner_node, is_wide_float, scalar_like, scaling, under_offset,
};
use crate::passes::sensitivity::require_unrounded;
use crate::rewrite::{Patch, Rewrite, Rules};

/// How many reshapes and transposes a scalar factor is moved past to reach a weight.
const MAX_HOIST_DEPTH: usize = 4;

pub fn weights() -> Rules {
    Rules::new(
        "weights",
        "Folds BatchNormalization, scales and biases into Conv, ConvTranspose, Gemm and MatMul.",
    )
    .on_any(fold_into_producer)
    .on(hoist_factor)
    .on(fold_into_reader)
    .on(shift_before_scaling)
}

/// The axis on which the node that gives `value` has its output channels, if it has weights.
fn channel_axis(value: Value) -> Option<usize> {
    let (node, rank) = (value.node()?, value.rank()?);
    let layout = node
        .view::<Conv>()
        .map(|conv| conv.layout)
        .or_else(|| Some(node.view::<ConvTranspose>()?.layout));
    let is_product = || {
        node.view::<Gemm>().is_some()
            || node.view::<MatMul>().is_some()
            || biased_product(value).is_some()
    };
    layout
        .map(|layout| layout.channel_axis(rank))
        .or_else(|| rank.checked_sub(1).filter(|_| is_product()))
}

/// The MatMul of `MatMul(x, w) + bias`.
fn biased_product(value: Value<'_>) -> Option<View<'_, MatMul>> {
    inner::<MatMul>(affine_input(value.node().filter(|node| node.is(&Binary::Add))?)?)
}

fn fold_into_producer(node: Node, patch: &mut Patch) -> Rewrite {
    let input = affine_input(node)
        .filter(|input| input.producer::<MatMul>().is_none() || !node.is(&Binary::Add))?;
    let affine = Affine::of(node, channel_axis(input)?)?;
    require_ordinary_shift(&affine.shift, patch)?;
    // A normalization takes a root, so its result is no exact number to begin with.
    if node.view::<Binary>().is_some() {
        require_unrounded(node.result(0)?, patch)?;
    }
    let folded = absorb(input, &affine, patch)?;
    patch.replace(node.result(0)?).with(folded)
}

/// `value` with `affine` applied, from a copy of its node with other weights.
fn absorb(value: Value, affine: &Affine, patch: &mut Patch) -> Option<ValueId> {
    patch.require_single_use(value)?;
    let node = value.node()?;
    if let Some(product) = biased_product(value) {
        patch.require(affine.scales(), "adding two biases in turn may round on purpose")?;
        let bias = affine.apply(&Affine::of(node, value.rank()? - 1)?.shift);
        let scaled = absorb(
            product.result(),
            &Affine { scale: affine.scale.clone(), shift: Vec::new() },
            patch,
        )?;
        let bias = bias_like(value, &bias, patch)?;
        return patch.emit(Binary::Add, [scaled, bias]);
    }
    let weight = scale_outputs(node, &affine.scale, patch)?;
    if node.view::<MatMul>().is_some() || node.operand(2).is_none() && !affine.shifts() {
        (!affine.shifts()).then_some(())?;
        return patch.copy_with(node, 1, weight);
    }
    let (gemm, channels) = (node.view::<Gemm>(), affine.scale.len());
    let beta = gemm.map_or(1.0, |gemm| f64::from(gemm.beta));
    let old_bias = bias_of(node, channels)?.into_iter().map(|bias| bias * beta).collect_vec();
    let bias = bias_like(value, &affine.apply(&old_bias), patch)?;
    let operands = [node.operand(0)?.id(), weight, bias];
    match gemm {
        Some(gemm) => patch.emit(Gemm { beta: 1.0, ..*gemm }, operands),
        None => patch.copy(node, operands)?.first().copied(),
    }
}

/// What a convolution or a Gemm adds to each output channel, if that is constant.
fn bias_of(node: Node, channels: usize) -> Option<Vec<f64>> {
    node.operand(2).map_or(Some(vec![0.0; channels]), |bias| per_channel(bias, 2, 1, channels))
}

/// The weight of `node`, with each output channel times its factor.
fn scale_outputs(node: Node, factors: &[f64], patch: &mut Patch) -> Option<ValueId> {
    let weight =
        node.operand(1).filter(|weight| weight.dtype() == node.result(0).and_then(Value::dtype))?;
    let shape = weight.ty().sizes().filter(|shape| shape.len() >= 2 && !shape.contains(&0))?;
    let (filter, groups) = match (node.view::<Conv>(), node.view::<ConvTranspose>()) {
        (Some(conv), _) => (Some(conv.filter), 1),
        (_, Some(transposed)) => (Some(transposed.filter), transposed.groups),
        _ => (None, 1),
    };
    let columns =
        if node.view::<Gemm>().is_some_and(|gemm| gemm.transpose_b) { 0 } else { shape.len() - 1 };
    let axis = filter.map_or(columns, |filter| filter.output_axis(shape.len()));
    // A transposed convolution lists its groups along the axis before its output channels.
    let (before, after): (usize, usize) =
        (shape[..axis].iter().product(), shape[axis + 1..].iter().product());
    (before.is_multiple_of(groups) && groups * shape[axis] == factors.len()).then_some(())?;
    scaled_weight(
        weight,
        &[groups, before / groups, shape[axis], after],
        factors,
        &[groups, 1, shape[axis], 1],
        patch,
    )
}

/// A scalar factor commutes with reshapes and transposes, so it can reach the weights above them.
fn hoist_factor(product: View<Binary>, patch: &mut Patch) -> Rewrite {
    let (mut value, factor) = scaling(product.node)?;
    let mut passed = Vec::new();
    while let Some(node) = inner_node(value)
        .filter(|node| node.view::<Transpose>().is_some() || node.reshaped_operand().is_some())
    {
        (passed.len() < MAX_HOIST_DEPTH).then(|| passed.push(node))?;
        value = node.operand(0)?;
    }
    let channels =
        value.shape()?[channel_axis(value).filter(|_| !passed.is_empty())?].as_usize()?;
    require_unrounded(product.result(), patch)?;
    let scaled = absorb(
        value,
        &Affine { scale: vec![factor; channels], shift: vec![0.0; channels] },
        patch,
    )?;
    let moved = passed
        .into_iter()
        .rev()
        .try_fold(scaled, |operand, node| patch.copy_with(node, 0, operand))?;
    patch.replace(product.result()).with(moved)
}

/// A convolution absorbs a scale of its input, and a shift too if it pads with no zeros.
fn fold_into_reader(conv: View<Conv>, patch: &mut Patch) -> Rewrite {
    let node = inner_node(conv.input())?;
    let (source, weight) = (affine_input(node)?, conv.operand(1));
    let affine = Affine::of(node, conv.layout.channel_axis(source.rank()?))
        .filter(|_| conv.filter == FilterLayout::Oihw)?;
    require_ordinary_shift(&affine.shift, patch)?;
    require_unrounded(conv.result(), patch)?;
    patch.require(is_wide_float(source), "the unscaled input could overflow a narrow sum")?;
    patch.require(
        !affine.shifts() || conv.window.padding.is_none(),
        "the padding would be shifted too",
    )?;
    let shape = weight.constant().filter(|tensor| !tensor.is_empty())?.shape();
    let (outputs, inputs, taps) = (shape[0], shape[1], shape[2..].iter().product());
    let scaled = scaled_weight(
        weight,
        &[conv.groups, outputs / conv.groups, inputs, taps],
        &affine.scale,
        &[conv.groups, 1, inputs, 1],
        patch,
    )?;

    let bias = match affine.shifts() {
        true => Some(bias_like(source, &bias_after_shift(conv, &affine.shift)?, patch)?),
        false => conv.node.operand(2).map(Value::id),
    };
    let folded = patch.copy(conv.node, [source.id(), scaled].into_iter().chain(bias))?;
    patch.replace_results(conv.node, folded)
}

/// The bias of `conv`, plus what its weights make of a shift of each input channel.
fn bias_after_shift(conv: View<Conv>, shifts: &[f64]) -> Option<Vec<f64>> {
    let weight = conv.operand(1).constant()?;
    let (outputs, inputs) = (weight.shape()[0], weight.shape()[1]);
    let (weights, taps) = (weight.to_floats().ok()?, weight.len() / (outputs * inputs));
    let shifted = |(output, filter, bias): (usize, &[f64], f64)| {
        let own_shifts = &shifts[output / (outputs / conv.groups) * inputs..];
        let channels = izip!(filter.chunks(taps), own_shifts);
        bias + channels.map(|(taps, shift)| shift * taps.iter().sum::<f64>()).sum::<f64>()
    };
    let filters = weights.chunks(inputs * taps);
    Some(izip!(0.., filters, bias_of(conv.node, outputs)?).map(shifted).collect())
}

/// Before a padded convolution, `x * a + b` becomes `(x + b / a) * a`, whose factor it can absorb.
fn shift_before_scaling(conv: View<Conv>, patch: &mut Patch) -> Rewrite {
    let (scaled, shift) = under_offset(conv.input())?;
    let (x, factor) = scaling(inner::<Binary>(scaled)?.node)?;
    let weight = conv.operand(1);
    patch.require(
        is_wide_float(x) && MILD_FACTORS.contains(&factor.abs()),
        "dividing the shift by the factor could overflow",
    )?;
    require_ordinary_shift(&[shift], patch)?;
    require_unrounded(conv.result(), patch)?;
    let scaled_weight = scaled_weight(weight, weight.constant()?.shape(), &[factor], &[], patch)?;
    let offset = scalar_like(patch, x, shift / factor)?;
    let shifted = patch.emit(Binary::Add, [x.id(), offset])?;
    let folded = patch.copy(
        conv.node,
        [shifted, scaled_weight].into_iter().chain(conv.node.operand(2).map(Value::id)),
    )?;
    patch.replace_results(conv.node, folded)
}
