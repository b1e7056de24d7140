//! A scaled matrix product with a bias.

use crate::dim::Dim;
use crate::op::{Cut, Infer, Inferred, Op, Piece, Ran, Run, RunError, Typed};
use crate::ops::support::{
    Factor, Matrix, agreed, expect_broadcasts_to, multiply_add, values, with_real, zero_if_empty,
    zeroed,
};
use crate::region::Region;

/// `alpha · A × B + beta · C`, where `B` is a matrix and `C` is optional and broadcast.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gemm {
    /// The factor of the product.
    pub alpha: f32,
    /// The factor of `C`.
    pub beta: f32,
    /// Whether the last two axes of `A` are exchanged first, if it has two.
    pub transpose_a: bool,
    /// Whether the axes of `B` are exchanged first.
    pub transpose_b: bool,
    /// Whether `A` may have any rank from 1 on. Otherwise it must be a matrix.
    pub any_rank: bool,
}

impl Default for Gemm {
    fn default() -> Self {
        Self { alpha: 1.0, beta: 1.0, transpose_a: false, transpose_b: false, any_rank: false }
    }
}

impl Gemm {
    /// The axis of `A` that the product sums over.
    fn inner_axis(&self, rank: usize) -> usize {
        rank.saturating_sub(1 + usize::from(self.transpose_a))
    }

    fn compute<T: Factor>(&self, cx: &mut Run) -> Ran {
        let (a, b, shape) = (cx.tensor(0)?, cx.tensor(1)?, cx.result_shape(0)?);
        let inner_axis = self.inner_axis(a.rank());
        let (depth, columns) = (a.shape()[inner_axis], shape[shape.len() - 1]);
        let mut output = zeroed::<T>(&shape)?;
        let (left, right) = (values::<T>(a)?, values::<T>(b)?);
        let right = Matrix::new(&right, b.shape()[0], b.shape()[1]);
        let right = if self.transpose_b { right.transposed() } else { right };
        if let Some(&rows) = a.shape().get(inner_axis + 1) {
            for (index, sums) in output.chunks_mut(rows * columns).enumerate() {
                multiply_add(
                    Matrix::nth(&left, index, depth, rows).transposed(),
                    right,
                    sums,
                    columns,
                );
            }
        } else {
            let left = Matrix::new(&left, output.len() / columns, depth);
            multiply_add(left, right, &mut output, columns);
        }

        let [alpha, beta] = [self.alpha, self.beta].map(|factor| T::from_f64(factor.into()));
        if self.alpha != 1.0 {
            output.iter_mut().for_each(|sum| *sum = sum.wrapping_mul(alpha));
        }
        if let Some(bias) = cx.optional(2).filter(|_| self.beta != 0.0) {
            let bias = bias.broadcast_to(&shape[shape.len() - bias.rank().max(1)..])?;
            let bias = values::<T>(&bias)?;
            for sums in output.chunks_mut(bias.len()) {
                for (sum, &bias) in sums.iter_mut().zip(bias.iter()) {
                    *sum = sum.wrapping_add(beta.wrapping_mul(bias));
                }
            }
        }
        cx.set_elements(0, output)
    }
}

impl Op for Gemm {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let mut shape = match self.any_rank {
            true => cx.shape_of_at_least(0, 1)?.to_vec(),
            false => cx.ranked::<2>(0)?.to_vec(),
        };
        let (b, inner_axis) = (cx.ranked::<2>(1)?, self.inner_axis(shape.len()));
        agreed(cx, "inner dims", (0, inner_axis), (1, self.transpose_b.into()))?;
        shape.remove(inner_axis);
        shape.push(b[usize::from(!self.transpose_b)].clone());
        expect_broadcasts_to(cx, 2, "bias", &shape)?;
        cx.set_shape(0, shape)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        zero_if_empty(cx, |cx| match cx.result_dtype(0)? {
            dtype if dtype.is_float() => with_real!(dtype, T => self.compute::<T>(cx)),
            _ if self.alpha.fract() == 0.0 && self.beta.fract() == 0.0 => self.compute::<i64>(cx),
            _ => Err(RunError::Unsupported("integers with a fractional alpha or beta".into())),
        })
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        let a = node.operands().shape(0).ok()?;
        Some(a.iter().product::<Dim>() * node.result_shape(0)?.last()?)
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        let (a, last) = (cut.operand_sizes(0)?, cut.rank() - 1);
        let inner_axis = self.inner_axis(a.len());
        let mut rows: Vec<_> = cut.region.axes().take(last).collect();
        rows.insert(inner_axis, 0..a[inner_axis]);
        let piece = cut.piece().reading(0, Region::new(rows)).narrowing(
            1,
            usize::from(!self.transpose_b),
            cut.region.axis(last),
        );
        Some(match cut.operand_sizes(2) {
            Some(bias) => piece.reading(2, cut.region.broadcast_from(&bias)?),
            None => piece,
        })
    }
}
