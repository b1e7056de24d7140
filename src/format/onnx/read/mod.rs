//! Decoding a model straight into a [`Module`], with no tree of messages in between.

mod extras;
mod graphs;
mod nodes;
mod source;
mod tensors;
mod types;

use extras::Extras;
pub(super) use source::Source;
use types::Types;

use super::schema::{self, function, key, model, opset};
use super::wire::Fields;
use crate::format::error::{FormatError, Result};
use crate::format::external::Folder;
use crate::ir::{Import, MAX_NESTING, Module, Scopes};
use crate::op::MAX_RANK;
use crate::tensor::Tensor;

pub(super) struct Reader<'a, 'f> {
    source: &'a Source,
    /// Where external data is looked for, if the model is in a file.
    folder: Option<&'a mut Folder<'f>>,
    module: Module,
    scopes: Scopes,
    types: Types<'a>,
    lists_initializers: bool,
    has_external_data: bool,
}

impl<'a, 'f> Reader<'a, 'f> {
    pub fn new(source: &'a Source, folder: Option<&'a mut Folder<'f>>) -> Self {
        Self {
            source,
            folder,
            module: Module::new([]),
            scopes: Scopes::default(),
            types: Types::default(),
            lists_initializers: false,
            has_external_data: false,
        }
    }

    /// Reads the source as one tensor.
    pub fn lone_tensor(mut self) -> Result<Tensor> {
        Ok(self.tensor(self.source.fields())?.tensor)
    }

    /// Reads the source as a model.
    pub fn model(mut self) -> Result<Module> {
        let (mut fields, mut extras) = (self.source.fields(), Extras::default());
        let (mut main, mut functions) = (None, Vec::new());
        extras.set(key::IR_VERSION, 0);
        while let Some(field) = fields.next()? {
            match field.number {
                model::IR_VERSION => {
                    self.lists_initializers = schema::lists_initializers(field.int()?);
                    extras.set(key::IR_VERSION, field.int()?);
                }
                model::GRAPH if main.is_some() => {
                    return Err(FormatError::malformed("the file holds more than one main graph"));
                }
                model::GRAPH => main = Some(field.message()?),
                model::OPSET_IMPORT => self.module.imports_mut().push(import(field.message()?)?),
                model::FUNCTION => functions.push(field.message()?),
                _ => extras.keep(self.source, model::EXTRAS, field)?,
            }
        }
        let main = main.ok_or_else(|| {
            FormatError::malformed("the file holds no graph: it is truncated, or not an ONNX model")
        })?;
        self.graph(self.module.main().id(), main)?;
        for fields in functions {
            self.function(fields.clone())
                .map_err(|error| error.within("function", fields.text_or_empty(function::NAME)))?;
        }
        if self.has_external_data {
            extras.set(key::EXTERNAL_DATA, true);
        }
        *self.module.metadata_mut() = extras.finish();
        self.module.keep_names();
        Ok(self.module)
    }
}

fn import(mut fields: Fields) -> Result<Import> {
    let mut import = Import::new("", 0);
    while let Some(field) = fields.next()? {
        match field.number {
            opset::DOMAIN => import.domain = field.text()?.into(),
            opset::VERSION => import.version = field.int()?,
            _ => return Err(field.unexpected("an opset import")),
        }
    }
    Ok(import)
}

fn check_nesting(what: &str, depth: usize) -> Result<()> {
    if depth > MAX_NESTING {
        return Err(FormatError::unsupported(format!("{what} nest more than {MAX_NESTING} deep")));
    }
    Ok(())
}

fn check_rank(rank: usize) -> Result<()> {
    if rank > MAX_RANK {
        return Err(FormatError::unsupported(format!("a shape has more than {MAX_RANK} axes")));
    }
    Ok(())
}
