//! Recurrent layers.

use super::classes::{FLOATS, and_bfloat};
use crate::attribute::AttributeKind::{Float, Floats, Int, Strings};
use crate::diag::Fault;
use crate::fault;
use crate::op::{Decode, Dialect, Entry};
use crate::ops::{Cell, Direction, GateActivation, Recurrent};

pub(super) fn add(ops: &mut Dialect) {
    let ports = "X: T, W: T, R: T, B?: T, sequence_lens?: s32, initial_h?: T -> Y?: T, Y_h?: T";
    ops.add("RNN", 7.., ports).with(layer).decode(|node| decode(node, Cell::Simple));
    ops.add("GRU", 7.., ports).with(layer).default("linear_before_reset", 0).decode(|node| {
        decode(node, Cell::Gru { linear_before_reset: node.get("linear_before_reset")? })
    });

    let ports = "X: T, W: T, R: T, B?: T, sequence_lens?: s32, initial_h?: T, initial_c?: T, P?: T \
                 -> Y?: T, Y_h?: T, Y_c?: T";
    ops.add("LSTM", 7.., ports)
        .with(layer)
        .default("input_forget", 0)
        .decode(|node| decode(node, Cell::Lstm { couples_gates: node.get("input_forget")? }));
}

fn layer(entry: Entry<'_>) -> Entry<'_> {
    entry
        .with(and_bfloat(FLOATS, 22))
        .optional("activation_alpha", Floats)
        .optional("activation_beta", Floats)
        .optional("activations", Strings)
        .optional("clip", Float)
        .default("direction", "forward")
        .optional("hidden_size", Int)
        .default("layout", 0)
        .during(14..)
}

fn decode(node: &Decode, cell: Cell) -> Result<Recurrent, Fault> {
    let directions = [
        ("forward", Direction::Forward),
        ("reverse", Direction::Reverse),
        ("bidirectional", Direction::Both),
    ];
    let direction = node.choice("direction", &directions)?;
    let mut activations = decode_activations(node)?;
    if activations.is_empty() {
        activations = cell.default_activations().repeat(direction.count());
    }
    // The specification's own default for RNN lists two, even for one direction.
    if cell == Cell::Simple && activations.len() == 2 {
        activations.truncate(direction.count());
    }
    Ok(Recurrent {
        cell,
        direction,
        hidden_size: node.optional("hidden_size")?,
        activations,
        clip: node.optional("clip")?,
        memory_clip: None,
        batch_first: node.get("layout")?,
    })
}

/// Each activation takes the next alpha and beta only if it uses them.
fn decode_activations(node: &Decode) -> Result<Vec<GateActivation>, Fault> {
    let numbers = |name| {
        let mut rest = node.optional::<&[f32]>(name)?.unwrap_or_default().iter().copied();
        Ok::<_, Fault>(move |default: f32| rest.next().unwrap_or(default))
    };
    let (mut alpha, mut beta) = (numbers("activation_alpha")?, numbers("activation_beta")?);
    let activation = |name: &str| {
        Ok(match name.to_ascii_lowercase().as_str() {
            "relu" => GateActivation::Relu,
            "tanh" => GateActivation::Tanh,
            "sigmoid" => GateActivation::Sigmoid,
            "affine" => GateActivation::Affine(alpha(1.0), beta(0.0)),
            "leakyrelu" => GateActivation::LeakyRelu(alpha(0.01)),
            "thresholdedrelu" => GateActivation::ThresholdedRelu(alpha(1.0)),
            "scaledtanh" => GateActivation::ScaledTanh(alpha(1.0), beta(1.0)),
            "hardsigmoid" => GateActivation::HardSigmoid(alpha(0.2), beta(0.5)),
            "elu" => GateActivation::Elu(alpha(1.0)),
            "softsign" => GateActivation::Softsign,
            "softplus" => GateActivation::Softplus,
            _ => return Err(fault!(AttributeValue, "knows no activation {name:?}")),
        })
    };
    let names: Vec<&str> = node.optional("activations")?.unwrap_or_default();
    names.into_iter().map(activation).collect()
}
