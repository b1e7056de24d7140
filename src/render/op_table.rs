//! The signatures of a dialect, as a Markdown table.

use std::io::{self, Write};
use std::ops::RangeInclusive;

use itertools::Itertools;

use crate::dtype::DataTypeSet;
use crate::op::{AttributeSpec, Dialect, Port, Signature};

/// Writes a row for each signature of `dialect`, in the order of the ops' names.
pub fn write(dialect: &Dialect, output: &mut dyn Write) -> io::Result<()> {
    writeln!(
        output,
        "| Op | Versions | Operands → results | Dtypes | Attributes |\n|---|---|---|---|---|"
    )?;
    for signature in dialect
        .signatures()
        .iter()
        .sorted_by_key(|signature| (signature.name, signature.versions.start()))
    {
        let ports = format!("{} → {}", ports(signature.operands()), ports(signature.results()));
        let attributes =
            signature.attributes.iter().map(|spec| attribute(spec, signature)).join(", ");
        let cells = [
            signature.name.to_owned(),
            versions(&signature.versions),
            ports,
            dtypes(signature),
            attributes,
        ];
        writeln!(
            output,
            "| {} |",
            cells.iter().map(|cell| cell.replace('|', "\\|")).format(" | ")
        )?;
    }
    Ok(())
}

fn versions(range: &RangeInclusive<i64>) -> String {
    [range.start(), range.end()].into_iter().dedup().join("–")
}

fn since(version: i64) -> String {
    if version > 0 { format!(" (from {version})") } else { String::new() }
}

fn ports(ports: &[Port]) -> String {
    ports.iter().map(|port| format!("`{port}`{}", since(port.since))).join(", ")
}

fn dtypes(signature: &Signature) -> String {
    let variables = signature.classes.iter().map(|class| class.name).unique();
    let describe = |name| {
        let starts = signature
            .classes
            .iter()
            .filter(|class| class.name == name)
            .map(|class| class.since)
            .sorted()
            .dedup();
        let added = |version: i64| {
            signature.allowed(name, version).without(if version > 0 {
                signature.allowed(name, version - 1)
            } else {
                DataTypeSet::EMPTY
            })
        };
        let steps = starts
            .filter(|&version| !added(version).is_empty() && version <= *signature.versions.end());
        format!(
            "{name}: {}",
            steps.map(|version| added(version).iter().join(" ") + &since(version)).format(", ")
        )
    };
    variables.map(describe).join("; ")
}

fn attribute(spec: &AttributeSpec, signature: &Signature) -> String {
    let value = match &spec.default {
        Some(default) => format!(" = {default}"),
        None => format!("{}: {}", if spec.is_required { "" } else { "?" }, spec.kind),
    };
    let limits = if spec.versions == signature.versions {
        String::new()
    } else {
        format!(" ({})", versions(&spec.versions))
    };
    format!("`{}{value}`{limits}", spec.name)
}
