//! Where a dtype or a size came from.

use std::iter::successors;

use super::describe::value_name;
use crate::diag::Code;
use crate::ir::{Definition, Value};

/// Keeps the cost of a note bounded on a long chain.
const MAX_STEPS: usize = 256;

/// Follows the blamed property of `value` back through the nodes that only pass it on.
pub(super) fn provenance(value: Value, axis: Option<usize>, code: Code) -> Option<String> {
    let (property, source) = match (axis, code) {
        (Some(axis), _) => {
            let dim = value.shape()?.get(axis)?;
            let same = |other: Value| {
                other.rank() == value.rank()
                    && other.shape().is_some_and(|shape| shape[axis] == *dim)
            };
            (format!("the {dim} on axis {axis}"), source_of(value, &same))
        }
        (None, Code::DtypeMismatch | Code::DtypeNotAllowed) => {
            ("its dtype".into(), source_of(value, &|other| other.dtype() == value.dtype()))
        }
        (None, _) if code.is_about_shapes() => {
            ("its shape".into(), source_of(value, &|other| other.shape() == value.shape()))
        }
        (None, _) => return None,
    };
    let name = value_name(value);
    let role = match (source.node(), source.definition()) {
        (Some(node), _) => {
            return Some(format!(
                "{name} has {property} from the {} node {:?}",
                node.op_name().name.escape_debug(),
                node.label()
            ));
        }
        (None, Definition::Input(_)) => "input",
        (None, Definition::Variable(_)) => "variable",
        (None, _) => "constant",
    };
    let article = if source.is_input() { "an" } else { "a" };
    Some(if source == value {
        format!("{name} is {article} {role}")
    } else {
        format!("{name} has {property} from the {role} {}", value_name(source))
    })
}

fn source_of<'m>(value: Value<'m>, has_property: &dyn Fn(Value) -> bool) -> Value<'m> {
    let passed_on_from =
        |value: &Value<'m>| value.node()?.operand(0).filter(|&operand| has_property(operand));
    successors(Some(value), passed_on_from).take(MAX_STEPS).last().unwrap_or(value)
}
