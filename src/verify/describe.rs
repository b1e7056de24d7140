//! Tying a fault to the node as its user knows it.

use std::fmt::Write;

use itertools::Itertools;

use super::provenance::provenance;
use crate::attribute::Attribute;
use crate::diag::{Blame, Code, Diagnostic, Excerpt, Fault, Position};
use crate::ir::{Graph, Node, Value};

/// An excerpt leaves out the operands past this many, except those at fault.
const SHOWN_OPERANDS: usize = 8;
const SHOWN_ATTRIBUTES: usize = 16;

pub(super) fn value_name(value: Value) -> String {
    format!("%{}", value.name().escape_debug())
}

/// The diagnostic for a fault of `node`.
pub(crate) fn describe(node: Node, fault: &Fault) -> Diagnostic {
    let op = node.op_name().to_string();
    let mut diagnostic = at_node(
        node,
        Diagnostic::new(fault.code, format!("{} {fault}", op.escape_debug())),
        &fault.blamed,
    );
    let blamed =
        || fault.blamed.iter().filter_map(|blame| Some((node.operand(blame.operand)?, blame.axis)));
    diagnostic
        .values
        .push(node.results().flatten().next().map_or(node.label(), Value::name).to_owned());
    diagnostic.values.extend(blamed().map(|(value, _)| value.name().to_owned()).unique());
    diagnostic
        .notes
        .extend(blamed().filter_map(|(value, axis)| provenance(value, axis, fault.code)).unique());
    diagnostic
}

/// The diagnostic for a fault of `value` itself, shown at the node that gives it.
pub(super) fn describe_value(value: Value, code: Code, message: String) -> Diagnostic {
    let mut diagnostic = Diagnostic::new(code, message);
    diagnostic.values.push(value.name().to_owned());
    match value.node() {
        Some(node) => at_node(node, diagnostic, &[]),
        None => Diagnostic {
            position: value.annotation::<Position>().copied(),
            within: within(value.graph()),
            ..diagnostic
        },
    }
}

fn at_node(node: Node, diagnostic: Diagnostic, blamed: &[Blame]) -> Diagnostic {
    Diagnostic {
        node: Some(node.label().to_owned()),
        within: within(node.graph()),
        position: node.annotation::<Position>().copied(),
        excerpt: excerpt(node, blamed),
        node_index: Some(node.id().index()),
        ..diagnostic
    }
}

fn within(graph: Graph) -> Vec<String> {
    let describe_body = |body: Graph| {
        let Some(owner) = body.owner() else {
            let function =
                body.module().functions().iter().find(|function| function.graph == body.id())?;
            return Some(format!("the function {:?}", function.name.to_string()));
        };
        let position = owner.bodies().position(|other| other == body)?;
        Some(
            match owner.attributes().iter().find(|(_, value)| **value == Attribute::Body(position))
            {
                Some((attribute, _)) => {
                    format!("{} of {:?}", attribute.escape_debug(), owner.label())
                }
                None => {
                    format!("{:?} as called by {:?}", owner.op_name().to_string(), owner.label())
                }
            },
        )
    };
    graph.ancestors().filter_map(describe_body).collect()
}

fn excerpt(node: Node, blamed: &[Blame]) -> Excerpt {
    let results = node
        .results()
        .take(SHOWN_OPERANDS)
        .map(|result| result.map_or("_".to_owned(), value_name))
        .join(", ");
    let mut line = Excerpt {
        text: format!("{results} = {}(", node.op_name().to_string().escape_debug()),
        marks: Vec::new(),
    };
    let blames_of = |position| blamed.iter().filter(move |blame| blame.operand == position);
    let (count, blamed_positions) =
        (node.operands().len(), blamed.iter().map(|blame| blame.operand));
    let positions = (0..=SHOWN_OPERANDS).chain(blamed_positions).sorted().dedup();
    for position in positions.take_while(|&position| position < count) {
        let axes = blames_of(position).map(|blame| blame.axis).collect_vec();
        line.text.push_str(if position > 0 { ", " } else { "" });
        match node.operand(position) {
            _ if position == SHOWN_OPERANDS && axes.is_empty() => line.text.push_str("..."),
            Some(value) => line.push_operand(value, &axes),
            None => line.text.push('_'),
        }
    }
    line.text.push(')');
    if !node.attributes().is_empty() {
        let attributes = node
            .attributes()
            .iter()
            .take(SHOWN_ATTRIBUTES)
            .map(|(name, value)| format!("{} = {value}", name.escape_debug()))
            .chain((node.attributes().len() > SHOWN_ATTRIBUTES).then(|| "...".into()));
        write!(line.text, " {{{}}}", attributes.format(", ")).ok();
    }
    line
}

impl Excerpt {
    /// Adds `%name: type`, marking each of `axes`, or all of it for a `None` among them.
    fn push_operand(&mut self, value: Value, axes: &[Option<usize>]) {
        let start = self.text.len();
        self.text += &value_name(value);
        match value.dtype().zip(value.shape()) {
            Some((dtype, shape)) => {
                write!(self.text, ": {dtype}[").ok();
                for (axis, dim) in shape.iter().enumerate() {
                    self.text.push_str(if axis > 0 { "," } else { "" });
                    let dim_start = self.text.len();
                    write!(self.text, "{dim}").ok();
                    self.marks
                        .extend(axes.contains(&Some(axis)).then_some(dim_start..self.text.len()));
                }
                self.text.push(']');
            }
            None => self.text += &format!(": {}", value.ty()),
        }
        self.marks.extend(axes.contains(&None).then_some(start..self.text.len()));
    }
}
