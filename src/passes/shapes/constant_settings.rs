//! Settings that are computed from sizes, but that a constant can say just as well.

use crate::dim::Dim;
use crate::ir::{Node, Value, View};
use crate::op::Param;
use crate::ops::{Expand, Reshape, Slice};
use crate::passes::targets::{nonzero_after, reshape_to};
use crate::rewrite::{Patch, Rewrite, Rules};
use crate::tensor::Tensor;

pub fn constant_shapes() -> Rules {
    Rules::new(
        "constant-shapes",
        "Gives Reshape, Expand and Slice constant settings in place of computed ones.",
    )
    .on(constant_reshape_target)
    .on(constant_expand_shape)
    .on(constant_slice_bounds)
}

/// The operand that `param` names, unless it is already a constant.
fn computed<'m>(node: Node<'m>, param: &Param) -> Option<(usize, Value<'m>)> {
    let Param::Operand(position) = *param else { return None };
    Some((position, node.operand(position).filter(|operand| operand.constant().is_none())?))
}

fn constant_reshape_target(reshape: View<Reshape>, patch: &mut Patch) -> Rewrite {
    computed(reshape.node, &reshape.target)?;
    let Some(constant) = reshape_to(
        patch,
        reshape.input().id(),
        reshape.result().shape()?,
        &nonzero_after(reshape.node),
    ) else {
        return patch.refuse("0 and -1 cannot say this shape for every input size");
    };
    patch.replace(reshape.result()).with(constant)
}

/// A dim that the operand already has can be left to broadcasting.
fn constant_expand_shape(expand: View<Expand>, patch: &mut Patch) -> Rewrite {
    computed(expand.node, &expand.shape)?;
    let (source, dims) = (expand.input().shape()?, expand.result().shape()?);
    let added = dims.len() - source.len();
    let entry = |(axis, dim): (usize, &Dim)| {
        if axis >= added && source[axis - added].prove_eq(dim).holds() {
            Some(1)
        } else {
            dim.as_int()
        }
    };
    let Some(entries) = dims.iter().enumerate().map(entry).collect::<Option<Vec<_>>>() else {
        return patch.refuse("it broadcasts to a size that is not fixed");
    };
    let constant = patch.emit(Expand { shape: Param::ints(entries) }, [expand.input()])?;
    patch.replace(expand.result()).with(constant)
}

/// A bound at or past the end of its axis is any large number, and one a fixed distance before the
/// end is a negative number.
fn constant_slice_bounds(slice: View<Slice>, patch: &mut Patch) -> Rewrite {
    let typed = slice.node.typed();
    let (operands, shape) = (typed.operands(), slice.input().shape()?);
    [&slice.starts, &slice.ends]
        .into_iter()
        .filter_map(|param| computed(slice.node, param))
        .find_map(|(position, bounds)| {
            let is_forward = !slice.steps.is_present()
                || operands.ints(&slice.steps).ok()?.iter().all(|&step| step > 0);
            let elements = bounds.fact().elements().filter(|_| is_forward)?;
            let axes = slice.cut_axes(&operands, elements.len()).ok()?;
            let past_the_end = *bounds.dtype()?.integer_range()?.end() as i64;
            let number = |(bound, axis): (&Dim, usize)| match bound.as_int() {
                Some(number) => Some(number),
                None if shape[axis].prove_le(bound).holds() => Some(past_the_end),
                None => {
                    (bound - &shape[axis]).as_int().filter(|_| Dim::ZERO.prove_le(bound).holds())
                }
            };
            let numbers: Vec<i64> = elements.iter().zip(axes).map(number).collect::<Option<_>>()?;
            let constant =
                patch.constant(Tensor::from_ints(bounds.dtype()?, [numbers.len()], &numbers).ok()?);
            let simpler = patch.copy_with(slice.node, position, constant)?;
            patch.replace(slice.result()).with(simpler)
        })
}
