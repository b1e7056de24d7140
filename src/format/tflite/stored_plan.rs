//! The memory plan that TFLite Micro reads from a model's metadata.

use super::record::{Record, fingerprint};
use super::schema::{PLAN, POSITIONAL, key};
use super::write::tensor_order;
use super::{completed, flavor_of, write};
use crate::attribute::Attributes;
use crate::dialect::tflite::CUSTOM_DOMAIN;
use crate::format::error::{FormatError, Result};
use crate::ir::{Graph, Module, Value};
use crate::tensor::Tensor;

/// The offset that leaves a tensor for the runtime to place.
const AT_RUN_TIME: i32 = -1;
/// Before the offsets come a version, the number of subgraphs and the number of tensors.
const HEADER_LEN: usize = 3;

fn entry<'m>(module: &'m Module, name: &str) -> Option<&'m Attributes> {
    module.metadata().records("metadata").iter().find(|entry| entry.text("name") == name)
}

/// The offsets of the stored plan, for each tensor of each subgraph in turn.
fn stored_offsets(module: &Module) -> Option<Vec<i32>> {
    let data = entry(module, PLAN)?.read::<&Tensor>(key::DATA);
    let bytes = data.and_then(|data| data.bytes().ok()).unwrap_or_default();
    Some(
        bytes.as_chunks().0.iter().skip(HEADER_LEN).map(|&word| i32::from_le_bytes(word)).collect(),
    )
}

/// Whether the model has both a plan that places a tensor and a custom op, as Vela's do. Such an op
/// may have the plan's offsets built in.
pub(super) fn is_built_in(module: &Module) -> bool {
    let mut nodes = module.roots().flat_map(Graph::nodes);
    stored_offsets(module).is_some_and(|offsets| offsets.iter().any(|&at| at != AT_RUN_TIME))
        && nodes.any(|node| node.op_name().domain == CUSTOM_DOMAIN)
}

/// The bytes that the stored plan spans, if it is one that a custom op may have built in.
pub fn built_in_plan_bytes(module: &Module) -> Option<u64> {
    let offsets = stored_offsets(module).filter(|_| is_built_in(module))?;
    let end = |(value, offset): (Option<Value>, i32)| {
        value?.ty().byte_count()?.checked_add(offset.try_into().ok()?)
    };
    Some(module.roots().flat_map(tensor_order).zip(offsets).filter_map(end).max().unwrap_or(0))
}

/// Why the model's tensors and the order of its operators must stay as they are, if they must.
pub fn why_pinned(module: &Module) -> Option<String> {
    if is_built_in(module) {
        return Some("a custom op may have the offsets of the stored plan built in".into());
    }
    let is_tied = |name: &&str| {
        entry(module, name).is_some_and(|entry| entry.get(key::FINGERPRINT).is_some())
    };
    let name = POSITIONAL.into_iter().find(is_tied)?;
    Some(format!("the metadata {name:?} names them by position"))
}

/// Stores the offset of each value as the model's plan, in place of any other. The runtime places
/// those that have none. The plan is left out of the file if the module is edited afterwards.
pub fn store_plan(module: &mut Module, offset_of: &dyn Fn(Value) -> Option<u64>) -> Result<()> {
    if is_built_in(module) {
        return Err(FormatError::unsupported("the stored plan belongs to a custom op"));
    }
    let named = completed(module);
    let offset =
        |value: Option<Value>| value.and_then(offset_of).map_or(Ok(AT_RUN_TIME), i32::try_from);
    let offsets = named.roots().flat_map(tensor_order).map(offset);
    let offsets = offsets.collect::<std::result::Result<Vec<i32>, _>>();
    let offsets =
        offsets.map_err(|_| FormatError::unsupported("a plan cannot span more than 2 GB"))?;
    let header: [i32; HEADER_LEN] = [0, named.roots().len() as i32, offsets.len() as i32];

    let old = entry(module, PLAN).map(|old| old.without(&[key::IS_OUTSIDE]));
    let new = old
        .unwrap_or_default()
        .with("name", PLAN)
        .with(key::DATA, Tensor::vector([&header[..], &offsets].concat()))
        .with(key::FINGERPRINT, fingerprint(&write::write_model(&named, flavor_of(module))?));
    let others =
        module.metadata().records("metadata").iter().filter(|entry| entry.text("name") != PLAN);
    let entries: Vec<Attributes> = others.cloned().chain([new]).collect();
    module.metadata_mut().set("metadata", entries);
    Ok(())
}
