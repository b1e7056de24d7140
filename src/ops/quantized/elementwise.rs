//! Kernels that scale, add and multiply single elements.

use super::curves::expect_bytes;
use super::fixed_point::Multiplier;
use super::{Affine, Arithmetic, Quantized, stored};
use crate::dtype::DataType;
use crate::op::{Run, RunError};
use crate::ops::run_on;
use crate::ops::support::values;
use crate::tensor::Tensor;

type Elements = Result<Vec<i32>, RunError>;

impl Quantized {
    /// `change` takes and gives the distance of an element from its zero point.
    pub(super) fn map(&self, cx: &Run, change: &dyn Fn(i32) -> i32) -> Elements {
        let (input, output) = (self.input(0)?, self.output()?);
        let changed = |x: &i32| change(x.wrapping_sub(input.zero)).saturating_add(output.zero);
        Ok(stored(cx, 0)?.view()?.iter().map(changed).collect())
    }

    /// Like [`map`](Self::map), for two operands that broadcast.
    fn zip(&self, cx: &Run, combine: &dyn Fn(i32, i32) -> i32) -> Elements {
        let (left, right, output) = (self.input(0)?, self.input(1)?, self.output()?);
        let shape = cx.result_shape(0)?;
        let (a, b) = (stored(cx, 0)?.broadcast_to(&shape)?, stored(cx, 1)?.broadcast_to(&shape)?);
        let combined = |(a, b): (&i32, &i32)| {
            combine(a.wrapping_sub(left.zero), b.wrapping_sub(right.zero))
                .saturating_add(output.zero)
        };
        Ok(a.view()?.iter().zip(b.view()?.iter()).map(combined).collect())
    }

    pub(super) fn aligned(&self, cx: &Run) -> Elements {
        let (left, right, output) = (self.input(0)?, self.input(1)?, self.output()?);
        let headroom = match (self.arithmetic, cx.result_dtype(0)?) {
            (Arithmetic::SquaredDifference, DataType::S16) => 0,
            (Arithmetic::SquaredDifference, _) => 7,
            (_, DataType::S16) => 15,
            _ => 20,
        };
        let common = 2.0 * left.wide_scale().max(right.wide_scale());
        let unit = common / f64::from(1 << headroom);
        let (unit, combine): (f64, fn(i32, i32) -> i32) = match self.arithmetic {
            Arithmetic::Add => (unit, i32::wrapping_add),
            Arithmetic::Sub => (unit, i32::wrapping_sub),
            _ => (unit * unit, |a, b| a.wrapping_sub(b).wrapping_pow(2)),
        };
        let [left, right] = [left, right].map(|input| Multiplier::new(input.wide_scale() / common));
        let last = Multiplier::new(unit / output.wide_scale());
        self.zip(cx, &|a, b| {
            last.apply(combine(left.apply(a << headroom), right.apply(b << headroom)))
        })
    }

    fn product_multiplier(&self) -> Result<Multiplier, RunError> {
        let product = self.input(0)?.wide_scale() * self.input(1)?.wide_scale();
        Ok(Multiplier::new(product / self.output()?.wide_scale()))
    }

    /// The ratio of the scales, times `factor`.
    fn ratio_multiplier(&self, factor: f32) -> Result<Multiplier, RunError> {
        let scale = self.input(0)?.wide_scale() * f64::from(factor);
        Ok(Multiplier::new(scale / self.output()?.wide_scale()))
    }

    pub(super) fn mul(&self, cx: &Run) -> Elements {
        let multiplier = self.product_multiplier()?;
        self.zip(cx, &|a, b| multiplier.apply(a.wrapping_mul(b)))
    }

    pub(super) fn prelu(&self, cx: &Run) -> Elements {
        let (positive, negative) = (self.ratio_multiplier(1.0)?, self.product_multiplier()?);
        self.zip(cx, &|x, slope| match x {
            0.. => positive.apply(x),
            _ => negative.apply(x.wrapping_mul(slope)),
        })
    }

    pub(super) fn leaky_relu(&self, cx: &Run, alpha: f32) -> Elements {
        let (positive, negative) = (self.ratio_multiplier(1.0)?, self.ratio_multiplier(alpha)?);
        self.map(cx, &|x| if x >= 0 { positive.apply(x) } else { negative.apply(x) })
    }

    pub(super) fn clamp(&self, cx: &Run, min: f32, max: f32) -> Elements {
        let (multiplier, centred) =
            (self.ratio_multiplier(1.0)?, Affine { zero: 0, ..self.output()? });
        let (low, high) = (centred.quantize(min), centred.quantize(max));
        self.map(cx, &|x| multiplier.apply(x).max(low).min(high))
    }

    pub(super) fn abs(&self, cx: &Run) -> Elements {
        let multiplier = self.ratio_multiplier(1.0)?;
        self.map(cx, &|x| multiplier.apply(x.wrapping_abs()))
    }

    /// What the op gives when `change` has been applied to each element of each operand.
    fn on_changed(
        &self,
        cx: &Run,
        change: &dyn Fn(Affine, i32) -> i32,
    ) -> Result<Tensor, RunError> {
        let changed = |operand| {
            let (input, tensor) = (self.input(operand)?, stored(cx, operand)?);
            let elements: Vec<i32> = tensor.view()?.iter().map(|&x| change(input, x)).collect();
            Ok(Some(Tensor::new(tensor.shape(), elements)?))
        };
        run_on(
            &*self.core,
            (0..cx.operand_count()).map(changed).collect::<Result<Vec<_>, RunError>>()?,
        )
    }

    pub(super) fn compared(&self, cx: &Run) -> Result<Tensor, RunError> {
        self.on_changed(cx, &|input, x| {
            Multiplier::new(input.wide_scale()).apply(x.wrapping_sub(input.zero) << 8)
        })
    }

    pub(super) fn rescaled(&self, cx: &Run) -> Elements {
        let output = self.output()?;
        let rescale = |input: Affine, x: i32| {
            let ratio = input.scale * output.scale.recip();
            ((x as f32 * ratio - input.zero as f32 * ratio).round() as i32)
                .saturating_add(output.zero)
        };
        Ok(self.on_changed(cx, &rescale)?.view()?.into_owned())
    }

    pub(super) fn quantize(&self, cx: &Run) -> Elements {
        let (input, output) = (cx.tensor(0)?, self.output()?);
        if input.dtype().is_float() {
            return Ok(values::<f32>(input)?.iter().map(|&real| output.quantize(real)).collect());
        }
        let multiplier = self.ratio_multiplier(1.0)?;
        self.map(cx, &|x| multiplier.apply(x))
    }

    pub(super) fn dequantize(&self, cx: &Run) -> Result<Vec<f32>, RunError> {
        let input = cx.tensor(0)?;
        let Some(quantization) = self.quantization(0) else {
            return Ok(values(input)?.into_owned());
        };
        let inner_axes = input.shape().iter().skip((quantization.axis as usize).saturating_add(1));
        let run = inner_axes.product::<usize>().max(1);
        let real = |(index, &x): (usize, &f64)| {
            let channel = Affine::at(quantization, index / run % quantization.scales.len());
            (channel.wide_scale() * (x - f64::from(channel.zero))) as f32
        };
        Ok(values(input)?.iter().enumerate().map(real).collect())
    }

    pub(super) fn rounded(&self, cx: &Run) -> Elements {
        expect_bytes(cx)?;
        let reals = Tensor::new(cx.tensor(0)?.shape(), self.dequantize(cx)?)?;
        let (results, output) = (run_on(&*self.core, [Some(reals)])?, self.output()?);
        let (inverse, steps) = (output.scale.recip(), Affine { scale: 1.0, ..output });
        Ok(results.view::<f32>()?.iter().map(|real| steps.quantize(real * inverse)).collect())
    }
}
