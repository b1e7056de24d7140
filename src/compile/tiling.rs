//! Tiling as a step of a compilation, and what it traded.

use itertools::Itertools;

use super::{CompileError, Optimized};
use crate::ir::{Module, OpName};
use crate::plan::{self, Plan};
use crate::tile::{self, Footprint};

/// What tiling gained and cost.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tiled {
    /// The optimized model, planned for the same target.
    pub before: Footprint,
    /// The result.
    pub after: Footprint,
    /// The ops that only the pieces use, in order of their names. Firmware must register them.
    pub new_ops: Vec<OpName>,
}

/// What is kept of a module from before it was tiled.
pub(super) struct Untiled {
    footprint: Footprint,
    ops: Vec<OpName>,
}

fn ops_of(module: &Module) -> Vec<OpName> {
    let nodes = module.graphs().into_iter().flat_map(|graph| graph.nodes());
    nodes.map(|node| node.op_name()).unique().sorted_by_key(|op| &op.name).cloned().collect()
}

pub(super) fn tile(
    module: &mut Module,
    limits: &tile::Options,
    planning: &plan::Options,
    optimized: &mut Optimized,
) -> Result<Untiled, CompileError> {
    if let Some(reason) = &optimized.pinned {
        return Err(CompileError::Pinned(reason.clone()));
    }
    let ops = ops_of(module);
    let footprint = tile::tile(module, limits, planning)?;
    optimized.weight_bytes_after = module.stored_bytes();
    Ok(Untiled { footprint, ops })
}

impl Untiled {
    pub fn against(self, module: &Module, plan: &Plan) -> Tiled {
        let new_ops = ops_of(module).into_iter().filter(|op| !self.ops.contains(op)).collect();
        Tiled { before: self.footprint, after: Footprint::of(module, plan), new_ops }
    }
}
