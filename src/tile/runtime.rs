//! What a runtime charges for the operators that tiling adds, and which of them it has.

use crate::dtype::DataType::{self, FLOAT32, S8, S16, S32};
use crate::ir::{Module, Node};
use crate::plan::{Target, tflm};

/// The kind of runtime. A price is the lasting bytes of operators and their tensors, beside the plan.
#[derive(Clone, Copy)]
pub(super) enum Runtime {
    /// The runtime keeps its own data elsewhere.
    General,
    /// TFLite Micro keeps it in the arena.
    Micro,
}

impl Runtime {
    pub fn of(target: &Target) -> Self {
        if target.stored_in_model { Self::Micro } else { Self::General }
    }

    fn charge(self, bytes: impl FnOnce() -> u64) -> u64 {
        match self {
            Self::General => 0,
            Self::Micro => bytes(),
        }
    }

    /// The price of all of a module.
    pub fn module_price(self, module: &Module) -> u64 {
        self.charge(|| tflm::persistent_bytes(module))
    }

    /// The price of a node like `node` with this many channels, its result, and new constants.
    pub fn node_price(self, node: Node, channels: usize, constants: usize) -> u64 {
        self.charge(|| tflm::piece_bytes(node, channels, constants))
    }

    /// The price of a node that slices, pads or joins.
    pub fn mover_price(self) -> u64 {
        self.charge(|| tflm::MOVER_BYTES)
    }

    /// Whether it can slice, pad and join elements of `dtype`.
    pub fn moves(self, dtype: DataType) -> bool {
        match self {
            Self::General => dtype.bits().is_some_and(|bits| bits >= 8),
            Self::Micro => [FLOAT32, S8, S16, S32].contains(&dtype),
        }
    }
}
