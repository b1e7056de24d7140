//! Real arithmetic on 32-bit integers. `Qn` is a number with `n` bits before its binary point.

/// The Q0 number nearest to 1.
const ONE: i32 = i32::MAX;
const ONE_Q2: i32 = 1 << 29;

/// A real factor, as a Q0 fraction from 1/2 up, times a power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Multiplier {
    pub fraction: i32,
    pub exponent: i32,
}

impl Multiplier {
    pub fn new(real: f64) -> Self {
        let (fraction, exponent) = libm::frexp(real);
        let (fraction, exponent) = match (fraction * f64::from(1u32 << 31)).round() as i64 {
            0x8000_0000 => (1 << 30, exponent + 1),
            fraction => (fraction as i32, exponent),
        };
        if exponent < -31 { Self { fraction: 0, exponent: 0 } } else { Self { fraction, exponent } }
    }

    /// `1 / sqrt(number)`, by five of Newton's steps in Q3.
    pub fn inverse_sqrt(number: i32) -> Self {
        if number <= 1 {
            return Self { fraction: ONE, exponent: 0 };
        }
        // Pairs of bits move it to between 2^27 and 2^29.
        let pairs = (number.leading_zeros() as i32 - 1) / 2 - 1;
        let scaled = if pairs < 0 { number >> 2 } else { number << (2 * pairs) };
        let half = shift_right(scaled >> 1, 1);
        let step = |x: i32, _| {
            let cube = shift_left(multiply(multiply(x, x), x), 6);
            shift_left(multiply(3 << 27, x) - multiply(half, cube), 3)
        };
        let root = multiply((0..5).fold(1 << 28, step), q0(std::f64::consts::FRAC_1_SQRT_2));
        Self { fraction: root << (pairs - 11).max(0), exponent: (pairs - 11).min(0) }
    }

    /// Rounds twice: after the product, and after the shift.
    pub fn apply(self, number: i32) -> i32 {
        let raised = number.wrapping_shl(self.exponent.max(0) as u32);
        shift_right(multiply(raised, self.fraction), (-self.exponent).max(0))
    }

    /// For 64-bit sums, where only 16 bits of the fraction count.
    pub fn apply_wide(self, number: i64) -> i32 {
        let shift = (15 - self.exponent).clamp(1, 62);
        let product = number.wrapping_mul(self.short_fraction().into());
        (product.wrapping_add(1 << (shift - 1)) >> shift) as i32
    }

    pub fn short_fraction(self) -> i16 {
        (self.fraction.saturating_add(1 << 15) >> 16) as i16
    }

    /// This factor times `2^bits`.
    pub fn shifted(self, bits: i32) -> Self {
        Self { exponent: self.exponent + bits, ..self }
    }

    /// This factor divided by a positive `count`.
    pub fn divided_by(self, count: usize) -> Self {
        let shift = (count.ilog2() as i32).min(32).min(31 + self.exponent);
        let fraction = (i64::from(self.fraction) << shift) / count as i64;
        Self { fraction: fraction as i32, exponent: self.exponent - shift }
    }

    /// The largest input that it turns into a Q`bits` number without overflow.
    pub fn input_radius(self, bits: i32) -> i32 {
        libm::ldexp(f64::from((1 << bits) - 1), 31 - bits - self.exponent) as i32
    }
}

/// The product of Qm and Qn, as Q(m + n). A tie rounds up.
pub(super) fn multiply(a: i32, b: i32) -> i32 {
    ((i64::from(a) * i64::from(b) + (1 << 30)) >> 31).min(ONE.into()) as i32
}

/// Divides by a power of two. A tie rounds away from zero.
pub(super) fn shift_right(number: i32, bits: i32) -> i32 {
    let bits = bits.clamp(0, 62);
    let magnitude = (i64::from(number).abs() + (1 << bits >> 1)) >> bits;
    (magnitude * i64::from(number.signum())) as i32
}

fn shift_left(number: i32, bits: i32) -> i32 {
    number.saturating_mul(1 << bits)
}

fn q0(real: f64) -> i32 {
    (real * f64::from(1u32 << 31)).round() as i32
}

/// `e^x` for a Q`bits` number that is not positive, as Q0. `bits` is at most 5.
pub(super) fn exp(x: i32, bits: i32) -> i32 {
    if x == 0 {
        return ONE;
    }
    // `x` is a rest in [-1/4, 0), less some quarters, of which each bit gives a constant factor.
    let quarter_bit = 29 - bits;
    let rest = (x & ((1 << quarter_bit) - 1)) - (1 << quarter_bit);
    let quarters = rest.wrapping_sub(x) >> quarter_bit;
    let factors = (0..bits + 2).filter(|bit| quarters >> bit & 1 == 1);
    let factors = factors.map(|bit| q0(libm::exp(-f64::from(1 << bit) / 4.0)));
    factors.fold(exp_of_rest(shift_left(rest, bits)), multiply)
}

/// Four terms of the Taylor series around -1/8.
fn exp_of_rest(rest: i32) -> i32 {
    let x = rest + (1 << 28);
    let square = multiply(x, x);
    let higher = shift_right(multiply(square, square), 2) + multiply(square, x);
    let terms = x + shift_right(multiply(higher, q0(1.0 / 3.0)) + square, 1);
    let centre = q0(libm::exp(-0.125));
    centre.saturating_add(multiply(centre, terms))
}

/// `2 / (1 + x)` for a Q0 number that is not negative, as Q2, by three of Newton's steps.
fn two_over_one_plus(x: i32) -> i32 {
    let half = ((i64::from(x) + i64::from(ONE) + 1) / 2) as i32;
    let guess = q0(48.0 / 17.0 / 4.0) + multiply(half, q0(-32.0 / 17.0 / 4.0));
    (0..3).fold(guess, |y, _| y + shift_left(multiply(y, ONE_Q2 - multiply(half, y)), 2))
}

/// `1 / (1 + x)`, from Q0 to Q0.
pub(super) fn one_over_one_plus(x: i32) -> i32 {
    shift_left(two_over_one_plus(x), 1)
}

/// From Q4 to Q0.
pub(super) fn logistic(x: i32) -> i32 {
    let upper = || one_over_one_plus(exp(-x.saturating_abs(), 4));
    match x {
        0 => 1 << 30,
        1.. => upper(),
        _ => ONE - upper(),
    }
}

/// From Q4 to Q0.
pub(super) fn tanh(x: i32) -> i32 {
    // Read as Q5, the same bits stand for twice the number.
    x.signum() * shift_left(two_over_one_plus(exp(-x.saturating_abs(), 5)) - ONE_Q2, 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_multiplier_rounds_twice() {
        let quarter = Multiplier::new(0.25);
        assert_eq!(quarter, Multiplier { fraction: 1 << 30, exponent: -1 });
        // 5/4 becomes 3/2 and then 2, where one rounding would give 1.
        assert_eq!([5, 4, -5, -6].map(|number| quarter.apply(number)), [2, 1, -1, -2]);
    }

    #[test]
    fn curves_are_close_to_the_real_ones() {
        for step in -120..=120 {
            let (real, fixed) = (f64::from(step) / 8.0, step << 24);
            let near = |found: i32, wanted: f64| found.abs_diff(q0(wanted)) < 1 << 11;
            assert!(near(logistic(fixed), 1.0 / (1.0 + (-real).exp())), "logistic({real})");
            assert!(near(tanh(fixed), real.tanh()), "tanh({real})");
            assert!(near(exp(-fixed.abs(), 4), (-real.abs()).exp()), "exp({real})");
        }
    }
}
