//! The circular functions and the logarithm for `f32`, with no branch or call, so that loops over
//! them vectorize. Each stays within a few units in the last place.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LN_2, PI};

use super::real::polynomial;

/// Angles up to this size are reduced exactly enough by [`quarter_turns`].
pub(super) const LARGEST_ANGLE: f32 = 1e6;

/// The whole quarter turns in `angle`, and the sine and cosine of what is left.
#[inline(always)]
fn quarter_turns(angle: f32) -> (u32, f32, f32) {
    /// Adding this leaves the nearest integer in the lowest bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    /// A quarter turn in two parts, of which the first multiplies exactly.
    const QUARTER: [f64; 2] = [1.570_796_326_734_125_6, 6.077_100_506_506_192e-11];
    const SINE: [f32; 5] = [1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0];
    const COSINE: [f32; 5] = [1.0, -0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0];
    let shifted = f64::from(angle) * std::f64::consts::FRAC_2_PI + ROUNDER;
    let turns = shifted - ROUNDER;
    let rest = (f64::from(angle) - turns * QUARTER[0] - turns * QUARTER[1]) as f32;
    (
        shifted.to_bits() as u32,
        rest * polynomial(rest * rest, SINE),
        polynomial(rest * rest, COSINE),
    )
}

#[inline(always)]
fn sine_after(turns: u32, sine: f32, cosine: f32) -> f32 {
    let magnitude = if turns & 1 == 0 { sine } else { cosine };
    f32::from_bits(magnitude.to_bits() ^ (turns & 2) << 30)
}

#[inline(always)]
pub(super) fn sin(angle: f32) -> f32 {
    let (turns, sine, cosine) = quarter_turns(angle);
    sine_after(turns, sine, cosine)
}

#[inline(always)]
pub(super) fn cos(angle: f32) -> f32 {
    let (turns, sine, cosine) = quarter_turns(angle);
    sine_after(turns.wrapping_add(1), sine, cosine)
}

#[inline(always)]
pub(super) fn tan(angle: f32) -> f32 {
    let (turns, sine, cosine) = quarter_turns(angle);
    let (above, below) = if turns & 1 == 0 { (sine, cosine) } else { (-cosine, sine) };
    above / below
}

/// Taylor's series for the arcsine of `x` if that is at most 1/2, and otherwise for that of
/// `√((1 - |x|) / 2)`, from which both functions follow.
#[inline(always)]
fn reduced_arcsine(x: f32) -> f32 {
    #[rustfmt::skip]
    const SERIES: [f32; 10] = [
        1.0, 1.0 / 6.0, 3.0 / 40.0, 5.0 / 112.0, 35.0 / 1152.0, 63.0 / 2816.0, 231.0 / 13_312.0,
        143.0 / 10_240.0, 6435.0 / 557_056.0, 12_155.0 / 1_245_184.0,
    ];
    let far = ((1.0 - x.abs()) * 0.5).sqrt();
    let small = if x.abs() <= 0.5 { x } else { far };
    small * polynomial(small * small, SERIES)
}

#[inline(always)]
pub(super) fn asin(x: f32) -> f32 {
    let reduced = reduced_arcsine(x);
    if x.abs() <= 0.5 { reduced } else { (FRAC_PI_2 - 2.0 * reduced).copysign(x) }
}

#[inline(always)]
pub(super) fn acos(x: f32) -> f32 {
    let reduced = reduced_arcsine(x);
    let far = if x > 0.0 { 2.0 * reduced } else { PI - 2.0 * reduced };
    if x.abs() <= 0.5 { FRAC_PI_2 - reduced } else { far }
}

/// Splits off a power of two, and takes the series of `2 atanh((m - 1) / (m + 1))` for the rest.
#[inline(always)]
pub(super) fn ln(x: f32) -> f32 {
    const SERIES: [f32; 5] = [2.0, 2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0];
    let (normal, lift) = if x < f32::MIN_POSITIVE { (x * (1 << 24) as f32, 24) } else { (x, 0) };
    let power = (normal.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32) >> 23;
    let rest = f32::from_bits(normal.to_bits().wrapping_sub((power << 23) as u32));
    let ratio = (rest - 1.0) / (rest + 1.0);
    let logarithm = (power - lift) as f32 * LN_2 + ratio * polynomial(ratio * ratio, SERIES);
    let special = if x == 0.0 {
        f32::NEG_INFINITY
    } else if x < 0.0 {
        f32::NAN
    } else {
        x
    };
    if x > 0.0 && x < f32::INFINITY { logarithm } else { special }
}

#[cfg(test)]
mod tests {
    use super::super::real::tests::assert_follows;
    use super::*;

    #[test]
    fn single_precision_follows_double_precision() {
        fn limited(x: f64) -> f64 {
            x.clamp(-f64::from(LARGEST_ANGLE), LARGEST_ANGLE.into())
        }
        assert_follows(|x| sin(limited(x.into()) as f32), |x| limited(x).sin());
        assert_follows(|x| cos(limited(x.into()) as f32), |x| limited(x).cos());
        assert_follows(|x| tan(limited(x.into()) as f32), |x| limited(x).tan());
        assert_follows(asin, f64::asin);
        assert_follows(acos, f64::acos);
        assert_follows(ln, f64::ln);
    }
}
