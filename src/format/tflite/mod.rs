//! TFLite and Circle models, which the file's identifier tells apart.
//!
//! A file is decoded into records by tables that describe its schema, and the records become a
//! module: each subgraph a root graph, each option an attribute. Every field that the IR has no
//! place for stays, under its own name, in the metadata of the nearest module, graph, node or value.

mod archive;
mod compression;
mod decode;
mod encode;
mod read;
mod record;
mod schema;
mod source;
mod stored_plan;
mod write;

use std::borrow::Cow;
use std::fs::File;

use bytes::Bytes;
pub use stored_plan::{built_in_plan_bytes, store_plan, why_pinned};

use super::Format;
use super::error::{FormatError, Result};
use crate::infer::infer;
use crate::ir::{Graph, Module, Value};
use crate::tensor::DataFile;
use encode::Encoded;
use schema::{CIRCLE, Flavor, TFLITE};
use source::Source;

/// Decodes a TFLite or Circle model.
pub fn from_bytes(bytes: Bytes) -> Result<Module> {
    read_source(Source::Memory(bytes))
}

/// Encodes a model as TFLite or as Circle, whichever its dialect is.
pub fn to_bytes(module: &Module) -> Result<Vec<u8>> {
    if Format::native_to(module) != Format::Circle {
        Format::Tflite.check_holds(module)?;
    }
    encode_model(module)?.to_bytes()
}

pub(super) fn read_file(file: &DataFile) -> Result<Module> {
    read_source(Source::file(file))
}

pub(super) fn write_file(module: &Module, file: &File) -> Result<()> {
    encode_model(module)?.pieces().write_to(file).map_err(FormatError::writing)
}

fn read_source(mut source: Source) -> Result<Module> {
    let identifier = source.bytes(4, 4)?;
    let flavor = [&TFLITE, &CIRCLE].into_iter().find(|flavor| flavor.identifier == identifier);
    let flavor = flavor.ok_or_else(|| {
        FormatError::malformed("this is no TFLite or Circle model: it lacks their identifier")
    })?;
    let (mut model, end) = decode::decode(&mut source, flavor.model)?;
    archive::read(&mut source, end, &mut model)?;
    read::read_model(&model, flavor)
}

fn flavor_of(module: &Module) -> &'static Flavor {
    if Format::native_to(module) == Format::Circle { &CIRCLE } else { &TFLITE }
}

/// The module with what a file requires: a name and a type for every value.
fn completed(module: &Module) -> Cow<'_, Module> {
    let mut module = module.named();
    let is_new = |value: Value| value.metadata().get(schema::key::INDEX).is_none();
    if !module.is_inferred() && module.roots().flat_map(Graph::values).any(is_new) {
        infer(module.to_mut());
    }
    module
}

fn encode_model(module: &Module) -> Result<Encoded> {
    let flavor = flavor_of(module);
    let model = write::write_model(&completed(module), flavor)?;
    let mut encoded = encode::encode(&model, flavor)?;
    if let Some(archive) = archive::moved_to(encoded.len(), &model)? {
        encoded.append(archive);
    }
    Ok(encoded)
}
