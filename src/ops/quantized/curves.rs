//! Kernels that follow a curve in fixed point.

use super::fixed_point::{self, Multiplier, multiply, shift_right};
use super::tables::{self, Sigmoid};
use super::{Arithmetic, Quantized, stored};
use crate::op::{Run, RunError};

/// The bits before the point of an exponent in a softmax, and of the sum of its powers.
const EXPONENT_BITS: i32 = 5;
const SUM_BITS: i32 = 12;

pub(super) fn expect_bytes(cx: &Run) -> Result<(), RunError> {
    match cx.tensor(0)?.dtype() {
        dtype if dtype.bits() == Some(8) => Ok(()),
        dtype => Err(RunError::Unsupported(format!("quantized {dtype}"))),
    }
}

fn row_len(cx: &Run) -> Result<usize, RunError> {
    Ok(cx.tensor(0)?.shape().last().map_or(1, |&len| len.max(1)))
}

impl Quantized {
    pub(super) fn softmax(&self, cx: &Run, beta: f32) -> Result<Vec<i32>, RunError> {
        expect_bytes(cx)?;
        let real = f64::from(beta) * self.input(0)?.wide_scale();
        let multiplier =
            Multiplier::new(libm::ldexp(real, 31 - EXPONENT_BITS).min(i32::MAX.into()));
        let radius = multiplier.input_radius(EXPONENT_BITS);
        let power = |distance: i32| match distance <= radius {
            true => fixed_point::exp(multiplier.apply(-distance).min(0), EXPONENT_BITS),
            false => 0,
        };
        let powers: Vec<i32> = (0..256).map(power).collect();

        let (input, dtype) = (stored(cx, 0)?, cx.result_dtype(0)?);
        let (bits, lowest) = dtype.bits().zip(dtype.integer_range()).ok_or(RunError::Incomplete)?;
        let mut elements = input.view::<i32>()?.into_owned();
        for row in elements.chunks_mut(row_len(cx)?) {
            let largest = row.iter().copied().max().unwrap_or(0);
            row.iter_mut().for_each(|x| *x = powers[(largest - *x) as usize]);
            let sum =
                row.iter().map(|&x| shift_right(x, SUM_BITS) as u32).fold(0, u32::wrapping_add);
            let headroom = sum.leading_zeros();
            let fraction = sum.wrapping_shl(headroom) as i32 & i32::MAX;
            let inverse = fixed_point::one_over_one_plus(fraction);
            let shift = SUM_BITS - headroom as i32 + 31 - bits as i32;
            for x in row {
                *x = shift_right(multiply(inverse, *x), shift).wrapping_add(*lowest.start() as i32);
            }
        }
        Ok(elements)
    }

    /// The logistic function or the hyperbolic tangent, whose results have fixed scales.
    pub(super) fn sigmoid(&self, cx: &Run) -> Result<Vec<i32>, RunError> {
        expect_bytes(cx)?;
        let multiplier = Multiplier::new(libm::ldexp(self.input(0)?.wide_scale(), 27));
        let (radius, zero) = (multiplier.input_radius(4), self.output()?.zero);
        self.map(cx, &|x| match self.arithmetic {
            _ if x <= -radius => i16::MIN.into(),
            _ if x >= radius => i16::MAX.into(),
            Arithmetic::Tanh => shift_right(fixed_point::tanh(multiplier.apply(x)), 24) - zero,
            _ => shift_right(fixed_point::logistic(multiplier.apply(x)), 23),
        })
    }

    pub(super) fn wide_softmax(&self, cx: &Run, beta: f32) -> Result<Vec<i32>, RunError> {
        let scale = self.input(0)?.wide_scale() * f64::from(beta);
        let mut elements = stored(cx, 0)?.view::<i32>()?.into_owned();
        elements.chunks_mut(row_len(cx)?).for_each(|row| tables::softmax(row, scale));
        Ok(elements)
    }

    pub(super) fn wide_sigmoid(&self, cx: &Run) -> Result<Vec<i32>, RunError> {
        let is_tanh = self.arithmetic == Arithmetic::Tanh;
        let curve =
            Sigmoid::with_scale(self.input(0)?.scale, if is_tanh { &[11, 12] } else { &[12] });
        self.map(cx, &|x| if is_tanh { curve.tanh(x) } else { curve.logistic(x) })
    }

    pub(super) fn rsqrt(&self, cx: &Run) -> Result<Vec<i32>, RunError> {
        const FRACTION_BITS: i32 = 20;
        let (input, output) = (self.input(0)?, self.output()?);
        if stored(cx, 0)?.view::<i32>()?.iter().any(|&x| x < input.zero) {
            return Err(RunError::Unsupported("negative elements".into()));
        }
        let scale = Multiplier::new(1.0 / (input.wide_scale().sqrt() * output.wide_scale()));
        let root = |x| Multiplier::inverse_sqrt(x).shifted(FRACTION_BITS).apply(1);
        self.map(cx, &|x| {
            if x == 0 { i16::MAX.into() } else { scale.shifted(-FRACTION_BITS).apply(root(x)) }
        })
    }

    /// The result has the scale 1/128.
    pub(super) fn normalized(&self, cx: &Run) -> Result<Vec<i32>, RunError> {
        expect_bytes(cx)?;
        let (mut elements, zero) = (self.map(cx, &|x| x)?, self.output()?.zero);
        for row in elements.chunks_mut(row_len(cx)?) {
            let squares = row.iter().map(|x| (x - zero).pow(2)).fold(0, i32::saturating_add);
            let multiplier = Multiplier::inverse_sqrt(squares).shifted(7);
            row.iter_mut().for_each(|x| *x = multiplier.apply(*x - zero) + zero);
        }
        Ok(elements)
    }

    /// Works in 16 bits: `x` on the result's scale, times a gate that runs from 0 at -3 to 1 at 3.
    pub(super) fn hard_swish(&self, cx: &Run) -> Result<Vec<i32>, RunError> {
        expect_bytes(cx)?;
        let fine_scale = self.input(0)?.scale / 128.0;
        let to_output = Multiplier::new(f64::from(fine_scale / self.output()?.scale));
        let to_gate = Multiplier::new(f64::from(fine_scale / (3.0 / 32768.0)));
        let saturated = |x: i64| x.clamp(i16::MIN.into(), i16::MAX.into());
        let times = |x: i64, by: Multiplier| (x * i64::from(by.short_fraction()) + (1 << 14)) >> 15;
        self.map(cx, &|x| {
            let fine = i64::from(x) << 7;
            let gate = match to_gate.exponent.min(32) {
                raise @ 1.. => saturated(times(saturated(fine << (raise - 1)), to_gate) << 1),
                lower => shift_right(times(fine, to_gate) as i32, -lower).into(),
            };
            let gated = ((gate + (1 << 15)) >> 1) * times(fine, to_output) / (1 << 15);
            shift_right(gated as i32, -to_output.exponent)
        })
    }
}
