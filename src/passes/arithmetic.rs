//! Saying the same arithmetic in fewer nodes.

use std::ops::RangeInclusive;

use super::matching::{
    either_way, inner, is_wide_float, negated, pair, scalar_for, scalar_like, scaling, under,
    under_pair, unscaled,
};
use super::sensitivity::require_unrounded;
use crate::dim::Dim;
use crate::ir::{Node, Value, ValueId, View};
use crate::op::Memory;
use crate::ops::{Binary, Compare, ConstantOfShape, Expand, MatMul, Unary, Where};
use crate::rewrite::{Patch, Rewrite, Rules};

/// Factors in this range can be regrouped without bringing ordinary values near overflow.
pub(super) const MILD_FACTORS: RangeInclusive<f64> = 1e-6..=1e6;

pub(super) fn arithmetic() -> Rules {
    Rules::new(
        "arithmetic",
        "Merges scalar factors, and absorbs negations, reciprocals and explicit broadcasts.",
    )
    .on(subtract_instead)
    .on(divide_instead)
    .on(merge_factors)
    .on(merge_factors_of_product)
    .on(swap_negated_choice)
    .on(merge_expands)
    .on_any(broadcast_implicitly)
}

/// `a + -b` is `a - b`, and `a - -b` is `a + b`.
fn subtract_instead(binary: View<Binary>, patch: &mut Patch) -> Rewrite {
    let with_minus = |a, b| Some((a, under(b, Unary::Neg)?));
    let (op, (a, b)) = match pair(binary.node, Binary::Sub) {
        Some([a, b]) => (Binary::Add, with_minus(a, b)?),
        None => (Binary::Sub, either_way(pair(binary.node, Binary::Add)?, with_minus)?),
    };
    let merged = patch.emit(op, [a, b])?;
    patch.replace(binary.result()).with(merged)
}

fn under_reciprocal(value: Value<'_>) -> Option<Value<'_>> {
    let quotient =
        || under_pair(value, Binary::Div).filter(|&[one, b]| scalar_for(one, b) == Some(1.0));
    under(value, Unary::Reciprocal).or_else(|| Some(quotient()?[1]))
}

/// `a * (1 / b)` is `a / b`.
fn divide_instead(product: View<Binary>, patch: &mut Patch) -> Rewrite {
    let (a, b) =
        either_way(pair(product.node, Binary::Mul)?, |a, b| Some((a, under_reciprocal(b)?)))?;
    patch.require(
        is_wide_float(a),
        "a narrow reciprocal may overflow where the quotient does not",
    )?;
    require_unrounded(product.result(), patch)?;
    let quotient = patch.emit(Binary::Div, [a, b])?;
    patch.replace(product.result()).with(quotient)
}

/// Multiplies `x` by the product of two factors, if that is safe.
fn scale_by_both(x: Value, factors: [f64; 2], patch: &mut Patch) -> Option<ValueId> {
    let is_mild = factors.iter().all(|factor| MILD_FACTORS.contains(&factor.abs()));
    patch.require(is_wide_float(x) && is_mild, "regrouping these factors could overflow")?;
    let factor = scalar_like(patch, x, factors[0] * factors[1])?;
    patch.emit(Binary::Mul, [x.id(), factor])
}

/// `x * a * b` is `x * (a * b)`.
fn merge_factors(outer: View<Binary>, patch: &mut Patch) -> Rewrite {
    let (middle, second) = scaling(outer.node)?;
    let (x, first) = scaling(inner::<Binary>(middle)?.node)?;
    require_unrounded(outer.result(), patch)?;
    let merged = scale_by_both(x, [first, second], patch)?;
    patch.replace(outer.result()).with(merged)
}

/// `(a * s) @ (b * t)` is `(a * (s * t)) @ b`, as exporters scale both queries and keys.
fn merge_factors_of_product(product: View<MatMul>, patch: &mut Patch) -> Rewrite {
    let ((a, first), (b, second)) = (unscaled(product.operand(0)), unscaled(product.operand(1)));
    (a != product.operand(0) && b != product.operand(1)).then_some(())?;
    require_unrounded(product.result(), patch)?;
    let scaled = scale_by_both(a, [first, second], patch)?;
    let merged = patch.copy(product.node, [scaled, b.id()])?;
    patch.replace_results(product.node, merged)
}

fn swap_negated_choice(select: View<Where>, patch: &mut Patch) -> Rewrite {
    let condition = negated(select.input())?;
    let swapped = patch.emit(Where, [condition, select.operand(2), select.operand(1)])?;
    patch.replace(select.result()).with(swapped)
}

fn merge_expands(outer: View<Expand>, patch: &mut Patch) -> Rewrite {
    let inner = outer.input().producer::<Expand>()?;
    replace_operand_if_same_shape(outer.node, 0, inner.input().id(), patch)
}

/// An element-wise op need not be handed an operand that is already broadcast.
fn broadcast_implicitly(node: Node, patch: &mut Patch) -> Rewrite {
    // PRelu broadcasts one way only, and the ops with any number of operands not in every opset.
    let is_limited = |op: Binary| {
        matches!(op, Binary::PRelu | Binary::Sum | Binary::Mean | Binary::Min | Binary::Max)
    };
    let broadcasts = node.view::<Binary>().is_some_and(|binary| !is_limited(*binary))
        || node.view::<Compare>().is_some()
        || node.view::<Where>().is_some();
    (broadcasts && node.memory() == Memory::OverwritesAny).then_some(())?;
    node.operands().enumerate().find_map(|(position, operand)| {
        patch.attempt(|patch| {
            let source = match operand?.producer::<ConstantOfShape>() {
                Some(filled) => patch.constant(filled.value.reshaped([]).ok()?),
                None => operand?.producer::<Expand>()?.input().id(),
            };
            replace_operand_if_same_shape(node, position, source, patch)
        })
    })
}

fn replace_operand_if_same_shape(
    node: Node,
    position: usize,
    operand: ValueId,
    patch: &mut Patch,
) -> Rewrite {
    let (old, new) = (node.result(0)?, patch.copy_with(node, position, operand)?);
    let is_known = !patch.shape(new)?.iter().any(Dim::is_unknown);
    patch.require(
        is_known && patch.fact(new).ty.has_shape_of(old.ty()),
        "the result has its shape from the explicit broadcast",
    )?;
    patch.replace(old).with(new)
}
