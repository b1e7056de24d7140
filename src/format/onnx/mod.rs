//! ONNX models and tensors, of IR versions 3 to 14.
//!
//! Whatever the IR has no field for is kept in the metadata of the nearest module, graph, node,
//! value or output, and is written back from there.

mod encoder;
mod read;
mod schema;
mod wire;
mod write;

use std::borrow::Cow;
use std::fs::File;

use bytes::Bytes;

use super::Format;
use super::data_file::DataLayout;
use super::error::{FormatError, Result};
use super::external::Folder;
use crate::infer::infer;
use crate::ir::Module;
use crate::tensor::{DataFile, Tensor};
use crate::types::Type;
use encoder::Encoder;
use read::{Reader, Source};

/// The most bytes that protobuf allows a message.
const LONGEST_MESSAGE: u64 = i32::MAX as u64;

/// Decodes a model, whose weights then share `bytes`. It can have no external data.
pub fn from_bytes(bytes: Bytes) -> Result<Module> {
    Reader::new(&Source::memory(bytes), None).model()
}

/// Decodes one tensor, such as a test's `input_0.pb`.
pub fn read_tensor(bytes: Bytes) -> Result<Tensor> {
    Reader::new(&Source::memory(bytes), None).lone_tensor()
}

/// Encodes a model with all of its weights inside, which limits it to 2 GB.
pub fn to_bytes(module: &Module) -> Result<Vec<u8>> {
    Format::Onnx.check_holds(module)?;
    within_limit(write::encode_model(&completed(module), None)?)?.into_bytes()
}

/// Encodes one tensor, such as a test's `output_0.pb`.
pub fn tensor_to_bytes(name: &str, tensor: &Tensor) -> Result<Vec<u8>> {
    within_limit(write::encode_tensor(name, tensor)?)?.into_bytes()
}

/// The module with what ONNX requires: names, and unless it came from a file that did without
/// them, the types of its outputs.
fn completed(module: &Module) -> Cow<'_, Module> {
    let mut module = module.named();
    if !module.is_inferred()
        && module.metadata().get(schema::key::IR_VERSION).is_none()
        && module.main().declared_outputs().iter().any(|output| output.declared == Type::Unknown)
    {
        infer(module.to_mut());
    }
    module
}

fn within_limit(encoded: Encoder) -> Result<Encoder> {
    if encoded.len() > LONGEST_MESSAGE {
        return Err(FormatError::unsupported("one ONNX message cannot hold more than 2 GB"));
    }
    Ok(encoded)
}

/// Writes a model. Its weights go to `data` if they came from such a file, or do not fit.
pub(super) fn write_file(module: &Module, file: &mut File, data: &mut DataLayout) -> Result<()> {
    let module = completed(module);
    if module.metadata().read(schema::key::EXTERNAL_DATA) != Some(true) {
        let whole = write::encode_model(&module, None)?;
        if whole.len() <= LONGEST_MESSAGE {
            return whole.write_to(file);
        }
    }
    within_limit(write::encode_model(&module, Some(data))?)?.write_to(file)
}

pub(super) fn read_file(file: &DataFile, folder: &mut Folder) -> Result<Module> {
    Reader::new(&Source::file(file)?, Some(folder)).model()
}

/// Raises the module's IR version to the one that its opset came out with, as an upgrade needs.
pub(crate) fn raise_ir_version(module: &mut Module) {
    let stated = module.metadata().read(schema::key::IR_VERSION).unwrap_or(0);
    let version = write::default_ir_version(module).max(stated);
    module.metadata_mut().set(schema::key::IR_VERSION, version);
}
