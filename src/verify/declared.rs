//! Holding the types that a file declares against the inferred ones.

use std::mem::discriminant;

use super::describe::{describe_value, value_name};
use crate::diag::{Code, Diagnostic};
use crate::dim::Dim;
use crate::ir::{Graph, Value};
use crate::types::Type;

/// The way in which no value can have both types. The names of dims prove nothing either way.
pub(crate) fn contradiction(declared: &Type, inferred: &Type) -> Option<Code> {
    match (declared, inferred) {
        (Type::Unknown, _) | (_, Type::Unknown) => None,
        (Type::Tensor(declared), Type::Tensor(inferred)) => {
            if declared.dtype.zip(inferred.dtype).is_some_and(|(a, b)| a != b) {
                return Some(Code::DeclaredDtype);
            }
            let (declared, inferred) = declared.shape.as_ref().zip(inferred.shape.as_ref())?;
            let differ =
                |(a, b): (&Dim, &Dim)| a.as_usize().zip(b.as_usize()).is_some_and(|(a, b)| a != b);
            (declared.len() != inferred.len() || declared.iter().zip(inferred.iter()).any(differ))
                .then_some(Code::DeclaredShape)
        }
        // What a sequence or an optional holds may never be there, so only its dtype counts.
        (Type::Sequence(declared), Type::Sequence(inferred))
        | (Type::Optional(declared), Type::Optional(inferred)) => {
            contradiction(declared, inferred).filter(|&code| code == Code::DeclaredDtype)
        }
        // A sparse constant is read as a dense tensor.
        (Type::Sparse(_), Type::Tensor(_)) | (Type::Tensor(_), Type::Sparse(_)) => None,
        // Runtimes let a value stand for an optional that holds it.
        (Type::Optional(declared), _) => contradiction(declared, inferred),
        (_, Type::Optional(inferred)) => contradiction(declared, inferred),
        _ => (discriminant(declared) != discriminant(inferred)).then_some(Code::DeclaredDtype),
    }
}

pub(super) fn check(graph: Graph) -> Vec<Diagnostic> {
    let is_root = graph.owner().is_none();
    let report = |value: Value, declared: &Type, code: Code, role: &str| {
        let message = format!(
            "the {role} {} is declared as {declared}, but is {}",
            value_name(value),
            value.ty()
        );
        describe_value(value, code, message)
    };
    let mut diagnostics = Vec::new();
    for (value, output) in graph.outputs().zip(graph.declared_outputs()) {
        if let Some(code) = contradiction(&output.declared, value.ty()) {
            // Runtimes pass over the shapes that a body declares.
            let code = if is_root || code == Code::DeclaredDtype { code } else { Code::StaleType };
            diagnostics.push(report(value, &output.declared, code, "output"));
        }
    }
    for (value, declared) in graph.values().filter_map(|value| Some((value, value.declared()?))) {
        match contradiction(declared, value.ty()) {
            Some(code @ Code::DeclaredDtype) if value.is_input() => {
                diagnostics.push(report(value, declared, code, "input"))
            }
            Some(_) if !value.is_output() => {
                diagnostics.push(report(value, declared, Code::StaleType, "value"))
            }
            _ => {}
        }
    }
    diagnostics
}
