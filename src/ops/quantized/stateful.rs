//! Kernels of layers with state, as TFLite Micro has them.

use std::borrow::Cow;

use super::fixed_point::Multiplier;
use super::tables::{Sigmoid, saturated};
use super::{Affine, Quantized};
use crate::dtype::DataType::{S8, S16};
use crate::op::{Ran, Run, RunError};
use crate::ops::support::{values, zeroed};
use crate::ops::{GateActivation, StatefulRecurrent, Svdf};
use crate::tensor::Tensor;

/// What goes into a gate's activation is Q3 in 16 bits, and what comes out is Q0.
const GATE_INPUT_BITS: i32 = 12;
const GATE_UNIT: f64 = 1.0 / 32768.0;

/// What a vector adds to each unit of a gate.
struct Term<'a> {
    weights: Cow<'a, [i8]>,
    zero: i32,
    multiplier: Multiplier,
    is_wide: bool,
}

impl Term<'_> {
    fn at(&self, unit: usize, vector: &[i32], bias: i64) -> i32 {
        let pairs = self.weights[unit * vector.len()..].iter().zip(vector);
        let products = pairs.map(|(&weight, &x)| i64::from(weight) * i64::from(x - self.zero));
        saturated(match bias.wrapping_add(products.sum()) {
            sum if self.is_wide => self.multiplier.apply_wide(sum),
            sum => self.multiplier.apply(sum as i32),
        })
    }
}

impl Quantized {
    pub(super) fn advance(&self, cx: &mut Run) -> Ran {
        match (self.core.downcast(), self.core.downcast()) {
            _ if cx.tensor(0)?.dtype().is_float() => {
                Err(RunError::Unsupported("floats with quantized weights".into()))
            }
            (Some(svdf), _) => self.svdf(cx, svdf),
            (_, layer) => self.lstm(cx, layer.ok_or(RunError::NoKernel)?),
        }
    }

    /// The kernel passes over the activation, which the result's range is taken to imply.
    fn svdf(&self, cx: &mut Run, svdf: &Svdf) -> Ran {
        let (input, state, output) = (self.input(0)?, self.input(Svdf::STATE)?, self.output()?);
        let multiplier = |from: Affine, weight: Affine, to: Affine| {
            Multiplier::new(from.wide_scale() * weight.wide_scale() / to.wide_scale())
        };
        let to_state = multiplier(input, self.input(1)?, state);
        let to_output = multiplier(state, self.input(2)?, output);
        // The zero point is added after the limit, so the sum may wrap around.
        let remember: fn(i32, i32) -> f64 = match cx.tensor(Svdf::STATE)?.dtype() {
            S8 => |x, zero| (x.clamp(-128, 127) as i8).wrapping_add(zero as i8).into(),
            S16 => |x, zero| (saturated(x) as i16).wrapping_add(zero as i16).into(),
            dtype => return Err(RunError::Unsupported(format!("a state of {dtype}"))),
        };
        let sums = svdf.advance(cx, [input.zero, state.zero].map(f64::from), &|sum| {
            remember(to_state.apply(sum as i64 as i32), state.zero)
        })?;
        let scaled = |sum: f64| to_output.apply(sum as i64 as i32).saturating_add(output.zero);
        self.give(cx, sums.into_iter().map(scaled).collect())
    }

    fn term<'a>(&self, cx: &Run<'a>, of: usize, weights: usize) -> Result<Term<'a>, RunError> {
        let (vector, weight) = (self.input(of)?, self.input(weights)?);
        let scale = libm::ldexp(vector.wide_scale() * weight.wide_scale(), GATE_INPUT_BITS);
        Ok(Term {
            weights: cx.tensor(weights)?.view()?,
            zero: vector.zero.clamp(i16::MIN.into(), i16::MAX.into()),
            multiplier: Multiplier::new(scale),
            is_wide: cx.tensor(0)?.dtype() == S16,
        })
    }

    /// Gates and memory have 16 bits.
    fn lstm(&self, cx: &mut Run, layer: &StatefulRecurrent) -> Ran {
        let (dtype, dtype_at) = (cx.tensor(0)?.dtype(), |at| cx.optional(at).map(Tensor::dtype));
        let (hidden_at, memory_at) = match (layer.states, &layer.activations[..]) {
            (&[hidden, memory], [_, GateActivation::Tanh, _])
                if matches!(dtype, S8 | S16)
                    && [hidden, memory].map(dtype_at) == [Some(dtype), Some(S16)] =>
            {
                (hidden, memory)
            }
            _ => return Err(RunError::Unsupported("these quantized operands".into())),
        };
        let mut gates: Vec<([Term; 2], Vec<i64>)> = Vec::new();
        for gate in layer.gates {
            let terms =
                [self.term(cx, 0, gate.weights)?, self.term(cx, hidden_at, gate.recurrence)?];
            gates.push((terms, cx.tensor(gate.bias)?.to_ints()?));
        }
        let size = gates[0].1.len();
        let limit: i32 = if dtype == S8 { i8::MAX.into() } else { i16::MAX.into() };
        let unit = Unit::new(self.input(hidden_at)?, self.input(memory_at)?, layer.memory_clip);

        let input = layer.sequence(cx)?;
        let &[steps, batch, features] = input.shape() else { return Err(RunError::Incomplete) };
        let input = values::<i32>(&input)?;
        let mut hidden = values::<i32>(cx.tensor(hidden_at)?)?.into_owned();
        let mut memory = values::<i32>(cx.tensor(memory_at)?)?.into_owned();
        let mut all = zeroed::<i32>(&[steps, batch, size])?;
        for (token, next) in all.chunks_mut(size.max(1)).enumerate() {
            let (input, at) = (&input[token * features..][..features], token % batch * size);
            let hidden = &mut hidden[at..][..size];
            for (index, (next, memory)) in next.iter_mut().zip(&mut memory[at..]).enumerate() {
                let sums: [i32; 4] = std::array::from_fn(|gate| {
                    let ([of_input, of_hidden], bias) = &gates[gate];
                    saturated(
                        of_input.at(index, input, bias[index]) + of_hidden.at(index, hidden, 0),
                    )
                });
                *next = unit.step(sums, memory).clamp(-limit - 1, limit);
            }
            hidden.copy_from_slice(next);
        }
        let all = Tensor::new([steps, batch, size], all)?;
        layer.finish(cx, all, &[hidden, memory].map(Tensor::vector))
    }
}

/// How one unit of an LSTM gets from the sums of its gates to its states.
struct Unit {
    of_gate: Sigmoid,
    of_memory: Sigmoid,
    to_memory: Multiplier,
    to_hidden: Multiplier,
    hidden_zero: i32,
    memory_clip: Option<i32>,
}

impl Unit {
    fn new(hidden: Affine, memory: Affine, clip: Option<f32>) -> Self {
        let product_on =
            |state: Affine| Multiplier::new(GATE_UNIT * GATE_UNIT / state.wide_scale());
        Self {
            of_gate: Sigmoid::with_fraction_bits(GATE_INPUT_BITS),
            of_memory: Sigmoid::with_fraction_bits(-libm::log2f(memory.scale).round() as i32),
            to_memory: product_on(memory),
            to_hidden: product_on(hidden),
            hidden_zero: hidden.zero,
            memory_clip: clip.map(|clip| ((f64::from(clip) / memory.wide_scale()) as i16).into()),
        }
    }

    /// Changes the memory, and gives the hidden state.
    fn step(&self, [input, output, forget, candidate]: [i32; 4], memory: &mut i32) -> i32 {
        let gated = |gate, x: i32, scale: Multiplier| scale.apply(self.of_gate.logistic(gate) * x);
        let kept = saturated(gated(forget, *memory, Multiplier::new(GATE_UNIT)));
        let added = saturated(gated(input, self.of_gate.tanh(candidate), self.to_memory));
        let sum = saturated(kept + added);
        *memory = self.memory_clip.map_or(sum, |clip| sum.min(clip).max(-clip));
        gated(output, self.of_memory.tanh(*memory), self.to_hidden).saturating_add(self.hidden_zero)
    }
}
