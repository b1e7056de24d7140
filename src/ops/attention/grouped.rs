//! Causal attention for decoders, with its cache and its rotary embedding built in.

use super::heads::{HeadDims, check_heads, head_sizes, merge_heads, past_length, split_heads};
use super::rotary::Rotation;
use super::scores::Scores;
use crate::dim::Dim;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Operands, Ran, Run, RunError, Stop, Typed};
use crate::ops::lanes::narrow;
use crate::ops::support::{expect_broadcasts_to, expect_shape, give};
use crate::tensor::Tensor;

const PAST_KEY: usize = 3;
const PAST_VALUE: usize = 4;
const LAST_POSITIONS: usize = 5;
const TOTAL_LENGTH: usize = 6;
const COSINES: usize = 7;
const SINES: usize = 8;
const POSITIONS: usize = 9;
const BIAS: usize = 10;

/// Attention in which groups of query heads share keys and values.
///
/// The operands are Q, K and V as `[batch, length, heads · size]`, or all three side by side in
/// the first; the past keys and values; the position of each sample's last token; the greatest
/// total length; cosines, sines and positions; and a bias. Results 1 and 2 are the new caches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GroupQueryAttention {
    /// The heads of the queries.
    pub q_heads: usize,
    /// The heads of the keys and values.
    pub kv_heads: usize,
    /// The factor of the products. By default, the inverse root of the head size.
    pub scale: Option<f32>,
    /// The bound that scores approach, if it is positive.
    pub softcap: f32,
    /// Whether a query sees no key after its own position.
    pub is_causal: bool,
    /// How many keys a query sees, its own included, if there is a limit.
    pub window: Option<usize>,
    /// Whether queries and keys are rotated first.
    pub rotates: bool,
    /// Whether neighbours form the rotated pairs.
    pub interleaved: bool,
    /// Whether the caches are quantized or evict, so that their shapes are not known.
    pub has_opaque_cache: bool,
}

impl GroupQueryAttention {
    /// The dims of the queries, and of the new keys and values.
    fn dims(&self, cx: &Operands) -> Result<[HeadDims; 2], Stop> {
        (0..3).try_for_each(|operand| cx.ranked::<3>(operand).map(drop))?;
        let with_heads =
            |dims: &HeadDims, heads: usize| HeadDims { heads: heads.into(), ..dims.clone() };
        if !cx.has(1) {
            let all = HeadDims::read(cx, 0, Some(self.q_heads + 2 * self.kv_heads))?;
            let (query, key) = (with_heads(&all, self.q_heads), with_heads(&all, self.kv_heads));
            check_heads([&query, &key, &key])?;
            return Ok([query, key]);
        }
        let query = with_heads(&HeadDims::read(cx, 0, Some(self.q_heads))?, self.q_heads);
        let key = with_heads(&HeadDims::read(cx, 1, Some(self.kv_heads))?, self.kv_heads);
        check_heads([&query, &key, &key])?;
        expect_shape(cx, 2, "values", &key.merged())?;
        Ok([query, key])
    }

    /// Queries, keys and values, with their heads split.
    fn projections(&self, cx: &Run) -> Result<[Tensor; 3], RunError> {
        let (queries, keys) = (self.q_heads, self.kv_heads);
        if cx.optional(1).is_some() {
            let split = |position, heads| split_heads(cx.tensor(position)?, Some(heads));
            return Ok([split(0, queries)?, split(1, keys)?, split(2, keys)?]);
        }
        let all = split_heads(cx.tensor(0)?, Some(queries + 2 * keys))?;
        let part = |first, heads| narrow(&all, 1, first..first + heads);
        Ok([part(0, queries)?, part(queries, keys)?, part(queries + keys, keys)?])
    }

    /// For each sample, the number of past tokens and of all that are real.
    fn lengths(cx: &Run, new: usize) -> Result<Vec<(usize, usize)>, RunError> {
        let greatest = cx.tensor(TOTAL_LENGTH)?.to_ints()?[0];
        let cached = cx.optional(PAST_KEY).map_or(0, |past| past.shape()[2]);
        let of_sample = |last: i64| {
            let past = if greatest == new as i64 { 0 } else { last + 1 - new as i64 };
            if !(0..greatest).contains(&last) || !(0..=cached as i64).contains(&past) {
                let fault = fault!(
                    OperandValue,
                    "cannot end at position {last} of {greatest} with {cached} past and {new} new tokens"
                );
                return Err(fault.operand(LAST_POSITIONS).into());
            }
            Ok((past as usize, last as usize + 1))
        };
        cx.tensor(LAST_POSITIONS)?.to_ints()?.into_iter().map(of_sample).collect()
    }

    fn rotate(
        &self,
        cx: &Run,
        input: &Tensor,
        lengths: &[(usize, usize)],
    ) -> Result<Tensor, RunError> {
        let (cosines, sines, [batch, _, new, size]) =
            (cx.tensor(COSINES)?, cx.tensor(SINES)?, head_sizes(input)?);
        let pairs = cosines.shape()[1];
        if 2 * pairs > size {
            return Err(fault!(DimMismatch, "has {pairs} angles for a head of {size}")
                .dim(COSINES, 1)
                .into());
        }
        let rows = match cx.optional(POSITIONS) {
            Some(positions) => positions.broadcast_to([batch, new])?.to_ints()?,
            None => {
                lengths.iter().flat_map(|&(past, _)| past as i64..(past + new) as i64).collect()
            }
        };
        Rotation { cosines, sines, pairs, interleaved: self.interleaved }.apply(input, &rows)
    }
}

/// Each sample's past, then its new keys or values, then zeros up to `capacity`.
fn cache(
    past: Option<&Tensor>,
    new: &Tensor,
    lengths: &[(usize, usize)],
    capacity: usize,
) -> Result<Tensor, RunError> {
    let [_, heads, count, size] = head_sizes(new)?;
    let mut samples = Vec::new();
    for (sample, &(kept, _)) in lengths.iter().enumerate() {
        let of_sample = |tensor| narrow(tensor, 0, sample..sample + 1);
        let past = narrow(&of_sample(past.unwrap_or(new))?, 2, 0..kept)?;
        let unused = Tensor::zeros(new.dtype(), [1, heads, capacity - kept - count, size])?;
        samples.push(Tensor::concat(&[&past, &of_sample(new)?, &unused], 2)?);
    }
    Ok(Tensor::concat(&samples.iter().collect::<Vec<_>>(), 0)?)
}

impl Op for GroupQueryAttention {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        for (result, past) in [(1, PAST_KEY), (2, PAST_VALUE)] {
            cx.set_dtype(result, cx.dtype(if cx.has(past) { past } else { 0 }).ok());
        }
        let [query, key] = self.dims(cx)?;
        cx.set_shape(0, query.merged())?;
        expect_shape(cx, SINES, "sines", &cx.ranked::<2>(COSINES)?)?;
        let scores = [query.batch.clone(), query.heads, query.length, Dim::UNKNOWN];
        expect_broadcasts_to(cx, BIAS, "bias", &scores)?;
        if self.has_opaque_cache {
            cx.set_rank(1, 4)?;
            return cx.set_rank(2, 4);
        }
        let past = past_length(cx, PAST_KEY, [&key, &key])?;
        let cache = key.with_length(past.maximum(&cx.scalar_dim(TOTAL_LENGTH)?)).split();
        cx.set_shape(1, cache.clone())?;
        cx.set_shape(2, cache)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let [mut query, mut key, value] = self.projections(cx)?;
        let [batch, _, new, _] = head_sizes(&query)?;
        let (lengths, past_key, past_value) =
            (Self::lengths(cx, new)?, cx.optional(PAST_KEY), cx.optional(PAST_VALUE));
        if lengths.len() != batch {
            let fault =
                fault!(DimMismatch, "has {batch} samples, but lengths for {}", lengths.len());
            return Err(fault.operand(LAST_POSITIONS).into());
        }
        if key.shape()[2] != new {
            return Err(RunError::Unsupported("another number of new keys than of queries".into()));
        }
        if self.rotates {
            (query, key) = (self.rotate(cx, &query, &lengths)?, self.rotate(cx, &key, &lengths)?);
        }
        let capacity = past_key
            .map_or(0, |past| past.shape()[2])
            .max(cx.tensor(TOTAL_LENGTH)?.to_ints()?[0].max(0) as usize);
        let (key, value) = (
            cache(past_key, &key, &lengths, capacity)?,
            cache(past_value, &value, &lengths, capacity)?,
        );
        let visible = |sample: usize, query: usize| {
            let (past, total) = lengths[sample];
            let end = if self.is_causal { past + query + 1 } else { total };
            self.window.map_or(0, |window| end.saturating_sub(window)) as i64..end.min(total) as i64
        };
        let (Self { scale, softcap, .. }, mask) = (*self, cx.optional(BIAS));
        let scores = Scores {
            query: &query,
            key: &key,
            value: &value,
            mask,
            scale,
            softcap,
            visible: &visible,
        };
        give(cx, 0, &merge_heads(&scores.attend()?, 3)?)?;
        give(cx, 1, &key)?;
        give(cx, 2, &value)
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        let total =
            node.operands().scalar_dim(TOTAL_LENGTH).ok().filter(|total| !total.is_unknown())?;
        Some(node.result_shape(0)?.iter().product::<Dim>() * total * 2)
    }
}
