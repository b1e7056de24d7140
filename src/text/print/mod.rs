//! Printing a module. This file holds the printer's output.

/// Appends formatted text to a printer.
macro_rules! put {
    ($printer:expr, $($format:tt)*) => {{
        // Writing to a string cannot fail.
        let _ = std::fmt::Write::write_fmt(&mut $printer.text, format_args!($($format)*));
    }};
}

mod attributes;
mod graphs;
mod tensors;
mod types;

use std::io::{self, Write};

use rustc_hash::FxHashMap;

use super::StoreData;
use super::lexer::is_word;
use super::literal::Quoted;
use crate::ir::ValueId;

/// Text is passed on once there is this much.
const PIECE: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    Lossless,
    Inferred,
}

pub(super) struct Printer<'a> {
    style: Style,
    text: String,
    out: Option<&'a mut dyn Write>,
    store: Option<StoreData<'a>>,
    /// The first failure. Printing goes on, so that its steps need not each be checked.
    error: Option<io::Error>,
    indent: usize,
    /// The numbers that tell apart the values of one name.
    namesakes: FxHashMap<ValueId, u32>,
}

impl<'a> Printer<'a> {
    pub fn new(style: Style, out: Option<&'a mut dyn Write>, store: Option<StoreData<'a>>) -> Self {
        let namesakes = FxHashMap::default();
        Self { style, text: String::new(), out, store, error: None, indent: 0, namesakes }
    }

    pub fn into_text(self) -> String {
        self.text
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.pass_on();
        self.error.map_or(Ok(()), Err)
    }

    fn pass_on(&mut self) {
        if let Some(out) = &mut self.out {
            if self.error.is_none() {
                self.error = out.write_all(self.text.as_bytes()).err();
            }
            self.text.clear();
        }
    }

    fn is_lossless(&self) -> bool {
        self.style == Style::Lossless
    }

    fn put(&mut self, text: &str) {
        self.text.push_str(text);
    }

    fn new_line(&mut self) {
        if self.text.len() >= PIECE {
            self.pass_on();
        }
        self.put("\n");
        (0..self.indent).for_each(|_| self.put("  "));
    }

    fn joined<T>(
        &mut self,
        separator: &str,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.put(separator);
            }
            print(self, item);
        }
    }

    fn list<T>(&mut self, items: impl IntoIterator<Item = T>, print: impl FnMut(&mut Self, T)) {
        self.put("[");
        self.joined(", ", items, print);
        self.put("]");
    }

    fn string(&mut self, bytes: impl AsRef<[u8]>) {
        put!(self, "{}", Quoted(bytes.as_ref()));
    }

    fn name(&mut self, name: &str) {
        if is_word(name) { self.put(name) } else { self.string(name) }
    }
}
