//! Encoding a [`Module`] as a model.

mod graphs;
mod nodes;
mod tensors;
mod types;

use bytes::Bytes;

use super::encoder::Encoder;
use super::schema::{self, Extra, Form, entry, key, model, opset};
use crate::attribute::Attributes;
use crate::dialect::onnx::{DOMAIN, DOMAIN_ALIAS};
use crate::format::data_file::DataLayout;
use crate::format::error::{FormatError, Result};
use crate::ir::{Import, Module};
use crate::tensor::Tensor;

#[derive(Default)]
struct Writer<'d> {
    out: Encoder,
    /// Where large tensors go, if not into the model.
    data: Option<&'d mut DataLayout>,
    lists_initializers: bool,
}

/// Encodes a module whose names are settled.
pub(super) fn encode_model(module: &Module, data: Option<&mut DataLayout>) -> Result<Encoder> {
    if module.roots().len() > 1 {
        return Err(FormatError::unsupported("an ONNX model has only one root graph"));
    }
    let ir_version = module.metadata().read(key::IR_VERSION);
    let ir_version = ir_version.unwrap_or_else(|| default_ir_version(module));
    let lists_initializers = schema::lists_initializers(ir_version);
    let mut writer = Writer { data, lists_initializers, ..Writer::default() };
    writer.out.int(model::IR_VERSION, ir_version);
    writer.extras(model::EXTRAS, module.metadata());
    // With the imports first, a file that is cut off after any field lacks its graph.
    writer.imports(model::OPSET_IMPORT, module.imports());
    for function in module.functions() {
        writer.function(module, function)?;
    }
    writer.graph(model::GRAPH, module.main())?;
    Ok(writer.out)
}

pub(super) fn encode_tensor(name: &str, tensor: &Tensor) -> Result<Encoder> {
    let mut writer = Writer::default();
    writer.tensor_fields(name, tensor, &NO_EXTRAS)?;
    Ok(writer.out)
}

/// The IR version that came out with the module's opset, and at least the first with functions.
pub(super) fn default_ir_version(module: &Module) -> i64 {
    let is_default = |import: &&Import| import.domain == DOMAIN || import.domain == DOMAIN_ALIAS;
    match module.imports().iter().find(is_default).map_or(0, |import| import.version) {
        ..=18 => 8,
        19..=20 => 9,
        21..=22 => 10,
        23 => 11,
        24 => 12,
        25..=27 => 13,
        28.. => 14,
    }
}

static NO_EXTRAS: Attributes = Attributes::new();

/// The record called `name`, or an empty one.
fn record<'a>(metadata: &'a Attributes, name: &str) -> &'a Attributes {
    metadata.read(name).unwrap_or(&NO_EXTRAS)
}

/// The strings called `name`, or none.
fn strings<'a>(metadata: &'a Attributes, name: &str) -> &'a [Bytes] {
    metadata.read(name).unwrap_or_default()
}

fn has_flag(metadata: &Attributes, name: &str) -> bool {
    metadata.read(name).unwrap_or(false)
}

impl Writer<'_> {
    fn imports(&mut self, field: u32, imports: &[Import]) {
        for import in imports {
            let message = self.out.open(field);
            self.out.text(opset::DOMAIN, &import.domain);
            self.out.int(opset::VERSION, import.version);
            self.out.close(message);
        }
    }

    fn property(&mut self, field: u32, key: &[u8], value: &[u8]) {
        let message = self.out.open(field);
        self.out.bytes(entry::KEY, key);
        self.out.bytes(entry::VALUE, value);
        self.out.close(message);
    }

    /// Writes the fields that a reader kept in `metadata`.
    fn extras(&mut self, table: &[Extra], metadata: &Attributes) {
        if metadata.is_empty() {
            return;
        }
        for &(field, name, form) in table {
            match form {
                Form::Int => metadata.read(name).into_iter().for_each(|n| self.out.int(field, n)),
                Form::Text => {
                    metadata
                        .read::<&Bytes>(name)
                        .into_iter()
                        .for_each(|t| self.out.bytes(field, t));
                }
                Form::Properties => {
                    for [key, value] in strings(metadata, name).as_chunks().0 {
                        self.property(field, key, value);
                    }
                }
                Form::Messages => {
                    strings(metadata, name)
                        .iter()
                        .for_each(|encoded| self.out.bytes(field, encoded));
                }
            }
        }
        if let Some(fields) = metadata.read::<&Bytes>(key::UNKNOWN_FIELDS) {
            self.out.encoded(fields);
        }
    }
}
