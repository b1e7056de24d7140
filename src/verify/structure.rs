//! Faults in how a graph is wired, whatever its ops are.

use itertools::Itertools;

use super::describe::{describe, describe_value, value_name};
use crate::diag::{Code, Diagnostic};
use crate::dialect::registry_of;
use crate::fault;
use crate::ir::{Definition, Disorder, Graph, Import, Module, Node, Value};

/// A diagnostic names at most this many values or nodes.
const LISTED: usize = 8;

pub(super) fn check_imports(module: &Module) -> Vec<Diagnostic> {
    let unknown = |Import { domain, version }: &Import| {
        let known = registry_of(module).dialect(domain)?.versions();
        let message = || {
            let (first, last) = (known.start(), known.end());
            format!(
                "the model imports opset {version} of the domain {domain:?}, and only {first} to {last} are fully known"
            )
        };
        (!known.contains(version)).then(|| Diagnostic::new(Code::UnknownOpset, message()))
    };
    module.imports().iter().filter_map(unknown).collect()
}

/// Values that are read and never defined, or defined twice.
pub(super) fn check_names(graph: Graph) -> Vec<Diagnostic> {
    let is_undefined = |value: &Value| *value.definition() == Definition::Undefined;
    let mut diagnostics = Vec::new();
    for value in graph.inputs().chain(graph.locals()).filter(|value| value.is_redefinition()) {
        diagnostics.push(describe_value(
            value,
            Code::DefinedTwice,
            format!("{} is defined twice", value_name(value)),
        ));
    }
    for node in graph.nodes() {
        if node.operands().flatten().any(|operand| is_undefined(&operand)) {
            let mut names = node.operands().flatten().filter(is_undefined).map(value_name).unique();
            let listed = names.by_ref().take(LISTED).join(" and ");
            let rest = if names.next().is_some() { " and more" } else { "" };
            let positions = node
                .operands()
                .positions(|operand| operand.is_some_and(|value| is_undefined(&value)));
            let fault = positions.take(LISTED).fold(
                fault!(UndefinedValue, "reads {listed}{rest}, which nothing defines"),
                |fault, at| fault.operand(at),
            );
            diagnostics.push(describe(node, &fault));
        }
        if let Some(result) = node.results().flatten().find(|result| result.is_redefinition()) {
            diagnostics.push(describe(
                node,
                &fault!(DefinedTwice, "defines {}, which is already defined", value_name(result)),
            ));
        }
    }
    for output in graph.outputs().filter(is_undefined) {
        let message = format!("nothing defines the output {}", value_name(output));
        diagnostics.push(describe_value(output, Code::UndefinedValue, message));
    }
    diagnostics
}

pub(super) fn describe_disorder(module: &Module, disorder: &Disorder) -> Diagnostic {
    match disorder {
        Disorder::Unsorted(early, late) => {
            let late = module.node(*late).label();
            describe(
                module.node(*early),
                &fault!(Unsorted, "stands before the node {late:?}, whose result it reads"),
            )
        }
        Disorder::Cycle(nodes) => {
            let mut diagnostic =
                describe(module.node(nodes[0]), &fault!(Cycle, "needs its own result"));
            let labels = nodes.iter().take(LISTED).map(|&node| module.node(node)).map(Node::label);
            let rest = if nodes.len() > LISTED {
                format!(" and {} more", nodes.len() - LISTED)
            } else {
                String::new()
            };
            diagnostic
                .notes
                .push(format!("the cycle goes through {:?}{rest}", labels.format(", ")));
            diagnostic
        }
    }
}
