//! Decoding nodes and their attributes.

use smallvec::SmallVec;
use smol_str::SmolStr;

use super::Reader;
use super::extras::Extras;
use crate::attribute::{Attribute, AttributeKind, Attributes};
use crate::format::error::{FormatError, Result};
use crate::format::onnx::schema::{ATTRIBUTE_KINDS, attribute, key, node};
use crate::format::onnx::wire::{Field, Fields};
use crate::ir::{GraphId, NodeSpec, Place};
use crate::types::Type;

/// The attributes of one node or function, as they are read.
#[derive(Default)]
pub(super) struct AttributeList {
    /// Gathered inline, so that the node gets one allocation of the exact size.
    values: SmallVec<[(SmolStr, Attribute); 2]>,
    extras: Vec<(SmolStr, Attribute)>,
    bodies: SmallVec<[GraphId; 2]>,
}

impl AttributeList {
    /// The attributes. What else their messages say goes into `extras`.
    pub fn finish(self, extras: &mut Extras) -> Attributes {
        if !self.extras.is_empty() {
            extras.set_record(key::ATTRIBUTES, self.extras.into_iter().collect());
        }
        if self.values.is_empty() { Attributes::new() } else { self.values.into_iter().collect() }
    }
}

/// The fields of an attribute that say how to read the others.
#[derive(Default)]
pub(super) struct Header<'a> {
    name: &'a str,
    reference: &'a str,
    /// The kind, and the field that holds a value of it.
    kind: Option<(AttributeKind, u32)>,
}

impl<'a> Header<'a> {
    pub fn read(mut fields: Fields<'a>) -> Result<Self> {
        let (mut header, mut code, mut last_other) = (Self::default(), 0, 0);
        while let Some(field) = fields.next()? {
            match field.number {
                attribute::NAME => header.name = field.text()?,
                attribute::REFERENCE => header.reference = field.text()?,
                attribute::KIND => code = field.int()?,
                number if attribute::EXTRAS[0].0 != number => last_other = number,
                _ => {}
            }
        }
        // The oldest files leave the kind to be told from the field that is present.
        header.kind = match code {
            0 => ATTRIBUTE_KINDS.into_iter().find(|kind| kind.1 == last_other),
            _ => usize::try_from(code).ok().and_then(|code| ATTRIBUTE_KINDS.get(code - 1).copied()),
        };
        Ok(header)
    }

    pub fn holds_graphs(&self) -> bool {
        matches!(self.kind, Some((AttributeKind::Body | AttributeKind::Bodies, _)))
    }
}

impl<'a> Reader<'a, '_> {
    pub(super) fn node(&mut self, graph: GraphId, fields: Fields<'a>) -> Result<()> {
        let spec = self.node_spec(fields.clone()).map_err(|error| {
            let label =
                [node::NAME, node::OUTPUT].map(|number| fields.clone().text_or_empty(number));
            error.within("node", label.into_iter().find(|name| !name.is_empty()).unwrap_or(""))
        })?;
        self.module.add_node(Place::End(graph), spec);
        Ok(())
    }

    fn node_spec(&mut self, mut fields: Fields<'a>) -> Result<NodeSpec> {
        let (mut spec, mut extras) = (NodeSpec::default(), Extras::default());
        let mut attributes = AttributeList::default();
        let mut results = SmallVec::<[&str; 4]>::new();
        while let Some(field) = fields.next()? {
            match field.number {
                node::INPUT => {
                    let name = Some(field.text()?).filter(|name| !name.is_empty());
                    spec.operands.push(name.map(|name| self.scopes.read(&mut self.module, name)));
                }
                node::OUTPUT => results.push(field.text()?),
                node::NAME => spec.name = field.text()?.into(),
                node::OP_TYPE => spec.op_name.name = field.text()?.into(),
                node::DOMAIN => spec.op_name.domain = field.text()?.into(),
                node::ATTRIBUTE => self.attribute(field.message()?, &mut attributes)?,
                _ => extras.keep(self.source, node::EXTRAS, field)?,
            }
        }
        for name in results {
            spec.results
                .push((!name.is_empty()).then(|| self.scopes.define(&mut self.module, name)));
        }
        spec.bodies = std::mem::take(&mut attributes.bodies);
        spec.attributes = attributes.finish(&mut extras);
        spec.metadata = extras.finish();
        Ok(spec)
    }

    pub(super) fn attribute(
        &mut self,
        mut fields: Fields<'a>,
        list: &mut AttributeList,
    ) -> Result<()> {
        let header = Header::read(fields.clone())?;
        let held = header.kind.filter(|_| header.reference.is_empty());
        let (mut parts, mut extras) = (SmallVec::<[Field; 4]>::new(), Extras::default());
        while let Some(field) = fields.next()? {
            match field.number {
                attribute::NAME | attribute::KIND | attribute::REFERENCE => {}
                number if held.is_some_and(|held| held.1 == number) => parts.push(field),
                _ => extras.keep(self.source, attribute::EXTRAS, field)?,
            }
        }
        let value = match held {
            Some((kind, _)) => self.attribute_value(kind, &parts, &mut extras, &mut list.bodies),
            None if header.reference.is_empty() => Err(FormatError::malformed("it has no type")),
            None => {
                Ok(Attribute::Reference(header.reference.into(), header.kind.map(|kind| kind.0)))
            }
        };
        let value = value.map_err(|error| error.within("attribute", header.name))?;
        list.values.push((header.name.into(), value));
        let extras = extras.finish();
        if !extras.is_empty() {
            list.extras.push((header.name.into(), extras.into()));
        }
        Ok(())
    }

    fn attribute_value(
        &mut self,
        kind: AttributeKind,
        parts: &[Field<'a>],
        extras: &mut Extras,
        bodies: &mut SmallVec<[GraphId; 2]>,
    ) -> Result<Attribute> {
        use AttributeKind as Kind;
        let only =
            || parts.last().ok_or_else(|| FormatError::malformed(format!("it has no {kind}")));
        let source = self.source;
        let string = |part: &Field| Ok(source.share(part.bytes()?));
        let mut items = ItemExtras::default();
        let mut body = |reader: &mut Self, part: &Field<'a>| {
            let graph = reader.module.add_graph();
            reader.graph(graph, part.message()?)?;
            bodies.push(graph);
            Ok(bodies.len() - 1)
        };
        let mut tensor = |reader: &mut Self, part: &Field<'a>| {
            Ok(items.note(reader.tensor(part.message()?)?.with_name_in_extras()))
        };
        let sparse = |reader: &mut Self, part: &Field<'a>| {
            Ok(reader.sparse_tensor(part.message()?, false)?.1)
        };
        let value = match kind {
            Kind::Int => Attribute::Int(parts.last().map_or(Ok(0), |part| part.int())?),
            Kind::Float => Attribute::Float(floats(parts)?.pop().unwrap_or(0.0)),
            Kind::String => Attribute::String(parts.last().map_or(Ok(<_>::default()), string)?),
            Kind::Tensor => Attribute::Tensor(tensor(self, only()?)?),
            Kind::Type => Attribute::Type(items.note(self.type_with_extras(only()?)?)),
            Kind::Body => Attribute::Body(body(self, only()?)?),
            Kind::Record => Attribute::Record(sparse(self, only()?)?),
            Kind::Ints => Attribute::Ints(ints(parts)?),
            Kind::Floats => Attribute::Floats(floats(parts)?),
            Kind::Strings => Attribute::Strings(each(parts, string)?),
            Kind::Tensors => Attribute::Tensors(each(parts, |part| tensor(self, part))?),
            Kind::Types => {
                Attribute::Types(each(parts, |part| Ok(items.note(self.type_with_extras(part)?)))?)
            }
            Kind::Bodies => Attribute::Bodies(each(parts, |part| body(self, part))?),
            Kind::Records => Attribute::Records(each(parts, |part| sparse(self, part))?),
        };
        if items.0.iter().any(|item| !item.is_empty()) {
            extras.set(key::ITEMS, items.0.into_vec());
        }
        Ok(value)
    }

    fn type_with_extras(&mut self, field: &Field<'a>) -> Result<(Type, Attributes)> {
        let mut extras = Extras::default();
        Ok((self.types.read(field.message()?, &mut extras)?, extras.finish()))
    }
}

/// The extras of each tensor or type in one attribute.
#[derive(Default)]
struct ItemExtras(SmallVec<[Attributes; 1]>);

impl ItemExtras {
    fn note<T>(&mut self, (item, extras): (T, Attributes)) -> T {
        self.0.push(extras);
        item
    }
}

fn each<'a, T>(parts: &[Field<'a>], read: impl FnMut(&Field<'a>) -> Result<T>) -> Result<Vec<T>> {
    parts.iter().map(read).collect()
}

fn ints(parts: &[Field]) -> Result<Vec<i64>> {
    let mut numbers = Vec::with_capacity(parts.len());
    parts.iter().try_for_each(|part| part.each_int(|number| numbers.push(number)))?;
    Ok(numbers)
}

fn floats(parts: &[Field]) -> Result<Vec<f32>> {
    let mut numbers = Vec::with_capacity(parts.len());
    for part in parts {
        numbers.extend(part.floats()?);
    }
    Ok(numbers)
}
