//! Reading the small patterns that many rules look for.

use std::iter::successors;

use smallvec::SmallVec;

use crate::dim::Dim;
use crate::dtype::DataType;
use crate::ir::{Node, Value, ValueId, View};
use crate::op::Op;
use crate::ops::{Binary, Conv, ConvTranspose, Transpose, Unary};
use crate::rewrite::Patch;
use crate::tensor::Tensor;
use crate::types::{Permutation, same_dims};

/// The number that every element of a constant is.
pub(super) fn uniform(value: Value) -> Option<f64> {
    let tensor = value.constant().filter(|_| value.ty().quantization().is_none())?;
    let first = tensor.elements(0..1, [1]).ok()?;
    let is_uniform = tensor.len() == 1
        || first.broadcast_to([tensor.len()]).ok()? == tensor.reshaped([tensor.len()]).ok()?;
    is_uniform.then(|| first.to_floats().ok()?.pop())?
}

/// Whether every element of a constant is `number`. A constant that starts otherwise is not read.
pub(super) fn is_all(value: Value, number: f64) -> bool {
    let first =
        value.constant().and_then(|tensor| tensor.elements(0..1, [1]).ok()?.to_floats().ok());
    first.is_some_and(|first| first == [number]) && uniform(value).is_some()
}

/// The one number of a constant that broadcasts against `other` without changing its shape.
pub(super) fn scalar_for(constant: Value, other: Value) -> Option<f64> {
    let fits = |tensor: &&Tensor| tensor.len() == 1 && tensor.rank() <= other.rank().unwrap_or(0);
    constant.constant().filter(fits).and_then(|_| uniform(constant))
}

/// The operands of `node`, if it is `op` with two of them.
pub(super) fn pair(node: Node<'_>, op: Binary) -> Option<[Value<'_>; 2]> {
    (node.operands().len() == 2 && node.is(&op))
        .then(|| Some([node.operand(0)?, node.operand(1)?]))?
}

/// The first match of `read` against a pair, taken in either order.
pub(super) fn either_way<'m, T>(
    [a, b]: [Value<'m>; 2],
    mut read: impl FnMut(Value<'m>, Value<'m>) -> Option<T>,
) -> Option<T> {
    read(a, b).or_else(|| read(b, a))
}

/// The node that gives `value`, if nothing else reads it, so that it goes when its reader does.
pub(super) fn inner_node(value: Value<'_>) -> Option<Node<'_>> {
    value.only_user().and(value.node())
}

/// The same, if its op is a `T`.
pub(super) fn inner<T: Op>(value: Value<'_>) -> Option<View<'_, T>> {
    inner_node(value)?.view()
}

/// `x`, if `value` is `not x`.
pub(super) fn negated(value: Value<'_>) -> Option<Value<'_>> {
    value.node().filter(|node| node.is(&Unary::Not))?.operand(0)
}

/// `x`, if `value` is `op(x)` and has no other reader.
pub(super) fn under(value: Value<'_>, op: Unary) -> Option<Value<'_>> {
    inner::<Unary>(value).filter(|unary| *unary.op == op).map(View::input)
}

/// `a` and `b`, if `value` is `op(a, b)` and has no other reader.
pub(super) fn under_pair(value: Value<'_>, op: Binary) -> Option<[Value<'_>; 2]> {
    pair(inner::<Binary>(value)?.node, op)
}

/// `x` and `c`, if `value` is `x + c` for a scalar `c` and has no other reader.
pub(super) fn under_offset(value: Value<'_>) -> Option<(Value<'_>, f64)> {
    either_way(under_pair(value, Binary::Add)?, |x, offset| Some((x, scalar_for(offset, x)?)))
}

/// `x` and `c`, if `node` gives the floats `x * c` for a scalar `c`, by multiplying or dividing.
pub(super) fn scaling(node: Node<'_>) -> Option<(Value<'_>, f64)> {
    node.result(0)?.dtype().filter(|dtype| dtype.is_float())?;
    match pair(node, Binary::Div) {
        Some([x, divisor]) => Some((x, scalar_for(divisor, x)?.recip())),
        None => either_way(pair(node, Binary::Mul)?, |x, factor| Some((x, scalar_for(factor, x)?))),
    }
}

/// `value` as some other value times a scalar, looking through nodes that have no other reader.
pub(super) fn unscaled(mut value: Value<'_>) -> (Value<'_>, f64) {
    const MAX_FACTORS: usize = 3;
    let mut scale = 1.0;
    for _ in 0..MAX_FACTORS {
        let Some((x, factor)) = inner_node(value).and_then(scaling) else { break };
        (value, scale) = (x, scale * factor);
    }
    (value, scale)
}

/// A result as a scalar times some factors, in whichever way the multiplications were grouped.
pub(super) struct Product<'m> {
    pub scale: f64,
    pub factors: SmallVec<[Value<'m>; 4]>,
}

impl<'m> Product<'m> {
    const MAX_NODES: usize = 6;

    pub fn of(node: Node<'m>) -> Option<Self> {
        let mut product = Self { scale: 1.0, factors: SmallVec::new() };
        let (mut pending, mut budget) = (SmallVec::new(), Self::MAX_NODES);
        product.take_apart(node, &mut pending)?;
        while let Some(value) = pending.pop() {
            let node = inner_node(value).filter(|_| budget > 0);
            match node.and_then(|node| product.take_apart(node, &mut pending)) {
                Some(()) => budget -= 1,
                None => product.factors.push(value),
            }
        }
        Some(product)
    }

    fn take_apart(&mut self, node: Node<'m>, pending: &mut SmallVec<[Value<'m>; 4]>) -> Option<()> {
        match scaling(node) {
            Some((x, factor)) => {
                self.scale *= factor;
                pending.push(x);
            }
            None => pending.extend(pair(node, Binary::Mul)?),
        }
        Some(())
    }

    /// The factors, if there are just two.
    pub fn pair(&self) -> Option<[Value<'m>; 2]> {
        self.factors[..].try_into().ok()
    }
}

/// Whether `found` is `wanted`, as nearly as a constant of `dtype` that went through f32 can be.
pub(super) fn is_near(found: f64, wanted: f64, dtype: Option<DataType>) -> bool {
    let tolerance = if dtype == Some(DataType::FLOAT16) { 1e-3 } else { 1e-6 };
    (found - wanted).abs() <= tolerance * wanted.abs()
}

/// Whether `value` is f32 or f64, whose range and precision leave room to regroup arithmetic.
pub(super) fn is_wide_float(value: Value) -> bool {
    matches!(value.dtype(), Some(DataType::FLOAT32 | DataType::FLOAT64))
}

/// The source of `value` and its permutation, if it comes from a transpose.
pub(super) fn transposed(value: Value<'_>) -> Option<(Value<'_>, &Permutation)> {
    let transpose = value.producer::<Transpose>()?;
    Some((transpose.input(), transpose.op.permutation.as_ref()?))
}

/// Adds a scalar of the dtype of `like`.
pub(super) fn scalar_like(patch: &mut Patch, like: Value, number: f64) -> Option<ValueId> {
    Some(patch.constant(Tensor::from_floats(like.dtype()?, [], &[number]).ok()?))
}

/// Whether each sample of `value` has elements in every run that succeeds. Its sizes may show
/// that, or it has the shape of a convolution's result, which runtimes do not let be empty.
pub(super) fn has_filled_samples(value: Value) -> bool {
    const MAX_STEPS: usize = 8;
    let Some(shape @ [_, sample @ ..]) = value.shape() else { return false };
    let has_shape = |other: &Value| other.shape().is_some_and(|other| same_dims(other, shape));
    let is_convolved = |value: Value| {
        value.producer::<Conv>().is_some() || value.producer::<ConvTranspose>().is_some()
    };
    let sources =
        successors(Some(value), |value| value.node()?.operands().flatten().find(has_shape));
    sample.iter().all(|dim| Dim::ZERO.prove_lt(dim).holds())
        || !sample.contains(&Dim::ZERO) && sources.take(MAX_STEPS).any(is_convolved)
}
