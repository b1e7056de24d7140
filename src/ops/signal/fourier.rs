//! Fourier transforms. A signal's last axis holds a real number, or the two parts of a complex one.

use std::f64::consts::TAU;

use num_complex::Complex64;

use crate::diag::Fault;
use crate::dim::Dim;
use crate::fault;
use crate::op::{
    Infer, Inferred, Op, Operands, Param, Ran, Run, RunError, Stop, Typed, axis_within,
};
use crate::ops::lanes::Lanes;
use crate::ops::support::{expect_shape, known_of, optional_values, zero_if_empty, zeroed};
use crate::tensor::{TensorError, reserved};

/// The discrete Fourier transform along an axis. An optional second operand is the length to which
/// the signal is cut or padded.
#[derive(Clone, Debug, PartialEq)]
pub struct Dft {
    /// The axis. If absent, the one before the last.
    pub axis: Param,
    /// Whether it turns a spectrum into a signal.
    pub inverse: bool,
    /// Whether the spectrum is that of a real signal, without its redundant half.
    pub onesided: bool,
}

/// The spectra of overlapping frames. The operands are `[batch, time, parts]`, the step between
/// frames, and a window, the length of a frame, or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stft {
    /// Whether each spectrum leaves out its redundant half.
    pub onesided: bool,
}

/// Transforms of one length, by the mixed-radix method of Cooley and Tukey.
struct Transform {
    roots: Vec<Complex64>,
}

impl Transform {
    fn new(length: usize, inverse: bool) -> Result<Self, TensorError> {
        let (mut roots, turn) = (reserved(length)?, if inverse { TAU } else { -TAU });
        roots.extend((0..length).map(|step| Complex64::cis(turn * step as f64 / length as f64)));
        Ok(Self { roots })
    }

    /// Transforms the samples at `first`, `first + stride` and so on.
    fn apply(
        &self,
        sample: &dyn Fn(usize) -> Complex64,
        first: usize,
        stride: usize,
    ) -> Vec<Complex64> {
        let length = self.roots.len() / stride;
        if length == 1 {
            return vec![sample(first)];
        }
        let radix =
            (2..=length.isqrt()).find(|&radix| length.is_multiple_of(radix)).unwrap_or(length);
        let part = |index| self.apply(sample, first + index * stride, stride * radix);
        let parts: Vec<_> = (0..radix).map(part).collect();
        let bin = |bin: usize| {
            let root = |index: usize| self.roots[index * bin % length * stride];
            parts.iter().enumerate().map(|(index, part)| part[bin % part.len()] * root(index)).sum()
        };
        (0..length).map(bin).collect()
    }
}

/// The number whose `parts` start at `at`.
fn complex_at(elements: &[f64], at: usize, parts: usize) -> Complex64 {
    Complex64::new(elements[at], if parts == 2 { elements[at + 1] } else { 0.0 })
}

fn expect_parts(shape: &[Dim]) -> Result<(), Fault> {
    let (axis, parts) = (shape.len() - 1, &shape[shape.len() - 1]);
    match parts.as_int() {
        None | Some(1 | 2) => Ok(()),
        _ => {
            Err(fault!(DimMismatch, "needs numbers of 1 or 2 parts, but gets {parts}").dim(0, axis))
        }
    }
}

fn positive(name: &str, dim: Dim) -> Result<Dim, Fault> {
    match dim.as_int() {
        Some(..=0) => Err(fault!(OperandValue, "needs a positive {name}, but gets {dim}")),
        _ => Ok(dim),
    }
}

fn bins(length: &Dim, onesided: bool) -> Dim {
    if onesided { length.floor_div(&2.into()) + 1 } else { length.clone() }
}

impl Dft {
    /// The axis, and the length of the signal.
    fn geometry(&self, cx: &Operands) -> Result<(usize, Dim), Stop> {
        let shape = cx.shape(0)?;
        let axis =
            if self.axis.is_present() { cx.scalar_dim(&self.axis)?.as_int() } else { Some(-2) };
        let axis = axis_within(axis.ok_or(Stop::Unknown)?, shape.len())?;
        if axis == shape.len() - 1 {
            return Err(fault!(Axis, "cannot transform the axis of a number's parts").into());
        }
        let length = match cx.has(1) {
            true => cx.scalar_dim(1)?,
            false if self.inverse && self.onesided => (&shape[axis] - 1) * 2,
            false => shape[axis].clone(),
        };
        Ok((axis, positive("length", length)?))
    }
}

impl Op for Dft {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let mut shape = cx.shape_of_at_least(0, 2)?.to_vec();
        expect_parts(&shape)?;
        let last = shape.len() - 1;
        shape[last] = if self.inverse && self.onesided { 1 } else { 2 }.into();
        match self.geometry(cx) {
            Ok((axis, length)) => shape[axis] = bins(&length, self.onesided && !self.inverse),
            Err(Stop::Unknown) if cx.has(1) || self.onesided => shape[..last].fill(Dim::UNKNOWN),
            Err(Stop::Unknown) => {}
            Err(fault) => return Err(fault),
        }
        cx.set_shape(0, shape)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        zero_if_empty(cx, |cx| {
            let (axis, length) = cx.with_operands(|operands| self.geometry(&operands))?;
            let length = length.as_usize().ok_or(RunError::Incomplete)?;
            let (input, shape) = (cx.tensor(0)?, cx.result_shape(0)?);
            let last = shape.len() - 1;
            let (from, to) =
                (Lanes::along(&input.shape()[..last], axis), Lanes::along(&shape[..last], axis));
            let (parts, elements) = (input.shape()[last], input.to_floats()?);
            let (transform, mut output) =
                (Transform::new(length, self.inverse)?, zeroed::<f64>(&shape)?);
            let divisor = if self.inverse { length as f64 } else { 1.0 };
            for (source, target) in from.starts().zip(to.starts()) {
                let given = |index: usize| match index < from.len {
                    true => complex_at(&elements, (source + index * from.inner) * parts, parts),
                    false => Complex64::ZERO,
                };
                let is_mirrored = |index| self.inverse && self.onesided && index > length / 2;
                let sample = |index| {
                    if is_mirrored(index) { given(length - index).conj() } else { given(index) }
                };
                for (at, number) in to.positions(target).zip(transform.apply(&sample, 0, 1)) {
                    let number = [number.re / divisor, number.im / divisor];
                    output[at * shape[last]..][..shape[last]]
                        .copy_from_slice(&number[..shape[last]]);
                }
            }
            cx.set_elements(0, output)
        })
    }

    /// A length that is prime takes this many.
    fn steps(&self, node: &Typed) -> Option<usize> {
        node.steps_per_element(self.geometry(&node.operands()).ok()?.1.as_usize()?)
    }
}

impl Stft {
    /// The step between frames, and the length of each.
    fn geometry(cx: &Operands) -> Result<[Dim; 2], Stop> {
        let length = match (cx.has(2), cx.has(3)) {
            (false, false) => cx.ranked::<3>(0)?[1].clone(),
            _ => known_of(&cx.scalar_dim(3)?, &cx.ranked::<1>(2)?[0]),
        };
        expect_shape(cx, 2, "window", std::slice::from_ref(&length))?;
        Ok([positive("step", cx.scalar_dim(1)?)?, positive("frame length", length)?])
    }
}

impl Op for Stft {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        // Runtimes also take a real signal without the axis of its parts.
        let shape = match cx.shape(0) {
            Ok([batch, time]) => [batch.clone(), time.clone(), Dim::ONE],
            _ => cx.ranked(0)?,
        };
        expect_parts(&shape)?;
        let ([batch, time, _], [step, length]) = (shape, Self::geometry(cx)?);
        let frames = (time - &length).floor_div(&step) + 1;
        cx.set_shape(0, [batch, frames, bins(&length, self.onesided), 2.into()])
    }

    fn run(&self, cx: &mut Run) -> Ran {
        zero_if_empty(cx, |cx| {
            let geometry = cx.with_operands(|operands| Self::geometry(&operands))?;
            let [Some(step), Some(length)] = geometry.map(|dim| dim.as_usize()) else {
                return Err(RunError::Incomplete);
            };
            let (input, shape, window) =
                (cx.tensor(0)?, cx.result_shape(0)?, optional_values::<f64>(cx, 2)?);
            let (time, parts) = (input.shape()[1], input.shape().get(2).copied().unwrap_or(1));
            let (elements, transform) = (input.to_floats()?, Transform::new(length, false)?);
            let mut output = zeroed::<f64>(&shape)?;
            for (frame, slots) in output.chunks_mut(shape[2] * 2).enumerate() {
                let start = frame / shape[1] * time + frame % shape[1] * step;
                let sample = |index: usize| {
                    let weight = window.as_ref().map_or(1.0, |window| window[index]);
                    complex_at(&elements, (start + index) * parts, parts) * weight
                };
                for (slot, number) in
                    slots.as_chunks_mut().0.iter_mut().zip(transform.apply(&sample, 0, 1))
                {
                    *slot = [number.re, number.im];
                }
            }
            cx.set_elements(0, output)
        })
    }

    fn steps(&self, node: &Typed) -> Option<usize> {
        let [_, length] = Self::geometry(&node.operands()).ok()?;
        node.steps_per_element(length.as_usize()?)
    }
}
