//! Gelu, Swish, HardSwish and HardSigmoid.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use crate::dtype::DataType;
use crate::ir::{Value, View};
use crate::ops::{Binary, Clip, Unary};
use crate::passes::matching::{
    Product, either_way, inner, is_near, scalar_for, scaling, under, under_offset, under_pair,
    unscaled,
};
use crate::rewrite::{Patch, Rewrite, Rules};

const HARD_SIGMOID: Unary = Unary::HardSigmoid { alpha: 1.0 / 6.0, beta: 0.5 };
const CUBIC_COEFFICIENT: f64 = 0.044715;

pub fn activations() -> Rules {
    Rules::new("fuse-activations", "Fuses Gelu, Swish, HardSwish and HardSigmoid.")
        .on(fuse_gelu)
        .on(fuse_swish)
        .on(fuse_hard_swish)
        .on(fuse_hard_sigmoid)
}

fn replace_by(op: Unary, x: Value, root: View<Binary>, patch: &mut Patch) -> Rewrite {
    patch.require(
        matches!(x.dtype(), Some(DataType::FLOAT32 | DataType::FLOAT16)),
        "runtimes have the fused op only for f32 and f16",
    )?;
    let fused = patch.emit(op, [x])?;
    patch.replace(root.result()).with(fused)
}

/// `x / 2 * (1 + erf(x / √2))`, or the same with the tanh approximation.
fn fuse_gelu(root: View<Binary>, patch: &mut Patch) -> Rewrite {
    let product = Product::of(root.node).filter(|product| product.scale == 0.5)?;
    let (x, tanh) = either_way(product.pair()?, |x, gate| {
        let (curve, _) = under_offset(gate).filter(|(_, offset)| *offset == 1.0)?;
        let is_exact = under(curve, Unary::Erf)
            .map(unscaled)
            .is_some_and(|(source, scale)| source == x && is_near(scale, FRAC_1_SQRT_2, x.dtype()));
        (is_exact || is_cubic_of(under(curve, Unary::Tanh)?, x)).then_some((x, !is_exact))
    })?;
    replace_by(Unary::Gelu { tanh }, x, root, patch)
}

/// Whether `value` is `√(2/π) * (x + 0.044715 * x³)`.
fn is_cubic_of(value: Value, x: Value) -> bool {
    let (sum, scale) = unscaled(value);
    let is_cubic_term = |term: Value| {
        let product = Product::of(inner::<Binary>(term)?.node)
            .filter(|product| is_near(product.scale, CUBIC_COEFFICIENT, x.dtype()))?;
        let is_cube = |power: Value| {
            under_pair(power, Binary::Pow)
                .is_some_and(|[base, exponent]| base == x && scalar_for(exponent, x) == Some(3.0))
        };
        (product.factors[..] == [x; 3] || matches!(product.factors[..], [power] if is_cube(power)))
            .then_some(())
    };
    let terms =
        under_pair(sum, Binary::Add).filter(|_| is_near(scale, FRAC_2_PI.sqrt(), x.dtype()));
    terms
        .and_then(|terms| {
            either_way(terms, |linear, cubic| is_cubic_term(cubic).filter(|()| linear == x))
        })
        .is_some()
}

/// `x * sigmoid(alpha * x)`.
fn fuse_swish(root: View<Binary>, patch: &mut Patch) -> Rewrite {
    let product = Product::of(root.node).filter(|product| product.scale == 1.0)?;
    let (x, alpha) = either_way(product.pair()?, |x, gate| {
        under(gate, Unary::Sigmoid).map(unscaled).filter(|(source, _)| *source == x)
    })?;
    replace_by(Unary::Swish { alpha: alpha as f32 }, x, root, patch)
}

/// `x`, if `value` is `clip(x + 3, 0, 6)`.
fn under_shifted_relu6(value: Value<'_>) -> Option<Value<'_>> {
    let clip = inner::<Clip>(value)?;
    let typed = clip.node.typed();
    let [low, high] =
        [&clip.min, &clip.max].map(|bound| typed.operands().floats(bound).unwrap_or_default());
    under_offset(clip.input())
        .filter(|(_, offset)| *offset == 3.0 && low == [0.0] && high == [6.0])
        .map(|(x, _)| x)
}

/// `x * hard_sigmoid(x)`. An opset without HardSwish still gets the HardSigmoid.
fn fuse_hard_swish(root: View<Binary>, patch: &mut Patch) -> Rewrite {
    let product = Product::of(root.node)?;
    let is_sixth = |number: f64, x: Value| is_near(number, 1.0 / 6.0, x.dtype());
    let gated = either_way(product.pair()?, |x, gate| {
        let sigmoid =
            inner::<Unary>(gate).filter(|sigmoid| sigmoid.input() == x && product.scale == 1.0)?;
        matches!(*sigmoid, Unary::HardSigmoid { alpha, beta: 0.5 } if is_sixth(alpha.into(), x))
            .then_some(x)
    });
    if let Some(x) = gated {
        return replace_by(Unary::HardSwish, x, root, patch);
    }
    let x = either_way(product.pair()?, |x, gate| {
        under_shifted_relu6(gate).filter(|source| *source == x && is_sixth(product.scale, x))
    })?;
    replace_by(Unary::HardSwish, x, root, patch).or_else(|| {
        let gate =
            patch.emit(HARD_SIGMOID, [x]).filter(|_| x.dtype() == Some(DataType::FLOAT32))?;
        let gated = patch.emit(Binary::Mul, [x.id(), gate])?;
        patch.replace(root.result()).with(gated)
    })
}

fn fuse_hard_sigmoid(root: View<Binary>, patch: &mut Patch) -> Rewrite {
    let (clipped, _) = scaling(root.node)
        .filter(|(clipped, scale)| is_near(*scale, 1.0 / 6.0, clipped.dtype()))?;
    replace_by(HARD_SIGMOID, under_shifted_relu6(clipped)?, root, patch)
}
