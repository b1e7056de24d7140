//! Nodes that scale and shift each channel by constants, and the arithmetic of folding them.

use std::ops::RangeInclusive;

use itertools::izip;

use crate::dtype::DataType;
use crate::ir::{Node, Value, ValueId};
use crate::math;
use crate::ops::{BatchNorm, Binary};
use crate::passes::matching::{either_way, pair};
use crate::rewrite::{Patch, Rewrite};
use crate::tensor::Tensor;

/// A constant that other nodes read too is changed only up to this size, since it is then copied.
const MAX_COPIED_BYTES: usize = 1024;

/// Factors that leave a 16-bit weight its digits, and that need no look at a wider one.
const SLIGHT_FACTORS: RangeInclusive<f64> = 1.0 / 64.0..=64.0;

/// `input * scale + shift`, with one number for each channel.
pub(super) struct Affine {
    pub scale: Vec<f64>,
    pub shift: Vec<f64>,
}

/// The operand that `node` would scale or shift, if it is an op that can.
pub(super) fn affine_input(node: Node<'_>) -> Option<Value<'_>> {
    let input = match node.view::<BatchNorm>() {
        Some(norm) => norm.input(),
        None => either_way(pair(node, *node.view::<Binary>()?)?, |input, constant| {
            constant.constant().and(Some(input))
        })?,
    };
    input.dtype().filter(|dtype| dtype.is_float()).and(Some(input))
}

/// A constant's number for each of `channels` on `axis` of a tensor of `rank`, if it varies on
/// no other.
pub(super) fn per_channel(
    constant: Value,
    rank: usize,
    axis: usize,
    channels: usize,
) -> Option<Vec<f64>> {
    let tensor = constant
        .constant()
        .filter(|tensor| tensor.rank() <= rank && constant.ty().quantization().is_none())?;
    let on_axis = (axis + tensor.rank()).checked_sub(rank).map_or(1, |own| tensor.shape()[own]);
    (tensor.len() == on_axis && (on_axis == channels || on_axis == 1)).then_some(())?;
    tensor.reshaped([on_axis]).and_then(|vector| vector.broadcast_to([channels])?.to_floats()).ok()
}

impl Affine {
    /// What `node` does to the channels on `axis` of its [input](affine_input).
    pub fn of(node: Node, axis: usize) -> Option<Self> {
        let input = affine_input(node)?;
        let (rank, channels) = (input.rank()?, input.shape()?.get(axis)?.as_usize()?);
        let Some(binary) = node.view::<Binary>() else {
            return Self::of_batch_norm(node, channels).filter(|_| axis == 1);
        };
        let is_left = binary.input() == input;
        let numbers = per_channel(binary.operand(usize::from(is_left)), rank, axis, channels)?;
        let (same, changed) = (
            |number| vec![number; channels],
            |change: fn(f64) -> f64| numbers.iter().copied().map(change).collect(),
        );
        let (scale, shift) = match (*binary, is_left) {
            (Binary::Add, _) => (same(1.0), numbers),
            (Binary::Sub, true) => (same(1.0), changed(|number| -number)),
            (Binary::Sub, false) => (same(-1.0), numbers),
            (Binary::Mul, _) => (numbers, same(0.0)),
            (Binary::Div, true) => (changed(f64::recip), same(0.0)),
            _ => return None,
        };
        Some(Self { scale, shift })
    }

    fn of_batch_norm(node: Node, channels: usize) -> Option<Self> {
        let norm = node.view::<BatchNorm>().filter(|norm| {
            !norm.training && !norm.per_position && node.results().flatten().count() == 1
        })?;
        let read = |position| per_channel(norm.operand(position), 1, 0, channels);
        let channel = |(gain, bias, mean, variance): (f64, f64, f64, f64)| {
            let scale = gain / (variance + f64::from(norm.epsilon)).sqrt();
            (scale, bias - mean * scale)
        };
        let (scale, shift) = izip!(read(1)?, read(2)?, read(3)?, read(4)?).map(channel).unzip();
        Some(Self { scale, shift })
    }

    pub fn scales(&self) -> bool {
        self.scale.iter().any(|&scale| scale != 1.0)
    }

    pub fn shifts(&self) -> bool {
        self.shift.iter().any(|&shift| shift != 0.0)
    }

    pub fn apply(&self, numbers: &[f64]) -> Vec<f64> {
        izip!(numbers, &self.scale, &self.shift)
            .map(|(number, scale, shift)| number * scale + shift)
            .collect()
    }
}

/// Adding a large number and taking it off again is a known way to round, and taking it off after
/// a sum rather than before loses digits.
pub(super) fn require_ordinary_shift(shifts: &[f64], patch: &mut Patch) -> Rewrite {
    const LARGE: f64 = 1024.0;
    patch.require(
        shifts.iter().all(|shift| shift.abs() < LARGE),
        "so large a shift would round otherwise",
    )
}

/// `weight`, seen in `shape`, times `factors`, seen in `factor_shape`.
pub(super) fn scaled_weight(
    weight: Value,
    shape: &[usize],
    factors: &[f64],
    factor_shape: &[usize],
    patch: &mut Patch,
) -> Option<ValueId> {
    if factors.iter().all(|&factor| factor == 1.0) {
        return Some(weight.id());
    }
    let tensor = weight.constant()?;
    patch.require(
        weight.only_user().is_some() || tensor.byte_len() <= MAX_COPIED_BYTES,
        "other nodes read the weight too",
    )?;
    patch.require(
        stays_in_range(tensor, factors)?,
        "the scaled weight could leave the range of its dtype",
    )?;
    let wide = if is_narrow(tensor) { DataType::FLOAT32 } else { tensor.dtype() };
    let factors = Tensor::from_floats(wide, factor_shape, factors).ok()?;
    let product =
        Binary::Mul.apply(&tensor.reshaped(shape).ok()?.cast(wide).ok()?, &factors).ok()?;
    let scaled = product.cast(tensor.dtype()).ok()?.reshaped(tensor.shape()).ok()?;
    Some(patch.constant(scaled))
}

fn is_narrow(weight: &Tensor) -> bool {
    weight.dtype().bits() < Some(32)
}

/// Whether the largest of the scaled weights neither overflows nor loses its digits.
fn stays_in_range(weight: &Tensor, factors: &[f64]) -> Option<bool> {
    let largest = |numbers: &[f64]| numbers.iter().fold(0.0, |most, number| number.abs().max(most));
    let (allowed, normal) = match is_narrow(weight) {
        true => (SLIGHT_FACTORS, 1e-4..=6e4),
        false => (0.0..=1e12, 1e-30..=1e38),
    };
    if !factors.iter().all(|factor| allowed.contains(&factor.abs())) {
        return Some(false);
    }
    if !is_narrow(weight) && SLIGHT_FACTORS.contains(&largest(factors)) {
        return Some(true);
    }
    let bound = largest(&weight.to_floats().ok()?) * largest(factors);
    Some(bound == 0.0 || normal.contains(&bound))
}

/// Adds `numbers` as a vector of the dtype of `like`.
pub(super) fn bias_like(like: Value, numbers: &[f64], patch: &mut Patch) -> Option<ValueId> {
    let bias = Tensor::from_floats(like.dtype()?, [numbers.len()], numbers).ok()?;
    patch.require(math::is_finite(&bias.to_floats().ok()?), "the new bias is not finite")?;
    Some(patch.constant(bias))
}
