//! A plan as a C header.

use std::fmt;
use std::io::{self, Write};

use rustc_hash::{FxHashMap, FxHashSet};

use super::plan_json::qualified_name;
use crate::ir::{Module, Value, ValueId};
use crate::plan::{Plan, fingerprint};

/// Writes the arena's size and alignment, and each buffer's offset.
///
/// Macros are numbered, not named after values, so the header compiles whatever those are called.
/// Their names are in string literals.
pub fn write(module: &Module, plan: &Plan, output: &mut dyn Write) -> io::Result<()> {
    writeln!(output, "/* The memory plan of a model, written by railgraph. */")?;
    writeln!(
        output,
        "#ifndef RAILGRAPH_PLAN_H\n#define RAILGRAPH_PLAN_H\n\n#include <stddef.h>\n"
    )?;
    writeln!(output, "#define RAILGRAPH_TARGET {}", Literal(&plan.target.name))?;
    writeln!(output, "#define RAILGRAPH_FINGERPRINT \"{:032x}\"", fingerprint(module))?;
    writeln!(output, "#define RAILGRAPH_ARENA_BYTES {}u", plan.arena_bytes())?;
    writeln!(output, "#define RAILGRAPH_ARENA_ALIGNMENT {}u", plan.target.alignment)?;
    for (position, pool) in plan.pools.iter().enumerate().filter(|_| plan.pools.len() > 1) {
        writeln!(output, "#define RAILGRAPH_POOL_{position}_NAME {}", Literal(&pool.name))?;
        writeln!(output, "#define RAILGRAPH_POOL_{position}_BYTES {}u", pool.bytes)?;
    }
    write_interface(module, plan, output)?;

    writeln!(
        output,
        "\ntypedef struct {{\n  const char *name;\n  size_t pool, offset, bytes;\n}} railgraph_buffer;\n"
    )?;
    writeln!(output, "#define RAILGRAPH_BUFFER_COUNT {}u\n", plan.buffers.len())?;
    writeln!(
        output,
        "/* Define RAILGRAPH_BUFFER_TABLE to get every buffer. An entry with no name ends the table. */"
    )?;
    writeln!(
        output,
        "#ifdef RAILGRAPH_BUFFER_TABLE\nstatic const railgraph_buffer railgraph_buffers[] = {{"
    )?;
    for buffer in &plan.buffers {
        let name = qualified_name(module.value(buffer.value));
        writeln!(
            output,
            "  {{{}, {}u, {}u, {}u}},",
            Literal(&name),
            buffer.pool,
            buffer.offset,
            buffer.bytes
        )?;
    }
    writeln!(output, "  {{NULL, 0u, 0u, 0u}}\n}};\n#endif\n\n#endif")
}

fn write_interface(module: &Module, plan: &Plan, output: &mut dyn Write) -> io::Result<()> {
    let is_interface = |value: Value| value.is_input() || value.is_output();
    let buffers: FxHashMap<ValueId, _> = plan
        .buffers
        .iter()
        .filter(|buffer| is_interface(module.value(buffer.value)))
        .map(|buffer| (buffer.value, buffer))
        .collect();
    let overwritten: FxHashSet<_> = plan.overwritten_inputs.iter().collect();
    let inputs =
        module.main().inputs().enumerate().map(|(position, input)| ("INPUT", position, input));
    let outputs =
        module.main().outputs().enumerate().map(|(position, value)| ("OUTPUT", position, value));
    for (role, position, value) in inputs.chain(outputs) {
        let prefix = format!("#define RAILGRAPH_{role}_{position}");
        writeln!(output, "\n{prefix}_NAME {}", Literal(value.name()))?;
        let Some(buffer) = buffers.get(&value.id()) else {
            writeln!(output, "{prefix}_OUTSIDE_ARENA 1")?;
            continue;
        };
        writeln!(
            output,
            "{prefix}_POOL {}u\n{prefix}_OFFSET {}u\n{prefix}_BYTES {}u",
            buffer.pool, buffer.offset, buffer.bytes
        )?;
        if role == "INPUT" {
            writeln!(
                output,
                "{prefix}_OVERWRITTEN {}",
                u8::from(overwritten.contains(&value.id()))
            )?;
        }
    }
    Ok(())
}

/// Displays text as a C string literal. A question mark is escaped too, since it can start a trigraph.
struct Literal<'a>(&'a str);

impl fmt::Display for Literal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = |letter: char| {
            (letter == ' ' || letter.is_ascii_graphic()) && !matches!(letter, '"' | '\\' | '?')
        };
        f.write_str("\"")?;
        for run in self.0.split_inclusive(|letter| !is_plain(letter)) {
            let plain = run.trim_end_matches(|letter| !is_plain(letter));
            f.write_str(plain)?;
            run[plain.len()..].bytes().try_for_each(|byte| write!(f, "\\{byte:03o}"))?;
        }
        f.write_str("\"")
    }
}
