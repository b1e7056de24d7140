//! Attention that keeps a matrix for each head in place of past keys and values.

use super::heads::{HeadDims, expect_equal};
use crate::dim::Dim;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Run, RunError, Typed};
use crate::ops::support::{Matrix, expect_shape, multiply_add, optional_values, values, zeroed};

const STATE: usize = 3;
const DECAY: usize = 4;
const RATE: usize = 5;

/// For each token, adds the outer product of key and value to a state, which the query then reads.
///
/// Q, K and V are `[batch, length, heads · size]`. Optional operands follow: the state, the
/// logarithm of its decay, and the rate of the delta rule, by which a value first loses what the
/// state already holds for its key. Further results are the last state, and the state at each step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LinearAttention {
    /// The heads of the queries.
    pub q_heads: usize,
    /// The heads of the keys.
    pub k_heads: usize,
    /// The heads of the values, and so of the state.
    pub v_heads: usize,
    /// The factor of the result. By default, the inverse root of the keys' head size.
    pub scale: Option<f32>,
}

impl LinearAttention {
    fn output_heads(&self) -> usize {
        self.q_heads.max(self.v_heads)
    }

    /// Checks an operand that has one of `widths` numbers for each token.
    fn expect_per_token(
        cx: &Infer,
        operand: usize,
        name: &str,
        query: &HeadDims,
        widths: [Dim; 2],
    ) -> Inferred {
        let [_, _, width] = cx.ranked(operand)?;
        let [narrow, wide] = widths;
        let width = if width.differs_unless_empty(&narrow) { wide } else { width };
        Ok(expect_shape(cx, operand, name, &[query.batch.clone(), query.length.clone(), width])?)
    }
}

/// Adds `row × state` to `sums`.
fn read_state(row: &[f32], state: &[f32], sums: &mut [f32]) {
    let (rows, columns) = (row.len(), sums.len());
    multiply_add(Matrix::new(row, 1, rows), Matrix::new(state, rows, columns), sums, columns);
}

/// Advances a state by one token. `decay` holds one number, or one for each element of the key.
fn update(state: &mut [f32], key: &[f32], value: &[f32], decay: Option<&[f32]>, rate: Option<f32>) {
    for (row, decay) in state.chunks_mut(value.len()).zip(decay.unwrap_or_default().iter().cycle())
    {
        let kept = decay.exp();
        row.iter_mut().for_each(|element| *element *= kept);
    }
    let mut written = value.to_vec();
    if let Some(rate) = rate {
        written.fill(0.0);
        read_state(key, state, &mut written);
        written.iter_mut().zip(value).for_each(|(held, value)| *held = rate * (value - *held));
    }
    for (row, key) in state.chunks_mut(value.len()).zip(key) {
        row.iter_mut().zip(&written).for_each(|(element, value)| *element += key * value);
    }
}

impl Op for LinearAttention {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let state_dtype = cx.dtype(if cx.has(STATE) { STATE } else { 0 }).ok();
        (1..3).for_each(|result| cx.set_dtype(result, state_dtype));
        let Self { q_heads, k_heads, v_heads, .. } = *self;
        let shares_queries = v_heads == k_heads && q_heads.is_multiple_of(k_heads);
        let shares_keys = q_heads == k_heads && v_heads.is_multiple_of(k_heads);
        if !shares_queries && !shares_keys {
            let fault = fault!(
                AttributeValue,
                "cannot group {q_heads}, {k_heads} and {v_heads} heads of queries, keys and values"
            );
            return Err(fault.into());
        }
        let read = |operand, heads| {
            cx.ranked::<3>(operand)?;
            HeadDims::read(cx, operand, Some(heads))
        };
        let (query, key, value) = (read(0, q_heads)?, read(1, k_heads)?, read(2, v_heads)?);
        expect_equal("head sizes", (0, &query.size), (1, &key.size))?;
        for (operand, dims) in [(1, &key), (2, &value)] {
            expect_equal("batch sizes", (0, &query.batch), (operand, &dims.batch))?;
            expect_equal("sequence lengths", (0, &query.length), (operand, &dims.length))?;
        }
        let heads = Dim::from(v_heads);
        Self::expect_per_token(cx, DECAY, "decay", &query, [heads.clone(), &heads * &key.size])?;
        Self::expect_per_token(cx, RATE, "rate", &query, [Dim::ONE, heads.clone()])?;
        let mut state = vec![query.batch.clone(), heads, key.size, value.size.clone()];
        expect_shape(cx, STATE, "state", &state)?;
        cx.set_shape(1, state.as_slice())?;
        state.insert(1, query.length.clone());
        cx.set_shape(2, state)?;
        cx.set_shape(
            0,
            HeadDims { heads: self.output_heads().into(), size: value.size, ..query }.merged(),
        )
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (state_shape, length) = (cx.result_shape(1)?, cx.tensor(0)?.shape()[1]);
        let [batch, heads, key_size, value_size] = state_shape[..] else {
            return Err(RunError::Incomplete);
        };
        let operand = |position| Ok::<_, RunError>(values::<f32>(cx.tensor(position)?)?);
        let (queries, keys, new_values) = (operand(0)?, operand(1)?, operand(2)?);
        let (decays, rates) =
            (optional_values::<f32>(cx, DECAY)?, optional_values::<f32>(cx, RATE)?);
        let mut states = match optional_values::<f32>(cx, STATE)? {
            Some(given) => given.into_owned(),
            None => zeroed(&state_shape)?,
        };
        let keeps_history = cx.result_count() > 2;
        let mut history = if keeps_history { zeroed(&cx.result_shape(2)?)? } else { Vec::new() };
        let mut output = zeroed::<f32>(&cx.result_shape(0)?)?;
        let scale = self.scale.unwrap_or((key_size as f32).sqrt().recip());
        let (state_len, readers) = (key_size * value_size, self.output_heads() / heads);

        for (index, state) in states.chunks_mut(state_len.max(1)).enumerate() {
            for token in (0..length).map(|step| index / heads * length + step) {
                // Counts the state's heads through all tokens. Shared heads divide it.
                let (at, count) = (token * heads + index % heads, batch * length * heads);
                let key = &keys[at / (heads / self.k_heads) * key_size..][..key_size];
                let decay = decays
                    .as_ref()
                    .map(|all| &all[at * (all.len() / count)..][..all.len() / count]);
                let rate = rates.as_ref().map(|all| all[at / (count / all.len())]);
                update(state, key, &new_values[at * value_size..][..value_size], decay, rate);
                if keeps_history {
                    history[at * state_len..][..state_len].copy_from_slice(state);
                }
                for reader in at * readers..(at + 1) * readers {
                    let query =
                        &queries[reader / (self.output_heads() / self.q_heads) * key_size..];
                    read_state(
                        &query[..key_size],
                        state,
                        &mut output[reader * value_size..][..value_size],
                    );
                }
            }
        }
        output.iter_mut().for_each(|sum| *sum *= scale);
        cx.set_elements(0, output)?;
        cx.set_elements(1, states)?;
        cx.set_elements(2, history)
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        let state: Dim = node.result_shape(1)?.iter().product();
        let passes =
            self.output_heads() / self.v_heads + 1 + usize::from(node.operands().has(RATE));
        Some(state * node.result_shape(0)?.get(1)? * Dim::from(passes))
    }
}
