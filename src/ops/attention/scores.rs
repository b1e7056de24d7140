//! The computation that every form of attention comes down to.

use std::borrow::Cow;
use std::ops::Range;

use super::heads::head_sizes;
use crate::dtype::DataType;
use crate::op::RunError;
use crate::ops::normalization::softmax_in_place;
use crate::ops::support::{Matrix, Real, for_each_chunk, multiply_add, values, with_real, zeroed};
use crate::tensor::Tensor;

/// The scores of this many queries are held at a time.
const QUERY_BLOCK: usize = 256;

/// How far the scores of attention have come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ScoreStage {
    /// The scaled products of queries and keys.
    #[default]
    Products,
    /// After the soft cap.
    Capped,
    /// After the masks.
    Masked,
    /// After softmax.
    Probabilities,
}

/// One attention. Queries, keys and values have their heads split, and fit together.
pub(super) struct Scores<'a> {
    pub query: &'a Tensor,
    pub key: &'a Tensor,
    pub value: &'a Tensor,
    /// What is added to the scores, or for booleans which are kept. Its last axis hides the keys
    /// that it is too short for, and the others broadcast.
    pub mask: Option<&'a Tensor>,
    /// The factor of the products. By default, the inverse root of the head size.
    pub scale: Option<f32>,
    /// The bound that scores approach, if it is positive.
    pub softcap: f32,
    /// The keys that a query sees, by the indices of its batch and of itself.
    pub visible: &'a (dyn Fn(usize, usize) -> Range<i64> + Sync),
}

impl Scores<'_> {
    /// The weighted values, with their heads split. A query that sees no key gives zeros.
    pub fn attend(&self) -> Result<Tensor, RunError> {
        with_real!(self.query.dtype(), T => Widened::<T>::new(self)?.attend())
    }

    /// All scores at `stage`, as `[batch, heads, queries, keys]`.
    pub fn at(&self, stage: ScoreStage) -> Result<Tensor, RunError> {
        with_real!(self.query.dtype(), T => Widened::<T>::new(self)?.at(stage))
    }
}

/// [`Scores`] with its elements in the type to compute in.
struct Widened<'a, T: Real> {
    scores: &'a Scores<'a>,
    query: Cow<'a, [T]>,
    key: Cow<'a, [T]>,
    mask: Option<(Cow<'a, [T]>, [usize; 4])>,
    /// The batch size, and the numbers of query heads, queries and keys.
    shape: [usize; 4],
    key_heads: usize,
    head_size: usize,
}

impl<'a, T: Real> Widened<'a, T> {
    fn new(scores: &'a Scores<'a>) -> Result<Self, RunError> {
        let [batch, heads, queries, head_size] = head_sizes(scores.query)?;
        let [_, key_heads, keys, _] = head_sizes(scores.key)?;
        let additive = |mask: &'a Tensor| {
            let mut elements = values::<T>(mask)?;
            if mask.dtype() == DataType::BOOL {
                let term = |&kept: &T| if kept == T::ZERO { T::LOWEST } else { T::ZERO };
                elements = elements.iter().map(term).collect();
            }
            let size = |from_end| *mask.shape().iter().nth_back(from_end).unwrap_or(&1);
            Ok::<_, RunError>((elements, [3, 2, 1, 0].map(size)))
        };
        Ok(Self {
            scores,
            query: values(scores.query)?,
            key: values(scores.key)?,
            mask: scores.mask.map(additive).transpose()?,
            shape: [batch, heads, queries, keys],
            key_heads,
            head_size,
        })
    }

    /// The head of keys and values that a head of queries reads. Both count through the batch.
    fn shared_head(&self, head: usize) -> usize {
        head / (self.shape[1] / self.key_heads)
    }

    fn at(&self, stage: ScoreStage) -> Result<Tensor, RunError> {
        let [.., queries, keys] = self.shape;
        let mut scores = zeroed::<T>(&self.shape)?;
        for_each_chunk(&mut scores, queries * keys, self.head_size, &|head, rows| {
            self.score(head, 0, stage, rows);
        });
        Ok(Tensor::new(self.shape, scores)?)
    }

    fn attend(&self) -> Result<Tensor, RunError> {
        let [batch, heads, queries, keys] = self.shape;
        let (value, [.., size]) = (values::<T>(self.scores.value)?, head_sizes(self.scores.value)?);
        let mut output = zeroed::<T>(&[batch, heads, queries, size])?;
        let attend_head = |head, output: &mut [T]| {
            let value = Matrix::nth(&value, self.shared_head(head), keys, size);
            for (block, sums) in output.chunks_mut(QUERY_BLOCK * size).enumerate() {
                let count = sums.len() / size;
                let mut weights = vec![T::ZERO; count * keys];
                self.score(head, block * QUERY_BLOCK, ScoreStage::Probabilities, &mut weights);
                multiply_add(Matrix::new(&weights, count, keys), value, sums, size);
            }
        };
        if keys > 0 {
            for_each_chunk(&mut output, queries * size, keys, &attend_head);
        }
        Ok(Tensor::new([batch, heads, queries, size], output)?)
    }

    /// Fills zeroed `rows` with the scores of a head's queries from `first` on.
    fn score(&self, head: usize, first: usize, stage: ScoreStage, rows: &mut [T]) {
        let ([.., queries, keys], size) = (self.shape, self.head_size);
        let query =
            Matrix::new(&self.query[(head * queries + first) * size..], rows.len() / keys, size);
        let key = Matrix::nth(&self.key, self.shared_head(head), keys, size);
        multiply_add(query, key.transposed(), rows, keys);

        let scale = self.scores.scale.map_or(T::from_count(size).sqrt().recip(), T::from_single);
        rows.iter_mut().for_each(|score| *score *= scale);
        let cap = T::from_single(self.scores.softcap);
        if stage >= ScoreStage::Capped && cap > T::ZERO {
            rows.iter_mut().for_each(|score| *score = (*score / cap).tanh() * cap);
        }
        if stage < ScoreStage::Masked {
            return;
        }
        for (query, row) in (first..).zip(rows.chunks_mut(keys)) {
            let seen = self.apply_masks(head, query, row);
            if stage == ScoreStage::Probabilities {
                let sees_any = row[seen.clone()].iter().any(|&score| score != T::LOWEST);
                let seen = if sees_any { seen } else { 0..0 };
                softmax_in_place(&mut row[seen.clone()]);
                fill_outside(row, seen, T::ZERO);
            }
        }
    }

    /// Masks a row of scores, and returns the range outside which all are hidden.
    fn apply_masks(&self, head: usize, query: usize, row: &mut [T]) -> Range<usize> {
        let (batch, head) = (head / self.shape[1], head % self.shape[1]);
        let mut limit = row.len();
        if let Some((mask, [batches, heads, queries, keys])) = &self.mask {
            let index = (batch % batches * heads + head % heads) * queries + query % queries;
            for (score, &term) in row.iter_mut().zip(&mask[index * keys..][..*keys]) {
                *score = if term == T::LOWEST { term } else { *score + term };
            }
            limit = limit.min(*keys);
        }
        let visible = (self.scores.visible)(batch, query);
        let end = visible.end.clamp(0, limit as i64);
        let seen = visible.start.clamp(0, end) as usize..end as usize;
        fill_outside(row, seen.clone(), T::LOWEST);
        seen
    }
}

fn fill_outside<T: Copy>(row: &mut [T], kept: Range<usize>, value: T) {
    row[..kept.start].fill(value);
    row[kept.end..].fill(value);
}
