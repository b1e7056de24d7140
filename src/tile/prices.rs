//! What a runtime keeps in its arena for each operator that tiling adds.

use crate::ir::{Module, Node};
use crate::plan::{Target, tflm};

/// The lasting bytes of operators and their tensors, beside the plan.
#[derive(Clone, Copy)]
pub(super) enum Prices {
    /// The runtime keeps its own data elsewhere.
    Free,
    /// TFLite Micro keeps it in the arena.
    Micro,
}

impl Prices {
    pub fn of(target: &Target) -> Self {
        if target.stored_in_model { Self::Micro } else { Self::Free }
    }

    fn charge(self, bytes: impl FnOnce() -> u64) -> u64 {
        match self {
            Self::Free => 0,
            Self::Micro => bytes(),
        }
    }

    /// For all of a module.
    pub fn module(self, module: &Module) -> u64 {
        self.charge(|| tflm::persistent_bytes(module))
    }

    /// For a node like `node` with this many channels, its result, and new constants.
    pub fn node(self, node: Node, channels: usize, constants: usize) -> u64 {
        self.charge(|| tflm::piece_bytes(node, channels, constants))
    }

    /// For a node that slices, pads or joins.
    pub fn mover(self) -> u64 {
        self.charge(|| tflm::MOVER_BYTES)
    }
}
