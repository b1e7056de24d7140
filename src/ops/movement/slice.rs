//! Taking evenly spaced elements along axes.

use itertools::{Itertools, chain, izip};

use crate::dim::{Dim, Symbol};
use crate::fault;
use crate::op::{
    Cut, Infer, Inferred, Memory, Op, Operands, Param, Piece, Ran, Run, RunError, Stop, Typed,
};
use crate::ops::lanes::run_start;
use crate::region::Region;
use crate::tensor::Tensor;
use crate::types::Sizes;

/// Takes `start..end` in steps along some axes. A negative bound counts from the end, and a bound
/// outside the axis moves to its edge.
#[derive(Clone, Debug, PartialEq)]
pub struct Slice {
    /// The first index on each of the axes.
    pub starts: Param,
    /// The index before which each ends.
    pub ends: Param,
    /// The axes, if not the first ones.
    pub axes: Param,
    /// The steps, if not 1. A negative one runs backwards.
    pub steps: Param,
}

/// What a [`Slice`] takes along one axis. Any part may be [`Dim::UNKNOWN`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AxisSlice {
    /// The first index, which lies within the axis unless the length is 0.
    pub start: Dim,
    /// The distance to the next index.
    pub step: Dim,
    /// The number of indices.
    pub length: Dim,
}

/// Exporters write this, or more, for a bound that is to lie beyond any axis.
const FAR: i64 = i32::MAX as i64;

impl AxisSlice {
    /// All of an axis of `size`.
    pub fn whole(size: &Dim) -> Self {
        Self { start: Dim::ZERO, step: Dim::ONE, length: size.clone() }
    }

    /// `start..end` in steps, on an axis of `size`.
    pub fn new(size: &Dim, start: &Dim, end: &Dim, step: &Dim) -> Self {
        let exact = Self::between(size, start, end, step, from_start);
        if exact.length.complexity() <= 1 {
            return exact;
        }
        // A bound such as `n - 1` or `-n` changes sign only where a symbol is 0. If the length comes
        // out the same there, its usual sign gives the same length in a plainer form.
        let usual = Self::between(size, start, end, step, usually_from_start).length;
        let agrees_without = |empty: &Symbol| {
            let at_zero =
                |dim: &Dim| dim.substitute(&|symbol| (symbol == empty).then_some(Dim::ZERO));
            at_zero(&usual).prove_eq(&at_zero(&exact.length)).holds()
        };
        let is_plainer = usual.complexity() < exact.length.complexity()
            && !usual.is_unknown()
            && chain(start.symbols(), end.symbols()).all(agrees_without);
        if is_plainer { Self { length: usual, ..exact } } else { exact }
    }

    fn between(
        size: &Dim,
        start: &Dim,
        end: &Dim,
        step: &Dim,
        from_start: fn(&Dim, &Dim, i64) -> Dim,
    ) -> Self {
        let clamp = |index: Dim, low: i64, high: &Dim| index.maximum(&low.into()).minimum(high);
        let (start, distance, stride) = match step.as_int() {
            Some(step @ ..0) => {
                // ONNX Runtime reads the largest integers as "to the end" in either direction.
                let is_open = *end == FAR || *end == i64::MAX;
                let end = if is_open { Dim::from(-1) } else { from_start(end, size, -1) };
                let start = clamp(from_start(start, size, 0), 0, &(size - 1));
                let distance = &start - end.maximum(&Dim::from(-1));
                (start, distance, Dim::from(step.saturating_neg()))
            }
            _ if Dim::ZERO.prove_le(step).holds() => {
                let (start, end) = (from_start(start, size, 0), from_start(end, size, 0));
                let distance = end.minimum(size) - start.maximum(&Dim::ZERO);
                (clamp(start, 0, size), distance, step.clone())
            }
            _ => (Dim::UNKNOWN, Dim::UNKNOWN, Dim::UNKNOWN),
        };
        Self { start, step: step.clone(), length: distance.maximum(&Dim::ZERO).ceil_div(&stride) }
    }
}

/// A bound as an index from the start of an axis of `size`, to be raised to `lowest` afterwards.
fn from_start(bound: &Dim, size: &Dim, lowest: i64) -> Dim {
    match (bound.as_int(), size.as_int()) {
        (Some(FAR..), None) => size.clone(),
        (Some(bound), None) if bound <= -FAR => lowest.into(),
        (Some(bound), Some(size)) if bound < 0 => (bound + size).max(lowest).into(),
        _ if Dim::ZERO.prove_le(bound).holds() => bound.clone(),
        _ if bound.prove_lt(&Dim::ZERO).holds() => bound + size,
        // Where the bound is negative, the axis is too short for the end to lie past `lowest`.
        _ if size.prove_le(&(bound.maximum(&Dim::ZERO) + (lowest + 1))).holds() => bound.clone(),
        _ => bound + size * (-bound).maximum(&Dim::ZERO).minimum(&Dim::ONE),
    }
}

/// Like [`from_start`], but right only while no symbol of the bound is 0.
fn usually_from_start(bound: &Dim, size: &Dim, lowest: i64) -> Dim {
    match bound.as_int() {
        None if (bound + 1).is_positive_unless_empty() => bound.clone(),
        None if (-bound).is_positive_unless_empty() => bound + size,
        _ => from_start(bound, size, lowest),
    }
}

impl Slice {
    /// Takes `region` of an operand of `sizes`.
    pub fn of_region(region: &Region, sizes: &[usize]) -> Self {
        let axes = (0..sizes.len()).filter(|&axis| region.axis(axis).len() < sizes[axis]);
        let listed = |bounds: &[usize]| Param::sizes(axes.clone().map(|axis| bounds[axis]));
        let (starts, ends) = (listed(region.lower()), listed(region.upper()));
        Self { starts, ends, axes: Param::sizes(axes), steps: Param::Absent }
    }

    /// The axis of each of its `count` cuts.
    pub(crate) fn cut_axes(&self, operands: &Operands, count: usize) -> Result<Vec<usize>, Stop> {
        match &self.axes {
            Param::Absent => (0..count as i64).map(|axis| operands.axis(0, axis)).try_collect(),
            axes => operands.axes(axes, operands.rank(0)?),
        }
    }

    /// What it takes along every axis of its operand.
    pub fn resolve(&self, operands: &Operands) -> Result<Vec<AxisSlice>, Stop> {
        let shape = operands.shape(0)?;
        let listed = |param: &Param| operands.dims(param).map(|dims| dims.len());
        let count = listed(&self.starts).or_else(|_| listed(&self.axes))?;
        let list = |param: &Param, name: &str| match operands.dims(param) {
            Ok(dims) if dims.len() == count => Ok(dims.into_owned()),
            Ok(dims) => Err(fault!(DimMismatch, "has {count} starts, but {} {name}", dims.len())),
            Err(_) if param.is_present() => Ok(vec![Dim::UNKNOWN; count]),
            Err(_) => Ok(vec![Dim::ONE; count]),
        };
        let (starts, ends) = (list(&self.starts, "starts")?, list(&self.ends, "ends")?);
        let (steps, _) = (list(&self.steps, "steps")?, list(&self.axes, "axes")?);
        if steps.contains(&Dim::ZERO) {
            return Err(fault!(OperandValue, "has a step of 0").into());
        }
        let axes = self.cut_axes(operands, count)?;
        let mut slices = shape.iter().map(AxisSlice::whole).collect_vec();
        for (axis, start, end, step) in izip!(axes, &starts, &ends, &steps) {
            slices[axis] = AxisSlice::new(&shape[axis], start, end, step);
        }
        Ok(slices)
    }

    /// Where the result starts in the operand, if it lies there in one run.
    fn view_start(&self, node: &Typed) -> Option<usize> {
        let slices = self.resolve(&node.operands()).ok()?;
        let forward = |slice: &AxisSlice| {
            slice.start.as_usize().filter(|_| slice.step == 1 || slice.length == 1)
        };
        let corner: Sizes = slices.iter().map(forward).collect::<Option<_>>()?;
        run_start(&node.operands().ty(0).ok()?.sizes()?, &corner, &node.result(0)?.ty.sizes()?)
    }
}

/// The elements that `slices`, whose parts are all numbers, take of `input`.
fn sliced(input: &Tensor, slices: &[AxisSlice]) -> Result<Tensor, RunError> {
    let (mut shape, mut offset, mut strides) = (Sizes::new(), 0, input.strides());
    for (slice, stride) in slices.iter().zip(&mut strides) {
        let length = slice.length.as_usize().ok_or(RunError::Incomplete)?;
        shape.push(length);
        offset += slice.start.as_usize().unwrap_or(0) * *stride as usize;
        // A step that is never taken may be too large to multiply.
        *stride *= slice.step.as_int().filter(|_| length > 1).unwrap_or(1) as isize;
    }
    Ok(input.strided(shape, offset, &strides)?)
}

impl Op for Slice {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_rank(0, cx.rank(0)?)?;
        cx.set_shape(0, self.resolve(cx)?.into_iter().map(|slice| slice.length).collect_vec())?;
        cx.move_elements(self, 0..1)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let slices = cx.with_operands(|operands| self.resolve(&operands))?;
        cx.set(0, sliced(cx.tensor(0)?, &slices)?)
    }

    fn memory(&self, node: &Typed) -> Memory {
        self.view_start(node).map_or(Memory::Fresh, Memory::view_from)
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        let (mut read, mut steps) = (Vec::new(), Vec::new());
        for (slice, range) in self.resolve(&cut.operands).ok()?.iter().zip(cut.region.axes()) {
            let (start, step) = (slice.start.as_usize()?, slice.step.as_usize()?);
            read.push(start + range.start * step..start + (range.end - 1) * step + 1);
            steps.push(step);
        }
        let read = Region::new(read);
        if read.len() == cut.region.len() {
            return Some(cut.moved_from(read));
        }
        let (starts, ends) = (Param::sizes(vec![0; cut.rank()]), Param::sizes(read.shape()));
        let (axes, steps) = (Param::sizes(0..cut.rank()), Param::sizes(steps));
        Some(cut.piece().reading(0, read).computed_by(Self { starts, ends, axes, steps }))
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;

    #[test]
    fn symbolic_lengths_hold_for_every_size() {
        let (n, m) = (Dim::named("n"), Dim::named("m"));
        let mut bounds = [0, 2, -1, -3, i64::MAX, i64::MIN].map(Dim::from).to_vec();
        bounds.extend([n.clone(), &n - 1, -&n, &m - 2, &n - &m]);
        for (size, start, end, step) in iproduct!([&n, &m], &bounds, &bounds, [1, 2, -1, -2]) {
            let length = AxisSlice::new(size, start, end, &step.into()).length;
            for (n, m) in iproduct!(0..4, 0..4) {
                let value_of =
                    |symbol: &Symbol| if *symbol == Symbol::Named("n".into()) { n } else { m };
                let at = |dim: &Dim| dim.substitute(&|symbol| Some(value_of(symbol).into()));
                let wanted = AxisSlice::new(&at(size), &at(start), &at(end), &step.into()).length;
                assert_eq!(at(&length), wanted, "{start}:{end}:{step} of {size} at {n}, {m}");
            }
        }
    }
}
