//! An estimate of the arena's tail, for the reference kernels on a 64-bit host. With 32-bit
//! pointers it is smaller, and optimized kernels add data of their own.

use super::aligned;
use crate::ir::{Graph, Module, Node, Value};

/// The allocator and the planner.
const INTERPRETER_BYTES: u64 = 512;
/// An operator's node and registration.
const NODE_BYTES: u64 = 64;
/// Every tensor's record, and the fuller one of an input or an output.
const TENSOR_BYTES: u64 = 24;
const INTERFACE_BYTES: u64 = 112;
/// About what a slice or a pad takes, with its result and a constant.
pub(crate) const MOVER_BYTES: u64 = NODE_BYTES + 32 + 2 * TENSOR_BYTES;

/// What the runtime keeps for one operator, without its tensors.
pub fn operator_bytes(node: Node) -> u64 {
    let channels = node.result(0).and_then(|result| result.shape()?.last()?.as_usize());
    bytes_with_channels(node, channels.unwrap_or(0))
}

/// What it keeps for an operator like `node` with other `channels`, with its result and this many
/// constants of its own.
pub(crate) fn piece_bytes(node: Node, channels: usize, constants: usize) -> u64 {
    bytes_with_channels(node, channels) + (1 + constants as u64) * TENSOR_BYTES
}

fn bytes_with_channels(node: Node, channels: usize) -> u64 {
    let weight_scales =
        node.operand(1).and_then(|weight| Some(weight.ty().quantization()?.scales.len()));
    // A multiplier and a shift for each channel.
    let per_channel = 2 * aligned((channels as u64).saturating_mul(4));
    let own = match node.op_name().name.as_str() {
        "CONV_2D" | "DEPTHWISE_CONV_2D" | "TRANSPOSE_CONV" => 112 + per_channel,
        "FULLY_CONNECTED" if weight_scales > Some(1) => 96 + per_channel,
        "FULLY_CONNECTED" | "SOFTMAX" => 112,
        "UNIDIRECTIONAL_SEQUENCE_LSTM" => 720,
        "STRIDED_SLICE" | "CONCATENATION" => 112,
        "AVERAGE_POOL_2D" | "MAX_POOL_2D" | "ADD" | "SUB" => 80,
        "SLICE" | "TRANSPOSE" | "SPLIT" | "SPLIT_V" => 0,
        "RESHAPE" | "MUL" => 48,
        _ => 64,
    };
    NODE_BYTES + own
}

/// What the runtime keeps for one tensor, constant or not.
pub fn tensor_bytes(value: Value) -> u64 {
    // An accelerator's working memory is state to the IR, but lies in the plan.
    let is_state = value.is_variable() && value.metadata().read("is_variable") != Some(false);
    let state = value.ty().byte_count().filter(|_| is_state).map_or(0, aligned);
    let is_interface = value.is_input() || value.is_output();
    TENSOR_BYTES + state + if is_interface { INTERFACE_BYTES } else { 0 }
}

/// An estimate of all that the arena of an inferred module holds beside its plan.
pub fn persistent_bytes(module: &Module) -> u64 {
    let operators = module.roots().flat_map(Graph::nodes).map(operator_bytes);
    let tensors = module.roots().flat_map(Graph::values).map(tensor_bytes);
    INTERPRETER_BYTES + operators.chain(tensors).sum::<u64>()
}
