//! What the box of a node or a value says.

use itertools::Itertools;

use super::family::Family;
use super::markup::shortened;
use crate::attribute::Attribute;
use crate::diag::Diagnostic;
use crate::dialect::registry_of;
use crate::dtype::DataType;
use crate::ir::{Definition, Node, Value};
use crate::op::Signature;
use crate::ops::Constant;
use crate::tensor::Tensor;
use crate::types::Type;

const MOST_WEIGHT_ROWS: usize = 5;
const MOST_ATTRIBUTE_ROWS: usize = 6;
const MOST_COMPLAINT_LINES: usize = 5;
const COMPLAINT_COLUMNS: usize = 40;
const TITLE_COLUMNS: usize = 64;
const NAME_COLUMNS: usize = 30;
const TYPE_COLUMNS: usize = 56;

/// The text of a box, already cut to size.
pub(super) struct Card {
    pub family: Family,
    pub title: String,
    /// Empty for a value, whose title is its name.
    pub name: String,
    pub rows: Vec<(String, String)>,
    /// The lines that say what is wrong.
    pub complaint: Vec<String>,
    /// The type on the line that leaves the box.
    pub label: String,
}

impl Card {
    pub fn of_node(node: Node) -> Self {
        let signature = signature(node);
        let operands = node.operands().enumerate();
        let weights = operands.filter_map(|(position, operand)| {
            let operand = operand.filter(|&operand| is_folded(operand))?;
            Some((operand_name(signature, position), weight_text(operand)))
        });
        let attributes = node.attributes().iter();
        let attributes = attributes.filter(|(name, value)| is_telling(signature, name, value));
        let attributes = attributes.map(|(name, value)| (name.to_owned(), value.to_string()));
        let rows =
            limited(weights, MOST_WEIGHT_ROWS).chain(limited(attributes, MOST_ATTRIBUTE_ROWS));
        let fit = |text: &str| shortened(text, NAME_COLUMNS).into_owned();
        Self {
            family: Family::of(node),
            title: shortened(&node.op_name().name, TITLE_COLUMNS).into(),
            name: fit(short_name(node)),
            rows: rows.map(|(key, text)| (fit(&key), fit(&text))).collect(),
            complaint: Vec::new(),
            label: only_result(node).map(type_label).unwrap_or_default(),
        }
    }

    /// With `is_read`, a line leaves the box.
    pub fn of_value(value: Value, is_read: bool) -> Self {
        Self {
            family: Family::Port,
            title: shortened(value.name(), NAME_COLUMNS).into(),
            name: String::new(),
            rows: Vec::new(),
            complaint: Vec::new(),
            label: if is_read { type_label(value) } else { String::new() },
        }
    }

    /// Spells out the first fault. The page has them all.
    pub fn add_faults(&mut self, faults: &[&Diagnostic]) {
        let Some(fault) = faults.first() else { return };
        let text = format!("{} {}", fault.code.id(), fault.message);
        let words = text.split(' ').map(|word| shortened(word, COMPLAINT_COLUMNS).into_owned());
        let lines = words.coalesce(|line, word| match line.len() + word.len() {
            ..COMPLAINT_COLUMNS => Ok(format!("{line} {word}")),
            _ => Err((line, word)),
        });
        self.complaint = lines.take(MOST_COMPLAINT_LINES).collect();
    }
}

/// Exporters end a name like `/layer1/bn/BatchNormalization` with the op, which the title says.
fn short_name(node: Node<'_>) -> &str {
    match node.label().rsplit_once('/') {
        Some((path, last)) if !path.is_empty() && last == node.op_name().name => path,
        _ => node.label(),
    }
}

/// A node with several results gives each a box of its own.
pub(super) fn only_result(node: Node) -> Option<Value> {
    node.results().flatten().exactly_one().ok()
}

/// Whether the value is shown inside the boxes of its readers.
pub(super) fn is_folded(value: Value) -> bool {
    match value.definition() {
        Definition::Input(default) => default.is_some(),
        Definition::Result(..) => value.producer::<Constant>().is_some(),
        Definition::Constant(_) | Definition::Variable(_) | Definition::Encoded => true,
        Definition::Undefined => false,
    }
}

pub(super) fn signature(node: Node<'_>) -> Option<&Signature> {
    let (registry, op) = (registry_of(node.module()), node.op_name());
    let mut imports = node.graph().imports().iter();
    let import = imports.find(|import| registry.is_alias(&import.domain, &op.domain))?;
    registry.dialect(&op.domain)?.signature(&op.name, import.version)
}

pub(super) fn operand_name(signature: Option<&Signature>, position: usize) -> String {
    match signature.and_then(|signature| signature.operands().get(position)) {
        Some(port) if !port.is_variadic() => port.name.into(),
        _ => format!("#{position}"),
    }
}

/// The inferred type, or else the one that the file states.
pub(super) fn type_text(value: Value) -> String {
    match (value.declared(), value.definition()) {
        _ if value.dtype().is_some() => value.ty().to_string(),
        (Some(declared), _) => declared.to_string(),
        (None, Definition::Constant(tensor)) => Type::of(tensor).to_string(),
        (None, _) => value.ty().to_string(),
    }
}

/// A computed shape also shows what inference knows of its elements.
fn type_label(value: Value) -> String {
    let parts = [Some(type_text(value)), contents(value)].into_iter().flatten();
    shortened(&parts.map(|part| part.replace(' ', "")).join(" = "), TYPE_COLUMNS).into()
}

fn weight_text(value: Value) -> String {
    let keyword = if value.is_variable() { "var " } else { "" };
    contents(value).unwrap_or_else(|| format!("{keyword}{}", type_text(value)))
}

/// The elements of a scalar or a short vector, where they say more than its type.
pub(super) fn contents(value: Value) -> Option<String> {
    let is_integer = value.dtype()?.is_integer();
    let elements = match value.fact().elements() {
        Some(elements) if is_integer && elements.len() <= 8 => elements.iter().join(", "),
        _ => single_float(value.constant()?)?,
    };
    match value.rank()? {
        _ if value.ty().quantization().is_some() => None,
        0 => Some(elements),
        1 => Some(format!("[{elements}]")),
        _ => None,
    }
}

fn single_float(tensor: &Tensor) -> Option<String> {
    let wide = (tensor.len() == 1 && tensor.dtype().is_float())
        .then(|| tensor.cast(DataType::FLOAT32).ok())??;
    Some(format!("{:?}", wide.view::<f32>().ok()?[0]))
}

/// Defaults and neutral windows would crowd out what matters.
fn is_telling(signature: Option<&Signature>, name: &str, value: &Attribute) -> bool {
    let mut specs = signature.iter().flat_map(|signature| &signature.attributes);
    let is_default = specs.any(|spec| spec.name == name && spec.default.as_ref() == Some(value));
    let is_all = |neutral: i64| match value {
        Attribute::Int(number) => *number == neutral,
        Attribute::Ints(numbers) => numbers.iter().all(|&number| number == neutral),
        _ => false,
    };
    let is_neutral = match value {
        Attribute::Body(_) | Attribute::Bodies(_) => true,
        _ if name.starts_with("stride") || name.starts_with("dilation") => is_all(1),
        _ => name == "pads" && is_all(0),
    };
    !is_default && !is_neutral
}

fn limited(
    mut rows: impl Iterator<Item = (String, String)>,
    most: usize,
) -> impl Iterator<Item = (String, String)> {
    let shown = rows.by_ref().take(most).collect_vec();
    let more = Some(rows.count()).filter(|&count| count > 0);
    shown.into_iter().chain(more.map(|count| (format!("and {count} more"), String::new())))
}
