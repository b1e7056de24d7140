//! Ops that cut, join and pad.

use std::sync::Arc;

use itertools::{Itertools, izip};

use super::define::{
    Decoded, computed, define, index_list, indices, is_quantized_alike, moved, moving, settled,
    single, spell,
};
use crate::diag::Fault;
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::fault;
use crate::op::{Argument, Decode, Dialect, Draft, Emit, Op, Operands, Param, Stop};
use crate::ops::{
    Arithmetic, AxisSlice, Concat, Pad, PadMode, Recipe, Slice, Split, Squeeze, Unsqueeze,
};
use crate::tensor::Tensor;

/// A bound beyond any axis.
const FAR: i64 = i32::MAX as i64;
/// What TFLite Micro's kernels take.
const MOST_JOINED: usize = 10;
const MOST_AXES: usize = 5;

type Settled = Result<Arc<dyn Op>, Stop>;

pub(super) fn add(ops: &mut Dialect) {
    add_slices(ops);
    add_parts(ops);
    add_pads(ops);
}

fn slice(starts: Vec<i64>, ends: Vec<i64>, axes: Param, steps: Param) -> Slice {
    Slice { starts: Param::ints(starts), ends: Param::ints(ends), axes, steps }
}

fn add_slices(ops: &mut Dialect) {
    define(ops, "SLICE", "input: T, begin: I, size: I -> output: T", |node| {
        moved(node, settled(node, sized_slice)?)
    });
    define(ops, "STRIDED_SLICE", "input: T, begin: I, end: I, strides: I -> output: T", |node| {
        let masks = Masks::of(node)?;
        moved(node, settled(node, move |operands| masks.slice(operands))?)
    });
    spell(ops, emit_slice);
    spell(ops, emit_strided_slice);
    define(ops, "REVERSE_V2", "input: T, axis: I -> output: T", |node| {
        let core = settled(node, |operands| {
            let axes = operands.ints(1)?;
            let each = |number| vec![number; axes.len()];
            Ok(Arc::new(slice(
                each(-1),
                each(-FAR),
                Param::ints(axes.clone()),
                Param::ints(each(-1)),
            )))
        });
        moved(node, core?)
    });
}

fn sized_slice(operands: &Operands) -> Settled {
    let (starts, sizes) = (operands.ints(1)?, operands.ints(2)?);
    let end =
        |(start, size): (&i64, &i64)| if *size == -1 { FAR } else { start.saturating_add(*size) };
    let ends = starts.iter().zip(&sizes).map(end).collect_vec();
    for (axis, (dim, &start, &size)) in izip!(operands.shape(0)?, &starts, &sizes).enumerate() {
        let is_past = dim.as_int().is_some_and(|dim| start.saturating_add(size.max(0)) > dim);
        if start < 0 || size < -1 || is_past {
            let fault = fault!(
                IndexOutOfRange,
                "takes {size} elements from {start} on, of an axis of {dim}"
            );
            return Err(fault.dim(0, axis).into());
        }
    }
    Ok(Arc::new(slice(starts, ends, Param::Absent, Param::Absent)))
}

/// The options of a strided slice, with a bit for each of its entries.
#[derive(Clone, Copy)]
struct Masks {
    begin: i64,
    end: i64,
    ellipsis: i64,
    new_axis: i64,
    shrink: i64,
    /// Whether each end counts from its start.
    is_relative: bool,
}

impl Masks {
    fn of(node: &Decode) -> Result<Self, Fault> {
        Ok(Self {
            begin: node.get("begin_mask")?,
            end: node.get("end_mask")?,
            ellipsis: node.get("ellipsis_mask")?,
            new_axis: node.get("new_axis_mask")?,
            shrink: node.get("shrink_axis_mask")?,
            is_relative: node.get("offset")?,
        })
    }

    fn slice(self, operands: &Operands) -> Settled {
        let (begins, limits, strides) = (operands.ints(1)?, operands.ints(2)?, operands.ints(3)?);
        if limits.len() != begins.len() || strides.len() != begins.len() || begins.len() > 32 {
            return Err(fault!(
                DimMismatch,
                "needs as many ends and strides as starts, and at most 32"
            )
            .into());
        }
        let has = |mask: i64, entry: usize| mask >> entry & 1 == 1;
        let reading = (0..begins.len()).filter(|&entry| !has(self.ellipsis | self.new_axis, entry));
        let skipped = operands.rank(0)?.saturating_sub(reading.count());

        let (mut starts, mut ends, mut steps) = (Vec::new(), Vec::new(), Vec::new());
        let (mut axes, mut shrunk, mut added, mut axis) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for (entry, (begin, limit, step)) in izip!(begins, limits, strides).enumerate() {
            if has(self.ellipsis, entry) {
                axis += skipped;
                continue;
            } else if has(self.new_axis, entry) {
                added.push(axis + added.len() - shrunk.len());
                continue;
            }
            let (first, last) = if step > 0 { (0, FAR) } else { (-1, -FAR) };
            let start = if has(self.begin, entry) { first } else { begin };
            let (end, step) = match () {
                () if has(self.shrink, entry) => {
                    (if start == -1 { FAR } else { start.saturating_add(1) }, 1)
                }
                () if has(self.end, entry) => (last, step),
                () if self.is_relative => (limit.saturating_add(begin), step),
                () => (limit, step),
            };
            shrunk.extend(has(self.shrink, entry).then_some(axis));
            starts.push(start);
            ends.push(end);
            steps.push(step);
            axes.push(axis);
            axis += 1;
        }
        Ok(reranked(slice(starts, ends, Param::sizes(axes), Param::ints(steps)), shrunk, added))
    }
}

fn reranked(slice: Slice, removed: Vec<usize>, added: Vec<usize>) -> Arc<dyn Op> {
    if removed.is_empty() && added.is_empty() {
        return Arc::new(slice);
    }
    let mut recipe = Recipe::new(1).then(slice);
    if !removed.is_empty() {
        recipe = recipe.then(Squeeze { axes: Param::sizes(removed) });
    }
    Arc::new(recipe.then(Unsqueeze { axes: Param::sizes(added) }))
}

/// For each axis the start, the step, and the length unless the slice runs on to the end.
fn forward_runs(op: &Slice, cx: &Emit) -> Option<Vec<(i64, i64, Option<i64>)>> {
    let run = |(slice, dim): (AxisSlice, &Dim)| {
        let (start, step) = (slice.start.as_int()?, slice.step.as_int().filter(|&step| step > 0)?);
        let is_open = step == 1 && slice.length == dim - start;
        (is_open || slice.length.as_int().is_some()).then(|| (start, step, slice.length.as_int()))
    };
    let shape = cx.shape(0).ok().filter(|shape| shape.len() <= MOST_AXES)?;
    op.resolve(cx).ok()?.into_iter().zip(shape).map(run).collect()
}

fn emit_slice(op: &Slice, cx: &Emit) -> Option<Draft> {
    let runs = forward_runs(op, cx).filter(|runs| runs.iter().all(|&(_, step, _)| step == 1))?;
    let (starts, sizes): (Vec<_>, Vec<_>) =
        runs.iter().map(|&(start, _, length)| (start, length.unwrap_or(-1))).unzip();
    Some(moving(cx, "SLICE").operand(&index_list(&starts)?).operand(&index_list(&sizes)?))
}

fn emit_strided_slice(op: &Slice, cx: &Emit) -> Option<Draft> {
    let bounds = |(start, step, length): (i64, i64, Option<i64>)| {
        (start, length.map_or(FAR, |length| start + ((length - 1) * step + 1).max(0)), step)
    };
    let (starts, ends, steps): (Vec<_>, Vec<_>, Vec<_>) =
        forward_runs(op, cx)?.into_iter().map(bounds).multiunzip();
    let draft = moving(cx, "STRIDED_SLICE").operand(&index_list(&starts)?);
    Some(draft.operand(&index_list(&ends)?).operand(&index_list(&steps)?))
}

fn add_parts(ops: &mut Dialect) {
    define(ops, "CONCATENATION", "values+: T -> output: T", |node| {
        let core = Arc::new(Concat { axis: node.get("axis")? });
        match node.dtype(0) {
            _ if is_quantized_alike(node) => moved(node, core),
            // Only the unsigned kernel rescales.
            Ok(DataType::U8) => computed(node, core, Arithmetic::Rescaled),
            _ => computed(node, core, Arithmetic::Alike),
        }
    });
    spell(ops, |op: &Concat, cx| {
        let draft = Draft { operands: cx.node("").operands, ..moving(cx, "CONCATENATION") };
        (cx.operand_count() <= MOST_JOINED).then(|| draft.with_unless("axis", op.axis, 0))
    });
    define(ops, "PACK", "values+: T -> output: T", |node| {
        let (axis, mut recipe) = (node.get("axis")?, Recipe::new(node.operand_count()));
        let unsqueeze = |part| recipe.add(Unsqueeze { axes: Param::ints([axis]) }, &[part]);
        let parts = (0..node.operand_count()).map(unsqueeze).collect_vec();
        moved(node, Arc::new(recipe.with(Concat { axis }, &parts)))
    });
    define(ops, "UNPACK", "input: T -> outputs+: T", |node| {
        let (axis, count, mut recipe) = (node.get("axis")?, node.result_count(), Recipe::new(1));
        let first = recipe.add_many(
            Arc::new(Split { axis, sizes: Param::sizes(vec![1; count]) }),
            &[0],
            count,
        );
        let squeeze =
            |recipe: Recipe, part| recipe.with(Squeeze { axes: Param::ints([axis]) }, &[part]);
        moved(node, Arc::new((first..first + count).fold(recipe, squeeze)))
    });
    define(ops, "SPLIT", "axis: s32, input: T -> outputs+: T", even_split);
    define(ops, "SPLIT_V", "input: T, sizes: I, axis: s32 -> outputs+: T", |node| {
        moved(node, settled(node, sized_split)?)
    });
    spell(ops, |op: &Split, cx| {
        let sizes = op.part_sizes(cx, cx.result_count).ok()?;
        let sizes: Vec<i64> = sizes.iter().map(Dim::as_int).collect::<Option<_>>()?;
        let draft = moving(cx, "SPLIT_V").with("num_splits", cx.result_count);
        Some(draft.operand(&index_list(&sizes)?).operand(&indices(&[], [op.axis])?))
    });
    spell(ops, |op: &Split, cx| {
        let is_even = op.part_sizes(cx, cx.result_count).ok()?.iter().all_equal();
        let mut draft = moving(cx, "SPLIT").with("num_splits", cx.result_count);
        draft.operands.insert(0, Argument::Constant(Tensor::scalar(i32::try_from(op.axis).ok()?)));
        is_even.then_some(draft)
    });
}

fn even_split(node: &Decode) -> Decoded {
    let count = node.result_count();
    let core = settled(node, move |operands| {
        let axis = operands.axis(1, single(operands, 0)?)?;
        if let Some(size) = operands.shape(1)?[axis].as_usize().filter(|size| size % count != 0) {
            return Err(fault!(ElementCount, "cannot cut {size} into {count} equal parts")
                .dim(1, axis)
                .into());
        }
        let mut recipe = Recipe::new(2);
        recipe.add_many(Arc::new(Split { axis: axis as i64, sizes: Param::Absent }), &[1], count);
        Ok(Arc::new(recipe))
    });
    moved(node, core?)
}

/// A size of -1 stands for the rest.
fn sized_split(operands: &Operands) -> Settled {
    let (axis, mut sizes) = (single(operands, 2)?, operands.ints(1)?);
    if let Some(rest) = sizes.iter().position(|&size| size == -1) {
        let whole = operands.shape(0)?[operands.axis(0, axis)?].as_int().ok_or(Stop::Unknown)?;
        sizes[rest] = sizes.iter().fold(whole - 1, |left, size| left.saturating_sub(*size));
    }
    Ok(Arc::new(Split { axis, sizes: Param::ints(sizes) }))
}

/// The widths in an operand with a row for each axis: those before each axis, then those after.
pub(super) fn border(operands: &Operands, position: usize) -> Result<Vec<i64>, Stop> {
    let widths = operands.ints(position)?;
    if let Some(width) = widths.iter().find(|&&width| width < 0) {
        return Err(fault!(OperandValue, "has the negative width {width}")
            .operand(position)
            .into());
    }
    Ok(widths.iter().step_by(2).chain(widths.iter().skip(1).step_by(2)).copied().collect())
}

/// The stored element that stands for 0 in the first operand.
pub(super) fn zero_of(operands: &Operands) -> Param {
    let zero = || operands.ty(0).ok()?.quantization()?.zero_points.first().copied();
    zero().map_or(Param::Absent, |zero| Param::Fixed(Tensor::scalar(zero)))
}

fn pad(node: &Decode, value: Param, mode: PadMode) -> Decoded {
    let core = settled(node, move |operands| {
        let pads = Param::ints(border(operands, 1)?);
        Ok(Arc::new(Pad { pads, value: value.clone(), axes: Param::Absent, mode }))
    });
    moved(node, core?)
}

fn add_pads(ops: &mut Dialect) {
    for name in ["PAD", "PADV2"] {
        define(ops, name, "input: T, paddings: I, value?: T -> output: T", |node| {
            let value = if node.has(2) { Param::Operand(2) } else { zero_of(node) };
            pad(node, value, PadMode::Constant)
        });
    }
    define(ops, "MIRROR_PAD", "input: T, paddings: I -> output: T", |node| {
        let modes = [("REFLECT", PadMode::Reflect), ("SYMMETRIC", PadMode::Symmetric)];
        pad(node, Param::Absent, node.choice("mode", &modes)?)
    });
    spell(ops, emit_pad);
}

fn emit_pad(op: &Pad, cx: &Emit) -> Option<Draft> {
    let widths = op.resolve(cx).ok().filter(|widths| widths.len() <= MOST_AXES)?;
    let numbers = widths.iter().flat_map(|(before, after)| [before.as_int(), after.as_int()]);
    let widths = indices(&[widths.len(), 2], numbers.collect::<Option<Vec<_>>>()?)?;
    let number =
        |param: &Param| if param.is_present() { cx.floats(param).ok() } else { Some(vec![0.0]) };
    let draft = |name| moving(cx, name).operand(&widths);
    Some(match (op.mode, &op.value) {
        (PadMode::Reflect, _) => draft("MIRROR_PAD"),
        (PadMode::Symmetric, _) => draft("MIRROR_PAD").with("mode", "SYMMETRIC"),
        (PadMode::Constant, value) if number(value) == number(&zero_of(cx)) => draft("PAD"),
        (PadMode::Constant, Param::Operand(_)) => draft("PADV2").operand(&op.value),
        (PadMode::Constant, Param::Fixed(value)) => {
            draft("PADV2").operand(&Param::Fixed(value.cast(cx.dtype(0).ok()?).ok()?))
        }
        _ => return None,
    })
}
