//! Ops on integers that stand for real numbers, bit for bit as TFLite's reference kernels do them.

mod checks;
mod curves;
mod elementwise;
mod fixed_point;
mod hybrid;
mod stateful;
mod sums;
mod tables;

use std::sync::Arc;

use smallvec::SmallVec;

pub use hybrid::Hybrid;

use super::{Activation, infer_types_only, run_on};
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::op::{Infer, Inferred, Memory, Op, Ran, Run, RunError, Stop, Typed};
use crate::tensor::Tensor;
use crate::types::Quantization;

/// Does on quantized operands what another op does on real numbers. Rules that look for that op do
/// not see it.
#[derive(Clone, Debug)]
pub struct Quantized {
    /// The op on real numbers.
    pub core: Arc<dyn Op>,
    /// How integers stand in for them.
    pub arithmetic: Arithmetic,
    /// What follows the op.
    pub activation: Activation,
    /// The quantization of each operand that has one.
    pub operands: SmallVec<[Option<Arc<Quantization>>; 3]>,
    /// The quantization of the first result.
    pub result: Option<Arc<Quantization>>,
    /// The dtype of the first result.
    pub dtype: Option<DataType>,
}

/// How a kernel gets from stored integers to stored integers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arithmetic {
    /// It moves or picks them, so operands and result should have one quantization.
    Stored,
    /// Like `Stored`, where kernels refuse any other quantization.
    Alike,
    /// It moves elements after it has brought them to the result's quantization, by way of floats.
    Rescaled,
    /// It compares elements after it has brought them to one scale.
    Compared,
    /// It scales the magnitude.
    Abs,
    /// It divides each row by its length, in fixed point.
    Normalized,
    /// It rounds the mean of each window.
    Average,
    /// It sums products, adds a bias, and scales each channel.
    Products(Products),
    /// It scales a sum over axes, or with `true` their mean.
    Total(bool),
    /// It brings both operands to one scale, and adds them.
    Add,
    /// Likewise, and subtracts.
    Sub,
    /// Likewise, and squares the difference.
    SquaredDifference,
    /// It scales a product.
    Mul,
    /// It scales negative elements by the second operand.
    PRelu,
    /// It scales negative elements by this factor.
    LeakyRelu(f32),
    /// It scales, and keeps between these real bounds.
    Clamp(f32, f32),
    /// It changes between floats and integers, or from one quantization to another.
    Convert,
    /// A softmax of the elements times this factor, in fixed point.
    Softmax(f32),
    /// The logistic function, in fixed point.
    Logistic,
    /// The hyperbolic tangent, in fixed point.
    Tanh,
    /// The hard swish, in fixed point.
    HardSwish,
    /// The inverse square root, in fixed point.
    Rsqrt,
    /// It advances a layer with state, in fixed point.
    Stateful,
    /// It rounds what the op gives for the real numbers.
    Rounded,
    /// In a way that railgraph has no kernel for.
    Unknown,
}

/// Where a sum of products has its parts. The weight is always the second operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Products {
    /// The position of the input.
    pub input: usize,
    /// The position of the bias.
    pub bias: usize,
    /// The axis of the weight that a scale per channel runs along, from the end if negative.
    pub channel_axis: i64,
    /// Whether signed kernels have a multiplier per channel even for a weight with one scale.
    pub is_convolution: bool,
}

/// One scale and zero point.
#[derive(Clone, Copy, Debug)]
struct Affine {
    scale: f32,
    zero: i32,
}

impl Affine {
    fn of(quantization: Option<&Quantization>) -> Result<Self, RunError> {
        let missing = || RunError::Unsupported("operands with no single scale".into());
        let single = quantization.filter(|quantization| !quantization.is_per_axis());
        single.map(|quantization| Self::at(quantization, 0)).ok_or_else(missing)
    }

    /// The parameters of a channel. One scale or zero point serves all.
    fn at(quantization: &Quantization, channel: usize) -> Self {
        let Quantization { scales, zero_points, .. } = quantization;
        let scale = scales.get(channel).or(scales.first()).copied().unwrap_or(0.0);
        let zero = zero_points.get(channel).or(zero_points.first()).copied().unwrap_or(0);
        Self { scale, zero: zero as i32 }
    }

    fn wide_scale(self) -> f64 {
        self.scale.into()
    }

    fn quantize(self, real: f32) -> i32 {
        ((real / self.scale).round() as i32).saturating_add(self.zero)
    }
}

/// The stored integers of an operand.
fn stored(cx: &Run, operand: usize) -> Result<Tensor, RunError> {
    Ok(cx.tensor(operand)?.cast(DataType::S32)?)
}

fn operands(cx: &Run) -> Vec<Option<Tensor>> {
    (0..cx.operand_count()).map(|position| cx.optional(position).cloned()).collect()
}

impl Quantized {
    fn quantization(&self, operand: usize) -> Option<&Quantization> {
        self.operands.get(operand)?.as_deref()
    }

    fn input(&self, operand: usize) -> Result<Affine, RunError> {
        Affine::of(self.quantization(operand))
    }

    fn output(&self) -> Result<Affine, RunError> {
        Affine::of(self.result.as_deref())
    }

    /// Gives the result, within its dtype's range and its activation's.
    fn give(&self, cx: &mut Run, mut elements: Vec<i32>) -> Ran {
        let range = cx.result_dtype(0)?.integer_range().ok_or(RunError::Incomplete)?;
        let [mut low, mut high] = [range.start(), range.end()].map(|&end| end as i32);
        if self.activation != Activation::None {
            let ((min, max), output) = (self.activation.bounds_to_run()?, self.output()?);
            let limit = |bound: f32| bound.is_finite().then(|| output.quantize(bound));
            (low, high) =
                (limit(min).unwrap_or(low).max(low), limit(max).unwrap_or(high).min(high));
        }
        elements.iter_mut().for_each(|element| *element = (*element).max(low).min(high));
        cx.set_elements(0, elements)
    }

    /// The result's elements, before they are limited.
    fn compute(&self, cx: &Run) -> Result<Vec<i32>, RunError> {
        use Arithmetic::*;
        match self.arithmetic {
            Stored | Alike => {
                let result = run_on(&*self.core, operands(cx))?.cast(DataType::S32)?;
                Ok(result.view()?.into_owned())
            }
            Rescaled => self.rescaled(cx),
            Abs => self.abs(cx),
            Normalized => self.normalized(cx),
            Average => self.average(cx),
            Products(products) => self.products(cx, products),
            Total(is_mean) => self.total(cx, is_mean),
            Add | Sub | SquaredDifference => self.aligned(cx),
            Mul => self.mul(cx),
            PRelu => self.prelu(cx),
            LeakyRelu(alpha) => self.leaky_relu(cx, alpha),
            Clamp(min, max) => self.clamp(cx, min, max),
            Convert => self.quantize(cx),
            Softmax(beta) if cx.tensor(0)?.dtype() == DataType::S16 => self.wide_softmax(cx, beta),
            Softmax(beta) => self.softmax(cx, beta),
            Logistic | Tanh if cx.tensor(0)?.dtype() == DataType::S16 => self.wide_sigmoid(cx),
            Logistic | Tanh if cx.tensor(0)?.dtype() != DataType::U8 => self.sigmoid(cx),
            Logistic | Tanh | Rounded => self.rounded(cx),
            HardSwish => self.hard_swish(cx),
            Rsqrt => self.rsqrt(cx),
            Compared | Stateful | Unknown => {
                Err(RunError::Unsupported("these quantized operands".into()))
            }
        }
    }
}

impl Op for Quantized {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let outcome = infer_types_only(&*self.core, cx);
        if self.dtype.is_some() {
            cx.set_dtype(0, self.dtype);
        }
        if let Err(Stop::Fault(_)) = outcome {
            return outcome;
        }
        Ok(self.check(cx)?)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        match self.arithmetic {
            Arithmetic::Stored if self.activation == Activation::None => self.core.run(cx),
            Arithmetic::Compared => cx.set(0, self.compared(cx)?),
            Arithmetic::Convert if cx.result_dtype(0)?.is_float() => {
                cx.set_elements(0, self.dequantize(cx)?)
            }
            Arithmetic::Stateful => self.advance(cx),
            _ => self.give(cx, self.compute(cx)?),
        }
    }

    fn changed_operands(&self) -> &[usize] {
        self.core.changed_operands()
    }

    /// Optimized kernels round otherwise than the reference ones, and weights are stored quantized
    /// on purpose.
    fn may_fold(&self) -> bool {
        self.arithmetic == Arithmetic::Stored && self.core.may_fold()
    }

    fn memory(&self, node: &Typed) -> Memory {
        self.core.memory(node).with_changed_elements()
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        self.core.multiplications(node)
    }

    fn core(&self) -> Option<&dyn Op> {
        Some(&*self.core)
    }

    fn around(&self, core: Arc<dyn Op>) -> Option<Arc<dyn Op>> {
        Some(Arc::new(Self { core, ..self.clone() }))
    }
}
