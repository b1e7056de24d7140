//! Merging, cancelling and sinking transposes.

use std::ops::Range;

use itertools::Itertools;

use crate::dim::Dim;
use crate::ir::{Node, Value, ValueId, View};
use crate::ops::{Binary, Cast, Clip, Compare, Gemm, Transpose, Unary, Where};
use crate::passes::matching::{inner, inner_node, transposed};
use crate::passes::targets::{dims_unless_empty, nonzero_after, reshape_to};
use crate::rewrite::{Patch, Rewrite, Rules};
use crate::types::Permutation;

/// How many element-wise nodes a transpose is moved past to meet another.
const MAX_SINK_DEPTH: usize = 8;

pub fn transposes() -> Rules {
    Rules::new(
        "transposes",
        "Merges transposes, also across element-wise ops and reshapes, and absorbs them into Gemm.",
    )
    .needs::<Transpose>()
    .on(merge_transposes)
    .on(merge_across_elementwise)
    .on(absorb_into_gemm)
    .on_any(sink_below_elementwise)
    .on_any(transpose_before_merging_axes)
}

fn permute(source: ValueId, permutation: Permutation, patch: &mut Patch) -> Option<ValueId> {
    if permutation.is_identity() {
        Some(source)
    } else {
        patch.emit(Transpose::new(permutation), [source])
    }
}

/// `Transpose(Transpose(x))` becomes one `Transpose`.
fn merge_transposes(outer: View<Transpose>, patch: &mut Patch) -> Rewrite {
    let (source, first) = transposed(outer.input())?;
    let merged = permute(source.id(), first.then(outer.permutation.as_ref()?), patch)?;
    patch.replace(outer.result()).with(merged)
}

fn is_elementwise(node: Node) -> bool {
    node.view::<Binary>().is_some_and(|binary| *binary != Binary::PRelu)
        || node.view::<Unary>().is_some()
        || node.view::<Cast>().is_some()
        || node.view::<Clip>().is_some()
        || node.view::<Compare>().is_some()
        || node.view::<Where>().is_some()
}

/// The elements of `value` as they would be before `permutation`, computed without that
/// transpose, if it comes from such transposes and constants through element-wise nodes.
fn untransposed(
    value: Value,
    permutation: &Permutation,
    depth: usize,
    patch: &mut Patch,
) -> Option<ValueId> {
    if value.rank()? <= permutation.rank() && value.ty().element_count() == Some(1) {
        return Some(value.id());
    }
    if let Some(constant) = value.constant() {
        let padded = vec![1; permutation.rank().checked_sub(constant.rank())?]
            .into_iter()
            .chain(constant.shape().iter().copied());
        let moved = constant
            .reshaped(padded.collect_vec())
            .ok()?
            .transposed(permutation.inverse().axes())
            .ok()?;
        return value.only_user().map(|_| patch.constant_like(moved, value.ty()));
    }
    if let Some((source, _)) = transposed(value).filter(|(_, own)| *own == permutation) {
        return Some(source.id());
    }
    let node = inner_node(value).filter(|node| {
        depth > 0 && is_elementwise(*node) && value.rank() == Some(permutation.rank())
    })?;
    rebuilt_untransposed(node, permutation, depth - 1, patch)
}

fn rebuilt_untransposed(
    node: Node,
    permutation: &Permutation,
    depth: usize,
    patch: &mut Patch,
) -> Option<ValueId> {
    let operand = |operand: Option<Value>| {
        operand.map_or(Some(None), |operand| {
            untransposed(operand, permutation, depth, patch).map(Some)
        })
    };
    let operands: Vec<Option<ValueId>> = node.operands().map(operand).collect::<Option<_>>()?;
    patch.copy(node, operands)?.first().copied()
}

/// The permutation of the nearest transpose that `value` comes from through element-wise nodes.
fn nearest_permutation(value: Value<'_>, depth: usize) -> Option<&Permutation> {
    let through = || inner_node(value).filter(|node| depth > 0 && is_elementwise(*node));
    let further = || {
        through()?.operands().flatten().find_map(|operand| nearest_permutation(operand, depth - 1))
    };
    transposed(value).map(|(_, permutation)| permutation).or_else(further)
}

/// `Transpose(Relu(Transpose(x)))` becomes `Transpose(Relu(x))`, or just `Relu(x)`.
fn merge_across_elementwise(outer: View<Transpose>, patch: &mut Patch) -> Rewrite {
    let first = nearest_permutation(outer.input(), MAX_SINK_DEPTH)?;
    let computed = untransposed(outer.input(), first, MAX_SINK_DEPTH, patch)?;
    let merged = permute(computed, first.then(outer.permutation.as_ref()?), patch)?;
    patch.require(
        patch.nodes_saved(outer.result(), merged) > 0,
        "the first transpose is also read elsewhere",
    )?;
    patch.replace(outer.result()).with(merged)
}

/// `Add(Transpose(a), Transpose(b))` becomes `Transpose(Add(a, b))`.
fn sink_below_elementwise(node: Node, patch: &mut Patch) -> Rewrite {
    let mut permutations = node
        .operands()
        .flatten()
        .filter_map(|operand| operand.only_user().and(transposed(operand)));
    let (_, permutation) =
        permutations.next().filter(|_| permutations.next().is_some() && is_elementwise(node))?;
    let result = node.result(0).filter(|result| result.rank() == Some(permutation.rank()))?;
    let computed = rebuilt_untransposed(node, permutation, 0, patch)?;
    let sunk = permute(computed, permutation.clone(), patch)?;
    patch.replace(result).with(sunk)
}

fn absorb_into_gemm(gemm: View<Gemm>, patch: &mut Patch) -> Rewrite {
    let [a, b] = [0, 1].map(|position| {
        transposed(gemm.operand(position))
            .filter(|(_, swap)| !swap.is_identity())
            .map(|(source, _)| source)
    });
    a.or(b)?;
    let op = Gemm {
        transpose_a: gemm.transpose_a ^ a.is_some(),
        transpose_b: gemm.transpose_b ^ b.is_some(),
        ..*gemm
    };
    let operands = [a.or(gemm.node.operand(0)), b.or(gemm.node.operand(1)), gemm.node.operand(2)];
    let absorbed = patch.emit(op, operands.map(|operand| operand.map(Value::id)))?;
    patch.replace(gemm.result()).with(absorbed)
}

/// Merging axes, transposing and reshaping again is a transpose of the unmerged axes, and at most
/// one reshape.
fn transpose_before_merging_axes(outer: Node, patch: &mut Patch) -> Rewrite {
    let (merged, permutation) = transposed(inner::<Transpose>(outer.operand(0)?)?.result())?;
    let before = inner_node(merged)?;
    let (source, result) =
        outer.reshaped_operand().and(before.reshaped_operand()).zip(outer.result(0))?;
    let groups = merged_axes(source.shape()?, &dims_unless_empty(before)?)?;
    let unmerged = permute(
        source.id(),
        Permutation::new(permutation.apply(&groups).into_iter().flatten())?,
        patch,
    )?;
    let reshaped = reshape_to(
        patch,
        unmerged,
        result.shape()?,
        &(nonzero_after(outer) * nonzero_after(before)),
    )?;
    patch.replace(result).with(reshaped)
}

/// For each of the `merged` dims, the run of `dims` that it is the product of.
fn merged_axes(dims: &[Dim], merged: &[Dim]) -> Option<Vec<Range<usize>>> {
    let mut groups: Vec<Range<usize>> = Vec::new();
    for size in merged {
        let start = groups.last().map_or(0, |group| group.end);
        let end = (start..=dims.len())
            .find(|&end| dims[start..end].iter().product::<Dim>().prove_eq(size).holds())?;
        groups.push(start..end);
    }
    let last = groups.last_mut()?;
    dims[last.end..].iter().all(|dim| *dim == 1).then(|| last.end = dims.len())?;
    Some(groups)
}
