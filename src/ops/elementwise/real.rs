//! The functions that dominate activations. For `f32` they have no branch or call, so that loops
//! over them vectorize, and they stay within a few units in the last place.

use std::f32::consts::{FRAC_2_SQRT_PI, LOG2_E};

use crate::dtype::Number;

/// `f32` or `f64`.
pub(crate) trait Real: Number + num_traits::Float {
    /// `e` to this power.
    fn exponential(self) -> Self;
    /// The hyperbolic tangent.
    fn hyperbolic_tangent(self) -> Self;
    /// The error function.
    fn error_function(self) -> Self;
    /// The nearest whole number, and the even one of two.
    fn round_to_even(self) -> Self;

    /// The greatest whole number that is not above this one.
    #[inline(always)]
    fn round_down(self) -> Self {
        let nearest = self.round_to_even();
        if nearest > self { nearest - Self::ONE } else { nearest }
    }

    /// `1 / (1 + e^-x)`.
    #[inline(always)]
    fn sigmoid(self) -> Self {
        Self::ONE / (Self::ONE + (-self).exponential())
    }

    /// `ln(1 + e^x)`, without overflow.
    #[inline]
    fn softplus(self) -> Self {
        self.greater(Self::ZERO) + (-self.abs()).exponential().ln_1p()
    }
}

impl Real for f64 {
    fn exponential(self) -> Self {
        self.exp()
    }

    fn hyperbolic_tangent(self) -> Self {
        self.tanh()
    }

    fn error_function(self) -> Self {
        libm::erf(self)
    }

    #[inline(always)]
    fn round_to_even(self) -> Self {
        round_by_adding(self, (1_u64 << 52) as f64)
    }
}

impl Real for f32 {
    #[inline(always)]
    fn exponential(self) -> Self {
        let (power, excess) = split_exponential(self.clamp(-105.0, 89.0));
        // Two factors reach the subnormal and infinite results that one cannot.
        (excess + 1.0) * two_to(power >> 1) * two_to(power - (power >> 1))
    }

    #[inline(always)]
    fn hyperbolic_tangent(self) -> Self {
        let (power, excess) = split_exponential((2.0 * self.abs()).clamp(0.0, 20.0));
        let exp_m1 = two_to(power) * excess + (two_to(power) - 1.0);
        (exp_m1 / (exp_m1 + 2.0)).copysign(self)
    }

    /// Taylor's series near 0, and formula 7.1.26 of Abramowitz and Stegun elsewhere.
    #[inline(always)]
    fn error_function(self) -> Self {
        const NEAR: [f32; 6] = [1.0, -1.0 / 3.0, 0.1, -1.0 / 42.0, 1.0 / 216.0, -1.0 / 1320.0];
        const FAR: [f32; 5] = [0.254_829_6, -0.284_496_72, 1.421_413_8, -1.453_152_1, 1.061_405_4];
        let x = self.abs().clamp(0.0, 4.5);
        let near = FRAC_2_SQRT_PI * x * polynomial(x * x, NEAR);
        let (t, (power, excess)) = (1.0 / (1.0 + 0.327_591_1 * x), split_exponential(-x * x));
        let far = 1.0 - t * polynomial(t, FAR) * (excess + 1.0) * two_to(power);
        if x < 0.5 { near } else { far }.copysign(self)
    }

    #[inline(always)]
    fn round_to_even(self) -> Self {
        round_by_adding(self, (1 << 23) as f32)
    }
}

/// From `whole` on, a float has no fraction, so adding that much rounds.
#[inline(always)]
fn round_by_adding<T: Real>(x: T, whole: T) -> T {
    if x.abs() < whole { (x.abs() + whole - whole).copysign(x) } else { x }
}

/// `power` and `excess` such that `e^x` is `2^power * (1 + excess)`.
#[inline(always)]
fn split_exponential(x: f32) -> (i32, f32) {
    /// Adding this leaves the nearest integer in the lowest bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    /// `ln 2` in two parts, of which the first multiplies exactly.
    const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    const TAYLOR: [f32; 6] = [0.5, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0, 1.0 / 5040.0];
    let shifted = x * LOG2_E + ROUNDER;
    let power = shifted - ROUNDER;
    let rest = x - power * LN_2[0] - power * LN_2[1];
    let whole_power = shifted.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32;
    (whole_power, rest + rest * rest * polynomial(rest, TAYLOR))
}

#[inline(always)]
fn two_to(power: i32) -> f32 {
    f32::from_bits((power.wrapping_add(127) as u32) << 23)
}

/// The coefficients start with the constant one.
#[inline(always)]
pub(super) fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let (mut sum, mut degree) = (coefficients[N - 1], N - 1);
    while degree > 0 {
        degree -= 1;
        sum = sum * x + coefficients[degree];
    }
    sum
}

#[cfg(test)]
pub(super) mod tests {
    use super::Real;

    pub fn assert_follows(fast: fn(f32) -> f32, exact: fn(f64) -> f64) {
        let samples = (0..=u32::MAX).step_by(40_009).map(f32::from_bits);
        for x in samples.chain([0.0, -0.0, 0.5, 2.5, 88.7, f32::INFINITY, f32::NEG_INFINITY]) {
            let (found, wanted) = (fast(x), exact(x.into()) as f32);
            let is_close = (found - wanted).abs() <= 1e-6 * wanted.abs() + 1e-44;
            let is_same = found == wanted || (found.is_nan() && wanted.is_nan());
            assert!(is_same || (is_close && wanted.is_finite()), "{x} gives {found}, not {wanted}");
        }
    }

    #[test]
    fn single_precision_follows_double_precision() {
        assert_follows(Real::exponential, f64::exp);
        assert_follows(Real::hyperbolic_tangent, f64::tanh);
        assert_follows(Real::error_function, libm::erf);
        assert_follows(Real::round_to_even, f64::round_ties_even);
        assert_follows(Real::round_down, f64::floor);
    }
}
