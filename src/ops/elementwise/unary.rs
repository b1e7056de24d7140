//! Functions of one element, and activations.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::circular;
use super::real::Real;
use super::{Binary, held_by};
use crate::dim::Dim;
use crate::dtype::{DataType, Integer, UnexpectedDataType};
use crate::op::{Cut, Infer, Inferred, Memory, Op, Piece, Ran, Run, Typed};
use crate::ops::lanes::expect_same_dims;
use crate::ops::wide::{dispatch_wide_float, dispatch_wide_integer, map_with, widened};
use crate::tensor::{Tensor, TensorError};

/// Applies a function to each element.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the plain variants have the names of their functions")]
pub enum Unary {
    Abs,
    Neg,
    Sign,
    Square,
    Sqrt,
    /// `1 / sqrt(x)`.
    Rsqrt,
    Reciprocal,
    Exp,
    /// `exp(x) - 1`.
    Expm1,
    Log,
    /// `log(1 + x)`.
    Log1p,
    Erf,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Floor,
    Ceil,
    /// To the nearest whole number, and the even one of two.
    Round,
    Not,
    BitwiseNot,
    IsNaN,
    /// Whether `x` is an infinity of a wanted sign.
    IsInf {
        negative: bool,
        positive: bool,
    },
    Relu,
    Sigmoid,
    /// `log(1 + exp(x))`.
    Softplus,
    /// `x / (1 + |x|)`.
    Softsign,
    /// `x * tanh(softplus(x))`.
    Mish,
    /// `x * clamp(x / 6 + 1 / 2, 0, 1)`.
    HardSwish,
    /// `clamp(alpha * x + beta, 0, 1)`.
    HardSigmoid {
        alpha: f32,
        beta: f32,
    },
    /// `alpha * x` below 0.
    LeakyRelu {
        alpha: f32,
    },
    /// 0 up to `alpha`.
    ThresholdedRelu {
        alpha: f32,
    },
    /// `alpha * (exp(x) - 1)` below 0.
    Elu {
        alpha: f32,
    },
    /// `alpha * (exp(x / alpha) - 1)` below 0.
    Celu {
        alpha: f32,
    },
    /// `gamma * elu(x)`.
    Selu {
        alpha: f32,
        gamma: f32,
    },
    /// `x` times the normal distribution's share below it, or that share's approximation by `tanh`.
    Gelu {
        tanh: bool,
    },
    /// `x * sigmoid(alpha * x)`.
    Swish {
        alpha: f32,
    },
    /// 0 within `lambda` of 0, and elsewhere `bias` nearer to it.
    Shrink {
        bias: f32,
        lambda: f32,
    },
}

impl Unary {
    /// The result for `input`, in the dtype in which it was computed.
    pub(crate) fn apply(self, input: &Tensor) -> Result<Tensor, TensorError> {
        if self == Self::Not {
            return map_with(input, |x: bool| !x);
        }
        let input = widened(input)?;
        if let Some(result) = self.vectorized(&input) {
            return result;
        }
        match input.dtype() {
            dtype if dtype.is_float() => {
                dispatch_wide_float!(dtype, T => self.on_floats::<T>(&input))?
            }
            dtype => dispatch_wide_integer!(dtype, T => self.on_integers::<T>(&input))?,
        }
    }

    /// The functions that have loops of their own for f32.
    fn vectorized(self, input: &Tensor) -> Option<Result<Tensor, TensorError>> {
        let are_ordinary = |angles: &[f32]| {
            angles.iter().fold(true, |all, angle| all & (angle.abs() <= circular::LARGEST_ANGLE))
        };
        match self {
            _ if input.dtype() != DataType::FLOAT32 => None,
            Self::Sin | Self::Cos | Self::Tan if !are_ordinary(&input.view().ok()?) => None,
            Self::Sin => Some(map_with(input, circular::sin)),
            Self::Cos => Some(map_with(input, circular::cos)),
            Self::Tan => Some(map_with(input, circular::tan)),
            Self::Asin => Some(map_with(input, circular::asin)),
            Self::Acos => Some(map_with(input, circular::acos)),
            Self::Log => Some(map_with(input, circular::ln)),
            _ => None,
        }
    }

    fn on_integers<T: Integer>(self, input: &Tensor) -> Result<Tensor, TensorError> {
        match self {
            Self::Abs => map_with(input, T::wrapping_abs),
            Self::Neg => map_with(input, T::wrapping_neg),
            Self::Sign => map_with(input, |x: T| T::from_i64(x.cmp(&T::ZERO) as i64)),
            Self::Square => map_with(input, |x: T| x.wrapping_mul(x)),
            Self::Relu => map_with(input, |x: T| x.greater(T::ZERO)),
            Self::BitwiseNot => map_with(input, |x: T| !x),
            Self::Floor | Self::Ceil | Self::Round => Ok(input.clone()),
            _ => self.on_floats::<f64>(&input.cast(DataType::FLOAT64)?),
        }
    }

    fn on_floats<T: Real>(self, input: &Tensor) -> Result<Tensor, TensorError> {
        macro_rules! each {
            (|$x:ident| $result:expr) => {
                map_with(
                    input,
                    #[inline(always)]
                    |$x: T| $result,
                )
            };
        }
        // These compile to one loop, since a call per element is what they cost anyway.
        let call = |function: &dyn Fn(T) -> T| map_with(input, function);
        let of = |number: f32| T::from_f64(number.into());
        let (zero, one, half) = (T::ZERO, T::ONE, of(0.5));
        let unit = |x: T| num_traits::clamp_max(num_traits::clamp_min(x, zero), one);
        let elu = |x: T, alpha: f32| if x < zero { of(alpha) * x.exp_m1() } else { x };
        match self {
            Self::Abs => each!(|x| x.abs()),
            Self::Neg => each!(|x| -x),
            Self::Sign => each!(|x| if x == zero { zero } else { x.signum() }),
            Self::Square => each!(|x| x * x),
            Self::Sqrt => each!(|x| x.sqrt()),
            Self::Rsqrt => each!(|x| one / x.sqrt()),
            Self::Reciprocal => each!(|x| one / x),
            Self::Exp => each!(|x| x.exponential()),
            Self::Expm1 => call(&T::exp_m1),
            Self::Log => call(&T::ln),
            Self::Log1p => call(&T::ln_1p),
            Self::Erf => each!(|x| x.error_function()),
            Self::Sin => call(&T::sin),
            Self::Cos => call(&T::cos),
            Self::Tan => call(&T::tan),
            Self::Asin => call(&T::asin),
            Self::Acos => call(&T::acos),
            Self::Atan => call(&T::atan),
            Self::Sinh => call(&T::sinh),
            Self::Cosh => call(&T::cosh),
            Self::Tanh => each!(|x| x.hyperbolic_tangent()),
            Self::Asinh => call(&|x| T::from_f64(libm::asinh(x.as_f64()))),
            Self::Acosh => call(&|x| T::from_f64(libm::acosh(x.as_f64()))),
            Self::Atanh => call(&|x| T::from_f64(libm::atanh(x.as_f64()))),
            Self::Floor => each!(|x| x.round_down()),
            Self::Ceil => each!(|x| -(-x).round_down()),
            Self::Round => each!(|x| x.round_to_even()),
            Self::Not | Self::BitwiseNot => {
                Err(UnexpectedDataType { expected: "integer", found: input.dtype() }.into())
            }
            Self::IsNaN => each!(|x| x.is_nan()),
            Self::IsInf { negative, positive } => {
                each!(|x| x.is_infinite() && if x < zero { negative } else { positive })
            }
            Self::Relu => each!(|x| if x < zero { zero } else { x }),
            Self::Sigmoid => each!(|x| x.sigmoid()),
            Self::Softplus => call(&T::softplus),
            Self::Softsign => each!(|x| x / (one + x.abs())),
            Self::Mish => call(&|x| x * x.softplus().hyperbolic_tangent()),
            Self::HardSwish => each!(|x| x * unit(x * T::from_f64(1.0 / 6.0) + half)),
            Self::HardSigmoid { alpha, beta } => each!(|x| unit(of(alpha) * x + of(beta))),
            Self::LeakyRelu { alpha } => each!(|x| if x < zero { of(alpha) * x } else { x }),
            Self::ThresholdedRelu { alpha } => each!(|x| if x > of(alpha) { x } else { zero }),
            Self::Elu { alpha } => call(&|x| elu(x, alpha)),
            Self::Celu { alpha } => {
                call(&|x| x.greater(zero) + (of(alpha) * (x / of(alpha)).exp_m1()).lesser(zero))
            }
            Self::Selu { alpha, gamma } => call(&|x| of(gamma) * elu(x, alpha)),
            Self::Gelu { tanh: false } => {
                each!(|x| half * x * (one + (x * T::from_f64(FRAC_1_SQRT_2)).error_function()))
            }
            // `(1 + tanh(y)) / 2` is `sigmoid(2 * y)`.
            Self::Gelu { tanh: true } => {
                let scale = T::from_f64(2.0 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2);
                each!(|x| x * (scale * (x + T::from_f64(0.044715) * x * x * x)).sigmoid())
            }
            Self::Swish { alpha } => each!(|x| x * (of(alpha) * x).sigmoid()),
            Self::Shrink { bias, lambda } => call(&|x| match x {
                _ if x < -of(lambda) => x + of(bias),
                _ if x > of(lambda) => x - of(bias),
                _ => zero,
            }),
        }
    }

    /// The result for a whole number that follows from the input sizes.
    fn on_dim(self, x: &Dim) -> Dim {
        match self {
            Self::Abs => x.maximum(&-x),
            Self::Neg => -x,
            Self::Sign => x.minimum(&Dim::ONE).maximum(&Dim::from(-1)),
            Self::Square => x * x,
            Self::Relu => x.maximum(&Dim::ZERO),
            Self::Not => Dim::ONE - x,
            Self::Floor | Self::Ceil | Self::Round => x.clone(),
            _ => Dim::UNKNOWN,
        }
    }
}

impl Op for Unary {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        if matches!(self, Self::IsNaN | Self::IsInf { .. }) {
            cx.set_dtype(0, DataType::BOOL);
        }
        cx.copy_shape(0, 0)?;
        let dtype = cx.dtype(0)?;
        cx.combine_elements(&|x| held_by(dtype, self.on_dim(&x[0])))
    }

    fn run(&self, cx: &mut Run) -> Ran {
        cx.set(0, self.apply(cx.tensor(0)?)?.cast(cx.result_dtype(0)?)?)
    }

    fn memory(&self, _: &Typed) -> Memory {
        Memory::OverwritesAny
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        cut.elementwise()
    }
}

/// Multiplies the activation of its first operand by its second, which has the same shape.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gated {
    /// The function of the gate.
    pub activation: Unary,
}

impl Op for Gated {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        expect_same_dims(cx, [0, 1], None)?;
        cx.copy_shape(0, 0).or_else(|_| cx.copy_shape(0, 1))
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let gate = self.activation.apply(cx.tensor(0)?)?;
        cx.set(0, Binary::Mul.apply(&gate, cx.tensor(1)?)?.cast(cx.result_dtype(0)?)?)
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        cut.elementwise()
    }
}
