//! Sums of products whose input is float and whose weight is quantized.

use super::{Affine, Products, Quantized, operands};
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::op::{Infer, Inferred, Op, Ran, Run, RunError, Typed};
use crate::ops::run_on;
use crate::ops::support::{optional_values, values};
use crate::tensor::Tensor;

/// Quantizes each sample of its input to 8 bits, by that sample's own range, and scales the integer
/// sums back to floats.
///
/// It has no [`core`](Op::core), because each element of the result depends on a whole sample.
#[derive(Clone, Debug)]
pub struct Hybrid {
    /// The op, with the quantization of its weight.
    pub inner: Quantized,
    /// Where its parts are.
    pub products: Products,
    /// Whether a sample gets a zero point, and not a range around 0.
    pub is_asymmetric: bool,
}

impl Hybrid {
    /// Rounds a sample to steps from its zero point, and gives the size of a step.
    fn quantize(&self, sample: &mut [f32]) -> f32 {
        let (low, high) =
            sample.iter().fold((0f32, 0f32), |(low, high), &x| (low.min(x), high.max(x)));
        if low == high {
            return 1.0;
        }
        if !self.is_asymmetric {
            let range = high.max(-low);
            sample
                .iter_mut()
                .for_each(|x| *x = (*x * (127.0 / range)).round().clamp(-127.0, 127.0));
            return range / 127.0;
        }
        let scale = (f64::from(high) - f64::from(low)) / 255.0;
        let (zero, inverse) =
            ((-128.0 - f64::from(low) / scale).round() as f32, 1.0 / scale as f32);
        sample
            .iter_mut()
            .for_each(|x| *x = (zero + *x * inverse).round().clamp(-128.0, 127.0) - zero);
        scale as f32
    }
}

impl Op for Hybrid {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        self.inner.infer(cx)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (input, weight) = (cx.tensor(self.products.input)?, cx.tensor(1)?);
        let scales = self.inner.quantization(1).filter(|_| weight.dtype() == DataType::S8);
        let scales =
            scales.ok_or_else(|| RunError::Unsupported("floats with this weight".into()))?;
        let sample_len: usize = match self.products.is_convolution {
            true => input.shape().iter().skip(1).product(),
            false => weight.shape().last().copied().unwrap_or(1),
        };
        let mut steps = values::<f32>(input)?.into_owned();
        let step_sizes: Vec<f32> =
            steps.chunks_mut(sample_len.max(1)).map(|sample| self.quantize(sample)).collect();

        let mut operands = operands(cx);
        operands.truncate(self.products.bias);
        operands[self.products.input] =
            Some(Tensor::new(input.shape(), steps)?.cast(DataType::FLOAT64)?);
        operands[1] = Some(weight.cast(DataType::FLOAT64)?);
        let sums = run_on(&*self.inner.core, operands)?;

        let (min, max) = self.inner.activation.bounds_to_run()?;
        let bias = optional_values::<f32>(cx, self.products.bias)?.unwrap_or_default();
        let channels = sums.shape().last().map_or(1, |&channels| channels.max(1));
        let per_sample = (sums.len() / step_sizes.len().max(1)).max(1);
        let real = |(index, &sum): (usize, &f64)| {
            let (sum, channel) = (sum as f32, index % channels);
            let step = step_sizes.get(index / per_sample).unwrap_or(&1.0);
            let scale = Affine::at(scales, channel).scale;
            // The order of the factors decides the last bit, and so how the next layer rounds.
            let scaled = match self.products.is_convolution && self.is_asymmetric {
                true => sum * scale * step,
                false => sum * (scale * step),
            };
            (scaled + bias.get(channel).unwrap_or(&0.0)).clamp(min, max)
        };
        cx.set_elements(0, sums.view()?.iter().enumerate().map(real).collect())
    }

    fn may_fold(&self) -> bool {
        false
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        self.inner.multiplications(node)
    }
}
