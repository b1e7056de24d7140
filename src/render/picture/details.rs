//! What the page's panel says about each box.

use std::io::{self, Write};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Picture;
use super::card::{contents, operand_name, signature, type_text};
use super::scene::Subject;
use crate::ir::{Node, Use, Value, ValueId};
use crate::render::table::{grouped, visible};

/// Cards and values name one another by their positions here.
#[derive(Default, Serialize)]
struct Details {
    cards: Vec<CardDetails>,
    values: Vec<ValueDetails>,
    #[serde(skip)]
    positions: FxHashMap<ValueId, usize>,
}

#[derive(Default, Serialize)]
struct CardDetails {
    op: String,
    name: String,
    faults: Vec<String>,
    attributes: Vec<(String, String)>,
    operands: Vec<(String, usize)>,
    results: Vec<usize>,
    /// The nodes of the source model that a rewritten node stands for.
    origins: Vec<String>,
}

#[derive(Serialize)]
struct ValueDetails {
    name: String,
    r#type: String,
    notes: Vec<String>,
    source: Option<usize>,
    users: Vec<usize>,
}

/// Writes JSON that may stand inside a `script` element.
pub(super) fn write(picture: &Picture, output: &mut dyn Write) -> io::Result<()> {
    let mut details = Details::default();
    for &subject in &picture.subjects {
        let card = match subject {
            Subject::Node(node) => details.of_node(picture, node),
            Subject::Value(value, role) => CardDetails {
                op: role.name().into(),
                name: visible(value.name()).into(),
                results: vec![details.position(picture, value)],
                ..CardDetails::default()
            },
        };
        details.cards.push(card);
    }
    output.write_all(serde_json::to_string(&details)?.replace('<', "\\u003c").as_bytes())
}

impl Details {
    fn of_node(&mut self, picture: &Picture, node: Node) -> CardDetails {
        const MOST_ORIGINS: usize = 24;
        let signature = signature(node);
        let named = node.operands().enumerate();
        let named = named.filter_map(|(at, operand)| Some((operand_name(signature, at), operand?)));
        let captured = node.captures().into_iter().map(|value| ("outer".to_owned(), value));
        let faults = picture.faults_of(Subject::Node(node)).iter();
        let origins = node.origins().into_iter().filter(|&origin| origin != node);
        let attributes = node.attributes().iter();
        CardDetails {
            op: visible(&node.op_name().to_string()).into(),
            name: visible(node.label()).into(),
            faults: faults.map(|fault| fault.render("model", false)).collect(),
            attributes: attributes.map(|(name, value)| (name.into(), value.to_string())).collect(),
            operands: named
                .chain(captured)
                .map(|(name, it)| (name, self.position(picture, it)))
                .collect(),
            results: node
                .results()
                .flatten()
                .map(|result| self.position(picture, result))
                .collect(),
            origins: origins.take(MOST_ORIGINS).map(|it| Subject::Node(it).full_name()).collect(),
        }
    }

    fn position(&mut self, picture: &Picture, value: Value) -> usize {
        *self.positions.entry(value.id()).or_insert_with(|| {
            let readers = value.uses().filter_map(Use::reader);
            let users = readers.filter_map(|reader| picture.number_of_node(reader));
            self.values.push(ValueDetails {
                name: visible(value.name()).into(),
                r#type: type_text(value),
                notes: notes(value),
                source: picture.number_of_source(value),
                users: users.sorted_unstable().dedup().collect(),
            });
            self.values.len() - 1
        })
    }
}

fn notes(value: Value) -> Vec<String> {
    let quantization = value.ty().quantization().map(|quantization| {
        match (&quantization.scales[..], &quantization.zero_points[..]) {
            ([scale], [zero_point]) => format!("scale {scale:?}, zero point {zero_point}"),
            (scales, _) => format!("{} scales along axis {}", scales.len(), quantization.axis),
        }
    });
    let bytes = value.ty().byte_count().map(|bytes| format!("{} bytes", grouped(bytes)));
    let role = value.is_output().then(|| "an output".to_owned());
    let contents = contents(value).map(|contents| format!("= {contents}"));
    [contents, quantization, bytes, role].into_iter().flatten().collect()
}
