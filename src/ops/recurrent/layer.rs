//! A recurrent layer over whole sequences.

use super::cell::{Cell, GateActivation, Stepper};
use crate::dim::Dim;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Run, RunError, Typed};
use crate::ops::support::{
    Matrix, Real, expect_shape, give, known_of, multiply_add, values, with_real, zeroed,
};
use crate::tensor::Tensor;

const BIAS: usize = 3;
const LENGTHS: usize = 4;
const INITIAL_HIDDEN: usize = 5;
const INITIAL_MEMORY: usize = 6;
const PEEPHOLES: usize = 7;

/// The order in which a layer reads its sequence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Direction {
    /// From the first step to the last.
    #[default]
    Forward,
    /// From the last step to the first.
    Reverse,
    /// Both, each with weights of its own.
    Both,
}

impl Direction {
    /// The number of passes over the sequence.
    pub fn count(self) -> usize {
        if self == Self::Both { 2 } else { 1 }
    }
}

/// An RNN, GRU or LSTM layer.
///
/// The operands are the input, its weights and the recurrence weights. Optional ones follow: both
/// biases, each sample's length, the initial hidden state, the initial memory, and peepholes. The
/// results are the hidden state of each step, the last hidden state, and the last memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Recurrent {
    /// The kind of layer.
    pub cell: Cell,
    /// The order in which it reads.
    pub direction: Direction,
    /// The size of the state. The weights give it too.
    pub hidden_size: Option<usize>,
    /// The cell's activations, for one direction after the other.
    pub activations: Vec<GateActivation>,
    /// The bound on what a gate's activation is given.
    pub clip: Option<f32>,
    /// The bound on an LSTM's memory.
    pub memory_clip: Option<f32>,
    /// Whether the batch is the first axis of the input, the states and the results.
    pub batch_first: bool,
}

impl Recurrent {
    /// Exchanges the first two axes if the batch comes first.
    fn swapped(&self, tensor: &Tensor) -> Result<Tensor, RunError> {
        Ok(if self.batch_first { tensor.transposed([1, 0, 2])? } else { tensor.clone() })
    }

    fn compute<T: Real>(&self, cx: &mut Run) -> Ran {
        let input = self.swapped(cx.tensor(0)?)?;
        let &[steps, batch, features] = input.shape() else { return Err(RunError::Incomplete) };
        let (directions, size) = (self.direction.count(), cx.tensor(2)?.shape()[2]);
        let width = self.cell.gates() * size;
        let or_zeros = |tensor: Option<&Tensor>, shape: &[usize]| match tensor {
            Some(tensor) => values::<T>(tensor).map(|elements| elements.into_owned()),
            None => zeroed(shape),
        };
        let state = |position| {
            let given = cx.optional(position).map(|state| self.swapped(state)).transpose()?;
            Ok::<_, RunError>(or_zeros(given.as_ref(), &[directions, batch, size])?)
        };
        let (mut hidden, mut memory) = (state(INITIAL_HIDDEN)?, state(INITIAL_MEMORY)?);
        let bias = or_zeros(cx.optional(BIAS), &[directions, 2, width])?;
        let peepholes = or_zeros(cx.optional(PEEPHOLES), &[directions, 3, size])?;
        let (input, weights) = (values::<T>(&input)?, values::<T>(cx.tensor(1)?)?);
        let (recurrence, lengths) = (values::<T>(cx.tensor(2)?)?, lengths(cx, steps)?);

        let mut output = zeroed::<T>(&[steps, directions, batch, size])?;
        let activations = self.activations.chunks(self.cell.default_activations().len());
        for (pass, activations) in activations.enumerate().filter(|_| size > 0) {
            let (input_bias, recurrence_bias) = bias[pass * 2 * width..].split_at(width);
            let mut gates = zeroed::<T>(&[steps, batch, width])?;
            gates.chunks_mut(width).for_each(|row| row.copy_from_slice(input_bias));
            let weights = Matrix::nth(&weights, pass, width, features).transposed();
            multiply_add(Matrix::new(&input, steps * batch, features), weights, &mut gates, width);
            let stepper = Stepper {
                cell: self.cell,
                activations,
                clip: self.clip,
                memory_clip: self.memory_clip,
                recurrence: &recurrence[pass * width * size..],
                recurrence_bias,
                peepholes: &peepholes[pass * 3 * size..],
            };
            for sample in 0..batch {
                let at = (pass * batch + sample) * size;
                let (hidden, memory) = (&mut hidden[at..][..size], &mut memory[at..][..size]);
                let length = lengths.as_ref().map_or(steps, |lengths| lengths[sample]);
                let is_reversed = pass == 1 || self.direction == Direction::Reverse;
                for step in
                    (0..length).map(|step| if is_reversed { length - 1 - step } else { step })
                {
                    stepper.step(
                        &mut gates[(step * batch + sample) * width..][..width],
                        hidden,
                        memory,
                    );
                    output[step * directions * batch * size + at..][..size].copy_from_slice(hidden);
                }
                if length == 0 {
                    hidden.fill(T::ZERO);
                    memory.fill(T::ZERO);
                }
            }
        }

        let output = Tensor::new([steps, directions, batch, size], output)?;
        give(cx, 0, &if self.batch_first { output.transposed([2, 0, 1, 3])? } else { output })?;
        for (result, state) in [(1, hidden), (2, memory)] {
            give(cx, result, &self.swapped(&Tensor::new([directions, batch, size], state)?)?)?;
        }
        Ok(())
    }
}

/// The number of steps in each sample, if they are given.
fn lengths(cx: &Run, steps: usize) -> Result<Option<Vec<usize>>, RunError> {
    let Some(lengths) = cx.optional(LENGTHS) else { return Ok(None) };
    let checked = |length: i64| {
        let fault = || fault!(OperandValue, "has {steps} steps, but a sample of length {length}");
        usize::try_from(length).ok().filter(|&length| length <= steps).ok_or_else(fault)
    };
    Ok(Some(lengths.to_ints()?.into_iter().map(checked).collect::<Result<_, _>>()?))
}

impl Op for Recurrent {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let needed = self.cell.default_activations().len() * self.direction.count();
        if let found = self.activations.len()
            && found != needed
        {
            return Err(
                fault!(AttributeValue, "needs {needed} activations, but gets {found}").into()
            );
        }
        let [mut steps, mut batch, features] = cx.ranked(0)?;
        if self.batch_first {
            (steps, batch) = (batch, steps);
        }
        let size =
            known_of(&self.hidden_size.map_or(Dim::UNKNOWN, Dim::from), &cx.ranked::<3>(2)?[2]);
        let (passes, width) = (Dim::from(self.direction.count()), &size * self.cell.gates() as i64);
        expect_shape(cx, 1, "weights", &[passes.clone(), width.clone(), features])?;
        expect_shape(cx, 2, "recurrence weights", &[passes.clone(), width.clone(), size.clone()])?;
        expect_shape(cx, BIAS, "biases", &[passes.clone(), width * 2])?;
        expect_shape(cx, LENGTHS, "lengths", std::slice::from_ref(&batch))?;
        expect_shape(cx, PEEPHOLES, "peepholes", &[passes.clone(), &size * 3])?;

        let state = if self.batch_first { [batch, passes, size] } else { [passes, batch, size] };
        expect_shape(cx, INITIAL_HIDDEN, "initial state", &state)?;
        expect_shape(cx, INITIAL_MEMORY, "initial memory", &state)?;
        let mut all_states = state.to_vec();
        all_states.insert(self.batch_first.into(), steps);
        cx.set_shape(0, all_states)?;
        cx.set_shape(1, state.clone())?;
        cx.set_shape(2, state)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        with_real!(cx.tensor(0)?.dtype(), T => self.compute::<T>(cx))
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        let operands = node.operands();
        let count = |operand| Some(operands.shape(operand).ok()?.iter().product::<Dim>());
        let tokens: Dim = operands.shape(0).ok()?.iter().take(2).product();
        Some(tokens * (count(1)? + count(2)?))
    }
}
