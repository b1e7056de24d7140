//! The arithmetic on single numbers.

use super::{Elementwise, Function, MathError, Operand, Operation};
use crate::dtype::{Number, bf16, f16};

/// A number of any type, held exactly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// Any integer of up to 64 bits.
    Integer(i128),
    /// Any float.
    Float(f64),
}

impl Value {
    /// The nearest `f64`.
    #[inline]
    pub fn as_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// The value as an integer, if it is a whole number.
    fn whole(self) -> Option<i128> {
        match self {
            Self::Integer(value) => Some(value),
            Self::Float(value) => truncate(value).filter(|_| value.fract() == 0.0),
        }
    }
}

fn truncate(value: f64) -> Option<i128> {
    num_traits::cast(value)
}

#[inline]
fn on_floats(function: Function, left: f64, right: f64) -> f64 {
    match function {
        Function::Assign => right,
        Function::Plus => left + right,
        Function::Minus => left - right,
        Function::Multiply => left * right,
        Function::Divide => left / right,
        Function::Min => left.lesser(right),
        Function::Max => left.greater(right),
        Function::Pow => left.powf(right),
        Function::Abs => left.abs(),
        Function::Sqrt => left.sqrt(),
        Function::Sqr => left * left,
    }
}

/// Exact where `right` is whole, and otherwise computed in `f64`.
fn on_integer(function: Function, left: i128, right: Value) -> Result<i128, MathError> {
    let through_floats = || truncate(on_floats(function, left as f64, right.as_f64()));
    let result = match (function, right.whole()) {
        (_, None) => through_floats(),
        (Function::Assign, right) => right,
        (Function::Plus, Some(right)) => left.checked_add(right),
        (Function::Minus, Some(right)) => left.checked_sub(right),
        (Function::Multiply, Some(right)) => left.checked_mul(right),
        (Function::Divide, Some(0)) => return Err(MathError::DivisionByZero),
        (Function::Divide, Some(right)) => left.checked_div(right),
        (Function::Min, Some(right)) => Some(left.min(right)),
        (Function::Max, Some(right)) => Some(left.max(right)),
        (Function::Pow, Some(right)) => {
            u32::try_from(right).map_or_else(|_| through_floats(), |power| left.checked_pow(power))
        }
        (Function::Abs, _) => left.checked_abs(),
        (Function::Sqrt, _) => left.checked_isqrt(),
        (Function::Sqr, _) => left.checked_mul(left),
    };
    result.ok_or(MathError::OutOfRange)
}

pub(super) fn percent_diff(a: Value, b: Value) -> f64 {
    let difference = match (a, b) {
        (Value::Integer(a), Value::Integer(b)) => a.abs_diff(b) as f64,
        // Equal infinities would otherwise differ by NaN.
        _ if a.as_f64() == b.as_f64() => 0.0,
        _ => (a.as_f64() - b.as_f64()).abs(),
    };
    if difference == 0.0 { 0.0 } else { 100.0 * (difference / b.as_f64().abs()) }
}

impl<T: Copy + Into<Value>> Operand<'_, T> {
    fn value(self) -> Value {
        match self {
            Self::Each(&number) => number.into(),
            Self::All(value) => value,
        }
    }
}

macro_rules! numbers {
    ($($number:ty),*: |$value:ident| $to_value:expr, |$function:ident, $left:ident, $right:ident| $result:expr) => {$(
        impl From<$number> for Value {
            #[inline]
            fn from($value: $number) -> Self {
                $to_value
            }
        }

        impl<T> From<$number> for Operand<'_, T> {
            fn from(number: $number) -> Self {
                Self::All(number.into())
            }
        }

        impl Elementwise for $number {
            type Real = f64;

            #[inline]
            fn update(&mut self, operation: Operation, right: Operand<'_, Self>) -> Result<(), MathError> {
                let ($function, $left, $right) = (operation.function, *self, right.value());
                let result = $result;
                if operation.store {
                    *self = result;
                }
                Ok(())
            }

            #[inline]
            fn measure(&self, right: Operand<'_, Self>, measure: fn(Value, Value) -> f64) -> Result<f64, MathError> {
                Ok(measure((*self).into(), right.value()))
            }

            #[inline]
            fn every(&self, test: fn(Value) -> bool) -> bool {
                test((*self).into())
            }
        }
    )*};
}

numbers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize:
    |value| Self::Integer(value as i128),
    |function, left, right| on_integer(function, left as i128, right)?.try_into().map_err(|_| MathError::OutOfRange)?
);
numbers!(f16, bf16, f32, f64:
    |value| Self::Float(value.as_f64()),
    |function, left, right| Number::from_f64(on_floats(function, left.as_f64(), right.as_f64()))
);
