//! Rotary position embeddings.

use super::heads::{HeadDims, head_sizes, merge_heads, split_heads};
use crate::diag::Fault;
use crate::dim::Dim;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Operands, Ran, Run, RunError, Stop};
use crate::ops::lanes::expect_same_dims;
use crate::ops::support::{expect_broadcasts_to, for_each_chunk, give, values, zero_if_empty};
use crate::tensor::Tensor;

/// Where a [`RotaryEmbedding`] finds its operands after the input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RotaryOperands {
    /// Cosines, sines, and optional positions. Without those, the tables have a row for each token.
    #[default]
    TablesFirst,
    /// Positions, cosines and sines. A single position is that of the first token.
    PositionsFirst,
}

/// Rotates pairs of elements in each head by an angle that depends on the token's position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RotaryEmbedding {
    /// Whether neighbours form a pair. Otherwise the two halves of the rotated part do.
    pub interleaved: bool,
    /// The heads of an input of rank 3.
    pub heads: Option<usize>,
    /// How many elements of each head are rotated. By default, all.
    pub rotated: Option<usize>,
    /// The order of the operands.
    pub operands: RotaryOperands,
}

impl RotaryEmbedding {
    /// The positions of the cosines, the sines and the token positions.
    fn positions(&self) -> [usize; 3] {
        match self.operands {
            RotaryOperands::TablesFirst => [1, 2, 3],
            RotaryOperands::PositionsFirst => [2, 3, 1],
        }
    }

    /// The heads of an input of rank 3. Where positions come first, the tables can imply them.
    fn heads(&self, cx: &Operands) -> Result<Option<usize>, Stop> {
        match (self.heads, self.operands, cx.shape(0)?) {
            (None, RotaryOperands::PositionsFirst, [_, _, width]) => {
                let [_, pairs] = cx.ranked(self.positions()[0])?;
                width.floor_div(&(pairs * 2)).as_usize().map(Some).ok_or(Stop::Unknown)
            }
            (heads, ..) => Ok(heads),
        }
    }

    fn check_tables(&self, cx: &Operands, input: &HeadDims) -> Result<(), Fault> {
        let [cosines, sines, positions] = self.positions();
        let rotated = self.rotated.map_or(input.size.clone(), Dim::from);
        if input.size.prove_lt(&rotated).holds()
            || rotated.as_int().is_some_and(|size| size % 2 == 1)
        {
            let fault = fault!(
                ElementCount,
                "cannot rotate {rotated} of a head's {} elements in pairs",
                input.size
            );
            return Err(fault.operand(0));
        }
        expect_same_dims(cx, [cosines, sines], None)?;
        let mut tokens = vec![input.batch.clone(), input.length.clone()];
        let width = if cx.has(positions) {
            expect_broadcasts_to(cx, positions, "positions", &tokens)?;
            cx.ranked::<2>(cosines)?[1].clone()
        } else {
            tokens.push(Dim::UNKNOWN);
            expect_broadcasts_to(cx, cosines, "cosines", &tokens)?;
            cx.ranked::<3>(cosines)?[2].clone()
        };
        if (&width * 2).prove_lt(&rotated).holds() {
            let fault =
                fault!(DimMismatch, "rotates {rotated} elements, but has {width} angles for them");
            return Err(fault.operand(0).operand(cosines));
        }
        Ok(())
    }

    /// The row of the tables for each token.
    fn rows(&self, cx: &Run, batch: usize, length: usize) -> Result<Vec<i64>, RunError> {
        let [cosines, _, positions] = self.positions();
        let rows = match cx.optional(positions) {
            Some(first) if self.operands == RotaryOperands::PositionsFirst && first.rank() < 2 => {
                let [first] = first.to_ints()?[..] else {
                    return Err(fault!(Rank, "needs one position, or one for each token").into());
                };
                Tensor::vector(
                    (0..length as i64).map(|token| first.saturating_add(token)).collect(),
                )
            }
            Some(positions) => positions.clone(),
            None => {
                let shape = &cx.tensor(cosines)?.shape()[..2];
                Tensor::new(shape, (0..(shape[0] * shape[1]) as i64).collect())?
            }
        };
        Ok(rows.broadcast_to([batch, length])?.to_ints()?)
    }
}

/// Tables of angles, and how they apply to a head.
pub(super) struct Rotation<'a> {
    pub cosines: &'a Tensor,
    pub sines: &'a Tensor,
    pub pairs: usize,
    pub interleaved: bool,
}

impl Rotation<'_> {
    /// Rotates `input`, whose heads are split, with one of `rows` of the tables for each token.
    pub fn apply(&self, input: &Tensor, rows: &[i64]) -> Result<Tensor, RunError> {
        let [_, heads, length, size] = head_sizes(input)?;
        let width = self.cosines.shape().last().copied().unwrap_or(0);
        let count = self.cosines.len().min(self.sines.len()) / width.max(1);
        if let Some(row) = rows.iter().find(|&&row| !(0..count as i64).contains(&row)) {
            return Err(fault!(
                IndexOutOfRange,
                "has angles for {count} positions, but not for {row}"
            )
            .into());
        }
        let (cosines, sines) = (values::<f32>(self.cosines)?, values::<f32>(self.sines)?);
        let (step, partner) = if self.interleaved { (2, 1) } else { (1, self.pairs) };
        let mut elements = values::<f32>(input)?.into_owned();
        for_each_chunk(&mut elements, size, 2, &|index, head| {
            let start = rows[index / (heads * length) * length + index % length] as usize * width;
            for pair in 0..self.pairs {
                let (cosine, sine) = (cosines[start + pair], sines[start + pair]);
                let (x, y) = (head[pair * step], head[pair * step + partner]);
                head[pair * step] = cosine * x - sine * y;
                head[pair * step + partner] = sine * x + cosine * y;
            }
        });
        Ok(Tensor::new(input.shape(), elements)?.cast(input.dtype())?)
    }
}

impl Op for RotaryEmbedding {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.copy_shape(0, 0)?;
        Ok(self.check_tables(cx, &HeadDims::read(cx, 0, self.heads(cx)?)?)?)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        zero_if_empty(cx, |cx| {
            let [cosines, sines, _] = self.positions();
            let (cosines, sines) = (cx.tensor(cosines)?, cx.tensor(sines)?);
            let input =
                split_heads(cx.tensor(0)?, cx.with_operands(|operands| self.heads(&operands))?)?;
            let [batch, _, length, size] = head_sizes(&input)?;
            let pairs = self.rotated.unwrap_or(size) / 2;
            let rotation = Rotation { cosines, sines, pairs, interleaved: self.interleaved };
            let rotated = rotation.apply(&input, &self.rows(cx, batch, length)?)?;
            give(cx, 0, &merge_heads(&rotated, cx.tensor(0)?.rank())?)
        })
    }
}
