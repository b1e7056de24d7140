//! Ops whose result is as long as their data has true elements.

use itertools::Itertools;

use crate::dim::Dim;
use crate::dtype::{ByteString, Complex, DataType};
use crate::op::{Infer, Inferred, Op, Ran, Run, axis_within, computed_count};
use crate::ops::lanes::{index_within, take_along};
use crate::ops::wide::map_with;
use crate::tensor::{Tensor, TensorError, reserved};

/// The flat positions of the elements that are not zero, false or empty.
fn true_places(tensor: &Tensor) -> Result<Vec<usize>, TensorError> {
    let flags = match tensor.dtype() {
        DataType::STRING => {
            return Ok(tensor
                .view::<ByteString>()?
                .iter()
                .positions(|text| !text.is_empty())
                .collect());
        }
        dtype if dtype.is_complex() => {
            map_with(&tensor.cast(DataType::COMPLEX128)?, |z: Complex<f64>| z != Complex::ZERO)?
        }
        _ => tensor.cast(DataType::BOOL)?,
    };
    Ok(flags.view::<bool>()?.iter().positions(|&flag| flag).collect())
}

/// Lists the indices of the elements that are not zero, with a row for each axis. A scalar counts
/// as a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NonZero;

impl Op for NonZero {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, DataType::S64);
        cx.set_shape(0, [cx.rank(0).map_or(Dim::UNKNOWN, |rank| rank.max(1).into()), Dim::UNKNOWN])
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let input = cx.tensor(0)?;
        let input = if input.rank() == 0 { input.reshaped([1])? } else { input.clone() };
        let places = true_places(&input)?;
        let row = |(&size, stride): (&usize, isize)| {
            places.iter().map(move |place| (place / stride as usize % size) as i64)
        };
        let shape = [input.rank(), places.len()];
        let mut indices = reserved(computed_count(&shape)?)?;
        indices.extend(input.shape().iter().zip(input.strides()).flat_map(row));
        cx.set(0, Tensor::new(shape, indices)?)
    }
}

/// Keeps the slices for which its second operand, which may be shorter than the axis, is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compress {
    /// The axis. Without one, the operand is flattened first.
    pub axis: Option<i64>,
}

impl Op for Compress {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.ranked::<1>(1)?;
        let count = cx.constant(1).and_then(|flags| Ok(true_places(flags)?.len()));
        let count = count.map_or(Dim::UNKNOWN, Dim::from);
        let Some(axis) = self.axis else { return cx.set_shape(0, [count]) };
        let mut shape = cx.shape(0)?.to_vec();
        shape[cx.axis(0, axis)?] = count;
        cx.set_shape(0, shape)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let input = cx.tensor(0)?;
        let input =
            if self.axis.is_some() { input.clone() } else { input.reshaped([input.len()])? };
        let (axis, kept) =
            (axis_within(self.axis.unwrap_or(0), input.rank())?, true_places(cx.tensor(1)?)?);
        if let Some(&last) = kept.last() {
            index_within(last as i64, input.shape()[axis])?;
        }
        cx.set(0, take_along(&input, axis, kept.iter().copied())?)
    }
}
