//! Resize, and Upsample before it.

use super::classes::{CLASSIC, FLOATS, and_bfloat, word_for};
use crate::attribute::AttributeKind::{Floats, Ints};
use crate::diag::Fault;
use crate::op::{Decode, Dialect, Draft, Emit, Param};
use crate::ops::{AspectPolicy, Coordinates, Interpolation, Resize, Rounding};
use crate::tensor::Tensor;

const CUBIC_COEFFICIENT: f32 = -0.75;

const COORDINATES: [(&str, Coordinates); 7] = [
    ("half_pixel", Coordinates::HalfPixel),
    ("half_pixel_symmetric", Coordinates::HalfPixelSymmetric),
    ("pytorch_half_pixel", Coordinates::PytorchHalfPixel),
    ("tf_half_pixel_for_nn", Coordinates::CellCenter),
    ("align_corners", Coordinates::AlignCorners),
    ("asymmetric", Coordinates::Asymmetric),
    ("tf_crop_and_resize", Coordinates::CropAndResize),
];

const ROUNDINGS: [(&str, Rounding); 4] = [
    ("round_prefer_floor", Rounding::HalfDown),
    ("round_prefer_ceil", Rounding::HalfUp),
    ("floor", Rounding::Floor),
    ("ceil", Rounding::Ceil),
];

const ASPECTS: [(&str, AspectPolicy); 3] = [
    ("stretch", AspectPolicy::Stretch),
    ("not_larger", AspectPolicy::NotLarger),
    ("not_smaller", AspectPolicy::NotSmaller),
];

pub(super) fn add(ops: &mut Dialect) {
    ops.add("Upsample", 7..9, "X: T -> Y: T")
        .types("T", CLASSIC)
        .default("mode", "nearest")
        .required("scales", Floats)
        .decode(|node| decode_simple(node, Rounding::Floor));
    for (name, version, rounding) in
        [("Upsample", 9, Rounding::Floor), ("Resize", 10, Rounding::ByDirection)]
    {
        ops.add(name, version..=version, "X: T, scales: f32 -> Y: T")
            .types("T", CLASSIC)
            .default("mode", "nearest")
            .decode(move |node| decode_simple(node, rounding));
    }

    for (versions, ports) in [
        (11..=12, "X: T, roi: T2, scales: f32, sizes?: s64 -> Y: T"),
        (13..=29, "X: T, roi?: T2, scales?: f32, sizes?: s64 -> Y: T"),
    ] {
        ops.add("Resize", versions, ports)
            .with(and_bfloat(CLASSIC, 13))
            .types("T2", FLOATS)
            .default("coordinate_transformation_mode", "half_pixel")
            .default("cubic_coeff_a", CUBIC_COEFFICIENT)
            .default("exclude_outside", 0)
            .default("extrapolation_value", 0.0)
            .default("mode", "nearest")
            .default("nearest_mode", "round_prefer_floor")
            .default("antialias", 0)
            .during(18..)
            .optional("axes", Ints)
            .during(18..)
            .default("keep_aspect_ratio_policy", "stretch")
            .during(18..)
            .decode(decode_resize);
    }
    ops.emits(|op: &Resize, cx| if cx.version < 11 { emit_simple(op, cx) } else { emit(op, cx) });
}

/// Decodes the forms before opset 11, which have only scales and a mode.
fn decode_simple(node: &Decode, rounding: Rounding) -> Result<Resize, Fault> {
    let modes = [
        ("nearest", Interpolation::Nearest(rounding)),
        ("linear", Interpolation::Linear),
        ("bilinear", Interpolation::Linear),
    ];
    let resize = Resize::new(node.choice("mode", &modes)?, Coordinates::Asymmetric);
    Ok(Resize { scales: node.param("scales", 1), ..resize })
}

fn decode_resize(node: &Decode) -> Result<Resize, Fault> {
    let modes = [
        ("nearest", Interpolation::Nearest(node.choice("nearest_mode", &ROUNDINGS)?)),
        ("linear", Interpolation::Linear),
        ("cubic", Interpolation::Cubic(node.get("cubic_coeff_a")?)),
    ];
    let unless_empty = |position| match node.ty(position).map(|ty| ty.element_count()) {
        Ok(Some(0)) => Param::Absent,
        _ => node.operand_param(position),
    };
    let axes = node.optional::<Vec<i64>>("axes")?.filter(|axes| !axes.is_empty());
    Ok(Resize {
        interpolation: node.choice("mode", &modes)?,
        coordinates: node.choice("coordinate_transformation_mode", &COORDINATES)?,
        axes: axes.map(Param::ints).unwrap_or_default(),
        scales: unless_empty(2),
        sizes: unless_empty(3),
        aspect: node.choice("keep_aspect_ratio_policy", &ASPECTS)?,
        region: unless_empty(1),
        extrapolation: node.get("extrapolation_value")?,
        antialias: node.get("antialias")?,
        exclude_outside: node.get("exclude_outside")?,
    })
}

/// The one rounding that `rounding` amounts to for the op's scales, if there is one.
fn settled(rounding: Rounding, op: &Resize, cx: &Emit) -> Option<Rounding> {
    if rounding != Rounding::ByDirection {
        return Some(rounding);
    }
    let scales = cx.floats(&op.scales).ok()?;
    match (scales.iter().any(|&scale| scale < 1.0), scales.iter().any(|&scale| scale > 1.0)) {
        (false, _) => Some(Rounding::Floor),
        (true, false) => Some(Rounding::Ceil),
        (true, true) => None,
    }
}

fn emit_simple(op: &Resize, cx: &Emit) -> Option<Draft> {
    let plain = Resize::new(op.interpolation, Coordinates::Asymmetric);
    if *op != (Resize { scales: op.scales.clone(), ..plain }) {
        return None;
    }
    let only_grows = || settled(Rounding::ByDirection, op, cx) == Some(Rounding::Floor);
    let mode = match op.interpolation {
        Interpolation::Linear => "linear",
        Interpolation::Nearest(Rounding::ByDirection) => "nearest",
        Interpolation::Nearest(Rounding::Floor) if only_grows() => "nearest",
        _ => return None,
    };
    let node = |name| cx.node_with_first(name, 1).with("mode", mode);
    match cx.version {
        10 => Some(node("Resize").operand(&op.scales)),
        _ if !only_grows() => None,
        9 => Some(node("Upsample").operand(&op.scales)),
        _ => {
            let scales = cx.constant(&op.scales).ok()?.view::<f32>().ok()?;
            Some(node("Upsample").with("scales", scales.into_owned()))
        }
    }
}

fn emit(op: &Resize, cx: &Emit) -> Option<Draft> {
    if op.coordinates == Coordinates::CellCenter && cx.version >= 13 {
        return None;
    }
    let required = |param: &Param| match param {
        Param::Absent if cx.version < 13 => Param::Fixed(Tensor::vector(Vec::<f32>::new())),
        _ => param.clone(),
    };
    let node = cx.node_with_first("Resize", 1).operand(&required(&op.region));
    let node = node.operand(&required(&op.scales)).operand(&op.sizes);
    let node = match op.interpolation {
        Interpolation::Nearest(rounding) => {
            node.with("nearest_mode", word_for(&ROUNDINGS, settled(rounding, op, cx)?)?)
        }
        Interpolation::Linear => node.with("mode", "linear"),
        Interpolation::Cubic(coefficient) => {
            node.with("mode", "cubic").with_unless("cubic_coeff_a", coefficient, CUBIC_COEFFICIENT)
        }
    };
    let node = node
        .with("coordinate_transformation_mode", word_for(&COORDINATES, op.coordinates)?)
        .with_unless("exclude_outside", op.exclude_outside, false)
        .with_unless("extrapolation_value", op.extrapolation, 0.0)
        .with_unless("antialias", op.antialias, false)
        .with_unless("keep_aspect_ratio_policy", word_for(&ASPECTS, op.aspect)?, "stretch");
    cx.ints_param(node, &op.axes, "axes", i64::MAX)
}
