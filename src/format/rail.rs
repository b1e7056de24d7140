//! The text form as a file, with its large constants in a data file beside it.

use std::fs::File;

use super::data_file::DataLayout;
use super::error::{Cause, FormatError, Result};
use super::external::Folder;
use crate::ir::Module;
use crate::tensor::DataFile;
use crate::text;

pub(super) fn read_file(file: &DataFile, folder: &mut Folder) -> Result<Module> {
    let bytes = file.read(0..file.len()).map_err(FormatError::reading)?;
    let source = str::from_utf8(&bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
        FormatError::malformed(format!("line {line} is not UTF-8 text"))
    })?;
    let parsed = text::parse_with_data(source, &mut |dtype, shape, location, offset| {
        folder.tensor(dtype, shape, location, offset).map_err(|error| error.to_string())
    });
    parsed.map_err(|error| Cause::Syntax(error).into())
}

pub(super) fn write_file(module: &Module, file: &mut File, data: &mut DataLayout) -> Result<()> {
    let name = data.name().to_owned();
    text::write_with_data(module, file, (&name, &mut |tensor| data.place(tensor)))
        .map_err(FormatError::writing)
}
