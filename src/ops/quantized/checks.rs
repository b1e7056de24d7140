//! What kernels require of scales and zero points. What they only assume gets a warning.

use super::{Affine, Arithmetic, Products, Quantized};
use crate::diag::{Code, Fault};
use crate::dtype::DataType;
use crate::fault;
use crate::op::{Infer, axis_within};
use crate::types::Quantization;

type Checked = Result<(), Fault>;

/// How far a bias's scale may be from the product's, in steps of the result.
const BIAS_TOLERANCE: f64 = 0.02;

fn spelled(quantization: Option<&Quantization>) -> String {
    match quantization {
        None => "no quantization".into(),
        Some(own) if own.is_per_axis() => {
            format!("{} scales on axis {}", own.scales.len(), own.axis)
        }
        Some(own) => {
            let Affine { scale, zero } = Affine::at(own, 0);
            format!("scale {scale} and zero point {zero}")
        }
    }
}

fn as_warning(fault: Fault) -> Fault {
    Fault { code: Code::BendsSpecification, ..fault }
}

fn check_numbers(quantization: &Quantization, dtype: DataType, role: &str) -> Checked {
    let Quantization { scales, zero_points, .. } = quantization;
    if scales.is_empty() || ![1, scales.len()].contains(&zero_points.len()) {
        let (scales, zero_points) = (scales.len(), zero_points.len());
        return Err(fault!(
            Quantization,
            "has {scales} scales for its {role}, but {zero_points} zero points"
        ));
    }
    // A channel whose weights are all zero may have the scale 0.
    let is_valid =
        |scale: f32| scale.is_finite() && (scale > 0.0 || scale == 0.0 && scales.len() > 1);
    if let Some(scale) = scales.iter().find(|&&scale| !is_valid(scale)) {
        return Err(fault!(
            Quantization,
            "needs a positive scale for its {role}, but gets {scale}"
        ));
    }
    let fits = |zero: i64| dtype.integer_range().is_none_or(|range| range.contains(&zero.into()));
    match zero_points.iter().find(|&&zero| !fits(zero)) {
        Some(zero) => Err(fault!(
            Quantization,
            "has the zero point {zero} for its {role}, which no {dtype} is"
        )),
        None => Ok(()),
    }
}

/// An integer tensor needs one scale, and a float none.
fn check_single(
    quantization: Option<&Quantization>,
    dtype: Option<DataType>,
    role: &str,
) -> Checked {
    let Some(dtype) = dtype.filter(|dtype| dtype.is_integer()) else { return Ok(()) };
    match quantization {
        Some(single) if !single.is_per_axis() => check_numbers(single, dtype, role),
        other => {
            Err(fault!(Quantization, "needs one scale for its {role}, but gets {}", spelled(other)))
        }
    }
}

impl Quantized {
    pub(super) fn check(&self, cx: &mut Infer) -> Checked {
        use Arithmetic::*;
        match self.arithmetic {
            Unknown => return Ok(()),
            Stored => {
                self.check_alike(cx).unwrap_or_else(|fault| cx.warn(as_warning(fault)));
                return Ok(());
            }
            Alike | Average => return self.check_alike(cx),
            Products(products) => self.check_products(cx, products)?,
            Convert if self.dtype.is_none_or(DataType::is_float) => {
                self.check_per_axis(cx, 0, "input")?
            }
            Convert if self.result.as_ref().is_some_and(|result| result.is_per_axis()) => {
                return Ok(());
            }
            Add | Sub | SquaredDifference | Mul | PRelu => {
                self.check_operand(cx, 0)?;
                self.check_operand(cx, 1)?;
            }
            _ => self.check_operand(cx, 0)?,
        }
        check_single(self.result.as_deref(), self.dtype.or(cx.dtype(0).ok()), "result")?;
        self.check_fixed_result()
    }

    fn check_operand(&self, cx: &Infer, operand: usize) -> Checked {
        check_single(self.quantization(operand), cx.dtype(operand).ok(), "operand")
            .map_err(|fault| fault.operand(operand))
    }

    fn check_per_axis(&self, cx: &Infer, operand: usize, role: &str) -> Checked {
        let (Some(quantization), Ok(dtype)) = (self.quantization(operand), cx.dtype(operand))
        else {
            return Ok(());
        };
        check_numbers(quantization, dtype, role).map_err(|fault| fault.operand(operand))?;
        let (Ok(shape), count @ 2..) = (cx.shape(operand), quantization.scales.len()) else {
            return Ok(());
        };
        let axis = quantization.axis;
        match shape.get(axis as usize) {
            Some(dim) if dim.as_usize().is_none_or(|size| size == count) => Ok(()),
            Some(dim) => {
                Err(fault!(Quantization, "has {count} scales for the {dim} channels of its {role}")
                    .dim(operand, axis as usize))
            }
            None => {
                Err(fault!(Quantization, "has scales along axis {axis}, which its {role} lacks")
                    .operand(operand))
            }
        }
    }

    fn check_alike(&self, cx: &Infer) -> Checked {
        let is_near = |a: Affine, b: Affine| a.zero == b.zero && (a.scale - b.scale).abs() <= 1e-6;
        for operand in cx.present().filter(|&operand| cx.dtype(operand).ok() == self.dtype) {
            let (own, result) = (self.quantization(operand), self.result.as_deref());
            let affines = Affine::of(own).ok().zip(Affine::of(result).ok());
            if own != result && !affines.is_some_and(|(a, b)| is_near(a, b)) {
                let (own, result) = (spelled(own), spelled(result));
                let fault =
                    fault!(Quantization, "does not rescale, but reads {own}, and gives {result}");
                return Err(fault.operand(operand));
            }
        }
        Ok(())
    }

    fn check_products(&self, cx: &mut Infer, products: Products) -> Checked {
        self.check_operand(cx, products.input)?;
        self.check_per_axis(cx, 1, "weight")?;
        let Ok(input) = self.input(products.input) else { return Ok(()) };
        let Some(weight) = self.quantization(1) else {
            // Scales in blocks lie in other tensors, and such a weight is no plain constant.
            let fault = fault!(Quantization, "needs scales for its weight").operand(1);
            return if cx.constant(1).is_ok() { Err(fault) } else { Ok(()) };
        };
        let channel_axis =
            cx.rank(1).ok().and_then(|rank| axis_within(products.channel_axis, rank).ok());
        if let Some(axis) =
            channel_axis.filter(|&axis| weight.is_per_axis() && axis as i32 != weight.axis)
        {
            let fault = fault!(
                Quantization,
                "needs its weight's scales along axis {axis}, but gets them along {}",
                weight.axis
            );
            return Err(fault.operand(1));
        }
        let is_per_channel =
            weight.is_per_axis() || products.is_convolution && cx.dtype(1) != Ok(DataType::U8);
        if let Some(zero) = weight.zero_points.iter().find(|&&zero| zero != 0 && is_per_channel) {
            return Err(fault!(
                Quantization,
                "needs the zero point 0 for its weight, but gets {zero}"
            )
            .operand(1));
        }
        // Kernels with a multiplier per channel take the bias's scale on trust.
        match self.check_bias(input, weight, products.bias) {
            Err(fault) if is_per_channel => cx.warn(as_warning(fault)),
            checked => checked?,
        }
        Ok(())
    }

    fn check_bias(&self, input: Affine, weight: &Quantization, position: usize) -> Checked {
        let (Some(bias), Ok(output)) = (self.quantization(position), self.output()) else {
            return Ok(());
        };
        for channel in 0..weight.scales.len() {
            let expected = input.wide_scale() * Affine::at(weight, channel).wide_scale();
            let found = Affine::at(bias, channel);
            if (expected - found.wide_scale()).abs() > BIAS_TOLERANCE * output.wide_scale() {
                let (expected, found) = (expected as f32, found.scale);
                let fault = fault!(
                    Quantization,
                    "needs the scale {expected} for its bias, as its input's times its weight's, but gets {found}"
                );
                return Err(fault.operand(position));
            }
        }
        Ok(())
    }

    /// Probabilities fill the whole range of an `s8`.
    fn check_fixed_result(&self) -> Checked {
        let (Arithmetic::Softmax(_) | Arithmetic::Logistic, Some(DataType::S8), Ok(output)) =
            (self.arithmetic, self.dtype, self.output())
        else {
            return Ok(());
        };
        if output.zero == -128 && (output.scale * 256.0 - 1.0).abs() <= 1e-3 {
            return Ok(());
        }
        let found = spelled(self.result.as_deref());
        Err(fault!(
            Quantization,
            "gives scale 1/256 and zero point -128, but its result has {found}"
        ))
    }
}
