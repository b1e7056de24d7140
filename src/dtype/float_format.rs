//! Binary floating-point formats as data, and correctly rounded conversion from and to `f64`.

use std::ops::RangeInclusive;

/// The bit patterns that a format sets aside for values that are not finite.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Specials {
    /// The top exponent holds the infinities and the NaNs.
    Ieee,
    /// No infinity; the highest magnitude is NaN.
    TopIsNan,
    /// No infinity; what would be negative zero is NaN.
    NegativeZeroIsNan,
    /// Every pattern is finite.
    None,
    /// No sign, zero or infinity; the highest pattern is NaN.
    PowersOfTwo,
}

#[derive(Clone, Copy)]
pub(crate) struct FloatFormat {
    exponent_bits: u32,
    mantissa_bits: u32,
    bias: i32,
    specials: Specials,
}

impl FloatFormat {
    pub const DOUBLE: Self = Self::new(11, 52, 1023, Specials::Ieee);
    pub const SINGLE: Self = Self::new(8, 23, 127, Specials::Ieee);
    pub const BRAIN: Self = Self::new(8, 7, 127, Specials::Ieee);
    pub const HALF: Self = Self::new(5, 10, 15, Specials::Ieee);
    pub const E5M2: Self = Self::new(5, 2, 15, Specials::Ieee);
    pub const E5M2FNUZ: Self = Self::new(5, 2, 16, Specials::NegativeZeroIsNan);
    pub const E4M3FN: Self = Self::new(4, 3, 7, Specials::TopIsNan);
    pub const E4M3FNUZ: Self = Self::new(4, 3, 8, Specials::NegativeZeroIsNan);
    pub const E8M0: Self = Self::new(8, 0, 127, Specials::PowersOfTwo);
    pub const E3M2: Self = Self::new(3, 2, 3, Specials::None);
    pub const E2M3: Self = Self::new(2, 3, 1, Specials::None);
    pub const E2M1: Self = Self::new(2, 1, 1, Specials::None);

    const fn new(exponent_bits: u32, mantissa_bits: u32, bias: i32, specials: Specials) -> Self {
        Self { exponent_bits, mantissa_bits, bias, specials }
    }

    pub const fn is_signed(self) -> bool {
        !matches!(self.specials, Specials::PowersOfTwo)
    }

    fn sign_bit(self) -> u64 {
        1 << (self.exponent_bits + self.mantissa_bits)
    }

    fn highest_code(self) -> u64 {
        let reserved = match self.specials {
            Specials::Ieee => 1 << self.mantissa_bits,
            Specials::TopIsNan | Specials::PowersOfTwo => 1,
            Specials::NegativeZeroIsNan | Specials::None => 0,
        };
        self.sign_bit() - 1 - reserved
    }

    pub fn highest(self) -> f64 {
        self.decode(self.highest_code())
    }

    pub fn lowest(self) -> f64 {
        if self.is_signed() { -self.highest() } else { self.least_positive() }
    }

    fn least_positive(self) -> f64 {
        self.decode(self.is_signed().into())
    }

    /// Whether every value of `other`, finite or not, is a value of this format.
    pub fn includes(self, other: Self) -> bool {
        use Specials::*;
        let has_specials = match other.specials {
            Ieee => self.specials == Ieee,
            TopIsNan => matches!(self.specials, Ieee | TopIsNan),
            NegativeZeroIsNan | PowersOfTwo => {
                matches!(self.specials, Ieee | TopIsNan | NegativeZeroIsNan)
            }
            None => matches!(self.specials, Ieee | TopIsNan | None),
        };
        has_specials
            && self.mantissa_bits >= other.mantissa_bits
            && self.highest() >= other.highest()
            && self.least_positive() <= other.least_positive()
    }

    /// Whether every integer of a range around zero is a value of this format.
    pub fn includes_integers(self, range: &RangeInclusive<i128>) -> bool {
        let magnitude = range.start().abs().max(*range.end());
        self.is_signed()
            && magnitude <= 2 << self.mantissa_bits
            && magnitude as f64 <= self.highest()
    }

    /// The value of a bit pattern.
    #[inline]
    pub fn decode(self, code: u64) -> f64 {
        let negative = code & self.sign_bit() != 0;
        let code = code & (self.sign_bit() - 1);
        let exponent = (code >> self.mantissa_bits) as i32;
        let mantissa = code & ((1 << self.mantissa_bits) - 1);
        let magnitude = match self.specials {
            Specials::Ieee if code == self.highest_code() + 1 => f64::INFINITY,
            Specials::NegativeZeroIsNan if negative && code == 0 => f64::NAN,
            _ if code > self.highest_code() => f64::NAN,
            Specials::PowersOfTwo => libm::ldexp(1.0, exponent - self.bias),
            _ => {
                let significand = mantissa | u64::from(exponent > 0) << self.mantissa_bits;
                let scale = exponent.max(1) - self.bias - self.mantissa_bits as i32;
                libm::ldexp(significand as f64, scale)
            }
        };
        if negative { -magnitude } else { magnitude }
    }

    /// The bit pattern nearest to `value` in a signed format, with ties to even.
    ///
    /// What is too large becomes the highest value if `saturate` is set, and otherwise infinity,
    /// NaN or the highest value: the first of these that the format has.
    #[inline]
    pub fn encode(self, value: f64, saturate: bool) -> u64 {
        let sign = if value.is_sign_negative() { self.sign_bit() } else { 0 };
        if value.is_nan() {
            return self.nan(sign);
        }
        let code = self.round_magnitude(value.abs());
        match self.specials {
            Specials::NegativeZeroIsNan if code == 0 => 0,
            _ if code <= self.highest_code() => sign | code,
            _ if saturate || self.specials == Specials::None => sign | self.highest_code(),
            Specials::Ieee => sign | (self.highest_code() + 1),
            _ => self.nan(sign),
        }
    }

    /// Rounds as if the exponent had no upper limit.
    #[inline]
    fn round_magnitude(self, magnitude: f64) -> u64 {
        let least_exponent = 1 - self.bias;
        let exponent = libm::ilogb(magnitude).clamp(least_exponent, f64::MAX_EXP);
        let steps = libm::ldexp(magnitude, self.mantissa_bits as i32 - exponent).round_ties_even();
        // The significand's leading one, and any carry from rounding, add to the exponent field.
        (((exponent - least_exponent) as u64) << self.mantissa_bits).saturating_add(steps as u64)
    }

    fn nan(self, sign: u64) -> u64 {
        match self.specials {
            Specials::Ieee => sign | (self.highest_code() + 1) | 1 << (self.mantissa_bits - 1),
            Specials::TopIsNan | Specials::PowersOfTwo => sign | (self.sign_bit() - 1),
            Specials::NegativeZeroIsNan => self.sign_bit(),
            // As `ml_dtypes` has it: a zero of the opposite sign.
            Specials::None => sign ^ self.sign_bit(),
        }
    }
}

/// Converts an integer so that rounding the result to a narrower float rounds only once:
/// the bits that `f64` cannot hold are folded into the lowest one that it can.
pub(crate) fn round_to_odd(value: i128) -> f64 {
    let magnitude = value.unsigned_abs();
    let excess = (u128::BITS - magnitude.leading_zeros()).saturating_sub(f64::MANTISSA_DIGITS);
    let inexact = magnitude.trailing_zeros() < excess;
    let rounded =
        libm::ldexp((magnitude >> excess | u128::from(inexact)) as u64 as f64, excess as i32);
    if value < 0 { -rounded } else { rounded }
}
