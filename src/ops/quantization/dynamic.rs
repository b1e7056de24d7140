//! Quantizing by the range of the data itself.

use crate::dtype::DataType;
use crate::op::{Infer, Inferred, Op, Ran, Run};

/// Quantizes to `u8` so that the input's range and zero fit. The results are the quantized
/// numbers, their scale and their zero point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DynamicQuantize;

impl Op for DynamicQuantize {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        for (result, dtype) in (0..).zip([DataType::U8, DataType::FLOAT32, DataType::U8]) {
            cx.set_dtype(result, dtype);
        }
        cx.set_rank(1, 0)?;
        cx.set_rank(2, 0)?;
        cx.copy_shape(0, 0)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let input = cx.tensor(0)?.view::<f32>()?;
        let widen = |(low, high): (f32, f32), &value: &f32| (low.min(value), high.max(value));
        let (low, high) = input.iter().fold((0.0, 0.0), widen);
        let scale = if low == high { 1.0 } else { (high - low) / f32::from(u8::MAX) };
        let zero_point = (-low / scale).round_ties_even() as u8;
        let quantize =
            |value: &f32| ((value / scale).round_ties_even() + f32::from(zero_point)) as u8;
        cx.set_elements(0, input.iter().map(quantize).collect())?;
        cx.set_elements(1, vec![scale])?;
        cx.set_elements(2, vec![zero_point])
    }
}
