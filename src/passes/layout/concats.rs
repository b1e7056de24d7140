//! Merging concatenations with one another, and with the slices around them.

use itertools::Itertools;

use super::slices::Part;
use crate::ir::{Value, ValueId, View};
use crate::op::axis_within;
use crate::ops::{Concat, Slice, Split};
use crate::passes::matching::inner;
use crate::rewrite::{Patch, Rewrite, Rules};

/// Nested concatenations are flattened only up to this many operands, which bounds the copying of
/// operand lists along a chain of them.
const MAX_OPERANDS: usize = 256;

pub fn concats() -> Rules {
    Rules::new(
        "concats",
        "Flattens nested Concats, rejoins neighbouring slices, and slices an operand instead.",
    )
    .on(flatten_concats)
    .on(rejoin_parts)
    .on(slice_an_operand)
    .on(undo_concat)
}

fn axis_of(concat: View<Concat>) -> Option<usize> {
    axis_within(concat.axis, concat.result().rank()?).ok()
}

fn replace_operands(concat: View<Concat>, operands: Vec<ValueId>, patch: &mut Patch) -> Rewrite {
    let joined =
        if let [only] = operands[..] { only } else { patch.copy(concat.node, operands)?[0] };
    patch.require(
        patch.nodes_saved(concat.result(), joined) > 0,
        "the nodes that would go are also read elsewhere",
    )?;
    patch.replace(concat.result()).with(joined)
}

fn flatten_concats(outer: View<Concat>, patch: &mut Patch) -> Rewrite {
    let axis = axis_of(outer)?;
    let nested = |operand: Value<'_>| {
        inner::<Concat>(operand).is_some_and(|concat| axis_of(concat) == Some(axis))
    };
    outer.node.operands().flatten().any(nested).then_some(())?;
    let parts = |operand: Value| match operand.node().filter(|_| nested(operand)) {
        Some(concat) => concat.operands().flatten().map(Value::id).collect(),
        None => vec![operand.id()],
    };
    let operands = outer.node.operands().flatten().flat_map(parts).collect_vec();
    patch
        .require(operands.len() <= MAX_OPERANDS, "the merged node would have very many operands")?;
    replace_operands(outer, operands, patch)
}

/// Neighbouring parts of one value, joined in their order, are one larger part.
fn rejoin_parts(concat: View<Concat>, patch: &mut Patch) -> Rewrite {
    let axis = axis_of(concat)?;
    let operands = concat
        .node
        .operands()
        .flatten()
        .map(|operand| (Some(operand), Part::of(operand).filter(|part| part.axis == axis)));
    let runs = operands.coalesce(|left, right| match (&left.1, &right.1) {
        (Some(a), Some(b)) if a.source == b.source && a.range.end == b.range.start => {
            Ok((None, Some(Part { range: a.range.start..b.range.end, ..a.clone() })))
        }
        _ => Err((left, right)),
    });
    let runs = runs.collect_vec();
    (runs.len() < concat.node.operands().len()).then_some(())?;
    let operands = runs
        .into_iter()
        .map(|(operand, part)| operand.map(Value::id).or_else(|| part?.emit(patch)))
        .collect::<Option<_>>()?;
    replace_operands(concat, operands, patch)
}

/// `part` as a part of one operand, if it is cut from a Concat along that one's axis.
fn within_operand<'m>(part: &Part<'m>) -> Option<Part<'m>> {
    let concat =
        part.source.producer::<Concat>().filter(|concat| axis_of(*concat) == Some(part.axis))?;
    let mut start = 0;
    for source in concat.node.operands().flatten().take(MAX_OPERANDS) {
        let end = start + source.shape()?[part.axis].as_usize()?;
        if start <= part.range.start && part.range.end <= end {
            return Some(Part {
                source,
                axis: part.axis,
                range: part.range.start - start..part.range.end - start,
            });
        }
        start = end;
    }
    None
}

fn slice_an_operand(slice: View<Slice>, patch: &mut Patch) -> Rewrite {
    slice.input().producer::<Concat>()?;
    let direct = within_operand(&Part::of(slice.result())?)?.emit(patch)?;
    patch.replace(slice.result()).with(direct)
}

/// A Split at the seams of a Concat gives back its operands.
fn undo_concat(split: View<Split>, patch: &mut Patch) -> Rewrite {
    split.input().producer::<Concat>()?;
    let operand = |result| {
        within_operand(&Part::of(result)?).filter(Part::is_whole).map(|part| part.source.id())
    };
    let operands: Vec<ValueId> =
        split.node.results().flatten().map(operand).collect::<Option<_>>()?;
    patch.replace_results(split.node, operands)
}
