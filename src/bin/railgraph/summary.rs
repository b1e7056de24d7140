//! The few lines that a command ends with.

use std::io::{self, Write};

use itertools::Itertools;
use railgraph::compile::{Firmware, Optimized, Placement, Tiled};
use railgraph::ir::{Module, ValueId};
use railgraph::plan::Plan;

use crate::console::counted;

pub fn line(output: &mut dyn Write, label: &str, text: impl std::fmt::Display) -> io::Result<()> {
    writeln!(output, "{label:<12}{text}")
}

pub fn of_graph(optimized: &Optimized, output: &mut dyn Write) -> io::Result<()> {
    if !optimized.fixed_dims.is_empty() {
        line(output, "fixed dims", optimized.fixed_dims.iter().join(", "))?;
    }
    if let Some(reason) = &optimized.pinned {
        line(output, "kept", format_args!("all tensors and operators, in order: {reason}"))?;
    }
    line(output, "nodes", format_args!("{} -> {}", optimized.nodes_before, optimized.nodes_after))?;
    line(
        output,
        "weights",
        format_args!("{} -> {} bytes", optimized.weight_bytes_before, optimized.weight_bytes_after),
    )
}

pub fn of_comparison(optimized: &Optimized, output: &mut dyn Write) -> io::Result<()> {
    let Some(comparison) = &optimized.comparison else { return Ok(()) };
    let largest = comparison
        .trials
        .iter()
        .flat_map(|trial| &trial.outputs)
        .fold(0.0, |most, output| output.largest.max(most));
    line(
        output,
        "verified",
        format_args!(
            "on {} of inputs, with a largest difference of {largest:.2e}",
            counted(comparison.trials.len(), "set")
        ),
    )
}

pub fn of_tiling(
    Tiled { before, after, new_ops, .. }: &Tiled,
    output: &mut dyn Write,
) -> io::Result<()> {
    if before == after {
        return line(
            output,
            "tiling",
            "left as it is: tiling would gain nothing, or is not needed",
        );
    }
    let mut change = |label, noun, before: u64, after: u64| {
        let percent = (after as f64 - before as f64) / before.max(1) as f64 * 100.0;
        line(output, label, format_args!("{before} -> {after} {noun} ({percent:+.1}%)"))
    };
    change("tiling", "arena bytes", before.arena_bytes, after.arena_bytes)?;
    if after.persistent_bytes > 0 {
        change("", "persistent bytes, estimated", before.persistent_bytes, after.persistent_bytes)?;
    }
    change("", "operators", before.operators as u64, after.operators as u64)?;
    change("", "multiplications", before.multiplications, after.multiplications)?;
    if !new_ops.is_empty() {
        line(output, "new ops", new_ops.iter().map(|op| &op.name).join(", "))?;
    }
    Ok(())
}

/// An arena's size beside the bound.
pub fn against_bound(bytes: u64, bound: u64, is_optimal: bool) -> String {
    if bytes == bound {
        return format!("{bytes} bytes, which is the lower bound");
    }
    let proof = if is_optimal { "; none smaller exists" } else { "" };
    format!(
        "{bytes} bytes, {:.1}% above the lower bound of {bound}{proof}",
        (bytes as f64 / bound as f64 - 1.0) * 100.0
    )
}

pub fn of_plan(module: &Module, plan: &Plan, output: &mut dyn Write) -> io::Result<()> {
    line(
        output,
        "arena",
        against_bound(plan.arena_bytes(), plan.lower_bound_bytes, plan.is_optimal),
    )?;
    for (pool, capacity) in plan.pools.iter().filter_map(|pool| Some((pool, pool.capacity?))) {
        line(output, "pool", format_args!("{}: {} of {capacity} bytes", pool.name, pool.bytes))?;
    }
    line(output, "target", &plan.target.name)?;
    if let ops @ [_, ..] = &plan.overlapping_ops(module)[..] {
        let ops = ops.join(", ");
        line(
            output,
            "valid for",
            format_args!("the reference kernels of {ops} only: optimized ones give wrong results"),
        )?;
    }
    if !plan.overwritten_inputs.is_empty() {
        line(
            output,
            "overwrites",
            format_args!(
                "{} (--keep-input prevents that)",
                listed(module, &plan.overwritten_inputs, "input")
            ),
        )?;
    }
    if !plan.unplanned.is_empty() {
        line(
            output,
            "unplanned",
            format_args!(
                "{}, whose size depends on the data",
                listed(module, &plan.unplanned, "value")
            ),
        )?;
    }
    Ok(())
}

pub fn of_firmware(firmware: &Firmware, output: &mut dyn Write) -> io::Result<()> {
    let (bytes, stock) = (firmware.activation_bytes, firmware.stock_activation_bytes);
    let activations = match firmware.placement {
        Placement::Planned => format!("{bytes} bytes, where TFLite Micro's own plan takes {stock}"),
        Placement::Runtime => format!(
            "{bytes} bytes or more, left for TFLite Micro to place: with scratch buffers the plan might take more"
        ),
        Placement::Kept => format!("{bytes} bytes, at the offsets that the model came with"),
    };
    line(output, "activations", activations)?;
    let whole = firmware.estimated_arena_bytes;
    line(
        output,
        "whole arena",
        format_args!("about {whole} bytes (an estimate; measure it on the device)"),
    )?;
    line(output, "register", firmware.ops.iter().map(|op| &op.name).join(", "))
}

fn listed(module: &Module, values: &[ValueId], noun: &str) -> String {
    const SHOWN: usize = 3;
    let names = values
        .iter()
        .take(SHOWN)
        .map(|&value| format!("{:?}", module.value(value).name()))
        .join(", ");
    format!(
        "{}: {names}{}",
        counted(values.len(), noun),
        if values.len() > SHOWN { ", ..." } else { "" }
    )
}
