//! Ops that hold state or run subgraphs.

use std::sync::Arc;

use itertools::chain;

use super::define::{Decoded, activation, define, is_narrow, plain, scaled};
use crate::op::{Decode, Dialect, Op};
use crate::ops::{
    Arithmetic, Cell, Declared, Gate, GateActivation, Link, Linked, StatefulRecurrent, Svdf,
};

const LSTM: &str = "input: R, weights_and_state*: any -> outputs+: any";
const RNN: &str = "input: R, weights: W, recurrent_weights: W, bias: B, state: N -> output: R";

const RNN_GATES: [Gate; 1] = [Gate { weights: 1, recurrence: 2, bias: 3 }];
/// A file has them in the order input, forget, cell, output.
const LSTM_GATES: [Gate; 4] = [lstm_gate(0), lstm_gate(3), lstm_gate(1), lstm_gate(2)];

const fn lstm_gate(index: usize) -> Gate {
    Gate { weights: 1 + index, recurrence: 5 + index, bias: 12 + index }
}

pub(super) fn add(ops: &mut Dialect) {
    add_links(ops);
    let ports = "input: R, feature_weights: W, time_weights: M, bias?: B, state: N -> output: R";
    define(ops, "SVDF", ports, |node| {
        layer(node, Svdf { rank: node.positive("rank")?, activation: activation(node)? })
    });
    for name in ["LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM"] {
        let cell = Cell::Lstm { couples_gates: false };
        define(ops, name, LSTM, move |node| recurrent(node, cell, &LSTM_GATES, &[18, 19]));
    }
    for name in ["RNN", "UNIDIRECTIONAL_SEQUENCE_RNN"] {
        define(ops, name, RNN, |node| recurrent(node, Cell::Simple, &RNN_GATES, &[4]));
    }
}

fn add_links(ops: &mut Dialect) {
    let linked = |node: &Decode, link| plain(Linked { link, declared: Declared::of(node) });
    define(ops, "IF", "condition: bool, inputs*: any -> outputs*: any", move |node| {
        linked(node, Link::If([node.get("then_subgraph_index")?, node.get("else_subgraph_index")?]))
    });
    define(ops, "WHILE", "inputs*: any -> outputs*: any", move |node| {
        let graphs = [node.get("cond_subgraph_index")?, node.get("body_subgraph_index")?];
        linked(node, Link::While(graphs))
    });
    define(ops, "CALL_ONCE", "->", move |node| {
        linked(node, Link::Once(node.get("init_subgraph_index")?))
    });
    define(ops, "VAR_HANDLE", "-> resource: any", move |node| {
        let text = |name| node.optional::<&str>(name).map(Option::unwrap_or_default);
        linked(node, Link::Handle(format!("{:?}", [text("container")?, text("shared_name")?])))
    });
    define(ops, "READ_VARIABLE", "resource: any -> value: T", move |node| linked(node, Link::Read));
    define(ops, "ASSIGN_VARIABLE", "resource: any, value: T ->", move |node| {
        linked(node, Link::Assign)
    });
}

/// A layer applies its activation itself.
fn layer(node: &Decode, core: impl Op) -> Decoded {
    match node.present().any(|position| node.ty(position).is_ok_and(is_narrow)) {
        true => plain(scaled(node, Arc::new(core), Arithmetic::Stateful)),
        false => plain(core),
    }
}

/// An LSTM that lacks a gate, or has peepholes, a projection or layer norms, has no rule.
fn recurrent(
    node: &Decode,
    cell: Cell,
    gates: &'static [Gate],
    states: &'static [usize],
) -> Decoded {
    let of_gates = gates.iter().flat_map(|gate| [gate.weights, gate.recurrence, gate.bias]);
    let mut expected: Vec<usize> = chain!([0], of_gates, states.iter().copied()).collect();
    expected.sort_unstable();
    let is_set = |name| node.optional(name).map(|flag| flag == Some(true));
    let is_usual = node.present().eq(expected) && !is_set("diagonal_recurrent_tensors")?;
    let activation = match node.get("fused_activation_function")? {
        "TANH" => Some(GateActivation::Tanh),
        "RELU" => Some(GateActivation::Relu),
        "NONE" if cell == Cell::Simple => Some(GateActivation::Affine(1.0, 0.0)),
        _ => None,
    };
    let Some(activation) = activation.filter(|_| is_usual && node.result_count() == 1) else {
        return plain(Declared::of(node));
    };
    let activations = match cell {
        Cell::Simple => vec![activation],
        _ => vec![GateActivation::Sigmoid, activation, activation],
    };
    let memory_clip = node.optional("cell_clip")?.filter(|&clip: &f32| clip > 0.0);
    let batch_first = !is_set("time_major")?;
    layer(node, StatefulRecurrent { cell, gates, states, activations, memory_clip, batch_first })
}
