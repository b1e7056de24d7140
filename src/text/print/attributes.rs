//! Printing attributes and metadata.

use super::Printer;
use crate::attribute::{Attribute, Attributes, BodyIndex};
use crate::ir::Node;
use crate::text::literal::Spelled;

/// The inferred style cuts longer strings, and longer lists of numbers or strings.
const MOST_SHOWN: usize = 256;

impl Printer<'_> {
    /// A space and `!{...}`, if there is any to show.
    pub(super) fn metadata(&mut self, metadata: &Attributes) {
        if self.is_lossless() && !metadata.is_empty() {
            self.put(" !");
            self.attributes(metadata, None);
        }
    }

    pub(super) fn attributes(&mut self, attributes: &Attributes, owner: Option<Node>) {
        self.put("{");
        self.joined(", ", attributes.iter(), |p, (name, value)| p.entry(name, value, owner));
        self.put("}");
    }

    pub(super) fn entry(&mut self, name: &str, value: &Attribute, owner: Option<Node>) {
        self.name(name);
        self.put(" = ");
        match (list_len(value), value.kind()) {
            (Some(0), Some(kind)) if !matches!(value, Attribute::Ints(_)) => {
                put!(self, "{kind} []")
            }
            (Some(len), _) if len > MOST_SHOWN && !self.is_lossless() => put!(self, "{value}"),
            _ => self.attribute(value, owner),
        }
    }

    fn attribute(&mut self, value: &Attribute, owner: Option<Node>) {
        let type_item = |printer: &mut Self, ty| {
            printer.put("type ");
            printer.value_type(ty);
        };
        let body = |printer: &mut Self, &index: &usize| match owner
            .and_then(|node| node.body(BodyIndex(index)))
        {
            Some(body) => printer.graph(body),
            None => printer.put("graph ?"),
        };
        match value {
            Attribute::Int(number) => put!(self, "{number}"),
            Attribute::Float(number) => number.spell(&mut self.text),
            Attribute::String(text) if text.len() > MOST_SHOWN && !self.is_lossless() => {
                put!(self, "{value}");
            }
            Attribute::String(text) => self.string(text),
            Attribute::Tensor(tensor) => self.tensor(tensor),
            Attribute::Type(ty) => type_item(self, ty),
            Attribute::Body(index) => body(self, index),
            Attribute::Record(fields) => self.attributes(fields, None),
            Attribute::Ints(numbers) => put!(self, "{numbers:?}"),
            Attribute::Floats(numbers) => self.floats(numbers.iter().copied()),
            Attribute::Strings(texts) => self.list(texts, Self::string),
            Attribute::Tensors(tensors) => self.list(tensors, Self::tensor),
            Attribute::Types(types) => self.list(types, type_item),
            Attribute::Bodies(indices) => self.list(indices, body),
            Attribute::Records(records) => {
                self.list(records, |p, fields| p.attributes(fields, None))
            }
            Attribute::Reference(name, kind) => {
                self.put("@");
                self.name(name);
                kind.iter().for_each(|kind| put!(self, ": {kind}"));
            }
        }
    }
}

fn list_len(value: &Attribute) -> Option<usize> {
    Some(match value {
        Attribute::Ints(items) => items.len(),
        Attribute::Floats(items) => items.len(),
        Attribute::Strings(items) => items.len(),
        Attribute::Tensors(items) => items.len(),
        Attribute::Types(items) => items.len(),
        Attribute::Bodies(items) => items.len(),
        Attribute::Records(items) => items.len(),
        _ => return None,
    })
}
