//! Parsing attributes and metadata.

use bytes::Bytes;
use smallvec::SmallVec;
use smol_str::SmolStr;

use super::{Parser, Result};
use crate::attribute::{Attribute, AttributeKind, Attributes};
use crate::ir::GraphId;
use crate::text::lexer::Token;

/// The bodies of the node whose attributes are being read. Nothing else can own a graph.
pub(super) type Bodies<'a> = Option<&'a mut SmallVec<[GraphId; 2]>>;

impl Parser<'_, '_> {
    /// `!{name = value, ...}`, or nothing.
    pub(super) fn metadata(&mut self) -> Result<Attributes> {
        if self.accept("!") { self.record() } else { Ok(Attributes::new()) }
    }

    fn record(&mut self) -> Result<Attributes> {
        self.record_depth += 1;
        self.check_nesting("records", self.record_depth)?;
        let fields = self.attributes(None)?;
        self.record_depth -= 1;
        Ok(fields)
    }

    /// `{name = value, ...}`
    pub(super) fn attributes(&mut self, mut bodies: Bodies) -> Result<Attributes> {
        self.expect("{")?;
        let entries = self.items_until("}", |parser| {
            let name = SmolStr::from(parser.name()?);
            parser.expect("=")?;
            Ok((name, parser.attribute(bodies.as_deref_mut())?))
        })?;
        Ok(entries.into_iter().collect())
    }

    pub(super) fn attribute(&mut self, mut bodies: Bodies) -> Result<Attribute> {
        if self.accept("@") {
            let name = self.name()?.into();
            let kind = self.accept(":").then(|| self.take("a kind of attribute", kind_named));
            return Ok(Attribute::Reference(name, kind.transpose()?));
        }
        // The name of a list's kind ends in `s`, and may precede the list.
        let stated = kind_named(self.text()).filter(|_| self.text().ends_with('s'));
        if stated.is_some() {
            self.advance();
        } else if !self.sees("[") {
            return self.single(bodies);
        }
        let start = self.offset();
        let items = self.list(|parser| parser.single(bodies.as_deref_mut()))?;
        gather(stated.unwrap_or_else(|| list_kind(&items)), items)
            .ok_or_else(|| self.error_at(start, "the items of a list must be of one kind"))
    }

    fn single(&mut self, bodies: Bodies) -> Result<Attribute> {
        let is_integer = |text: &str| text.bytes().all(|byte| matches!(byte, b'-' | b'0'..=b'9'));
        Ok(match (self.token, self.text()) {
            (Token::Number, text) if is_integer(text) => Attribute::Int(self.integer()?),
            (Token::Number, _) | (_, "inf" | "nan") => Attribute::Float(self.float()?),
            (_, "true" | "false") => Attribute::from(self.advance() == "true"),
            (Token::String, _) => Attribute::String(Bytes::from(self.string()?.into_owned())),
            (_, "{") => Attribute::Record(self.record()?),
            (_, "type") => {
                self.advance();
                Attribute::Type(self.value_type()?)
            }
            (_, "graph") => {
                let only_nodes = "only a node's attribute can be a graph";
                let bodies = bodies.ok_or_else(|| self.error_at(self.offset(), only_nodes))?;
                let body = self.module.add_graph();
                self.graph(body)?;
                bodies.push(body);
                Attribute::Body(bodies.len() - 1)
            }
            _ if self.sees_tensor() => Attribute::Tensor(self.tensor()?),
            _ => return Err(self.expected("an attribute's value")),
        })
    }
}

fn kind_named(name: &str) -> Option<AttributeKind> {
    AttributeKind::NAMES.iter().find(|kind| kind.1 == name).map(|kind| kind.0)
}

fn list_kind(items: &[Attribute]) -> AttributeKind {
    match items.iter().find(|item| !matches!(item, Attribute::Int(_))) {
        None => AttributeKind::Ints,
        Some(Attribute::String(_)) => AttributeKind::Strings,
        Some(Attribute::Tensor(_)) => AttributeKind::Tensors,
        Some(Attribute::Type(_)) => AttributeKind::Types,
        Some(Attribute::Body(_)) => AttributeKind::Bodies,
        Some(Attribute::Record(_)) => AttributeKind::Records,
        Some(_) => AttributeKind::Floats,
    }
}

/// Makes one list of `items`, if they all belong in one of that kind.
fn gather(kind: AttributeKind, items: Vec<Attribute>) -> Option<Attribute> {
    macro_rules! list {
        ($list:ident of $($item:ident($held:ident) => $element:expr),+) => {{
            let elements = items.into_iter().map(|item| match item {
                $(Attribute::$item($held) => Some($element),)+
                _ => None,
            });
            elements.collect::<Option<_>>().map(Attribute::$list)
        }};
    }
    match kind {
        AttributeKind::Ints => list!(Ints of Int(number) => number),
        AttributeKind::Floats => {
            list!(Floats of Float(number) => number, Int(number) => number as f32)
        }
        AttributeKind::Strings => list!(Strings of String(text) => text),
        AttributeKind::Tensors => list!(Tensors of Tensor(tensor) => tensor),
        AttributeKind::Types => list!(Types of Type(ty) => ty),
        AttributeKind::Bodies => list!(Bodies of Body(index) => index),
        AttributeKind::Records => list!(Records of Record(fields) => fields),
        _ => None,
    }
}
