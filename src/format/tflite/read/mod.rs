//! From the records of a file to a module.

mod buffers;
mod graphs;
mod tensors;

use super::compression;
use super::record::{OperatorCode, Record, fingerprint};
use super::schema::{Flavor, PLAN, POSITIONAL, key};
use crate::attribute::Attributes;
use crate::dialect::tflite::VERSION;
use crate::format::error::{FormatError, Result};
use crate::ir::{Import, Module};
use buffers::Buffers;
use graphs::{Codes, read_graph};

pub(super) fn read_model(model: &Attributes, flavor: &Flavor) -> Result<Module> {
    let subgraphs = model.records("subgraphs");
    if subgraphs.is_empty() {
        return Err(FormatError::malformed("the model has no subgraph"));
    }
    let mut module = Module::new([Import::new(flavor.domain, VERSION)]);
    let mut buffers = Buffers::new(model.records("buffers"));
    let mut codes =
        Codes::new(model.records("operator_codes").iter().map(OperatorCode::of), flavor);
    for (index, subgraph) in subgraphs.iter().enumerate() {
        let graph = if index == 0 { module.main().id() } else { module.add_root() };
        read_graph(&mut module, graph, subgraph, &mut codes, &mut buffers)
            .map_err(|error| error.within("subgraph", subgraph.text("name")))?;
    }

    let mut rest = model.without(&["subgraphs", "buffers"]);
    rest.set("version", model.int("version"));
    map_records(&mut rest, "operator_codes", |index, code| {
        Ok(if codes.is_used(index) {
            code.clone()
        } else {
            code.clone().with(key::IS_UNUSED, true)
        })
    })?;
    map_records(&mut rest, "signature_defs", |_, signature| read_signature(signature, subgraphs))?;
    map_records(&mut rest, "metadata", |_, entry| {
        let (mut entry, name) = (entry.clone(), entry.text("name"));
        buffers.attach(&mut entry).map_err(|error| error.within("metadata", name))?;
        Ok(entry)
    })?;
    buffers.keep_unclaimed(&mut rest);
    let spare = rest.records("buffers").to_vec();
    map_records(&mut rest, "metadata", |_, entry| {
        let name = entry.text("name");
        let is_tied = name == PLAN
            || POSITIONAL.contains(&name) && !compression::survives_edits(entry, &module, &spare);
        Ok(if is_tied {
            entry.clone().with(key::FINGERPRINT, fingerprint(model))
        } else {
            entry.clone()
        })
    })?;
    *module.metadata_mut() = rest;
    module.assign_names();
    Ok(module)
}

fn map_records(
    record: &mut Attributes,
    name: &str,
    mut change: impl FnMut(usize, &Attributes) -> Result<Attributes>,
) -> Result<()> {
    if let Some(records) = record.read::<&[Attributes]>(name) {
        let changed = records.iter().enumerate().map(|(index, record)| change(index, record));
        record.set(name, changed.collect::<Result<Vec<_>>>()?);
    }
    Ok(())
}

/// A signature that names each tensor by its place in the graph's interface, which edits keep.
fn read_signature(signature: &Attributes, subgraphs: &[Attributes]) -> Result<Attributes> {
    let subgraph = subgraphs.get(signature.int("subgraph_index") as usize);
    let mut signature = signature.clone();
    for side in ["inputs", "outputs"] {
        let interface = subgraph.map_or(&[][..], |subgraph| subgraph.ints(side));
        map_records(&mut signature, side, |_, entry| {
            Ok(match interface.iter().position(|&index| index == entry.int("tensor_index")) {
                Some(position) => entry.without(&["tensor_index"]).with(key::POSITION, position),
                None => entry.clone(),
            })
        })?;
    }
    Ok(signature)
}

/// The element of `list` that a file names by `index`.
fn listed<'a, T>(list: &'a [T], index: i64, noun: &str) -> Result<&'a T> {
    list.get(index as usize).ok_or_else(|| {
        FormatError::malformed(format!("there is no {noun} {index}, only {}", list.len()))
    })
}
