//! Putting a plan into a TFLite model, and what its firmware must then provide.

use itertools::Itertools;

use super::CompileError;
use crate::format::{Format, tflite};
use crate::infer::{Bindings, infer};
use crate::ir::{Graph, Module, OpName};
use crate::plan::tflm::{Stock, persistent_bytes};
use crate::plan::{self, Plan};

/// What a program needs to run a compiled model on TFLite Micro.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Firmware {
    /// The ops to register, in order of their names.
    pub ops: Vec<OpName>,
    /// Whose plan the model holds.
    pub placement: Placement,
    /// The bytes of activations and scratch buffers.
    pub activation_bytes: u64,
    /// The same for the source, when the runtime plans it.
    pub stock_activation_bytes: u64,
    /// An estimate of the whole arena, with the runtime's own data.
    pub estimated_arena_bytes: u64,
}

/// Who decides where the tensors of a compiled TFLite model lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// The plan that was made for it.
    Planned,
    /// The runtime, because scratch buffers might have made the planned arena the larger one.
    Runtime,
    /// The plan that the source came with, which a custom op may depend on.
    Kept,
}

/// Whether a plan for these options goes into the model's file.
pub(super) fn is_wanted(module: &Module, options: &plan::Options) -> bool {
    options.target.stored_in_model && Format::native_to(module) != Format::Onnx
}

/// How the runtime would lay out `source` with these sizes.
pub(super) fn stock_layout(source: &Module, sizes: &Bindings) -> Result<Stock, CompileError> {
    let mut source = source.clone();
    sizes.apply(&mut source)?;
    infer(&mut source);
    Ok(Stock::of(&source))
}

/// Stores `plan` in `module`, unless that could need more memory than `stock` or break a custom op.
pub(super) fn store(
    module: &mut Module,
    plan: &Plan,
    stock: &Stock,
    options: &plan::Options,
) -> Result<Firmware, CompileError> {
    let (placement, activation_bytes) = if let Some(bytes) = tflite::built_in_plan_bytes(module) {
        (Placement::Kept, bytes)
    } else if stock.is_matched_by(module, plan) || !options.kept_inputs.is_empty() {
        let mut offsets = vec![None; module.value_bound()];
        plan.places().for_each(|(value, bytes)| offsets[value.index()] = Some(bytes.start as u64));
        tflite::store_plan(module, &|value| offsets[value.id().index()])?;
        (Placement::Planned, plan.arena_bytes())
    } else {
        tflite::store_plan(module, &|_| None)?;
        (Placement::Runtime, Stock::of(module).head_bytes)
    };
    let ops = module.roots().flat_map(Graph::nodes).map(|node| node.op_name()).unique();
    Ok(Firmware {
        ops: ops.sorted_by_key(|op| &op.name).cloned().collect(),
        placement,
        activation_bytes,
        stock_activation_bytes: stock.head_bytes,
        estimated_arena_bytes: activation_bytes + persistent_bytes(module),
    })
}
