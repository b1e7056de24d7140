//! Conversion between data types, as ONNX's Cast defines it.
//!
//! Every pair goes through one wide value that holds each number exactly, so nothing is rounded
//! twice and the code grows with the number of types, not of pairs.

use half::slice::HalfFloatSliceExt;

use super::{Result, Tensor, TensorError, reserved, zeroed};
use crate::dispatch_any;
use crate::dtype::float_format::round_to_odd;
use crate::dtype::*;

/// How a value between two powers of two becomes a `FLOAT8E8M0`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum RoundMode {
    /// Away from zero.
    #[default]
    Up,
    /// Towards zero.
    Down,
    /// To the nearer one, and up from halfway.
    Nearest,
}

/// The choices in a cast to an 8-bit float. The defaults are those of ONNX.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CastOptions {
    /// Whether a value out of range becomes the nearest finite one, not an infinity or NaN.
    pub saturate: bool,
    /// The rounding to `FLOAT8E8M0`. All other floats round to nearest, with ties to even.
    pub round_mode: RoundMode,
}

impl Default for CastOptions {
    fn default() -> Self {
        Self { saturate: true, round_mode: RoundMode::Up }
    }
}

impl Tensor {
    /// Converts the elements to `dtype` with the default [`CastOptions`].
    pub fn cast(&self, dtype: DataType) -> Result<Self> {
        self.cast_with(dtype, CastOptions::default())
    }

    /// Converts the elements to `dtype`.
    ///
    /// Integers wrap around. A float is truncated to an integer; out of range, where ONNX defines
    /// no result, it saturates at 32 or 64 bits and then wraps, or as in ONNX's node tests gives 0
    /// in a type narrower than a byte. A complex number gives its real part. The only values that fail
    /// are strings that spell no number.
    pub fn cast_with(&self, dtype: DataType, options: CastOptions) -> Result<Self> {
        use DataType::*;
        match (self.dtype(), dtype) {
            (from, to) if from == to => Ok(self.clone()),
            (FLOAT16, FLOAT32) => self.convert(<[f16]>::convert_to_f32_slice),
            (FLOAT32, FLOAT16) => {
                self.convert(|from, to: &mut [f16]| to.convert_from_f32_slice(from))
            }
            (FLOAT32, FLOAT64) => self.map(|value: f32| f64::from(value)),
            (FLOAT64, FLOAT32) => self.map(|value: f64| value as f32),
            (FLOAT32, S32) => self.map(|value: f32| value as i32),
            (FLOAT32, S64) => self.map(|value: f32| value as i64),
            (S64, FLOAT32) => self.map(|value: i64| value as f32),
            (S32, FLOAT32) => self.map(|value: i32| value as f32),
            (S8, FLOAT32) => self.map(|value: i8| f32::from(value)),
            (U8, FLOAT32) => self.map(|value: u8| f32::from(value)),
            (BOOL, FLOAT32) => self.map(|value: bool| f32::from(value)),
            (S64, S32) => self.map(|value: i64| value as i32),
            (S32, S64) => self.map(|value: i32| i64::from(value)),
            (S8, S32) => self.map(|value: i8| i32::from(value)),
            (U8, S32) => self.map(|value: u8| i32::from(value)),
            (BOOL, S32) => self.map(|value: bool| i32::from(value)),
            (S32, S8) => self.map(|value: i32| value as i8),
            (S32, U8) => self.map(|value: i32| value as u8),
            (S8, FLOAT64) => self.map(|value: i8| f64::from(value)),
            (U8, FLOAT64) => self.map(|value: u8| f64::from(value)),
            (FLOAT64, S64) => self.map(|value: f64| value as i64),
            (BOOL, S64) => self.map(|value: bool| i64::from(value)),
            (S64, BOOL) => self.map(|value: i64| value != 0),
            _ => self.cast_through_wide(dtype, options),
        }
    }

    /// The elements of an integer or boolean tensor. Fails on a `u64` that `i64` cannot hold.
    pub fn to_ints(&self) -> Result<Vec<i64>> {
        let found = self.dtype();
        if !found.is_integer() && found != DataType::BOOL {
            return Err(UnexpectedDataType { expected: "integer", found }.into());
        }
        let values = self.cast(DataType::S64)?.view::<i64>()?.into_owned();
        if found == DataType::U64
            && let Some(wrapped) = values.iter().find(|&&value| value < 0)
        {
            let value = wrapped.cast_unsigned().to_string();
            return Err(TensorError::Conversion { value, dtype: DataType::S64 });
        }
        Ok(values)
    }

    /// The elements of a floating-point, integer or boolean tensor, as the nearest `f64`.
    pub fn to_floats(&self) -> Result<Vec<f64>> {
        let found = self.dtype();
        if found.is_complex() || found == DataType::STRING {
            return Err(UnexpectedDataType { expected: "real", found }.into());
        }
        Ok(self.cast(DataType::FLOAT64)?.view::<f64>()?.into_owned())
    }

    fn map<A: Scalar + Copy, B: Scalar>(&self, convert: impl Fn(A) -> B) -> Result<Self> {
        let mut values = reserved(self.len())?;
        values.extend(self.view::<A>()?.iter().map(|&value| convert(value)));
        Self::new(self.shape(), values)
    }

    fn convert<A: Scalar, B: Number>(&self, convert: fn(&[A], &mut [B])) -> Result<Self> {
        let mut values = zeroed(self.len())?;
        convert(&self.view::<A>()?, &mut values);
        Self::new(self.shape(), values)
    }

    fn cast_through_wide(&self, dtype: DataType, options: CastOptions) -> Result<Self> {
        let source: Source = dispatch_any!(self.dtype(), T => widen_all::<T> as Source)?;
        dispatch_any!(dtype, T => narrow_all::<T>(self, source, options))?
    }
}

/// Hands the elements of a tensor to a sink, a batch at a time.
type Source = fn(&Tensor, DataType, &mut dyn FnMut(&[Wide])) -> Result<()>;

fn widen_all<T: Convert>(
    tensor: &Tensor,
    target: DataType,
    sink: &mut dyn FnMut(&[Wide]),
) -> Result<()> {
    const BATCH_LEN: usize = 256;
    let mut batch = Vec::with_capacity(BATCH_LEN.min(tensor.len()));
    for values in tensor.view::<T>()?.chunks(BATCH_LEN) {
        batch.clear();
        for value in values {
            batch.push(value.to_wide(target)?);
        }
        sink(&batch);
    }
    Ok(())
}

fn narrow_all<T: Convert>(tensor: &Tensor, source: Source, options: CastOptions) -> Result<Tensor> {
    let mut values = reserved(tensor.len())?;
    source(tensor, T::DATA_TYPE, &mut |batch| {
        for &wide in batch {
            values.push(T::from_wide(wide, options));
        }
    })?;
    Tensor::new(tensor.shape(), values)
}

/// Any number, exactly.
#[derive(Clone, Copy)]
enum Wide {
    Integer(i128),
    /// Apart from `Double` only so that it prints with no more digits than it has.
    Single(f32),
    Double(f64),
    Complex(Complex<f64>),
}

impl Wide {
    /// The real part, in a form that can be rounded once more without harm.
    fn real(self) -> f64 {
        match self {
            Self::Integer(value) => round_to_odd(value),
            Self::Single(value) => value.into(),
            Self::Double(value) | Self::Complex(Complex { re: value, .. }) => value,
        }
    }

    fn imaginary(self) -> f64 {
        if let Self::Complex(value) = self { value.im } else { 0.0 }
    }
}

trait Convert: Scalar {
    fn to_wide(&self, target: DataType) -> Result<Wide>;
    fn from_wide(wide: Wide, options: CastOptions) -> Self;
}

/// Implements [`Convert`] for scalars from the expressions of its two directions.
macro_rules! convert {
    ($($scalar:ty),*: |$value:ident| $widen:expr, |$wide:ident, $options:pat_param| $narrow:expr) => {$(
        impl Convert for $scalar {
            #[inline]
            fn to_wide(&self, _target: DataType) -> Result<Wide> {
                let $value = *self;
                Ok($widen)
            }

            #[inline]
            fn from_wide($wide: Wide, $options: CastOptions) -> Self {
                $narrow
            }
        }
    )*};
}

convert!(i32, i64, u32, u64: |value| Wide::Integer(value.into()), |wide, _| match wide {
    Wide::Integer(value) => value as Self,
    _ => wide.real() as Self,
});
convert!(i8, i16, u8, u16: |value| Wide::Integer(value.into()), |wide, options| i32::from_wide(wide, options) as Self);
convert!(Int2, Int4, Uint2, Uint4:
    |value| Wide::Integer(value.get().into()),
    |wide, options| match Self::from_bits(u8::from_wide(wide, options)) {
        wrapped if matches!(wide, Wide::Integer(_)) => wrapped,
        exact if f64::from(exact.get()) == wide.real().trunc() => exact,
        _ => Self::from_bits(0),
    }
);
convert!(bool: |value| Wide::Integer(value.into()), |wide, _| wide.real() != 0.0 || wide.imaginary() != 0.0);
convert!(f16, bf16, f32: |value| Wide::Single(value.widen()), |wide, _| Number::from_f64(wide.real()));
convert!(f64: |value| Wide::Double(value), |wide, _| match wide {
    Wide::Integer(value) => value as f64,
    _ => wide.real(),
});
convert!(F8E4M3Fn, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, F4E2M1, F6E2M3, F6E3M2:
    |value| Wide::Single(value.to_f64() as f32),
    |wide, options| Self::from_bits(Self::FORMAT.encode(wide.real(), options.saturate) as u8)
);
convert!(F8E8M0: |value| Wide::Single(value.to_f64() as f32), |wide, options| power_of_two(wide.real(), options));
convert!(Complex<f32>, Complex<f64>:
    |value| Wide::Complex(Complex::new(value.re.as_f64(), value.im.as_f64())),
    |wide, options| Self::new(Convert::from_wide(wide, options), Number::from_f64(wide.imaginary()))
);

fn power_of_two(value: f64, options: CastOptions) -> F8E8M0 {
    const NAN: F8E8M0 = F8E8M0::from_bits(u8::MAX);
    const BIAS: i32 = 127;
    let range = F8E8M0::FORMAT.lowest()..=F8E8M0::FORMAT.highest();
    if value.is_nan() || !(options.saturate || range.contains(&value.abs())) {
        return NAN;
    }
    let (fraction, exponent_above) = libm::frexp(value.abs().clamp(*range.start(), *range.end()));
    let rounds_down = match options.round_mode {
        RoundMode::Up => fraction == 0.5,
        RoundMode::Nearest => fraction < 0.75,
        RoundMode::Down => true,
    };
    F8E8M0::from_bits((exponent_above - i32::from(rounds_down) + BIAS) as u8)
}

impl Convert for ByteString {
    fn to_wide(&self, target: DataType) -> Result<Wide> {
        let text = self.to_string_lossy();
        let text = text.trim();
        let number = match text.parse() {
            // Zero is left to the float parsers, which keep its sign.
            Ok(integer) if integer != 0 => Ok(Wide::Integer(integer)),
            _ if target == DataType::FLOAT32 => text.parse().map(Wide::Single),
            _ => text.parse().map(Wide::Double),
        };
        number.map_err(|_| TensorError::Conversion { value: format!("{self:?}"), dtype: target })
    }

    fn from_wide(wide: Wide, _options: CastOptions) -> Self {
        match wide {
            Wide::Integer(value) => value.to_string().into(),
            Wide::Complex(value) => value.to_string().into(),
            _ if wide.real() == f64::INFINITY => "INF".into(),
            _ if wide.real() == f64::NEG_INFINITY => "-INF".into(),
            Wide::Single(value) => value.to_string().into(),
            Wide::Double(value) => value.to_string().into(),
        }
    }
}
