//! Curves for 16-bit inputs, which kernels interpolate in tables. Results are Q0 in 16 bits.

use once_cell::sync::Lazy;

use super::fixed_point::Multiplier;

/// The distance from the lowest 16-bit number to the highest.
const SPAN: f32 = 65535.0;

pub(super) fn saturated(number: i32) -> i32 {
    number.clamp(i16::MIN.into(), i16::MAX.into())
}

/// The logistic function at each 24th from 0 on, in 65536ths. A sample is raised by half of what
/// the chords beside it fall short.
static LOGISTIC: Lazy<[i32; 256]> = Lazy::new(|| {
    let curve = |at: f64| 65536.0 / (1.0 + libm::exp(-at / 24.0));
    let bend = |at: f64| curve(at - 1.0) + curve(at + 1.0) - 2.0 * curve(at);
    std::array::from_fn(|index| match index as f64 {
        255.0 => u16::MAX.into(),
        at => (curve(at) - bend(at) / 16.0).round() as i32,
    })
});

/// The logistic function and the hyperbolic tangent, for inputs of one scale.
#[derive(Clone, Copy)]
pub(super) struct Sigmoid {
    /// With `shift`, it brings an input to the scale 1 / (3 · 4096).
    factor: i32,
    shift: i32,
}

impl Sigmoid {
    /// For the scale `2^-bits`.
    pub fn with_fraction_bits(bits: i32) -> Self {
        let excess = bits.clamp(-16, 42) - 12;
        Self { factor: 3 << (-excess).max(0), shift: excess.max(0) }
    }

    /// For any scale. One that is near `2^-bits`, for one of `exact_bits`, counts as just that.
    pub fn with_scale(scale: f32, exact_bits: &[i32]) -> Self {
        let is_near = |&&bits: &&i32| (libm::log2f(scale) + bits as f32).abs() < 1e-3;
        if let Some(&bits) = exact_bits.iter().find(is_near) {
            return Self::with_fraction_bits(bits);
        }
        let factor = |shift| libm::ldexp(f64::from(scale) * 3.0 * 4096.0, shift);
        let shift = (0..31).find(|&shift| factor(shift) > 32767.0 / 2.0).unwrap_or(31);
        Self { factor: factor(shift) as i32, shift }
    }

    /// The sign of `x`, and the table at its magnitude with `bits` more bits, unless that lies beyond.
    fn look_up(self, x: i32, bits: u32) -> (i32, Option<i32>) {
        let x = (i64::from(x) * i64::from(self.factor) + (1 << self.shift >> 1)) >> self.shift;
        let (index, rest) = ((x.abs() >> bits) as usize, (x.abs() % (1 << bits)) as i32);
        let ends = LOGISTIC.get(index..).and_then(<[i32]>::first_chunk);
        (x.signum() as i32, ends.map(|[low, high]| (low << bits) + rest * (high - low)))
    }

    pub fn logistic(self, x: i32) -> i32 {
        let (sign, height) = self.look_up(x, 9);
        let upper = height.map_or(i16::MAX.into(), |height| (height + (1 << 9)) >> 10);
        if sign < 0 { (1 << 15) - upper } else { upper }
    }

    /// `2 · logistic(2x) - 1`.
    pub fn tanh(self, x: i32) -> i32 {
        let (sign, height) = self.look_up(x, 8);
        sign * height.map_or(i16::MAX.into(), |height| (height - (1 << 23) + (1 << 7)) >> 8)
    }
}

/// A curve as 512 chords, over all 16-bit inputs.
struct Chords([i32; 513]);

impl Chords {
    /// Each chord starts off by half of its error in the middle.
    fn new(curve: fn(f32) -> f32, scale: f32, zero: i16) -> Self {
        let [first, last] =
            [i16::MIN, i16::MAX].map(|end| scale * (f32::from(end) - f32::from(zero)));
        let (step, height) = ((last - first) / 512.0, |x| curve(x) * 32768.0);
        let start = |index: usize| first + index as f32 * step;
        Self(std::array::from_fn(|index| {
            if index == 512 {
                return saturated(height(last).round() as i32);
            }
            let sample = height(start(index)).round();
            let middle = ((height(start(index + 1)) + sample) / 2.0).round();
            let error = middle - height(start(index) + step / 2.0).round();
            saturated((sample - (error / 2.0).round()) as i32)
        }))
    }

    fn at(&self, x: i32) -> i32 {
        let x = saturated(x);
        let (index, rest) = ((256 + (x >> 7)) as usize, x & 0x7f);
        self.0[index] + (((self.0[index + 1] - self.0[index]) * rest + 64) >> 7)
    }
}

/// `e^x` from -10 to 0.
static EXP: Lazy<Chords> = Lazy::new(|| Chords::new(libm::expf, 10.0 / SPAN, i16::MAX));
/// `1 / (1 + x)` from 0 to 1.
static INVERSE: Lazy<Chords> = Lazy::new(|| Chords::new(|x| 1.0 / (1.0 + x), 1.0 / SPAN, i16::MIN));

/// Turns a row, whose elements have this scale, into its softmax.
pub(super) fn softmax(row: &mut [i32], scale: f64) {
    let multiplier = Multiplier::new(scale / (10.0 / f64::from(SPAN)));
    let largest = row.iter().copied().max().unwrap_or(0);
    row.iter_mut().for_each(|x| *x = EXP.at(multiplier.apply(*x - largest).saturating_add(32767)));
    let sum: i64 = row.iter().copied().map(i64::from).sum();
    // The sum is `2^bits` times a number from 1 to 2.
    let bits = sum.max(2).ilog2();
    let mantissa = ((sum << 17 >> bits) + 1) >> 1;
    let inverse = i64::from(INVERSE.at(mantissa as i32 - (3 << 15)));
    row.iter_mut()
        .for_each(|x| *x = ((i64::from(*x) * inverse + (1 << (bits - 1))) >> bits) as i32);
}
