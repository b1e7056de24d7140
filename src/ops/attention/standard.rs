//! Scaled dot-product attention.

use std::ops::Range;

use super::heads::{HeadDims, after_past, check_heads, head_sizes, merge_heads, split_heads};
use super::heads::{count_multiplications, past_length};
use super::scores::{ScoreStage, Scores};
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::fault;
use crate::op::{Cut, Infer, Inferred, Op, Operands, Piece, Ran, Run, Stop, Typed};
use crate::ops::lanes::expect_same_rank;
use crate::ops::support::{expect_broadcasts_to, expect_shape, give};
use crate::region::Region;

const MASK: usize = 3;
const PAST_KEY: usize = 4;
const PAST_VALUE: usize = 5;
const KEY_COUNTS: usize = 6;

/// `softmax(scale · Q × Kᵀ + mask) × V` for each head.
///
/// Q, K and V are `[batch, heads, length, size]` or `[batch, length, heads · size]`. Optional
/// operands follow: a mask, past keys, past values, and the number of real keys in each sample.
/// Optional results are all keys, all values, and the scores.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Attention {
    /// The factor of the products. By default, the inverse root of the head size.
    pub scale: Option<f32>,
    /// Whether a query sees no key after its own position.
    pub is_causal: bool,
    /// The heads of queries of rank 3.
    pub q_heads: Option<usize>,
    /// The heads of keys and values of rank 3.
    pub kv_heads: Option<usize>,
    /// The bound that scores approach, if it is positive.
    pub softcap: f32,
    /// The least precision of the softmax.
    pub softmax_precision: Option<DataType>,
    /// Which scores the fourth result holds.
    pub reported_scores: ScoreStage,
    /// How many keys before its own position a query sees, if there is a limit.
    pub left_window: Option<usize>,
    /// How many keys after its own position a query sees, if there is a limit.
    pub right_window: Option<usize>,
}

impl Attention {
    /// The dims of the queries, and of the keys and the values with their past.
    fn dims(&self, cx: &Operands) -> Result<[HeadDims; 3], Stop> {
        expect_same_rank(cx, 0, 1)?;
        expect_same_rank(cx, 0, 2)?;
        let query = HeadDims::read(cx, 0, self.q_heads)?;
        let mut key = HeadDims::read(cx, 1, self.kv_heads)?;
        let mut value = HeadDims::read(cx, 2, self.kv_heads)?;
        check_heads([&query, &key, &value])?;
        let past = past_length(cx, PAST_KEY, [&key, &value])?;
        (key.length, value.length) = (&past + key.length, past + value.length);
        Ok([query, key, value])
    }

    /// The keys that the query at `position` sees.
    fn visible(&self, position: i64) -> Range<i64> {
        let ahead = if self.is_causal { Some(0) } else { self.right_window };
        let start = self.left_window.map_or(0, |back| position.saturating_sub(back as i64));
        start..ahead.map_or(i64::MAX, |ahead| position.saturating_add(ahead as i64 + 1))
    }
}

impl Op for Attention {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(2, cx.dtype(2).ok());
        let [query, key, value] = self.dims(cx)?;
        let [batch, heads, queries, _] = query.split();
        expect_shape(cx, KEY_COUNTS, "key counts", std::slice::from_ref(&batch))?;
        let mut scores = [batch, heads, queries, Dim::UNKNOWN];
        expect_broadcasts_to(cx, MASK, "mask", &scores)?;
        if let Ok([.., masked]) = cx.shape(MASK)
            && key.length.prove_lt(masked).holds()
            && *masked != 1
        {
            let fault = fault!(DimMismatch, "has {} keys, but a mask for {masked}", key.length);
            return Err(fault.operand(1).operand(MASK).into());
        }
        scores[3] = key.length.clone();
        cx.set_shape(1, key.split())?;
        cx.set_shape(2, value.split())?;
        cx.set_shape(3, scores)?;
        let output = HeadDims { size: value.size, ..query };
        match cx.rank(0)? {
            3 => cx.set_shape(0, output.merged()),
            _ => cx.set_shape(0, output.split()),
        }
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let mut query = split_heads(cx.tensor(0)?, self.q_heads)?;
        if self.softmax_precision == Some(DataType::FLOAT64) {
            query = query.cast(DataType::FLOAT64)?;
        }
        let key = after_past(cx.optional(PAST_KEY), split_heads(cx.tensor(1)?, self.kv_heads)?)?;
        let value =
            after_past(cx.optional(PAST_VALUE), split_heads(cx.tensor(2)?, self.kv_heads)?)?;
        let past = cx.optional(PAST_KEY).map_or(0, |past| past.shape()[2] as i64);
        let key_counts = cx.optional(KEY_COUNTS).map(|counts| counts.to_ints()).transpose()?;
        let [_, _, queries, _] = head_sizes(&query)?;
        let visible = |batch: usize, query: usize| match &key_counts {
            None => self.visible(past + query as i64),
            Some(counts) => {
                let seen = self.visible(counts[batch].saturating_sub((queries - query) as i64));
                seen.start..seen.end.min(counts[batch])
            }
        };
        let Self { scale, softcap, .. } = *self;
        let (query, key, value, mask) = (&query, &key, &value, cx.optional(MASK));
        let scores = Scores { query, key, value, mask, scale, softcap, visible: &visible };
        if cx.result_count() > 3 {
            give(cx, 3, &scores.at(self.reported_scores)?)?;
        }
        give(cx, 0, &merge_heads(&scores.attend()?, cx.tensor(0)?.rank())?)?;
        give(cx, 1, key)?;
        give(cx, 2, value)
    }

    /// Runtimes disagree about where the causal mask lies, and about rows that are wholly masked.
    fn may_fold(&self) -> bool {
        !self.is_causal
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        self.dims(&node.operands()).ok().map(count_multiplications)
    }

    fn piece(&self, cut: &Cut) -> Option<Piece> {
        let operands = cut.operands;
        if operands.present().any(|position| position > MASK) {
            return None;
        }
        let [query, key, value] = self.dims(&operands).ok()?;
        let (is_merged, group) = (cut.rank() == 3, query.heads.as_usize()? / key.heads.as_usize()?);
        let (head_axis, row_axis) = if is_merged { (2, 1) } else { (1, 2) };
        // Which keys a query sees depends on its row, and a piece would count rows from 0.
        let sees_all = !self.is_causal && self.left_window.is_none() && self.right_window.is_none();
        let cut = cut.widened((!sees_all).then_some(row_axis)).widened((!is_merged).then_some(3));
        let width = |dims: &HeadDims| if is_merged { dims.size.as_usize() } else { Some(1) };
        let (wanted, unit) = (cut.region.axis(head_axis), group * width(&value)?);
        let kv_heads = wanted.start / unit..wanted.end.div_ceil(unit);
        let scaled = |factor: usize| kv_heads.start * factor..kv_heads.end * factor;
        let (batch, rows) = (cut.region.axis(0), cut.region.axis(row_axis));
        let mut piece =
            cut.with_axis(head_axis, scaled(unit)).piece().narrowing(0, row_axis, rows.clone());
        for (position, factor) in
            [group * width(&query)?, width(&key)?, width(&value)?].into_iter().enumerate()
        {
            piece = piece.narrowing(position, 0, batch.clone()).narrowing(
                position,
                head_axis,
                scaled(factor),
            );
        }
        if let Some(mask) = cut.operand_sizes(MASK) {
            let scores = Region::new([batch, scaled(group), rows, 0..*mask.last()?]);
            piece = piece.reading(MASK, scores.broadcast_from(&mask)?);
        }
        let (q_heads, kv_heads) = (
            self.q_heads.and(Some(kv_heads.len() * group)),
            self.kv_heads.and(Some(kv_heads.len())),
        );
        Some(piece.computed_by(Self { q_heads, kv_heads, ..*self }))
    }
}
