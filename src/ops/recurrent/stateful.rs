//! A recurrent layer that goes on where its last run ended.

use itertools::{Itertools, chain};

use super::{Cell, Direction, GateActivation, Recurrent};
use crate::dim::Dim;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Run, RunError, Typed, evaluate};
use crate::ops::support::expect_shape;
use crate::tensor::Tensor;
use crate::types::Datum;

/// The positions of one gate's operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gate {
    /// The weights of the input.
    pub weights: usize,
    /// The weights of the hidden state.
    pub recurrence: usize,
    /// The bias.
    pub bias: usize,
}

/// A [`Recurrent`] layer with operands for each gate, which changes its states where they lie. It
/// gives the hidden state of each step. An input of rank 2 is a single step.
#[derive(Clone, Debug, PartialEq)]
pub struct StatefulRecurrent {
    /// The kind of layer.
    pub cell: Cell,
    /// The gates, in the cell's order.
    pub gates: &'static [Gate],
    /// The positions of the hidden state and of any memory.
    pub states: &'static [usize],
    /// The cell's activations.
    pub activations: Vec<GateActivation>,
    /// The bound on an LSTM's memory.
    pub memory_clip: Option<f32>,
    /// Whether the batch comes before the steps.
    pub batch_first: bool,
}

impl StatefulRecurrent {
    /// The first operand as `[steps, batch, features]`.
    pub(crate) fn sequence(&self, cx: &Run) -> Result<Tensor, RunError> {
        let input = cx.tensor(0)?;
        Ok(match *input.shape() {
            [batch, features] => input.reshaped([1, batch, features])?,
            _ if self.batch_first => input.transposed([1, 0, 2])?,
            _ => input.clone(),
        })
    }

    /// Gives the hidden states of all steps, as `[steps, batch, size]`, and keeps the `last` states.
    pub(crate) fn finish(&self, cx: &mut Run, all: Tensor, last: &[Tensor]) -> Ran {
        for (&position, new) in self.states.iter().zip(last) {
            let old = cx.tensor(position)?;
            cx.change(position, new.reshaped(old.shape())?.cast(old.dtype())?)?;
        }
        let all = if self.batch_first { all.transposed([1, 0, 2])? } else { all };
        cx.set(0, all.reshaped(cx.result_shape(0)?)?.cast(cx.result_dtype(0)?)?)
    }

    /// One operand of every gate, joined, below an axis for the one direction.
    fn stacked(&self, cx: &Run, part: fn(&Gate) -> usize) -> Result<Tensor, RunError> {
        let parts: Vec<_> = self.gates.iter().map(|gate| cx.tensor(part(gate))).try_collect()?;
        let joined = Tensor::concat(&parts, 0)?;
        Ok(joined.reshaped([&[1], joined.shape()].concat())?)
    }
}

impl Op for StatefulRecurrent {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let mut shape = cx.shape(0)?.to_vec();
        let (batch, features) = match &shape[..] {
            [batch, _, features] if self.batch_first => (batch, features),
            [batch, features] | [_, batch, features] => (batch, features),
            _ => return Err(fault!(Rank, "needs an input of rank 2 or 3").operand(0).into()),
        };
        let [size, _] = cx.ranked(self.gates[0].weights)?;
        for gate in self.gates {
            expect_shape(cx, gate.weights, "weights", &[size.clone(), features.clone()])?;
            expect_shape(cx, gate.recurrence, "recurrence weights", &[size.clone(), size.clone()])?;
            expect_shape(cx, gate.bias, "bias", std::slice::from_ref(&size))?;
        }
        for &state in self.states {
            let needed = batch * &size;
            if let Ok(found) = cx.shape(state).map(|shape| shape.iter().product::<Dim>())
                && found.differs_unless_empty(&needed)
            {
                let fault =
                    fault!(ElementCount, "needs {needed} elements of state, but gets {found}");
                return Err(fault.operand(state).into());
            }
        }
        shape.pop();
        shape.push(size);
        cx.set_shape(0, shape)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let input = self.sequence(cx)?;
        let (steps, batch) = (input.shape()[0], input.shape()[1]);
        let size = cx.tensor(self.gates[0].weights)?.shape()[0];
        let bias = self.stacked(cx, |gate| gate.bias)?;
        let mut operands = vec![
            Some(input),
            Some(self.stacked(cx, |gate| gate.weights)?),
            Some(self.stacked(cx, |gate| gate.recurrence)?),
            Some(Tensor::concat(&[&bias, &Tensor::zeros(bias.dtype(), bias.shape())?], 1)?),
            None,
        ];
        for &state in self.states {
            operands.push(Some(cx.tensor(state)?.reshaped([1, batch, size])?));
        }
        let layer = Recurrent {
            cell: self.cell,
            direction: Direction::Forward,
            hidden_size: None,
            activations: self.activations.clone(),
            clip: None,
            memory_clip: self.memory_clip,
            batch_first: false,
        };
        let operands = operands.into_iter().map(|tensor| tensor.map(Datum::from)).collect_vec();
        let results =
            evaluate(&layer, &operands.iter().map(Option::as_ref).collect_vec(), 3, None)?;
        let results = results.iter().flatten().filter_map(Datum::as_tensor).cloned().collect_vec();
        let (all, last) = results.split_first().ok_or(RunError::Incomplete)?;
        self.finish(cx, all.reshaped([steps, batch, size])?, last)
    }

    fn changed_operands(&self) -> &[usize] {
        self.states
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        let (size, tokens) = node.result_shape(0)?.split_last()?;
        let width = node.operands().shape(0).ok()?.last()? + size;
        Some(chain(tokens, [size, &width]).product::<Dim>() * self.gates.len() as i64)
    }
}
