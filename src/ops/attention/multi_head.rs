//! Attention with biases for its projections, and a mask of padding.

use super::heads::{HeadDims, after_past, check_heads, head_sizes, merge_heads, split_heads};
use super::heads::{count_multiplications, past_length};
use super::scores::Scores;
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::op::{Infer, Inferred, Op, Operands, Ran, Run, RunError, Stop, Typed};
use crate::ops::Binary;
use crate::ops::lanes::narrow;
use crate::ops::support::{apply, expect_broadcasts_to, expect_shape, give, zeroed};
use crate::tensor::Tensor;

const BIAS: usize = 3;
const PADDING: usize = 4;
const SCORE_BIAS: usize = 5;
const PAST_KEY: usize = 6;
const PAST_VALUE: usize = 7;
const PAST_LENGTH: usize = 8;

/// Attention whose queries, keys and values have the same number of heads.
///
/// The operands are Q, K and V; their biases, end to end; the real keys, as a count for each sample
/// or as a mask; a bias for the scores; and the past keys and values. Results 1 and 2 are all keys
/// and all values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MultiHeadAttention {
    /// The number of heads.
    pub heads: usize,
    /// The factor of the products. By default, the inverse root of the head size.
    pub scale: Option<f32>,
    /// Whether a query sees no key after its own position.
    pub is_causal: bool,
    /// What is added to the score of a key that is padding.
    pub padding_score: f32,
}

impl MultiHeadAttention {
    /// The dims of the queries, and of the keys and the values with their past.
    fn dims(&self, cx: &Operands) -> Result<[HeadDims; 3], Stop> {
        let read = |operand| match cx.shape(operand) {
            // Several projections packed into one operand.
            Ok([batch, length, heads, _, size]) => {
                let [batch, length, heads, size] = [batch, length, heads, size].map(Dim::clone);
                Ok(HeadDims { batch, heads, length, size })
            }
            _ => HeadDims::read(cx, operand, Some(self.heads)),
        };
        let last = (0..3).rfind(|&operand| cx.has(operand)).unwrap_or(0);
        if last == 0 && cx.rank(0)? != 5 {
            return Err(Stop::Unknown);
        }
        let (query, mut key, mut value) = (read(0)?, read(last.min(1))?, read(last)?);
        check_heads([&query, &key, &value])?;
        let past = past_length(cx, PAST_KEY, [&key, &value])?;
        // With a length of its own, the past is a buffer that also holds the new tokens.
        key.length = if cx.has(PAST_LENGTH) { past } else { past + key.length };
        value.length = key.length.clone();
        Ok([query, key, value])
    }

    /// Queries, keys or values with their bias, and their heads split. Those that come split
    /// already have their bias too.
    fn projection(&self, cx: &Run, position: usize) -> Result<Tensor, RunError> {
        let mut tensor = cx.tensor(position)?.clone();
        if let (Some(bias), &[_, _, width]) = (cx.optional(BIAS), tensor.shape()) {
            let start = position * cx.tensor(0)?.shape()[2];
            tensor = apply(&Binary::Add, &[&tensor, &narrow(bias, 0, start..start + width)?])?;
        }
        split_heads(&tensor, Some(self.heads))
    }

    /// What padding adds to the scores, as `[batch, 1, queries or 1, keys]`.
    fn padding_scores(
        &self,
        padding: &Tensor,
        [batch, queries, keys]: [usize; 3],
    ) -> Result<Tensor, RunError> {
        let (numbers, shape) = (padding.to_ints()?, padding.shape());
        if ![&[batch][..], &[batch, keys], &[batch, queries, keys]].contains(&shape) {
            return Err(RunError::Unsupported(format!("a padding mask of shape {shape:?}")));
        }
        let is_real = |at: usize| match shape {
            [_] => ((at % keys) as i64) < numbers[at / keys],
            _ => numbers[at] > 0,
        };
        let shape = [batch, 1, if shape.len() == 3 { queries } else { 1 }, keys];
        let mut scores = zeroed::<f32>(&shape)?;
        for (_, score) in scores.iter_mut().enumerate().filter(|&(at, _)| !is_real(at)) {
            *score = self.padding_score;
        }
        Ok(Tensor::new(shape, scores)?)
    }
}

impl Op for MultiHeadAttention {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(3, None);
        cx.set_rank(0, 3)?;
        let [query, key, value] = self.dims(cx)?;
        expect_shape(cx, BIAS, "bias", &[&query.heads * (&query.size * 2 + &value.size)])?;
        let scores = [query.batch.clone(), query.heads.clone(), query.length.clone(), Dim::UNKNOWN];
        expect_broadcasts_to(cx, SCORE_BIAS, "bias of scores", &scores)?;
        cx.set_shape(1, key.split())?;
        cx.set_shape(2, value.split())?;
        cx.set_shape(0, HeadDims { size: value.size, ..query }.merged())
    }

    fn run(&self, cx: &mut Run) -> Ran {
        if cx.tensor(0)?.rank() != 3 || cx.optional(2).is_none() || cx.tensor(1)?.rank() == 5 {
            return Err(RunError::Unsupported("packed projections".into()));
        }
        let query = self.projection(cx, 0)?;
        let key = after_past(cx.optional(PAST_KEY), self.projection(cx, 1)?)?;
        let value = after_past(cx.optional(PAST_VALUE), self.projection(cx, 2)?)?;
        let ([batch, _, queries, _], [_, _, keys, _]) = (head_sizes(&query)?, head_sizes(&key)?);
        let padding = cx
            .optional(PADDING)
            .map(|padding| self.padding_scores(padding, [batch, queries, keys]));
        let mask = match (padding.transpose()?, cx.optional(SCORE_BIAS)) {
            (Some(padding), Some(bias)) => {
                Some(apply(&Binary::Add, &[&padding, &bias.cast(DataType::FLOAT32)?])?)
            }
            (padding, bias) => padding.or(bias.cloned()),
        };
        let past = cx.optional(PAST_KEY).map_or(0, |past| past.shape()[2]);
        let visible =
            |_, query: usize| 0..if self.is_causal { past + query + 1 } else { keys } as i64;
        let (mask, scale) = (mask.as_ref(), self.scale);
        let scores = Scores {
            query: &query,
            key: &key,
            value: &value,
            mask,
            scale,
            softcap: 0.0,
            visible: &visible,
        };
        give(cx, 0, &merge_heads(&scores.attend()?, 3)?)?;
        give(cx, 1, &key)?;
        give(cx, 2, &value)
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        self.dims(&node.operands()).ok().map(count_multiplications)
    }
}
