//! Finding every structure, dtype and shape fault of a model in one run.

mod declared;
mod describe;
mod provenance;
mod structure;

use rustc_hash::FxHashMap;

pub(crate) use declared::contradiction;
pub(crate) use describe::describe;

use crate::diag::{Code, Diagnostic, Report};
use crate::infer::{Finding, infer_and_report};
use crate::ir::{Module, OpName};

/// Infers `module` and reports each independent fault. What merely follows from a fault is left
/// out, since a faulty node's results stay unknown.
///
/// ```
/// let mut module = railgraph::text::parse(
///     r#"rail 1
///     import "" 18
///     graph main(%a: f32[n,4], %b: f32[n,6]) -> (%y) { %y = Add(%a, %b) }"#,
/// )?;
/// let report = railgraph::verify::verify(&mut module);
/// assert_eq!(report.diagnostics[0].code.id(), "E0301");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn verify(module: &mut Module) -> Report {
    let findings = infer_and_report(module);
    let graphs = module.stored_graphs();
    let mut diagnostics = structure::check_imports(module);
    diagnostics.extend(graphs.iter().flat_map(|&graph| structure::check_names(graph)));
    diagnostics.extend(
        findings.disorders.iter().map(|disorder| structure::describe_disorder(module, disorder)),
    );
    diagnostics.extend(describe_findings(module, &findings.faults));
    diagnostics.extend(
        module.roots().flat_map(|root| root.with_stored_nested()).flat_map(declared::check),
    );
    Report { diagnostics }
}

/// An unknown op is mentioned once, however many nodes have it.
fn describe_findings(module: &Module, findings: &[Finding]) -> Vec<Diagnostic> {
    let is_unknown_op = |finding: &&Finding| finding.fault.code == Code::UnknownOp;
    let mut unmentioned: FxHashMap<&OpName, usize> = FxHashMap::default();
    for finding in findings.iter().filter(is_unknown_op) {
        *unmentioned.entry(module.node(finding.node).op_name()).or_default() += 1;
    }
    let describe_once = |finding: &Finding| {
        let node = module.node(finding.node);
        let count = if is_unknown_op(&finding) { unmentioned.remove(node.op_name())? } else { 1 };
        let mut diagnostic = describe(node, &finding.fault);
        if count > 1 {
            diagnostic.notes.push(format!("{count} nodes have this op"));
        }
        if finding.severity != diagnostic.severity {
            diagnostic.severity = finding.severity;
            diagnostic.notes.push("the model fails only if it runs this body".into());
        }
        Some(diagnostic)
    };
    findings.iter().filter_map(describe_once).collect()
}
