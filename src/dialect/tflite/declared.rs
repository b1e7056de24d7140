//! Ops that hold state or run subgraphs. Their operands are counted, their results are taken as
//! declared, and they keep their places.

use super::define::{define, plain};
use crate::op::Dialect;
use crate::ops::Declared;

const LSTM: &str = "input: R, weights_and_state*: any -> outputs+: any";
const RNN: &str = "input: R, weights: W, recurrent_weights: W, bias: B, state: N -> output: R";

const OPS: [(&str, &str); 11] = [
    ("IF", "condition: bool, inputs*: any -> outputs*: any"),
    ("WHILE", "inputs*: any -> outputs*: any"),
    ("CALL_ONCE", "->"),
    ("VAR_HANDLE", "-> resource: any"),
    ("READ_VARIABLE", "resource: any -> value: T"),
    ("ASSIGN_VARIABLE", "resource: any, value: T ->"),
    ("SVDF", "input: R, feature_weights: W, time_weights: M, bias?: B, state: N -> output: R"),
    ("LSTM", LSTM),
    ("UNIDIRECTIONAL_SEQUENCE_LSTM", LSTM),
    ("RNN", RNN),
    ("UNIDIRECTIONAL_SEQUENCE_RNN", RNN),
];

pub(super) fn add(ops: &mut Dialect) {
    for (name, ports) in OPS {
        define(ops, name, ports, |node| plain(Declared::of(node)));
    }
}
