//! Element-wise arithmetic over numbers, arrays, tuples and vectors, nested freely.
//!
//! Each function changes its first argument in place. On the right stands a reference to a value
//! of the same type, or one number for all elements.
//!
//! ```
//! use railgraph::math;
//!
//! let mut totals = (4_u64, vec![[1.0, 2.0], [3.0, 4.0]]);
//! math::plus(&mut totals, &(2, vec![[1.0, 0.0], [1.0, 0.0]]))?;
//! math::divide(&mut totals, 2)?;
//! assert_eq!(totals, (3, vec![[1.0, 1.0], [2.0, 2.0]]));
//! # Ok::<(), math::MathError>(())
//! ```
//!
//! Floats follow IEEE 754. An integer's result is truncated towards zero, and is an error if it
//! does not fit. A call that fails changes nothing. `()` has no elements, so nothing happens to it.
//!
//! These are functions, not methods, because `min`, `max` and `abs` would lose to the standard
//! library's methods of those names.

mod containers;
mod numbers;
mod operators;

pub use numbers::Value;
pub use operators::Accumulator;

/// Why an element-wise operation has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MathError {
    /// The lengths of the vectors on the left and on the right.
    #[error("the lengths {0} and {1} differ")]
    UnequalLengths(usize, usize),
    /// An integer was divided by zero.
    #[error("integer division by zero")]
    DivisionByZero,
    /// A result is too large, too small or not a number.
    #[error("the result does not fit its integer type")]
    OutOfRange,
}

/// A number, or a container of numbers, that the functions of this module work on.
///
/// A type of your own takes part by passing each call on to its fields, with
/// [`Operand::part`] on the right.
pub trait Elementwise: Sized {
    /// The same structure with `f64` for every number.
    type Real;

    /// Applies `operation` to each element and its counterpart on the right.
    fn update(&mut self, operation: Operation, right: Operand<'_, Self>) -> Result<(), MathError>;

    /// Calls `measure` with each element and its counterpart on the right.
    fn measure(
        &self,
        right: Operand<'_, Self>,
        measure: fn(Value, Value) -> f64,
    ) -> Result<Self::Real, MathError>;

    /// Whether `test` holds for every element.
    fn every(&self, test: fn(Value) -> bool) -> bool;
}

/// The right side of an operation on a `T`. References and numbers convert into it.
#[derive(Debug)]
pub enum Operand<'a, T> {
    /// A counterpart for each element.
    Each(&'a T),
    /// One number for all elements.
    All(Value),
}

impl<'a, T> Operand<'a, T> {
    /// The right side for one part of a container.
    pub fn part<Part>(&self, select: impl FnOnce(&'a T) -> &'a Part) -> Operand<'a, Part> {
        match *self {
            Self::Each(container) => Operand::Each(select(container)),
            Self::All(value) => Operand::All(value),
        }
    }
}

impl<'a, T> From<&'a T> for Operand<'a, T> {
    fn from(container: &'a T) -> Self {
        Self::Each(container)
    }
}

/// What [`Elementwise::update`] is to do. A container only passes it on.
#[derive(Clone, Copy, Debug)]
pub struct Operation {
    function: Function,
    /// Unset for a trial that only looks for errors.
    store: bool,
}

#[derive(Clone, Copy, Debug)]
enum Function {
    Assign,
    Plus,
    Minus,
    Multiply,
    Divide,
    Min,
    Max,
    Pow,
    Abs,
    Sqrt,
    Sqr,
}

fn apply<T: Elementwise>(
    function: Function,
    left: &mut T,
    right: Operand<'_, T>,
) -> Result<(), MathError> {
    left.update(Operation { function, store: false }, right.part(|whole| whole))?;
    left.update(Operation { function, store: true }, right)
}

macro_rules! binary_functions {
    ($($(#[$doc:meta])* $name:ident: $function:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name<'a, T: Elementwise + 'a>(left: &mut T, right: impl Into<Operand<'a, T>>) -> Result<(), MathError> {
            apply(Function::$function, left, right.into())
        }
    )*};
}

binary_functions! {
    /// Sets each element. A vector keeps its length.
    assign: Assign;
    /// Adds to each element.
    plus: Plus;
    /// Subtracts from each element.
    minus: Minus;
    /// Multiplies each element.
    multiply: Multiply;
    /// Divides each element.
    divide: Divide;
    /// Keeps the lesser of each pair, or NaN if either is.
    min: Min;
    /// Keeps the greater of each pair, or NaN if either is.
    max: Max;
}

/// Raises each element to a power.
pub fn pow<T: Elementwise>(values: &mut T, exponent: f64) -> Result<(), MathError> {
    apply(Function::Pow, values, exponent.into())
}

/// Replaces each element by its magnitude.
pub fn abs<T: Elementwise>(values: &mut T) -> Result<(), MathError> {
    apply(Function::Abs, values, 0.into())
}

/// Replaces each element by its square root.
pub fn sqrt<T: Elementwise>(values: &mut T) -> Result<(), MathError> {
    apply(Function::Sqrt, values, 0.into())
}

/// Replaces each element by its square.
pub fn sqr<T: Elementwise>(values: &mut T) -> Result<(), MathError> {
    apply(Function::Sqr, values, 0.into())
}

/// `100·|a−b|/|b|` for each pair: 0 when they are equal, and infinite when only `b` is 0.
///
/// ```
/// let percent = railgraph::math::percent_diff(&[3, 0, 1], &[4, 0, 0]);
/// assert_eq!(percent, Ok([25.0, 0.0, f64::INFINITY]));
/// ```
pub fn percent_diff<'a, T: Elementwise + 'a>(
    a: &T,
    b: impl Into<Operand<'a, T>>,
) -> Result<T::Real, MathError> {
    a.measure(b.into(), numbers::percent_diff)
}

/// Whether no element is infinite or NaN.
///
/// ```
/// assert!(!railgraph::math::is_finite(&(1, vec![0.5, f32::NAN])));
/// ```
pub fn is_finite(values: &impl Elementwise) -> bool {
    values.every(|value| value.as_f64().is_finite())
}
