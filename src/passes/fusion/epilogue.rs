//! Doing an activation in the node before it, where the dialect has a way to say that.

use std::sync::Arc;

use crate::dtype::DataType;
use crate::ir::{Node, Value};
use crate::op::Op;
use crate::ops::{Activation, Binary, Conv, Fused, Gemm, Pool, Quantized};
use crate::rewrite::{Patch, Rewrite, Rules};

pub fn epilogues() -> Rules {
    Rules::new(
        "fuse-epilogues",
        "Folds a ReLU into the node before it, where that has a fused activation.",
    )
    .on_any(fuse_activation)
}

/// The ops for which every runtime applies a fused activation.
fn takes_activation(op: &dyn Op) -> bool {
    op.downcast::<Conv>().is_some()
        || op.downcast::<Gemm>().is_some()
        || op.downcast::<Pool>().is_some()
        || matches!(op.downcast(), Some(Binary::Add | Binary::Sub | Binary::Mul))
}

fn fuse_activation(node: Node, patch: &mut Patch) -> Rewrite {
    let activation = Activation::of(node.op()?.unwrapped())?;
    let (inner, result) = (node.operand(0)?, node.result(0)?);
    let producer = inner.node()?;
    let op = producer.shared_op().filter(|op| takes_activation(op.unwrapped()))?;
    let fused: Arc<dyn Op> = match op.downcast::<Quantized>() {
        Some(op) if op.activation == Activation::None => {
            Arc::new(Quantized { activation, ..op.clone() })
        }
        None if op.core().is_none() && inner.dtype()? == DataType::FLOAT32 => {
            Arc::new(Fused { core: op.clone(), activation })
        }
        _ => return None,
    };
    patch.require_single_use(inner)?;
    patch.require(
        inner.ty().quantization() == result.ty().quantization(),
        "the activation also rescales, so one rounding would take the place of two",
    )?;
    let operands: Vec<_> = producer.operands().map(|operand| operand.map(Value::id)).collect();
    let results = patch.emit_results(&*fused, &operands, &[Some(result.ty())])?;
    patch.replace(result).with(results[0])
}
