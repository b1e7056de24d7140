//! One step of a recurrent layer.

use crate::ops::support::{Matrix, Real, multiply_add};

/// The kind of a recurrent layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cell {
    /// One gate.
    Simple,
    /// A gated recurrent unit, with gates in the order update, reset, hidden.
    Gru {
        /// Whether the reset gate applies after the recurrence weights.
        linear_before_reset: bool,
    },
    /// Long short-term memory, with gates in the order input, output, forget, cell.
    Lstm {
        /// Whether the forget gate is 1 less the input gate.
        couples_gates: bool,
    },
}

impl Cell {
    /// The number of gates.
    pub fn gates(self) -> usize {
        match self {
            Self::Simple => 1,
            Self::Gru { .. } => 3,
            Self::Lstm { .. } => 4,
        }
    }

    /// The activations of one direction, unless others are chosen.
    pub fn default_activations(self) -> &'static [GateActivation] {
        use GateActivation::{Sigmoid, Tanh};
        match self {
            Self::Simple => &[Tanh],
            Self::Gru { .. } => &[Sigmoid, Tanh],
            Self::Lstm { .. } => &[Sigmoid, Tanh, Tanh],
        }
    }
}

/// The function that a gate applies. Its numbers are `alpha`, and then `beta`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GateActivation {
    /// `max(x, 0)`.
    Relu,
    /// `tanh(x)`.
    Tanh,
    /// `1 / (1 + exp(-x))`.
    Sigmoid,
    /// `alpha · x + beta`.
    Affine(f32, f32),
    /// `alpha · x` below 0, and else `x`.
    LeakyRelu(f32),
    /// `x` above `alpha`, and else 0.
    ThresholdedRelu(f32),
    /// `alpha · tanh(beta · x)`.
    ScaledTanh(f32, f32),
    /// `alpha · x + beta`, kept between 0 and 1.
    HardSigmoid(f32, f32),
    /// `alpha · (exp(x) - 1)` below 0, and else `x`.
    Elu(f32),
    /// `x / (1 + |x|)`.
    Softsign,
    /// `ln(1 + exp(x))`.
    Softplus,
}

impl GateActivation {
    fn apply<T: Real>(self, x: T) -> T {
        let real = T::from_single;
        match self {
            Self::Relu => x.greater(T::ZERO),
            Self::Tanh => x.tanh(),
            Self::Sigmoid => (T::ONE + (-x).exp()).recip(),
            Self::Affine(alpha, beta) => real(alpha) * x + real(beta),
            Self::LeakyRelu(alpha) if x < T::ZERO => real(alpha) * x,
            Self::Elu(alpha) if x < T::ZERO => real(alpha) * x.exp_m1(),
            Self::ThresholdedRelu(alpha) if x <= real(alpha) => T::ZERO,
            Self::LeakyRelu(_) | Self::Elu(_) | Self::ThresholdedRelu(_) => x,
            Self::ScaledTanh(alpha, beta) => real(alpha) * (real(beta) * x).tanh(),
            Self::HardSigmoid(alpha, beta) => {
                Self::Affine(alpha, beta).apply(x).greater(T::ZERO).lesser(T::ONE)
            }
            Self::Softsign => x / (T::ONE + x.abs()),
            Self::Softplus => x.greater(T::ZERO) + (-x.abs()).exp().ln_1p(),
        }
    }
}

/// What one direction of a layer needs for a step.
pub(super) struct Stepper<'a, T> {
    pub cell: Cell,
    pub activations: &'a [GateActivation],
    pub clip: Option<f32>,
    pub memory_clip: Option<f32>,
    /// A square matrix for each gate.
    pub recurrence: &'a [T],
    pub recurrence_bias: &'a [T],
    /// The weights of the memory in the input, output and forget gates.
    pub peepholes: &'a [T],
}

impl<T: Real> Stepper<'_, T> {
    /// Advances one sample's states. `gates` holds what its input adds to each gate.
    pub fn step(&self, gates: &mut [T], hidden: &mut [T], memory: &mut [T]) {
        match self.cell {
            Cell::Simple => {
                self.add_recurrence(0, hidden, gates);
                hidden
                    .iter_mut()
                    .zip(gates)
                    .for_each(|(state, gate)| *state = self.activate(0, *gate));
            }
            Cell::Gru { linear_before_reset } => self.step_gru(gates, hidden, linear_before_reset),
            Cell::Lstm { couples_gates } => self.step_lstm(gates, hidden, memory, couples_gates),
        }
    }

    fn activate(&self, activation: usize, value: T) -> T {
        let bound = self.clip.map_or(T::HIGHEST, T::from_single);
        self.activations[activation].apply(value.greater(-bound).lesser(bound))
    }

    /// Adds what `state` gives to `sums`, which are the gates from `first_gate` on.
    fn add_recurrence(&self, first_gate: usize, state: &[T], sums: &mut [T]) {
        let (size, count) = (state.len(), sums.len());
        let weights = Matrix::new(&self.recurrence[first_gate * size * size..], count, size);
        multiply_add(Matrix::new(state, 1, size), weights.transposed(), sums, count);
        let bias = &self.recurrence_bias[first_gate * size..];
        sums.iter_mut().zip(bias).for_each(|(sum, &bias)| *sum += bias);
    }

    fn step_gru(&self, gates: &mut [T], hidden: &mut [T], linear_before_reset: bool) {
        let size = hidden.len();
        let (switches, candidate) = gates.split_at_mut(2 * size);
        self.add_recurrence(0, hidden, switches);
        switches.iter_mut().for_each(|gate| *gate = self.activate(0, *gate));
        let (update, reset) = switches.split_at_mut(size);
        if linear_before_reset {
            let mut recurrent = vec![T::ZERO; size];
            self.add_recurrence(2, hidden, &mut recurrent);
            (0..size).for_each(|unit| candidate[unit] += reset[unit] * recurrent[unit]);
        } else {
            (0..size).for_each(|unit| reset[unit] *= hidden[unit]);
            self.add_recurrence(2, reset, candidate);
        }
        for ((state, &mut kept), &mut candidate) in hidden.iter_mut().zip(update).zip(candidate) {
            *state = (T::ONE - kept) * self.activate(1, candidate) + kept * *state;
        }
    }

    fn step_lstm(&self, gates: &mut [T], hidden: &mut [T], memory: &mut [T], couples_gates: bool) {
        let size = hidden.len();
        self.add_recurrence(0, hidden, gates);
        for (unit, (state, memory)) in hidden.iter_mut().zip(memory).enumerate() {
            let gate = |index: usize, memory: T| {
                let at = index * size + unit;
                self.activate(0, gates[at] + self.peepholes[at] * memory)
            };
            let input = gate(0, *memory);
            let kept = if couples_gates { T::ONE - input } else { gate(2, *memory) };
            *memory = kept * *memory + input * self.activate(1, gates[3 * size + unit]);
            if let Some(bound) = self.memory_clip.map(T::from_single) {
                *memory = memory.greater(-bound).lesser(bound);
            }
            *state = gate(1, *memory) * self.activations[2].apply(*memory);
        }
    }
}
