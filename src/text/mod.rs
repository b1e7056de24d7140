//! The text form, `.rail`, which holds any module. `docs/formats.md` gives its grammar.
//!
//! ```
//! use railgraph::text;
//!
//! let source = r#"rail 1
//! import "" 18
//!
//! graph main(%x: f32[batch,2]) -> (%y) {
//!   const %gain: f32[2] = [0.5, 2.0]
//!   %y = Mul(%x, %gain)
//! }
//! "#;
//! assert_eq!(text::print(&text::parse(source)?), source);
//! # Ok::<(), text::ParseError>(())
//! ```

mod lexer;
mod literal;
mod parse;
mod print;

use std::io::{self, Write};

pub use parse::ParseError;
use print::{Printer, Style};

use crate::dtype::DataType;
use crate::ir::Module;
use crate::tensor::Tensor;

/// The version of the text form that is written, and the only one that is read.
pub const VERSION: u32 = 1;

/// Finds a tensor of a dtype and shape in the data file of a name, at an offset.
pub(crate) type FetchData<'a> =
    &'a mut dyn FnMut(DataType, &[usize], &str, u64) -> Result<Tensor, String>;

/// The name of a data file, and what gives a tensor an offset there if it is to go there.
pub(crate) type StoreData<'a> = (&'a str, &'a mut dyn FnMut(&Tensor) -> Option<u64>);

/// Reads a module. Its nodes, inputs, constants and outputs are annotated with their
/// [`Position`](crate::diag::Position). It is not verified.
pub fn parse(text: &str) -> Result<Module, ParseError> {
    parse_with_data(text, &mut |_, _, _, _| {
        Err("external data needs the text to be in a file".into())
    })
}

pub(crate) fn parse_with_data(text: &str, fetch: FetchData) -> Result<Module, ParseError> {
    parse::Parser::new(text, fetch).module()
}

/// The whole module, constants included, as text that [`parse`] reads.
///
/// A constant whose file can no longer be read shows as `[...]`; [`write()`] reports that.
pub fn print(module: &Module) -> String {
    Printer::new(Style::Lossless, None, None).module(module).into_text()
}

/// The module for people to read: with inferred types, and without large constants or metadata.
pub fn print_inferred(module: &Module) -> String {
    Printer::new(Style::Inferred, None, None).module(module).into_text()
}

/// Like [`print()`], in pieces.
pub fn write(module: &Module, out: &mut dyn Write) -> io::Result<()> {
    Printer::new(Style::Lossless, Some(out), None).module(module).finish()
}

/// Like [`print_inferred`], in pieces.
pub fn write_inferred(module: &Module, out: &mut dyn Write) -> io::Result<()> {
    Printer::new(Style::Inferred, Some(out), None).module(module).finish()
}

pub(crate) fn write_with_data<'a>(
    module: &Module,
    out: &'a mut dyn Write,
    store: StoreData<'a>,
) -> io::Result<()> {
    Printer::new(Style::Lossless, Some(out), Some(store)).module(module).finish()
}
