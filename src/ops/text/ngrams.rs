//! Counting n-grams.

use std::hash::Hash;
use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use crate::dtype::{ByteString, DataType, Scalar};
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Run};
use crate::ops::support::{values, zero_if_empty, zeroed};
use crate::tensor::Tensor;

/// What a [`TfIdfVectorizer`] gives for an n-gram.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NgramWeighting {
    /// How often it occurs.
    Count,
    /// Its weight, if it occurs.
    Weight,
    /// Its weight, times how often it occurs.
    Product,
}

/// Counts known n-grams in each row of tokens.
#[derive(Clone, Debug, PartialEq)]
pub struct TfIdfVectorizer {
    /// The tokens of all known n-grams, from the shortest to the longest.
    pub pool: Tensor,
    /// Where in the pool those of length 1, 2 and so on start.
    pub starts: Vec<usize>,
    /// The column of the result for each n-gram.
    pub columns: Vec<usize>,
    /// The weight of each column. If empty, each is 1.
    pub weights: Vec<f32>,
    /// The lengths that are counted.
    pub lengths: RangeInclusive<usize>,
    /// The most tokens that may lie between two of an n-gram.
    pub most_skipped: usize,
    /// What it gives for an n-gram.
    pub weighting: NgramWeighting,
}

impl TfIdfVectorizer {
    fn width(&self) -> usize {
        self.columns.iter().max().map_or(0, |last| last + 1)
    }

    fn count<T: Scalar + Eq + Hash>(&self, input: &Tensor, counts: &mut [f32]) -> Ran {
        let (pool, tokens) = (values::<T>(&self.pool)?, values::<T>(input)?);
        let ends = self.starts.iter().skip(1).copied().chain([pool.len()]);
        let known = (1..).zip(self.starts.iter().zip(ends)).flat_map(|(length, (&start, end))| {
            pool.get(start..end).unwrap_or_default().chunks_exact(length)
        });
        let columns: FxHashMap<&[T], usize> = known.zip(self.columns.iter().copied()).collect();
        let rows = tokens.chunks(input.shape()[input.rank() - 1].max(1));
        for (row, counts) in rows.zip(counts.chunks_mut(self.width())) {
            for length in *self.lengths.start()..=self.starts.len().min(*self.lengths.end()) {
                let most_skipped = if length == 1 { 0 } else { self.most_skipped.min(row.len()) };
                for step in 1..=most_skipped + 1 {
                    for start in 0..row.len().saturating_sub((length - 1) * step) {
                        let ngram: Vec<T> =
                            row[start..].iter().step_by(step).take(length).cloned().collect();
                        columns
                            .get(&ngram[..])
                            .into_iter()
                            .for_each(|&column| counts[column] += 1.0);
                    }
                }
            }
        }
        Ok(())
    }
}

impl Op for TfIdfVectorizer {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, DataType::FLOAT32);
        if self.lengths.is_empty() || self.lengths.contains(&0) {
            return Err(fault!(
                AttributeValue,
                "cannot count n-grams of lengths {:?}",
                self.lengths
            )
            .into());
        }
        match cx.shape_of_at_least(0, 1)? {
            [_] => cx.set_shape(0, [self.width().into()]),
            _ => cx.set_shape(0, [cx.ranked::<2>(0)?[0].clone(), self.width().into()]),
        }
    }

    fn run(&self, cx: &mut Run) -> Ran {
        zero_if_empty(cx, |cx| {
            let (input, mut counts) = (cx.tensor(0)?, zeroed::<f32>(&cx.result_shape(0)?)?);
            match input.dtype() {
                DataType::STRING => self.count::<ByteString>(input, &mut counts)?,
                _ => self.count::<i64>(input, &mut counts)?,
            }
            for row in counts.chunks_mut(self.width()) {
                for (column, count) in row.iter_mut().enumerate() {
                    let weight = self.weights.get(column).copied().unwrap_or(1.0);
                    *count = match self.weighting {
                        NgramWeighting::Count => *count,
                        NgramWeighting::Weight => count.min(1.0) * weight,
                        NgramWeighting::Product => *count * weight,
                    };
                }
            }
            cx.set_elements(0, counts)
        })
    }
}
