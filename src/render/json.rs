//! An inferred graph as JSON.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value as Json;

use crate::dim::Dim;
use crate::ir::{Graph, Module, Node, Value};

#[derive(Serialize)]
struct Document<'m> {
    inputs: Vec<&'m str>,
    outputs: Vec<&'m str>,
    values: Vec<ValueEntry<'m>>,
    nodes: Vec<NodeEntry<'m>>,
}

#[derive(Serialize)]
struct ValueEntry<'m> {
    name: &'m str,
    r#type: String,
    numpy: Option<&'static str>,
    shape: Option<Vec<Json>>,
    constant: bool,
}

#[derive(Serialize)]
struct NodeEntry<'m> {
    op: &'m str,
    domain: &'m str,
    name: &'m str,
    operands: Vec<Option<&'m str>>,
    results: Vec<Option<&'m str>>,
    attributes: BTreeMap<&'m str, String>,
    /// The node whose body holds this one.
    parent: Option<&'m str>,
}

/// Writes every value with its inferred type, and every node, as flat lists.
///
/// Inner graphs come before outer ones among the values, so that a reader who keys them by name
/// is left with the main graph's.
pub fn write(module: &Module, output: &mut dyn Write) -> io::Result<()> {
    let graphs: Vec<Graph> = module.stored_graphs();
    let (typed, templates): (Vec<Graph>, Vec<Graph>) =
        graphs.iter().partition(|graph| graph.is_within(module.main()));
    let document = Document {
        inputs: module.main().inputs().map(Value::name).collect(),
        outputs: module.main().outputs().map(Value::name).collect(),
        values: typed
            .iter()
            .chain(&templates)
            .rev()
            .flat_map(|graph| graph.values())
            .map(value_entry)
            .collect(),
        nodes: graphs.iter().flat_map(|graph| graph.nodes()).map(node_entry).collect(),
    };
    serde_json::to_writer(&mut *output, &document)?;
    writeln!(output)
}

/// A number, an expression as Python would read it, or null.
pub(crate) fn dim_json(dim: &Dim) -> Json {
    match dim.as_int() {
        Some(size) => size.into(),
        None if dim.is_unknown() || dim.has_fresh() => Json::Null,
        None => dim.to_string().into(),
    }
}

fn value_entry(value: Value<'_>) -> ValueEntry<'_> {
    ValueEntry {
        name: value.name(),
        r#type: value.ty().to_string(),
        numpy: value.dtype().map(|dtype| dtype.numpy_name()),
        shape: value.shape().map(|shape| shape.iter().map(dim_json).collect()),
        constant: value.is_stored(),
    }
}

fn node_entry(node: Node<'_>) -> NodeEntry<'_> {
    NodeEntry {
        op: &node.op_name().name,
        domain: &node.op_name().domain,
        name: node.name(),
        operands: node.operands().map(|operand| operand.map(Value::name)).collect(),
        results: node.results().map(|result| result.map(Value::name)).collect(),
        attributes: node
            .attributes()
            .iter()
            .map(|(name, value)| (name, value.to_string()))
            .collect(),
        parent: node.graph().owner().map(Node::label),
    }
}
