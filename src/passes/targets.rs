//! Reshaping to given dims without computing them at run time.

use itertools::Itertools;

use crate::dim::Dim;
use crate::ir::{Node, ValueId};
use crate::op::Param;
use crate::ops::{Reshape, Squeeze, Unsqueeze};
use crate::rewrite::Patch;
use crate::types::{same_dims, sizes_of};

/// A product that cannot be 0 once `node` has run. Runtimes refuse a -1 beside an empty dim,
/// unless zeros are literal. So for a reshape that has one, it is the product of the other dims.
pub(super) fn nonzero_after(node: Node) -> Dim {
    let beside_rest = || {
        let (typed, reshape) =
            (node.typed(), node.view::<Reshape>().filter(|reshape| reshape.zero_copies)?);
        let rest =
            typed.operands().dims(&reshape.target).ok()?.iter().position(|entry| *entry == -1)?;
        let others = typed.result_shape(0)?.iter().enumerate().filter(|(axis, _)| *axis != rest);
        Some(others.map(|(_, dim)| dim).product())
    };
    beside_rest().unwrap_or(Dim::ONE)
}

/// The dims that a reshaping node gives a tensor that is not empty. A symbolic entry of a target
/// then cannot be a 0 that copies.
pub(super) fn dims_unless_empty(node: Node) -> Option<Vec<Dim>> {
    let literal = || {
        let (typed, reshape) = (node.typed(), node.view::<Reshape>()?);
        let mut dims = typed
            .operands()
            .dims(&reshape.target)
            .ok()
            .filter(|target| !target.contains(&Dim::ZERO))?
            .into_owned();
        let rest = dims.iter().position(|entry| *entry == -1)?;
        dims[rest] = reshape
            .input()
            .shape()?
            .iter()
            .product::<Dim>()
            .exact_div(&-dims.iter().product::<Dim>())?;
        Some(dims).filter(|dims| !dims[rest].is_unknown())
    };
    literal().or_else(|| Some(node.result(0)?.shape()?.to_vec()))
}

/// A reshape from `source` to `dims` whose target is a constant, with 0 for a dim that stays and
/// -1 for the one that is left. The -1 needs the other dims to be factors of `nonzero`.
pub(super) fn constant_reshape(
    source: Option<&[Dim]>,
    dims: &[Dim],
    nonzero: &Dim,
) -> Option<Reshape> {
    if let Some(sizes) = sizes_of(dims) {
        return Some(Reshape::to(sizes));
    }
    let stays = |axis: usize| {
        source
            .and_then(|source| source.get(axis))
            .is_some_and(|dim| dim.prove_eq(&dims[axis]).holds())
    };
    let entry =
        |axis: usize| dims[axis].as_int().filter(|&size| size > 0).or(stays(axis).then_some(0));
    let target = (0..dims.len()).map(entry).collect_vec();
    if target.iter().positions(Option::is_none).at_most_one().ok()?.is_some() {
        let is_nonzero = |dim: &Dim| {
            Dim::ZERO.prove_lt(dim).holds()
                || !nonzero.is_unknown() && !dim.is_unknown() && nonzero.exact_div(dim).is_some()
        };
        dims.iter()
            .zip(&target)
            .all(|(dim, entry)| *entry != Some(0) || is_nonzero(dim))
            .then_some(())?;
    }
    Some(Reshape {
        target: Param::ints(target.into_iter().map(|entry| entry.unwrap_or(-1))),
        zero_copies: true,
    })
}

/// Gives the elements of `source` the shape `dims`, in at most one node with constant settings.
pub(super) fn reshape_to(
    patch: &mut Patch,
    source: ValueId,
    dims: &[Dim],
    nonzero: &Dim,
) -> Option<ValueId> {
    let shape = patch.shape(source).map(<[Dim]>::to_vec);
    if shape.as_ref().is_some_and(|shape| same_dims(shape, dims)) {
        return Some(source);
    }
    let reshaped = constant_reshape(shape.as_deref(), dims, nonzero)
        .and_then(|reshape| patch.emit(reshape, [source]));
    reshaped.or_else(|| match extra_ones(dims, shape.as_ref()?) {
        Some(axes) => patch.emit(Unsqueeze { axes: Param::sizes(axes) }, [source]),
        None => {
            patch.emit(Squeeze { axes: Param::sizes(extra_ones(shape.as_ref()?, dims)?) }, [source])
        }
    })
}

/// The axes of size 1 that `longer` has beyond `shorter`, if that is their only difference.
fn extra_ones(longer: &[Dim], shorter: &[Dim]) -> Option<Vec<usize>> {
    let mut rest = shorter.iter().peekable();
    let extra = longer
        .iter()
        .positions(|dim| rest.next_if(|next| next.prove_eq(dim).holds()).is_none())
        .collect_vec();
    (rest.peek().is_none() && extra.iter().all(|&axis| longer[axis] == 1)).then_some(extra)
}
