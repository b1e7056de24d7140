//! A plan in MiniMalloc's CSV.

use std::io::{self, Write};

use super::plan_json::qualified_name;
use crate::format::csv::BufferTable;
use crate::ir::Module;
use crate::plan::Plan;

/// Writes a row for each block of buffers that share bytes, under the name of its first value, and
/// one for each node's scratch memory. Pools are laid one after another.
pub fn write(module: &Module, plan: &Plan, output: &mut dyn Write) -> io::Result<()> {
    let mut rows: Vec<(String, usize)> = Vec::new();
    for buffer in &plan.buffers {
        if buffer.block == rows.len() {
            rows.push((qualified_name(module.value(buffer.value)).into_owned(), buffer.pool));
        }
    }
    rows.extend(
        plan.scratch
            .iter()
            .map(|scratch| (format!("scratch at step {}", scratch.step), scratch.pool)),
    );
    let offsets: Vec<u64> = rows
        .iter()
        .zip(&plan.blocks)
        .map(|((_, pool), (_, offset))| plan.pool_start(*pool) + offset)
        .collect();
    let table: BufferTable = rows
        .into_iter()
        .zip(&plan.blocks)
        .map(|((name, _), (block, _))| (name, block.clone()))
        .collect();
    table.write(&offsets, output)
}
