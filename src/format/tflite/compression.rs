//! TFLite Micro's list of the tensors that it decompresses, which names them by position.

use rustc_hash::FxHashSet;

use super::record::Record;
use super::schema::{COMPRESSION, Flavor, key};
use super::source::Source;
use super::{decode, encode};
use crate::attribute::Attributes;
use crate::dialect::tflite::schema::Kind::{Int, Tables};
use crate::dialect::tflite::schema::{I32, Table, U8, U32, table};
use crate::format::error::Result;
use crate::ir::{Definition, Graph, Module, Value};
use crate::tensor::Tensor;

const LIST: Table = table! {
    schema_version: Int(U32) => 1,
    subgraphs: Tables(table! {
        lut_tensors: Tables(table! { tensor: Int(I32), value_buffer: Int(U32), index_bitwidth: Int(U8) }),
    }),
};

/// The list in a metadata entry, if it has only the version and the fields that are known here.
fn list_in(entry: &Attributes) -> Option<Attributes> {
    let data: &Tensor = entry.read(key::DATA).filter(|_| entry.text("name") == COMPRESSION)?;
    let mut source = Source::Memory(data.bytes().ok()?.into_owned().into());
    let (list, _) = decode::decode(&mut source, LIST).ok()?;
    (list.int("schema_version") <= 1 && list.get(key::UNKNOWN_FIELD).is_none()).then_some(list)
}

/// Whether `entry` is such a list, and stays true through any edit if its tensors are renumbered.
pub(super) fn survives_edits(entry: &Attributes, module: &Module, spare: &[Attributes]) -> bool {
    let Some(list) = list_in(entry) else { return false };
    // Only a buffer that no tensor shares is sure to keep its number.
    let spare: FxHashSet<i64> = spare.iter().map(|buffer| buffer.int(key::INDEX)).collect();
    // No pass looks into an encoded tensor. Dropping a concatenation, though, could hand its
    // operand to a kernel that does not decompress.
    let is_left_alone = |value: &Value| {
        *value.definition() == Definition::Encoded
            && value.users().all(|user| user.op_name().name != "CONCATENATION")
    };
    let holds_for = |(subgraph, graph): (&Attributes, Graph)| {
        let values = graph.locals().filter(is_left_alone);
        let indices: FxHashSet<i64> =
            values.map(|value| value.metadata().int(key::INDEX)).collect();
        subgraph.records("lut_tensors").iter().all(|listed| {
            indices.contains(&listed.int("tensor")) && spare.contains(&listed.int("value_buffer"))
        })
    };
    list.records("subgraphs").iter().zip(module.roots()).all(holds_for)
}

/// `entry` with each tensor under the number that `new_index` gives for its subgraph and its old
/// number, and without the tensors that are gone. Any other entry stays as it is.
pub(super) fn renumbered(
    entry: &Attributes,
    new_index: &dyn Fn(usize, i64) -> Option<i64>,
) -> Result<Attributes> {
    let is_renumbered = entry.get(key::FINGERPRINT).is_none();
    let Some(list) = list_in(entry).filter(|_| is_renumbered) else { return Ok(entry.clone()) };
    let (mut subgraphs, mut is_changed) = (list.records("subgraphs").to_vec(), false);
    for (position, subgraph) in subgraphs.iter_mut().enumerate() {
        let renumber = |listed: &Attributes| {
            let index = new_index(position, listed.int("tensor"));
            is_changed |= index != Some(listed.int("tensor"));
            Some(listed.clone().with("tensor", index?))
        };
        if let Some(listed) = subgraph.read::<&[Attributes]>("lut_tensors") {
            let listed: Vec<_> = listed.iter().filter_map(renumber).collect();
            subgraph.set("lut_tensors", listed);
        }
    }
    if !is_changed {
        return Ok(entry.clone());
    }
    let flavor = Flavor { identifier: "\0\0\0\0", domain: "", model: LIST, version: 1 };
    let bytes = encode::encode(&list.with("subgraphs", subgraphs), &flavor)?.to_bytes()?;
    Ok(entry.clone().with(key::DATA, Tensor::vector(bytes)))
}
