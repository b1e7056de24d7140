//! Kernels that sum many elements. They run the op itself on doubles, which hold such sums exactly.

use super::fixed_point::Multiplier;
use super::{Affine, Products, Quantized, operands};
use crate::dtype::DataType;
use crate::op::{Run, RunError};
use crate::ops::run_on;
use crate::ops::support::values;
use crate::tensor::Tensor;

/// The distance of each element from `zero`.
fn centred(tensor: &Tensor, zero: i32) -> Result<Tensor, RunError> {
    let elements = values::<f64>(tensor)?.iter().map(|element| element - f64::from(zero)).collect();
    Ok(Tensor::new::<f64>(tensor.shape(), elements)?)
}

impl Quantized {
    /// What the op gives when each of these operands is centred on its zero.
    fn on_doubles(&self, cx: &Run, zeros: &[(usize, i32)]) -> Result<Vec<f64>, RunError> {
        let mut operands = operands(cx);
        for &(position, zero) in zeros {
            if let Some(Some(tensor)) = operands.get_mut(position) {
                *tensor = centred(tensor, zero)?;
            }
        }
        Ok(run_on(&*self.core, operands)?.view()?.into_owned())
    }

    pub(super) fn average(&self, cx: &Run) -> Result<Vec<i32>, RunError> {
        Ok(self.on_doubles(cx, &[(0, 0)])?.iter().map(|mean| mean.round() as i32).collect())
    }

    pub(super) fn total(&self, cx: &Run, is_mean: bool) -> Result<Vec<i32>, RunError> {
        let (input, output) = (self.input(0)?, self.output()?);
        let totals = self.on_doubles(cx, &[(0, input.zero)])?;
        let mut multiplier = Multiplier::new(input.wide_scale() / output.wide_scale());
        let count = if is_mean { (cx.tensor(0)?.len() / totals.len().max(1)).max(1) } else { 1 };
        if is_mean {
            multiplier = multiplier.divided_by(count);
        }
        let scaled = |total: f64| multiplier.apply((total * count as f64).round() as i32);
        Ok(totals.into_iter().map(|total| scaled(total).saturating_add(output.zero)).collect())
    }

    pub(super) fn products(&self, cx: &Run, products: Products) -> Result<Vec<i32>, RunError> {
        let dtype = cx.tensor(products.input)?.dtype();
        let (input, weight) = match self.quantization(1) {
            Some(weight) if !dtype.is_float() => (self.input(products.input)?, weight),
            _ => return Err(RunError::Unsupported("floats with quantized weights".into())),
        };
        let output = self.output()?;
        let multiplier = |&scale: &f32| {
            Multiplier::new(input.wide_scale() * f64::from(scale) / output.wide_scale())
        };
        let multipliers: Vec<Multiplier> = weight.scales.iter().map(multiplier).collect();

        let zeros =
            [(products.input, input.zero), (1, Affine::at(weight, 0).zero), (products.bias, 0)];
        let is_wide = cx.tensor(1)?.dtype() == DataType::S16
            || cx.optional(products.bias).is_some_and(|bias| bias.dtype() == DataType::S64);
        let scaled = |(sum, multiplier): (f64, &Multiplier)| match is_wide {
            true => multiplier.apply_wide(sum as i64),
            false => multiplier.apply(sum as i64 as i32),
        };
        let sums = self.on_doubles(cx, &zeros)?.into_iter().zip(multipliers.iter().cycle());
        Ok(sums.map(|sum| scaled(sum).saturating_add(output.zero)).collect())
    }
}
