//! Products with matrices that each row chooses for itself.

use crate::dim::Dim;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Run, Typed};
use crate::ops::support::{
    Matrix, Real, agreed, expect_shape, for_each_chunk, multiply_add, optional_values, values,
    with_real, zero_if_empty, zeroed,
};

/// Multiplies each row by some of a stack of matrices, as in a mixture of experts. The operands are
/// the rows, the stack, each row's choices, and an optional bias for each matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupedMatMul {
    /// Whether the matrices are transposed first.
    pub transpose_b: bool,
}

impl GroupedMatMul {
    fn compute<T: Real>(&self, cx: &mut Run) -> Ran {
        let (shape, stack, choices) =
            (cx.result_shape(0)?, cx.tensor(1)?.shape(), cx.tensor(2)?.to_ints()?);
        if let Some(choice) = choices.iter().find(|choice| !(0..stack[0] as i64).contains(choice)) {
            let fault =
                fault!(IndexOutOfRange, "has {} matrices, but chooses number {choice}", stack[0]);
            return Err(fault.operand(2).into());
        }
        let (rows, matrices) = (values::<T>(cx.tensor(0)?)?, values::<T>(cx.tensor(1)?)?);
        let (bias, depth, columns) =
            (optional_values::<T>(cx, 3)?, cx.tensor(0)?.shape()[1], shape[2]);
        let mut output = zeroed::<T>(&shape)?;
        for_each_chunk(&mut output, columns, depth, &|index, sums| {
            let choice = choices[index] as usize;
            if let Some(bias) = &bias {
                sums.copy_from_slice(&bias[choice * columns..][..columns]);
            }
            let matrix = Matrix::nth(&matrices, choice, stack[1], stack[2]);
            let matrix = if self.transpose_b { matrix.transposed() } else { matrix };
            multiply_add(Matrix::nth(&rows, index / shape[1], 1, depth), matrix, sums, columns);
        });
        cx.set_elements(0, output)
    }
}

impl Op for GroupedMatMul {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let (_, stack, [_, choices]) = (cx.ranked::<2>(0)?, cx.ranked::<3>(1)?, cx.ranked(2)?);
        let (inner_axis, column_axis) = if self.transpose_b { (2, 1) } else { (1, 2) };
        agreed(cx, "inner dims", (0, 1), (1, inner_axis))?;
        expect_shape(cx, 3, "bias", &[stack[0].clone(), stack[column_axis].clone()])?;
        let rows = agreed(cx, "numbers of rows", (0, 0), (2, 0))?;
        cx.set_shape(0, [rows, choices, stack[column_axis].clone()])
    }

    fn run(&self, cx: &mut Run) -> Ran {
        zero_if_empty(cx, |cx| with_real!(cx.result_dtype(0)?, T => self.compute::<T>(cx)))
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        super::MatMul::count_multiplications(node)
    }
}
