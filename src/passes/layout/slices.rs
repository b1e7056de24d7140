//! Merging slices with one another and with what follows them.

use std::ops::Range;

use itertools::{Itertools, izip};

use crate::ir::{Node, Value, ValueId, View};
use crate::op::Param;
use crate::ops::{AxisSlice, Gather, Slice, Split};
use crate::passes::matching::inner;
use crate::rewrite::{Patch, Rewrite, Rules};
use crate::tensor::Tensor;

/// Slices are gathered into a Split only among this many readers of one value.
const MAX_SIBLINGS: usize = 64;

pub fn slices() -> Rules {
    Rules::new(
        "slices",
        "Merges slices; makes a Split of those that tile an axis, and a Gather of a squeezed one.",
    )
    .needs::<Slice>()
    .needs::<Split>()
    .on(drop_open_slice)
    .on(merge_slices)
    .on(split_instead)
    .on_any(gather_instead)
}

/// A run of fixed indices along one axis of a value.
#[derive(Clone)]
pub struct Part<'m> {
    pub source: Value<'m>,
    pub axis: usize,
    pub range: Range<usize>,
}

impl<'m> Part<'m> {
    /// What `value` is a part of, if it comes from a Slice or a Split.
    pub fn of(value: Value<'m>) -> Option<Self> {
        let (node, source) = (value.node()?, value.node()?.operand(0)?);
        if let Some(split) = node.view::<Split>() {
            (node.results().len() <= MAX_SIBLINGS).then_some(())?;
            let axis = node.typed().operands().axis(0, split.axis).ok()?;
            let size = |part: Option<Value>| part?.shape()?[axis].as_usize();
            let start = node
                .results()
                .take_while(|part| *part != Some(value))
                .map(size)
                .sum::<Option<usize>>()?;
            return Some(Self { source, axis, range: start..start + size(Some(value))? });
        }
        let slices = node.view::<Slice>()?.resolve(&node.typed().operands()).ok()?;
        let cut = slices
            .iter()
            .zip(source.shape()?)
            .positions(|(slice, size)| *slice != AxisSlice::whole(size));
        let axis = cut.exactly_one().ok().filter(|&axis| slices[axis].step == 1)?;
        let start = slices[axis].start.as_usize()?;
        Some(Self { source, axis, range: start..start + slices[axis].length.as_usize()? })
    }

    pub fn is_whole(&self) -> bool {
        self.range.start == 0
            && self
                .source
                .shape()
                .is_some_and(|shape| shape[self.axis].as_usize() == Some(self.range.end))
    }

    pub fn emit(&self, patch: &mut Patch) -> Option<ValueId> {
        if self.is_whole() {
            return Some(self.source.id());
        }
        let [starts, ends, axes] =
            [self.range.start, self.range.end, self.axis].map(|number| Param::sizes([number]));
        patch.emit(Slice { starts, ends, axes, steps: Param::Absent }, [self.source])
    }
}

/// The axis, start, end and step of each cut that a slice with constant settings makes.
fn cuts(slice: View<Slice>) -> Option<Vec<(usize, i64, i64, i64)>> {
    let typed = slice.node.typed();
    let operands = typed.operands();
    let (starts, ends) = (operands.ints(&slice.starts).ok()?, operands.ints(&slice.ends).ok()?);
    let axes = slice.cut_axes(&operands, starts.len()).ok()?;
    let steps = if slice.steps.is_present() {
        operands.ints(&slice.steps).ok()?
    } else {
        vec![1; starts.len()]
    };
    Some(izip!(axes, starts, ends, steps).collect())
}

/// Taking everything from index 0 on is nothing, whatever is known of the size.
fn drop_open_slice(slice: View<Slice>, patch: &mut Patch) -> Rewrite {
    cuts(slice)?
        .iter()
        .all(|&(_, start, end, step)| (start, end, step) == (0, i64::MAX, 1))
        .then_some(())?;
    patch.replace(slice.result()).with(slice.input())
}

fn merge_slices(outer: View<Slice>, patch: &mut Patch) -> Rewrite {
    let first = outer.input().producer::<Slice>()?;
    let merged = match Part::of(outer.input()).zip(Part::of(outer.result())) {
        Some((first, second)) if first.axis == second.axis => {
            let range =
                first.range.start + second.range.start..first.range.start + second.range.end;
            Part { range, ..first }.emit(patch)?
        }
        _ => {
            let both = cuts(first)?.into_iter().chain(cuts(outer)?).sorted().collect_vec();
            patch.require(
                both.iter().map(|cut| cut.0).all_unique(),
                "both cut one axis, whose size is not fixed",
            )?;
            patch.require_single_use(outer.input())?;
            let (axes, starts, ends, steps): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
                both.into_iter().multiunzip();
            let steps = if steps.iter().all(|&step| step == 1) {
                Param::Absent
            } else {
                Param::ints(steps)
            };
            patch.emit(
                Slice {
                    starts: Param::ints(starts),
                    ends: Param::ints(ends),
                    axes: Param::sizes(axes),
                    steps,
                },
                [first.input()],
            )?
        }
    };
    patch.replace(outer.result()).with(merged)
}

fn split_instead(slice: View<Slice>, patch: &mut Patch) -> Rewrite {
    let source = slice.input();
    (2..=MAX_SIBLINGS).contains(&source.uses().len()).then_some(())?;
    let axis = Part::of(slice.result())?.axis;
    let siblings = source
        .users()
        .filter(|user| user.graph() == slice.node.graph())
        .filter_map(|user| user.view::<Slice>());
    let parts =
        siblings.filter_map(|sibling| Some((Part::of(sibling.result())?, sibling.result())));
    let parts = parts
        .filter(|(part, _)| part.source == source && part.axis == axis && !part.range.is_empty());
    let parts = parts.sorted_by_key(|(part, _)| (part.range.start, part.range.end)).collect_vec();
    let end = parts
        .iter()
        .try_fold(0, |end, (part, _)| (part.range.start == end).then_some(part.range.end));
    (parts.len() > 1).then_some(())?;
    patch.require(
        end.is_some() && end == source.shape()?[axis].as_usize(),
        "the slices do not tile the axis",
    )?;

    let split = Split {
        axis: axis as i64,
        sizes: Param::sizes(parts.iter().map(|(part, _)| part.range.len())),
    };
    let results = patch.emit_many(split, &[Some(source.id())], parts.len())?;
    parts.into_iter().zip(results).try_for_each(|((_, old), new)| patch.replace(old).with(new))
}

/// Slicing out one index and dropping its axis is a Gather of that index.
fn gather_instead(squeeze: Node, patch: &mut Patch) -> Rewrite {
    let sliced = squeeze.operand(0)?;
    let is_squeezed = |part: Value| {
        part.only_user().is_some_and(|user| {
            user.reshaped_operand() == Some(part)
                && user.result(0).and_then(Value::rank) < part.rank()
        })
    };
    let parts = inner::<Slice>(sliced)
        .map(|slice| slice.node)
        .or_else(|| sliced.node().filter(|node| node.view::<Split>().is_some()))?;
    parts.results().flatten().take(MAX_SIBLINGS + 1).all(is_squeezed).then_some(())?;
    for part in parts.results().flatten() {
        let (Part { source, axis, range }, result) =
            (Part::of(part)?, part.only_user()?.result(0)?);
        let index = patch.constant(Tensor::scalar(range.start as i64));
        let gathered = patch.emit(Gather { axis: axis as i64 }, [source.id(), index])?;
        (range.len() == 1 && patch.fact(gathered).ty.has_shape_of(result.ty())).then_some(())?;
        patch.replace(result).with(gathered)?;
    }
    Some(())
}
