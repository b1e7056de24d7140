//! Encoding nodes and their attributes.

use std::slice;

use super::{NO_EXTRAS, Writer, record};
use crate::attribute::{Attribute, Attributes, BodyIndex};
use crate::format::error::{FormatError, Result};
use crate::format::onnx::schema::{ATTRIBUTE_KINDS, attribute, function, key, node};
use crate::ir::{Definition, Node, Value};

impl Writer<'_> {
    pub(super) fn node(&mut self, field: u32, node: Node) -> Result<()> {
        let message = self.out.open(field);
        for operand in node.operands() {
            self.out.text(node::INPUT, operand.map_or("", Value::name));
        }
        for result in node.results() {
            self.out.text(node::OUTPUT, result.map_or("", Value::name));
        }
        self.out.optional_text(node::NAME, node.name());
        self.out.text(node::OP_TYPE, &node.op_name().name);
        self.attributes(node::ATTRIBUTE, node.attributes(), node.metadata(), Some(node))
            .map_err(|error| error.within("node", node.label()))?;
        self.out.optional_text(node::DOMAIN, &node.op_name().domain);
        self.extras(node::EXTRAS, node.metadata());
        self.out.close(message);
        Ok(())
    }

    /// Writes a local of a function, which has no initializers.
    pub(super) fn constant_as_node(&mut self, value: Value) -> Result<()> {
        let attributes = match value.definition() {
            Definition::Constant(tensor) => Attributes::new().with("value", tensor.clone()),
            Definition::Undefined => return Ok(()),
            _ => {
                return Err(FormatError::unsupported(
                    "an ONNX function holds only plain constants",
                ));
            }
        };
        let message = self.out.open(function::NODE);
        self.out.text(node::OUTPUT, value.name());
        self.out.text(node::OP_TYPE, "Constant");
        self.attributes(node::ATTRIBUTE, &attributes, &NO_EXTRAS, None)?;
        self.out.close(message);
        Ok(())
    }

    /// Writes the attributes of a node or function that has this `metadata`.
    pub(super) fn attributes(
        &mut self,
        field: u32,
        attributes: &Attributes,
        metadata: &Attributes,
        owner: Option<Node>,
    ) -> Result<()> {
        for (name, value) in attributes.iter() {
            let extras = record(record(metadata, key::ATTRIBUTES), name);
            let kind =
                ATTRIBUTE_KINDS.iter().zip(1..).find(|(kind, _)| Some(kind.0) == value.kind());
            let message = self.out.open(field);
            self.out.text(attribute::NAME, name);
            self.attribute_value(kind.map_or(0, |(kind, _)| kind.1), value, extras, owner)
                .map_err(|error| error.within("attribute", name))?;
            self.extras(attribute::EXTRAS, extras);
            if let Some((_, code)) = kind {
                self.out.int(attribute::KIND, code);
            }
            self.out.close(message);
        }
        Ok(())
    }

    fn attribute_value(
        &mut self,
        field: u32,
        value: &Attribute,
        extras: &Attributes,
        owner: Option<Node>,
    ) -> Result<()> {
        let items: &[Attributes] = extras.read(key::ITEMS).unwrap_or_default();
        let mut items = items.iter();
        let mut next_extras = || items.next().unwrap_or(&NO_EXTRAS);
        match value {
            Attribute::Int(number) => self.out.int(field, *number),
            Attribute::Float(number) => self.out.float(field, *number),
            Attribute::String(text) => self.out.bytes(field, text),
            Attribute::Tensor(tensor) => self.tensor(field, None, tensor, next_extras())?,
            Attribute::Type(ty) => self.value_type(field, ty, next_extras())?,
            Attribute::Body(index) => self.bodies(field, slice::from_ref(index), owner)?,
            Attribute::Record(sparse) => self.sparse_tensor(field, None, sparse)?,
            Attribute::Ints(numbers) => numbers.iter().for_each(|&n| self.out.int(field, n)),
            Attribute::Floats(numbers) => numbers.iter().for_each(|&n| self.out.float(field, n)),
            Attribute::Strings(texts) => texts.iter().for_each(|text| self.out.bytes(field, text)),
            Attribute::Tensors(tensors) => {
                tensors
                    .iter()
                    .try_for_each(|tensor| self.tensor(field, None, tensor, next_extras()))?;
            }
            Attribute::Types(types) => {
                types.iter().try_for_each(|ty| self.value_type(field, ty, next_extras()))?;
            }
            Attribute::Bodies(indices) => self.bodies(field, indices, owner)?,
            Attribute::Records(records) => {
                records.iter().try_for_each(|sparse| self.sparse_tensor(field, None, sparse))?;
            }
            Attribute::Reference(name, _) => self.out.text(attribute::REFERENCE, name),
        }
        Ok(())
    }

    fn bodies(&mut self, field: u32, indices: &[usize], owner: Option<Node>) -> Result<()> {
        indices.iter().try_for_each(|&index| {
            let body = owner.and_then(|node| node.body(BodyIndex(index)));
            self.graph(field, body.ok_or_else(|| FormatError::malformed("its graph is missing"))?)
        })
    }
}
