//! From a module to the records of a file.

mod buffers;
mod graphs;
mod tensors;
mod versions;

use super::compression;
use super::record::{Record, fingerprint};
use super::schema::{Flavor, PLAN, key};
use super::stored_plan::is_built_in;
use crate::attribute::Attributes;
use crate::format::error::{FormatError, Result};
use crate::ir::Module;
use buffers::Buffers;
pub(super) use graphs::tensor_order;
use graphs::{Codes, TensorList, write_graph};

/// The records of `module`, whose values have names.
pub(super) fn write_model(module: &Module, flavor: &Flavor) -> Result<Attributes> {
    let stored = module.metadata();
    if let Some(field) = stored.read::<&str>(key::UNKNOWN_FIELD) {
        return Err(FormatError::unsupported(format!(
            "the model has {field}, of a later schema than railgraph knows, which would be lost"
        )));
    }
    let mut buffers = Buffers::new(module);
    let codes = Codes::new(module, flavor)?;
    let lists: Vec<TensorList> = module.roots().map(TensorList::of).collect();
    let subgraph = |list| write_graph(list, &codes, &mut buffers);
    let subgraphs: Vec<Attributes> = lists.iter().map(subgraph).collect::<Result<_>>()?;

    let mut model =
        stored.clone().with("version", stored.read("version").unwrap_or(flavor.version));
    if let Some(signatures) = stored.read::<&[Attributes]>("signature_defs") {
        let signatures = signatures.iter().map(|signature| write_signature(signature, &subgraphs));
        model.set("signature_defs", signatures.collect::<Vec<_>>());
    }
    model.set("subgraphs", subgraphs);
    model.set("operator_codes", codes.into_records());
    let mut entries = Vec::new();
    for entry in stored.records("metadata") {
        if is_current(entry, &model, module)? {
            let new_index = |subgraph: usize, old| lists.get(subgraph)?.new_index(old);
            entries.push(buffers.detach(compression::renumbered(entry, &new_index)?)?);
        }
    }
    Ok(model.with("metadata", entries).with("buffers", buffers.into_records()))
}

/// Whether a metadata entry still describes `model`. Only a plan that can be redone may lapse.
fn is_current(entry: &Attributes, model: &Attributes, module: &Module) -> Result<bool> {
    match entry.read::<i64>(key::FINGERPRINT) {
        None => Ok(true),
        Some(expected) if expected == fingerprint(model) => Ok(true),
        Some(_) if entry.text("name") == PLAN && !is_built_in(module) => Ok(false),
        Some(_) => Err(FormatError::unsupported(format!(
            "the model's tensors or operators have changed, but its {:?} depends on them",
            entry.text("name")
        ))),
    }
}

fn write_signature(signature: &Attributes, subgraphs: &[Attributes]) -> Attributes {
    let subgraph = subgraphs.get(signature.int("subgraph_index") as usize);
    let mut written = signature.clone();
    for side in ["inputs", "outputs"] {
        let entry = |entry: &Attributes| {
            let index = || subgraph?.ints(side).get(entry.read::<usize>(key::POSITION)?).copied();
            entry.clone().with("tensor_index", index().unwrap_or(entry.int("tensor_index")))
        };
        written.set(side, signature.records(side).iter().map(entry).collect::<Vec<_>>());
    }
    written
}
