//! How far one value is from another.

use crate::dtype::DataType;
use crate::math;
use crate::tensor::{Tensor, TensorError};
use crate::types::Datum;

/// How a value of the second model differs from that of the first.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// The value's name.
    pub name: String,
    /// The largest distance between two finite elements.
    pub largest: f64,
    /// The distance of those two as a percentage of the first model's.
    pub percent: f64,
    /// How many elements are NaN or infinite, in the first model and in the second.
    pub non_finite: [usize; 2],
    /// Why the two do not count as the same, if they do not.
    pub mismatch: Option<String>,
}

impl Difference {
    /// Compares `found` with `wanted`. See [`Options::tolerance`](super::Options::tolerance).
    pub fn of(name: &str, wanted: &Datum, found: &Datum, tolerance: Option<f64>) -> Self {
        let unlike = |reason: String| Self { mismatch: Some(reason), ..Self::default() };
        let of_tensors = |wanted, found| {
            Self::of_tensors(wanted, found, tolerance)
                .unwrap_or_else(|error| unlike(error.to_string()))
        };
        let difference = match (wanted, found) {
            (Datum::Tensor(a), Datum::Tensor(b))
                if a.dtype() == b.dtype() && a.shape() == b.shape() =>
            {
                of_tensors(a, b)
            }
            (Datum::Optional(Some(a)), Datum::Optional(Some(b))) => Self::of(name, a, b, tolerance),
            (Datum::Optional(None), Datum::Optional(None)) => Self::default(),
            (Datum::Sequence(a), Datum::Sequence(b)) if a.len() == b.len() => {
                let items = a
                    .iter()
                    .zip(b.iter())
                    .map(|(a, b)| Self::of(name, &a.clone().into(), &b.clone().into(), tolerance));
                items
                    .max_by(|a, b| {
                        a.mismatch
                            .is_some()
                            .cmp(&b.mismatch.is_some())
                            .then(a.largest.total_cmp(&b.largest))
                    })
                    .unwrap_or_default()
            }
            _ => unlike(format!(
                "it is {} in the first model and {} in the second, or of another length",
                wanted.fact().ty,
                found.fact().ty
            )),
        };
        Self { name: name.to_owned(), ..difference }
    }

    fn of_tensors(
        wanted: &Tensor,
        found: &Tensor,
        tolerance: Option<f64>,
    ) -> Result<Self, TensorError> {
        let dtype = wanted.dtype();
        if dtype == DataType::STRING {
            return Ok(Self {
                mismatch: (wanted != found).then(|| "strings differ".into()),
                ..Self::default()
            });
        }
        let (wanted_numbers, found_numbers) = (numbers(wanted)?, numbers(found)?);
        let pairs = || wanted_numbers.iter().copied().zip(found_numbers.iter().copied());
        let distance = |(a, b): (f64, f64)| (a - b).abs();
        let worst = pairs()
            .filter(math::is_finite)
            .max_by(|&a, &b| distance(a).total_cmp(&distance(b)))
            .unwrap_or_default();
        let limit = tolerance.unwrap_or(default_tolerance(dtype))
            * wanted_numbers
                .iter()
                .filter(|number| number.is_finite())
                .fold(0.0, |most, number| number.abs().max(most));
        let mismatch = if !dtype.is_float() && !dtype.is_complex() {
            (wanted != found).then(|| "integers differ".into())
        } else if pairs()
            .any(|(a, b)| !math::is_finite(&(a, b)) && a != b && !(a.is_nan() && b.is_nan()))
        {
            Some("NaN or infinity sit in different places".into())
        } else {
            (distance(worst) > limit)
                .then(|| format!("that is more than the tolerance of {limit:.2e}"))
        };
        let non_finite = [&wanted_numbers, &found_numbers]
            .map(|numbers| numbers.iter().filter(|number| !number.is_finite()).count());
        let percent = math::percent_diff(&worst.1, worst.0).unwrap_or(f64::NAN);
        Ok(Self { name: String::new(), largest: distance(worst), percent, non_finite, mismatch })
    }
}

/// A complex element counts as its two parts.
fn numbers(tensor: &Tensor) -> Result<Vec<f64>, TensorError> {
    let part = match tensor.dtype() {
        DataType::COMPLEX64 => DataType::FLOAT32,
        DataType::COMPLEX128 => DataType::FLOAT64,
        _ => return tensor.to_floats(),
    };
    Tensor::from_bytes(part, [tensor.len(), 2], tensor.bytes()?.into_owned().into())?.to_floats()
}

fn default_tolerance(dtype: DataType) -> f64 {
    match dtype {
        DataType::FLOAT64 | DataType::COMPLEX128 => 1e-9,
        DataType::FLOAT32 | DataType::COMPLEX64 => 2e-4,
        DataType::FLOAT16 => 5e-3,
        DataType::BFLOAT16 => 4e-2,
        _ => 0.0,
    }
}
