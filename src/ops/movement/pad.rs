//! Adding and removing borders.

use itertools::Itertools;
use smallvec::smallvec;

use crate::dim::Dim;
use crate::fault;
use crate::op::{
    Cut, Infer, Inferred, Memory, Op, Operands, Param, Piece, Ran, Run, RunError, Stop, Typed,
};
use crate::ops::lanes::{expect_single, narrow, resized, run_start, take_along};
use crate::region::Region;
use crate::tensor::{Tensor, element_count};
use crate::types::Sizes;

/// Adds a border before and after some axes. A negative width removes elements instead.
#[derive(Clone, Debug, PartialEq)]
pub struct Pad {
    /// The width before each of the axes, then the width after each.
    pub pads: Param,
    /// The element of a constant border, if not zero.
    pub value: Param,
    /// The axes, if not all.
    pub axes: Param,
    /// What the border holds.
    pub mode: PadMode,
}

/// What a border holds. The examples add two elements before `a b c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PadMode {
    /// `0 0 a b c`
    Constant,
    /// `c b a b c`
    Reflect,
    /// `b a a b c`
    Symmetric,
    /// `a a a b c`
    Edge,
    /// `b c a b c`
    Wrap,
}

impl PadMode {
    /// The index that a border repeats at `index`, outside an axis of `size` that is not empty.
    fn source(self, index: i64, size: i64) -> usize {
        let mirrored = |period: i64, turn: i64| {
            let phase = index.rem_euclid(period.max(1));
            if phase < size { phase } else { turn - phase }
        };
        (match self {
            Self::Reflect => mirrored(2 * size - 2, 2 * size - 2),
            Self::Symmetric => mirrored(2 * size, 2 * size - 1),
            Self::Wrap => index.rem_euclid(size),
            Self::Edge | Self::Constant => index.clamp(0, size - 1),
        }) as usize
    }
}

impl Pad {
    /// Adds this many zeros before and after each axis.
    pub fn with_zeros(widths: &[(usize, usize)]) -> Self {
        let (befores, afters): (Vec<_>, Vec<_>) = widths.iter().copied().unzip();
        let pads = Param::sizes(befores.into_iter().chain(afters));
        Self { pads, value: Param::Absent, axes: Param::Absent, mode: PadMode::Constant }
    }

    /// The widths before and after every axis of its operand.
    pub fn resolve(&self, operands: &Operands) -> Result<Vec<(Dim, Dim)>, Stop> {
        let rank = operands.rank(0)?;
        let axes = axes_or_all(operands, &self.axes, rank)?;
        let unknown = || vec![Dim::UNKNOWN; 2 * axes.len()].into();
        let pads = operands.dims(&self.pads).unwrap_or_else(|_| unknown());
        if pads.len() != 2 * axes.len() {
            let (given, count) = (pads.len(), axes.len());
            let fault = fault!(Rank, "needs two widths for each of {count} axes, but gets {given}");
            return Err(fault.operand(0).into());
        }
        let mut widths = vec![(Dim::ZERO, Dim::ZERO); rank];
        for (index, &axis) in axes.iter().enumerate() {
            widths[axis] = (pads[index].clone(), pads[axes.len() + index].clone());
        }
        Ok(widths)
    }

    /// Where the operand starts in the result, if it lies there whole and in one run.
    fn embedding_start(&self, node: &Typed) -> Option<usize> {
        let widths = self.resolve(&node.operands()).ok()?;
        let added = |(before, after): &(Dim, Dim)| after.as_usize().and(before.as_usize());
        let corner: Sizes = widths.iter().map(added).collect::<Option<_>>()?;
        run_start(&node.result(0)?.ty.sizes()?, &corner, &node.operands().ty(0).ok()?.sizes()?)
    }
}

/// `input` in a result of `shape`, with `befores` elements before it on each axis.
fn padded(
    input: &Tensor,
    befores: &[i64],
    shape: &[usize],
    mode: PadMode,
    fill: &Tensor,
) -> Result<Tensor, RunError> {
    if element_count(shape)? == 0 {
        return Ok(Tensor::zeros(input.dtype(), shape)?);
    }
    let mut result = input.clone();
    for (axis, (&before, &length)) in befores.iter().zip(shape).enumerate().rev() {
        let size = input.shape()[axis];
        if before == 0 && length == size {
            continue;
        }
        let leading = (before.max(0) as usize).min(length);
        let skipped = (before.min(0).unsigned_abs() as usize).min(size);
        let kept = (size - skipped).min(length - leading);
        let middle = narrow(&result, axis, skipped..skipped + kept)?;
        let border = |first: i64, width: usize| -> Result<Tensor, RunError> {
            Ok(match mode {
                PadMode::Constant => fill.broadcast_to(resized(middle.shape(), axis, width))?,
                _ if kept == 0 => {
                    return Err(fault!(OperandValue, "has nothing to repeat on axis {axis}").into());
                }
                _ => {
                    let source = |index: usize| mode.source(first + index as i64, kept as i64);
                    take_along(&middle, axis, (0..width).map(source))?
                }
            })
        };
        let head = border(-(leading as i64), leading)?;
        let tail = border(kept as i64, length - leading - kept)?;
        result = Tensor::concat(&[&head, &middle, &tail], axis)?;
    }
    Ok(result)
}

impl Op for Pad {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        if let (Param::Operand(position), PadMode::Constant) = (&self.value, self.mode) {
            expect_single(cx, *position)?;
        }
        let shape = cx.shape(0)?;
        cx.set_rank(0, shape.len())?;
        let widen = |(dim, (before, after)): (&Dim, (Dim, Dim))| dim + (before + after);
        cx.set_shape(0, shape.iter().zip(self.resolve(cx)?).map(widen).collect_vec())
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let input = cx.tensor(0)?;
        let widths = cx.with_operands(|operands| self.resolve(&operands))?;
        let befores = widths.iter().filter_map(|(before, _)| before.as_int()).collect_vec();
        let fill = match cx.optional(&self.value).filter(|_| self.mode == PadMode::Constant) {
            Some(value) => value.cast(input.dtype())?.reshaped([])?,
            None => Tensor::zeros(input.dtype(), [])?,
        };
        cx.set(0, padded(input, &befores, &cx.result_shape(0)?, self.mode, &fill)?)
    }

    fn memory(&self, node: &Typed) -> Memory {
        self.embedding_start(node).map_or(Memory::Fresh, |start| Memory::Embeds(smallvec![start]))
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        let (input, all_widths) = (cut.operand_sizes(0)?, self.resolve(&cut.operands).ok()?);
        let (mut read, mut widths) = (Vec::new(), Vec::new());
        for (axis, (before, after)) in all_widths.iter().enumerate() {
            let (before, wanted) =
                (after.as_usize().and(before.as_usize())?, cut.region.axis(axis));
            let inner = wanted.start.max(before)..wanted.end.min(before + input[axis]);
            let (before_piece, after_piece) = (inner.start - wanted.start, wanted.end - inner.end);
            // A border that repeats elements must find them in the piece.
            let repeated = match self.mode {
                PadMode::Constant | PadMode::Edge => 0,
                PadMode::Reflect | PadMode::Symmetric => before_piece.max(after_piece),
                PadMode::Wrap => {
                    input[axis].saturating_sub(1) * (before_piece + after_piece).min(1)
                }
            };
            if inner.len() <= repeated {
                return None;
            }
            read.push(inner.start - before..inner.end - before);
            widths.push((before_piece, after_piece));
        }
        let read = Region::new(read);
        if read.len() == cut.region.len() {
            return Some(cut.moved_from(read));
        }
        let pad = Self { value: self.value.clone(), mode: self.mode, ..Self::with_zeros(&widths) };
        Some(cut.piece().reading(0, read).computed_by(pad))
    }
}

/// Crops or zero-pads its operand, evenly on both sides, to the sizes that a second lists.
#[derive(Clone, Debug, PartialEq)]
pub struct CenterCropPad {
    /// The axes to which those sizes apply, if not all.
    pub axes: Param,
}

impl Op for CenterCropPad {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let mut shape = cx.shape(0)?.to_vec();
        let axes = axes_or_all(cx, &self.axes, shape.len())?;
        let sizes = cx.dims(1).unwrap_or_else(|_| vec![Dim::UNKNOWN; axes.len()].into());
        if sizes.len() != axes.len() {
            let fault = fault!(Rank, "has {} sizes for {} axes", sizes.len(), axes.len());
            return Err(fault.operand(1).into());
        }
        for (axis, size) in axes.into_iter().zip(&*sizes) {
            shape[axis] = size.clone();
        }
        cx.set_shape(0, shape)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (input, shape) = (cx.tensor(0)?, cx.result_shape(0)?);
        let margin = |(&new, &old): (&usize, &usize)| (new as i64 - old as i64) / 2;
        let befores = shape.iter().zip(input.shape()).map(margin).collect_vec();
        let zero = Tensor::zeros(input.dtype(), [])?;
        cx.set(0, padded(input, &befores, &shape, PadMode::Constant, &zero)?)
    }
}

fn axes_or_all(operands: &Operands, axes: &Param, rank: usize) -> Result<Vec<usize>, Stop> {
    if axes.is_present() { operands.axes(axes, rank) } else { Ok((0..rank).collect()) }
}
