//! Operator syntax for the element-wise functions.

use std::ops::{AddAssign, DivAssign, MulAssign, SubAssign};

use super::{Elementwise, MathError, Operand};

/// Gives a value `+=`, `-=`, `*=` and `/=`. An operator cannot return an error, so the first one
/// is kept for [`finish`](Self::finish).
///
/// ```
/// use railgraph::math::{Accumulator, MathError};
///
/// let mut mean = Accumulator::new(vec![1, 10]);
/// mean += &vec![3, 20];
/// mean /= 2;
/// assert_eq!(mean.clone().finish(), Ok(vec![2, 15]));
///
/// mean /= 0;
/// assert_eq!(mean.finish(), Err(MathError::DivisionByZero));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use = "an error shows only in `finish`"]
pub struct Accumulator<T>(Result<T, MathError>);

impl<T: Elementwise> Accumulator<T> {
    /// Starts from `value`.
    pub fn new(value: T) -> Self {
        Self(Ok(value))
    }

    /// The value, or the first error.
    pub fn finish(self) -> Result<T, MathError> {
        self.0
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident => $function:ident),*) => {$(
        impl<'a, T: Elementwise + 'a, Right: Into<Operand<'a, T>>> $operator<Right> for Accumulator<T> {
            fn $method(&mut self, right: Right) {
                if let Ok(value) = &mut self.0
                    && let Err(error) = super::$function(value, right)
                {
                    self.0 = Err(error);
                }
            }
        }
    )*};
}

operators!(
    AddAssign::add_assign => plus,
    SubAssign::sub_assign => minus,
    MulAssign::mul_assign => multiply,
    DivAssign::div_assign => divide
);
