//! Doing once before a Split what is done to each of its parts.

use crate::dim::Dim;
use crate::ir::{Node, Value, ValueId, View};
use crate::op::Param;
use crate::ops::{Split, Transpose};
use crate::passes::targets::reshape_to;
use crate::rewrite::{Patch, Rewrite, Rules};
use crate::types::same_dims;

pub fn splits() -> Rules {
    Rules::new(
        "splits",
        "Moves a Reshape or Transpose that every part of a Split goes through to before the Split.",
    )
    .on(reshape_before_split)
    .on(transpose_before_split)
}

/// The split axis, and the one reader of each part.
fn readers<'m>(split: View<'m, Split>) -> Option<(usize, Vec<Node<'m>>)> {
    let reader = |part: Option<Value<'m>>| part?.only_user().filter(|user| user.operand(0) == part);
    let readers: Vec<Node> = split.node.results().map(reader).collect::<Option<_>>()?;
    Some((split.node.typed().operands().axis(0, split.axis).ok()?, readers))
        .filter(|(_, readers)| readers.len() > 1)
}

/// Splits `whole` along `axis` into what `readers` give.
fn split_into(whole: ValueId, axis: usize, readers: &[Node], patch: &mut Patch) -> Rewrite {
    let results: Vec<Value> =
        readers.iter().map(|reader| reader.result(0)).collect::<Option<_>>()?;
    let sizes: Vec<usize> =
        results.iter().map(|result| result.shape()?[axis].as_usize()).collect::<Option<_>>()?;
    let parts = patch.emit_many(
        Split { axis: axis as i64, sizes: Param::sizes(sizes) },
        &[Some(whole)],
        results.len(),
    )?;
    results.into_iter().zip(parts).try_for_each(|(old, new)| patch.replace(old).with(new))
}

/// Applies where the parts keep their axes before the split one, and agree in those after it, as
/// when queries, keys and values are each cut into heads.
fn reshape_before_split(split: View<Split>, patch: &mut Patch) -> Rewrite {
    let (axis, readers) = readers(split)?;
    let shapes: Vec<&[Dim]> = readers
        .iter()
        .map(|reader| reader.reshaped_operand().and(reader.result(0))?.shape())
        .collect::<Option<_>>()?;
    let (before, after) = (&split.input().shape()?[..axis], shapes[0].get(axis + 1..)?);
    let fits = |shape: &&[Dim]| {
        shape.len() > axis
            && same_dims(&shape[..axis], before)
            && same_dims(&shape[axis + 1..], after)
    };
    patch.require(shapes.iter().all(fits), "the parts are not reshaped alike")?;
    let dims = [before, &[shapes.iter().map(|shape| &shape[axis]).sum()], after].concat();
    let whole = reshape_to(patch, split.input().id(), &dims, &Dim::ONE)?;
    split_into(whole, axis, &readers, patch)
}

fn transpose_before_split(split: View<Split>, patch: &mut Patch) -> Rewrite {
    let (axis, readers) = readers(split)?;
    let transpose = readers[0].view::<Transpose>()?;
    patch.require(
        readers.iter().all(|reader| reader.is(transpose.op)),
        "the parts are not transposed alike",
    )?;
    let whole = patch.emit(transpose.op.clone(), [split.input()])?;
    split_into(whole, transpose.permutation.as_ref()?.inverse().axes()[axis], &readers, patch)
}
