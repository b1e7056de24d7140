//! Arithmetic and logic on operands that broadcast.

use super::real::Real;
use super::{Unary, held_by};
use crate::dim::Dim;
use crate::dtype::{DataType, Integer, Number, UnexpectedDataType};
use crate::fault;
use crate::op::{Cut, Infer, Inferred, Memory, Op, Piece, Ran, Run, RunError, Typed};
use crate::ops::broadcast::{infer_broadcast, zip_with};
use crate::ops::wide::{dispatch_wide, dispatch_wide_float, dispatch_wide_integer, widened};
use crate::tensor::Tensor;

/// Combines the matching elements of its operands, after broadcasting. Integers wrap around.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the plain variants have the names of their functions")]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// Integers divide toward zero.
    Div,
    /// The exponent may have another dtype than the base, whose dtype the result has.
    Pow,
    /// The remainder with the divisor's sign.
    Mod,
    /// The remainder with the dividend's sign.
    Fmod,
    /// The least of any number of operands, or NaN if one is.
    Min,
    /// The greatest of any number of operands, or NaN if one is.
    Max,
    /// The sum of any number of operands.
    Sum,
    /// The mean of any number of operands.
    Mean,
    And,
    Or,
    Xor,
    BitwiseAnd,
    BitwiseOr,
    BitwiseXor,
    /// A shift by a negative number, or by the width or more, leaves no bit.
    ShiftLeft,
    /// Keeps the sign. A shift by a negative number, or by the width or more, leaves only that.
    ShiftRight,
    /// The first operand, times the second where it is negative.
    PRelu,
}

type Computed = Result<Tensor, RunError>;

impl Binary {
    /// Whether the operands can change places.
    pub fn is_commutative(self) -> bool {
        use Binary::*;
        !matches!(self, Sub | Div | Pow | Mod | Fmod | ShiftLeft | ShiftRight | PRelu)
    }

    /// The result for two operands, in the dtype in which it was computed. `Mean` only adds.
    pub(crate) fn apply(self, left: &Tensor, right: &Tensor) -> Computed {
        match self {
            Self::And => Ok(zip_with(left, right, |a: bool, b: bool| a & b)?),
            Self::Or => Ok(zip_with(left, right, |a: bool, b: bool| a | b)?),
            Self::Xor => Ok(zip_with(left, right, |a: bool, b: bool| a ^ b)?),
            Self::Pow => power(&widened(left)?, &widened(right)?),
            _ => {
                let (left, right) = (widened(left)?, widened(right)?);
                dispatch_wide!(left.dtype(), T => self.on_numbers::<T>(&left, &right))?
            }
        }
    }

    fn on_numbers<T: Number>(self, left: &Tensor, right: &Tensor) -> Computed {
        if matches!(self, Self::Div | Self::Mod | Self::Fmod)
            && right.dtype().is_integer()
            && !left.is_empty()
            && right.view::<T>()?.contains(&T::ZERO)
        {
            return Err(division_by_zero(1));
        }
        let call = |function: fn(T, T) -> T| zip_with(left, right, function);
        Ok(match self {
            Self::Add | Self::Sum | Self::Mean => zip_with(left, right, T::wrapping_add),
            Self::Sub => zip_with(left, right, T::wrapping_sub),
            Self::Mul => zip_with(left, right, T::wrapping_mul),
            Self::Div => zip_with(left, right, |a: T, b| a.try_div(b).unwrap_or(T::ZERO)),
            Self::Min => zip_with(left, right, T::lesser),
            Self::Max => zip_with(left, right, T::greater),
            Self::PRelu => {
                zip_with(
                    left,
                    right,
                    |x: T, slope| if x < T::ZERO { x.wrapping_mul(slope) } else { x },
                )
            }
            Self::Mod => call(floored_remainder),
            Self::Fmod => call(|a, b| a.try_rem(b).unwrap_or(T::ZERO)),
            _ => return dispatch_wide_integer!(left.dtype(), I => self.on_bits::<I>(left, right))?,
        }?)
    }

    fn on_bits<T: Integer>(self, left: &Tensor, right: &Tensor) -> Computed {
        fn distance<T: Integer>(shift: T) -> Option<usize> {
            shift.to_usize().filter(|&shift| shift < 8 * size_of::<T>())
        }
        let function: fn(T, T) -> T = match self {
            Self::BitwiseAnd => |a, b| a & b,
            Self::BitwiseOr => |a, b| a | b,
            Self::BitwiseXor => |a, b| a ^ b,
            Self::ShiftLeft => |a, b| distance(b).map_or(T::ZERO, |shift| a << shift),
            Self::ShiftRight => |a, b| {
                let sign = if a < T::ZERO { !T::ZERO } else { T::ZERO };
                distance(b).map_or(sign, |shift| a >> shift)
            },
            _ => return Err(UnexpectedDataType { expected: "bool", found: left.dtype() }.into()),
        };
        Ok(zip_with(left, right, function)?)
    }

    /// The result for whole numbers that follow from the input sizes.
    fn on_dims(self, a: &Dim, b: &Dim, is_float: bool) -> Dim {
        match self {
            Self::Add | Self::Sum => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div if is_float => {
                let is_defined = b.prove_eq(&Dim::ZERO).fails();
                a.exact_div(b).filter(|_| is_defined).unwrap_or(Dim::UNKNOWN)
            }
            Self::Div => a.trunc_div(b),
            Self::Mod if !is_float => a.modulo(b),
            Self::Fmod if !is_float => a - a.trunc_div(b) * b,
            Self::Pow => match b.as_usize() {
                Some(exponent @ ..=4) => std::iter::repeat_n(a, exponent).product(),
                _ => Dim::UNKNOWN,
            },
            Self::And if *a == 0 || *b == 0 => Dim::ZERO,
            Self::Or if *a == 1 || *b == 1 => Dim::ONE,
            Self::Min | Self::And => a.minimum(b),
            Self::Max | Self::Or => a.maximum(b),
            Self::Xor => a.maximum(b) - a.minimum(b),
            _ => Dim::UNKNOWN,
        }
    }
}

fn division_by_zero(operand: usize) -> RunError {
    fault!(OperandValue, "divides an integer by zero").operand(operand).into()
}

fn floored_remainder<T: Number>(a: T, b: T) -> T {
    match a.try_rem(b).unwrap_or(T::ZERO) {
        rest if rest == T::ZERO && b < T::ZERO => T::ZERO.wrapping_neg(),
        rest if rest == T::ZERO => T::ZERO,
        rest if (rest < T::ZERO) != (b < T::ZERO) => rest.wrapping_add(b),
        rest => rest,
    }
}

fn power(base: &Tensor, exponent: &Tensor) -> Computed {
    if exponent.len() == 1 && exponent.rank() <= base.rank() && exponent.to_floats()? == [2.0] {
        return Ok(Unary::Square.apply(base)?);
    }
    if base.dtype().is_integer() && exponent.dtype().is_integer() {
        return integer_power(&base.cast(DataType::S64)?, &exponent.cast(DataType::S64)?);
    }
    let dtype = if base.dtype() == exponent.dtype() { base.dtype() } else { DataType::FLOAT64 };
    let (base, exponent) = (base.cast(dtype)?, exponent.cast(dtype)?);
    dispatch_wide_float!(dtype, T => float_power::<T>(&base, &exponent))?
}

fn float_power<T: Real>(base: &Tensor, exponent: &Tensor) -> Computed {
    let three = T::from_i64(3);
    Ok(match *exponent.view::<T>()? {
        [only] if only == three => zip_with(base, exponent, |x: T, _: T| x * x * x),
        _ => zip_with(base, exponent, T::powf),
    }?)
}

fn integer_power(base: &Tensor, exponent: &Tensor) -> Computed {
    let is_pole = zip_with(base, exponent, |base: i64, exponent: i64| base == 0 && exponent < 0)?;
    if is_pole.view::<bool>()?.contains(&true) {
        return Err(division_by_zero(0));
    }
    let raise = |base: i64, exponent: i64| {
        let base = if exponent < 0 { 1 / base } else { base };
        num_traits::pow(std::num::Wrapping(base), exponent.unsigned_abs() as usize).0
    };
    Ok(zip_with(base, exponent, raise)?)
}

impl Op for Binary {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        if *self != Self::Pow {
            cx.set_dtype(0, cx.present().find_map(|position| cx.dtype(position).ok()));
        }
        infer_broadcast(cx)?;
        let dtype = cx.dtype(0)?;
        let combine = |a: Dim, b: &Dim| held_by(dtype, self.on_dims(&a, b, dtype.is_float()));
        cx.combine_elements(&|row| row[1..].iter().fold(row[0].clone(), combine))
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let mut result = cx.tensor(0)?.clone();
        for position in 1..cx.operand_count() {
            result = self.apply(&result, cx.tensor(position)?)?;
        }
        if *self == Self::Mean {
            let count = Tensor::from_ints(result.dtype(), [], &[cx.operand_count() as i64])?;
            result = Self::Div.apply(&result, &count)?;
        }
        cx.set(0, result.cast(cx.result_dtype(0)?)?)
    }

    fn memory(&self, _: &Typed) -> Memory {
        Memory::OverwritesAny
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        cut.elementwise()
    }
}
