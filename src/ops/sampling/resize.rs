//! Resizing by interpolation.

use super::interpolation::{Coordinates, Interpolation, Stretch};
use crate::diag::Fault;
use crate::dim::Dim;
use crate::fault;
use crate::op::{Cut, Infer, Inferred, Op, Operands, Param, Piece, Ran, Run, RunError, Stop};
use crate::ops::lanes::{Lanes, resized, take_along};
use crate::ops::support::{Real, for_each_chunk, give, values, with_real, zero_if_empty, zeroed};
use crate::tensor::{Tensor, reserved};

/// How a [`Resize`] treats sizes that would change the proportions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum AspectPolicy {
    /// It takes them as they are.
    #[default]
    Stretch,
    /// It keeps the proportions, and exceeds none of the sizes.
    NotLarger,
    /// It keeps the proportions, and falls short of none of the sizes.
    NotSmaller,
}

/// Resizes some axes, either by `scales` or to `sizes`. One of these that is empty counts as absent.
#[derive(Clone, Debug, PartialEq)]
pub struct Resize {
    /// How a value between elements is found.
    pub interpolation: Interpolation,
    /// How an output's position maps to the input.
    pub coordinates: Coordinates,
    /// The axes that the other settings describe. If absent, all.
    pub axes: Param,
    /// The factor of each axis.
    pub scales: Param,
    /// The new size of each axis.
    pub sizes: Param,
    /// What becomes of `sizes` that change the proportions.
    pub aspect: AspectPolicy,
    /// For [`Coordinates::CropAndResize`], the start on each axis and then each end.
    pub region: Param,
    /// For [`Coordinates::CropAndResize`], the value outside the input.
    pub extrapolation: f32,
    /// Whether the filter widens on an axis that shrinks.
    pub antialias: bool,
    /// Whether neighbours outside the input are left out. Otherwise they repeat its edge.
    pub exclude_outside: bool,
}

/// The new size of an axis, with its scale if that is known.
struct Target {
    axis: usize,
    size: Dim,
    scale: Option<f32>,
}

impl Resize {
    /// A resizing that is yet to be given its `scales` or its `sizes`.
    pub fn new(interpolation: Interpolation, coordinates: Coordinates) -> Self {
        Self {
            interpolation,
            coordinates,
            axes: Param::Absent,
            scales: Param::Absent,
            sizes: Param::Absent,
            aspect: AspectPolicy::Stretch,
            region: Param::Absent,
            extrapolation: 0.0,
            antialias: false,
            exclude_outside: false,
        }
    }

    fn targets(&self, cx: &Operands, input: &[Dim]) -> Result<Vec<Target>, Stop> {
        let axes = match self.axes {
            Param::Absent => (0..input.len()).collect(),
            _ => cx.axes(&self.axes, input.len())?,
        };
        let unknown = || axes.iter().map(|&axis| Target { axis, size: Dim::UNKNOWN, scale: None });
        let expect_count = |noun: &str, count: usize| match count == axes.len() {
            true => Ok(()),
            false => Err(fault!(Rank, "resizes {} axes, but gets {count} {noun}", axes.len())),
        };
        match (count_of(cx, &self.scales), count_of(cx, &self.sizes)) {
            (Some(0), Some(0)) if !axes.is_empty() => {
                Err(fault!(OperandCount, "needs either scales or sizes").into())
            }
            (Some(1..), Some(1..)) => {
                Err(fault!(OperandCount, "takes either scales or sizes, but gets both").into())
            }
            (_, Some(count @ 1..)) => {
                expect_count("sizes", count)?;
                Ok(self.targets_of_sizes(input, &axes, &cx.dims(&self.sizes)?))
            }
            (Some(count @ 1..), _) => {
                expect_count("scales", count)?;
                let Ok(scales) = cx.floats(&self.scales) else { return Ok(unknown().collect()) };
                let target = |(&axis, scale): (&usize, f64)| {
                    let scale = scale as f32;
                    Ok(Target { axis, size: scaled(&input[axis], scale)?, scale: Some(scale) })
                };
                axes.iter().zip(scales).map(target).collect()
            }
            _ => Ok(unknown().collect()),
        }
    }

    fn targets_of_sizes(&self, input: &[Dim], axes: &[usize], sizes: &[Dim]) -> Vec<Target> {
        let ratio = |(&axis, size): (&usize, &Dim)| {
            Some(size.as_int()? as f32 / input[axis].as_int()? as f32)
        };
        let ratios = || axes.iter().zip(sizes).map(ratio).collect::<Option<Vec<f32>>>();
        let common = match self.aspect {
            AspectPolicy::Stretch => {
                let target = |pair @ (&axis, size): (_, &Dim)| Target {
                    axis,
                    size: size.clone(),
                    scale: ratio(pair),
                };
                return axes.iter().zip(sizes).map(target).collect();
            }
            AspectPolicy::NotLarger => ratios().and_then(|all| all.into_iter().reduce(f32::min)),
            AspectPolicy::NotSmaller => ratios().and_then(|all| all.into_iter().reduce(f32::max)),
        };
        let size =
            |axis: usize| Some(Dim::from((common? * input[axis].as_int()? as f32).round() as i64));
        let target = |&axis: &usize| Target {
            axis,
            size: size(axis).unwrap_or(Dim::UNKNOWN),
            scale: common,
        };
        axes.iter().map(target).collect()
    }

    /// The axes that change, each with how.
    fn stretches(&self, cx: &Run) -> Result<Vec<(usize, Stretch)>, RunError> {
        let targets = cx.with_operands(|operands| self.targets(&operands, operands.shape(0)?))?;
        let (input, output, count) = (cx.tensor(0)?.shape(), cx.result_shape(0)?, targets.len());
        let region = match self.coordinates {
            Coordinates::CropAndResize => {
                cx.optional(&self.region).filter(|region| !region.is_empty())
            }
            _ => None,
        };
        let bounds = region.map(values::<f32>).transpose()?;
        if let Some(found) = region.map(Tensor::len).filter(|&found| found != 2 * count) {
            return Err(fault!(Rank, "resizes {count} axes, but gets {found} bounds").into());
        }
        let stretch = |(index, Target { axis, scale, .. })| {
            let region = bounds.as_ref().map_or((0.0, 1.0), |all| (all[index], all[count + index]));
            let scale = scale.unwrap_or(1.0);
            (axis, Stretch { input: input[axis], output: output[axis], scale, region })
        };
        let changes = |(_, stretch): &(usize, Stretch)| {
            stretch.scale != 1.0 || stretch.region != (0.0, 1.0) || stretch.input != stretch.output
        };
        Ok(targets.into_iter().enumerate().map(stretch).filter(changes).collect())
    }

    fn resize_axis(
        &self,
        tensor: &Tensor,
        axis: usize,
        stretch: Stretch,
    ) -> Result<Tensor, RunError> {
        let mut sources = reserved(stretch.output)?;
        sources.extend((0..stretch.output).map(|output| stretch.source(self.coordinates, output)));
        if let Interpolation::Nearest(rounding) = self.interpolation {
            let nearest = sources.iter().map(|&source| stretch.nearest(rounding, source));
            return Ok(take_along(tensor, axis, nearest.collect::<Vec<_>>().into_iter())?);
        }
        let taps: Vec<_> = sources.iter().map(|&source| self.taps(&stretch, source)).collect();
        with_real!(tensor.dtype(), T => blend::<T>(tensor, axis, &taps))
    }

    /// The elements that make the value at `source`, each with its weight.
    fn taps(&self, stretch: &Stretch, source: f32) -> Vec<(usize, f64)> {
        let last = (stretch.input - 1) as f64;
        let sharpness = if self.antialias { f64::from(stretch.scale).min(1.0) } else { 1.0 };
        let reach = self.interpolation.reach() / sharpness;
        let source = f64::from(source).clamp(-reach, last + reach);
        let mut taps: Vec<(usize, f64)> = ((source - reach).ceil() as i64
            ..=(source + reach) as i64)
            .map(|position| position as f64)
            .filter(|position| !self.exclude_outside || (0.0..=last).contains(position))
            .map(|position| {
                let weight = self.interpolation.weight((position - source) * sharpness);
                (position.clamp(0.0, last) as usize, weight)
            })
            .filter(|&(_, weight)| weight != 0.0)
            .collect();
        let total: f64 = taps.iter().map(|(_, weight)| weight).sum();
        taps.iter_mut().for_each(|(_, weight)| *weight /= total);
        taps
    }

    /// Replaces what lies outside the input along `axis`.
    fn extrapolate(
        &self,
        tensor: &Tensor,
        axis: usize,
        stretch: Stretch,
    ) -> Result<Tensor, RunError> {
        let filler = Tensor::scalar(self.extrapolation).cast(tensor.dtype())?;
        let filler = filler.broadcast_to(resized(tensor.shape(), axis, 1))?;
        let is_inside = |output| stretch.contains(stretch.source(self.coordinates, output));
        let slices = (0..stretch.output)
            .map(|output| if is_inside(output) { output } else { stretch.output });
        Ok(take_along(&Tensor::concat(&[tensor, &filler], axis)?, axis, slices)?)
    }

    /// The input elements that a piece needs on each side of those that it enlarges, if every part
    /// of an axis is sampled alike.
    fn halo(&self) -> Option<usize> {
        use super::Rounding::*;
        use Coordinates::*;
        use Interpolation::Nearest;
        match (self.coordinates, self.interpolation) {
            (AlignCorners | CropAndResize, _) => None,
            (Asymmetric | CellCenter, Nearest(Floor | ByDirection))
            | (HalfPixel | PytorchHalfPixel, Nearest(HalfDown | HalfUp)) => Some(0),
            (_, interpolation) => Some(interpolation.reach() as usize),
        }
    }
}

/// The number of elements in a setting, which is 0 if it is absent.
fn count_of(cx: &Operands, param: &Param) -> Option<usize> {
    match param {
        Param::Absent => Some(0),
        Param::Operand(position) => cx.ty(*position).ok()?.element_count(),
        Param::Fixed(tensor) => Some(tensor.len()),
    }
}

/// The size of a scaled axis. Runtimes multiply in `f32`, so an expression is right only for a
/// scale that leaves the product exact.
fn scaled(size: &Dim, scale: f32) -> Result<Dim, Fault> {
    const SMALL: i64 = 64;
    if !(scale > 0.0 && scale.is_finite()) {
        return Err(fault!(OperandValue, "needs positive scales, but gets {scale}"));
    }
    if let Some(size) = size.as_int() {
        return Ok(Dim::from(if scale == 1.0 { size } else { (size as f32 * scale) as i64 }));
    }
    let as_fraction = |denominator: i64| {
        let numerator = scale * denominator as f32;
        (numerator.fract() == 0.0 && numerator <= SMALL as f32)
            .then(|| (size * numerator as i64).floor_div(&denominator.into()))
    };
    Ok((0..=SMALL.ilog2()).find_map(|power| as_fraction(1 << power)).unwrap_or(Dim::UNKNOWN))
}

/// Makes each slice along `axis` a weighted sum of the input's.
fn blend<T: Real>(
    tensor: &Tensor,
    axis: usize,
    taps: &[Vec<(usize, f64)>],
) -> Result<Tensor, RunError> {
    let Lanes { len, inner, .. } = Lanes::along(tensor.shape(), axis);
    let (input, shape) = (values::<T>(tensor)?, resized(tensor.shape(), axis, taps.len()));
    let mut output = zeroed::<T>(&shape)?;
    for_each_chunk(&mut output, taps.len() * inner, 4, &|outer, block| {
        let input = &input[outer * len * inner..];
        for (sums, taps) in block.chunks_mut(inner).zip(taps) {
            for &(position, weight) in taps {
                let (slice, weight) = (&input[position * inner..], T::from_f64(weight));
                sums.iter_mut().zip(slice).for_each(|(sum, &value)| *sum += weight * value);
            }
        }
    });
    Ok(Tensor::new(shape, output)?)
}

impl Op for Resize {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let mut shape = match cx.shape(0) {
            Ok(shape) => shape.to_vec(),
            Err(unknown) if self.axes.is_present() => return Err(unknown),
            Err(unknown) => {
                let counts = [&self.scales, &self.sizes].map(|param| count_of(cx, param));
                let rank = counts.into_iter().flatten().find(|&count| count > 0).ok_or(unknown)?;
                cx.set_rank(0, rank)?;
                vec![Dim::UNKNOWN; rank]
            }
        };
        cx.set_rank(0, shape.len())?;
        for Target { axis, size, .. } in self.targets(cx, &shape)? {
            shape[axis] = size;
        }
        cx.set_shape(0, shape)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        zero_if_empty(cx, |cx| {
            let mut tensor = cx.tensor(0)?.clone();
            // Runtimes copy when no size changes, whatever the scales.
            if *tensor.shape() == *cx.result_shape(0)?
                && self.coordinates != Coordinates::CropAndResize
            {
                return cx.set(0, tensor);
            }
            if tensor.is_empty() {
                return Err(fault!(ElementCount, "cannot make elements from an empty input").into());
            }
            if !matches!(self.interpolation, Interpolation::Nearest(_))
                && !tensor.dtype().is_float()
            {
                let what =
                    format!("interpolating {}, which runtimes round differently", tensor.dtype());
                return Err(RunError::Unsupported(what));
            }
            let stretches = self.stretches(cx)?;
            for &(axis, stretch) in stretches.iter().rev() {
                tensor = self.resize_axis(&tensor, axis, stretch)?;
            }
            if self.coordinates == Coordinates::CropAndResize {
                for &(axis, stretch) in &stretches {
                    tensor = self.extrapolate(&tensor, axis, stretch)?;
                }
            }
            give(cx, 0, &tensor)
        })
    }

    /// Runtimes treat the edges differently when they antialias.
    fn may_fold(&self) -> bool {
        !self.antialias
    }

    /// An axis is cut only where it grows by a power of two, since positions then round alike.
    fn piece(&self, cut: &Cut) -> Option<Piece> {
        let operands = cut.operands;
        let (input, targets) =
            (cut.operand_sizes(0)?, self.targets(&operands, operands.shape(0).ok()?).ok()?);
        if self.coordinates == Coordinates::CropAndResize || self.aspect != AspectPolicy::Stretch {
            return None;
        }
        let mut piece = cut.aligned();
        for Target { axis, scale, .. } in
            targets.into_iter().filter(|target| target.scale != Some(1.0))
        {
            let (factor, wanted) = (cut.sizes[axis] / input[axis].max(1), cut.region.axis(axis));
            let is_exact = factor.is_power_of_two() && scale? == factor as f32 && !self.antialias;
            let (read, given) = match self.halo().filter(|_| is_exact) {
                Some(halo) => {
                    let read = (wanted.start / factor).saturating_sub(halo)
                        ..(wanted.end.div_ceil(factor) + halo).min(input[axis]);
                    (read.clone(), read.start * factor..read.end * factor)
                }
                None => (0..input[axis], 0..cut.sizes[axis]),
            };
            piece = piece.narrowing(0, axis, read);
            piece.gives = piece.gives.with_axis(axis, given);
        }
        if count_of(&operands, &self.sizes) == Some(0) {
            return Some(piece);
        }
        let sizes = Param::sizes(piece.gives.shape());
        Some(piece.computed_by(Self { sizes, axes: Param::Absent, ..self.clone() }))
    }
}
