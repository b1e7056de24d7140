//! Matrix products with weights of a few bits.

use crate::dim::Dim;
use crate::dtype::DataType;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Run, RunError, Typed};
use crate::ops::MatMul;
use crate::ops::support::{
    Matrix, expect_shape, for_each_chunk, multiply_add, optional_values, values, zero_if_empty,
    zeroed,
};

const ZERO_POINTS: usize = 3;
const BIAS: usize = 5;

/// Multiplies by a matrix whose columns are quantized in blocks, and packed from the lowest bit up.
///
/// The operands are the input, the packed weight and a scale for each block, then optional zero
/// points, which are packed too if they are bytes. An optional bias is operand 5.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatMulNBits {
    /// The rows of the weight.
    pub depth: usize,
    /// The columns of the weight.
    pub columns: usize,
    /// The bits of each weight.
    pub bits: usize,
    /// The weights in each block.
    pub block_size: usize,
}

impl MatMulNBits {
    fn blocks(&self) -> usize {
        self.depth.div_ceil(self.block_size)
    }

    /// The bytes that hold `count` packed numbers.
    fn bytes(&self, count: usize) -> usize {
        (count * self.bits).div_ceil(8)
    }

    fn unpack(&self, bytes: &[u8], index: usize) -> f32 {
        let bit = index * self.bits;
        (bytes[bit / 8] >> (bit % 8) & u8::MAX >> (8 - self.bits)).into()
    }

    /// The weight's columns, one after the other.
    fn dequantize(&self, cx: &Run) -> Result<Vec<f32>, RunError> {
        let (packed, scales) = (cx.tensor(1)?.view::<u8>()?, values::<f32>(cx.tensor(2)?)?);
        let packed_zeros = cx.optional(ZERO_POINTS).and_then(|zeros| zeros.view::<u8>().ok());
        let (zeros, blocks) = (optional_values::<f32>(cx, ZERO_POINTS)?, self.blocks());
        let mut weight = zeroed::<f32>(&[self.columns, self.depth])?;
        for_each_chunk(&mut weight, self.depth, 2, &|column, weights| {
            for (block, slots) in weights.chunks_mut(self.block_size).enumerate() {
                let at = column * blocks + block;
                let zero = match (&packed_zeros, &zeros) {
                    (Some(zeros), _) => self.unpack(&zeros[column * self.bytes(blocks)..], block),
                    (None, Some(zeros)) => zeros[at],
                    (None, None) => (1 << (self.bits - 1)) as f32,
                };
                let bytes = &packed[at * self.bytes(self.block_size)..];
                for (index, slot) in slots.iter_mut().enumerate() {
                    *slot = (self.unpack(bytes, index) - zero) * scales[at];
                }
            }
        });
        Ok(weight)
    }
}

impl Op for MatMulNBits {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let blocks = self.blocks();
        let zero_points =
            if cx.dtype(ZERO_POINTS) == Ok(DataType::U8) { self.bytes(blocks) } else { blocks };
        let per_column = [
            (1, "bytes of weights", blocks * self.bytes(self.block_size)),
            (2, "scales", blocks),
            (ZERO_POINTS, "zero points", zero_points),
        ];
        for (operand, noun, count) in per_column {
            let needed = count.saturating_mul(self.columns);
            let found = cx.ty(operand).ok().and_then(|ty| ty.element_count());
            if let Some(found) = found.filter(|&found| found != needed) {
                return Err(fault!(ElementCount, "needs {needed} {noun}, but gets {found}")
                    .operand(operand)
                    .into());
            }
        }
        expect_shape(cx, BIAS, "bias", &[self.columns.into()])?;
        let mut shape = cx.shape_of_at_least(0, 1)?.to_vec();
        let last = shape.len() - 1;
        shape[last] = self.depth.into();
        expect_shape(cx, 0, "input", &shape)?;
        shape[last] = self.columns.into();
        cx.set_shape(0, shape)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        zero_if_empty(cx, |cx| {
            let (input, weight) = (values::<f32>(cx.tensor(0)?)?, self.dequantize(cx)?);
            let mut output = zeroed::<f32>(&cx.result_shape(0)?)?;
            if let Some(bias) = optional_values::<f32>(cx, BIAS)? {
                output.chunks_mut(self.columns).for_each(|row| row.copy_from_slice(&bias));
            }
            let input = Matrix::new(&input, output.len() / self.columns, self.depth);
            let weight = Matrix::new(&weight, self.columns, self.depth).transposed();
            multiply_add(input, weight, &mut output, self.columns);
            cx.set_elements(0, output)
        })
    }

    /// A runtime may quantize the input too.
    fn may_fold(&self) -> bool {
        false
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        MatMul::count_multiplications(node)
    }
}
