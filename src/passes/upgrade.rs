//! Moving a model to a later version of a dialect, by decoding each node and spelling it anew.

use itertools::Itertools;

use crate::dialect::registry_of;
use crate::infer::{Site, drafts, infer};
use crate::ir::{Import, Module, Node, NodeId, OpName, Value};
use crate::op::{Argument, Dialect, Draft, Operands};
use crate::types::{Fact, Type};

/// Why a model cannot be moved to a version.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message explains its fields")]
pub enum UpgradeError {
    #[error("the model does not import the domain {domain:?}, so it has no opset to upgrade")]
    NotImported { domain: String },
    #[error(
        "the model has opset {current}, and can be upgraded to any from there to {newest}, but not to {wanted}"
    )]
    OutOfRange { current: i64, newest: i64, wanted: i64 },
    #[error("the {op} node {node:?} cannot be written in opset {version}")]
    Node { op: String, node: String, version: i64 },
    #[error("the function {name:?} cannot be inlined, so it cannot be upgraded")]
    Function { name: String },
}

/// Rewrites a valid module for `version` of `domain`. On an error it is left as it was.
pub fn upgrade(module: &mut Module, domain: &str, version: i64) -> Result<(), UpgradeError> {
    infer(module);
    let registry = registry_of(module).clone();
    let is_upgraded = |name: &str| registry.is_alias(name, domain);
    let current = module
        .imports()
        .iter()
        .rfind(|import| is_upgraded(&import.domain))
        .map(|import| import.version);
    let (dialect, current) = registry
        .dialect(domain)
        .zip(current)
        .ok_or_else(|| UpgradeError::NotImported { domain: domain.into() })?;
    let newest = *dialect.versions().end();
    if !(current..=newest).contains(&version) {
        return Err(UpgradeError::OutOfRange { current, newest, wanted: version });
    }
    if version == current {
        return Ok(());
    }
    if let Some(function) = module.functions().first() {
        return Err(UpgradeError::Function { name: function.name.to_string() });
    }
    let step = Step { dialect, from: current, import: Import::new(dialect.domain(), version) };
    let nodes = module.graphs().into_iter().flat_map(|graph| graph.nodes());
    let outdated =
        nodes.filter(|node| is_upgraded(&node.op_name().domain) && !step.leaves_unchanged(*node));
    let respelled: Vec<_> =
        outdated.map(|node| Ok((node.id(), step.respell(node)?))).collect::<Result<_, _>>()?;
    for (node, (op_name, draft)) in respelled {
        apply(module, node, op_name, draft);
    }
    module
        .imports_mut()
        .iter_mut()
        .filter(|import| is_upgraded(&import.domain))
        .for_each(|import| import.version = version);
    Ok(())
}

struct Step<'a> {
    dialect: &'a Dialect,
    from: i64,
    import: Import,
}

impl Step<'_> {
    /// Whether one signature covers both versions, and reads the node's attributes alike in both.
    fn leaves_unchanged(&self, node: Node) -> bool {
        let signature = self
            .dialect
            .signature(&node.op_name().name, self.from)
            .filter(|signature| signature.versions.contains(&self.import.version));
        signature.is_some_and(|signature| {
            signature.attributes.iter().filter(|spec| spec.versions.contains(&self.from)).all(
                |old| match (
                    signature.attribute(old.name, self.import.version),
                    node.attributes().get(old.name),
                ) {
                    (new, Some(_)) => new.is_some(),
                    (new, None) => new.is_none_or(|new| new.default == old.default),
                },
            )
        })
    }

    fn respell(&self, node: Node) -> Result<(OpName, Draft), UpgradeError> {
        let (registry, imports, typed) =
            (registry_of(node.module()), std::slice::from_ref(&self.import), node.typed());
        let declared: Vec<_> =
            node.results().map(|result| result.map(|_| &Type::Unknown)).collect();
        let is_valid = |(op_name, draft): &(OpName, Draft)| {
            let fact = |argument: &Argument| match argument {
                Argument::Absent => None,
                Argument::Given(position) => {
                    node.operand(*position).map(|operand| operand.fact().clone())
                }
                Argument::Constant(tensor) => Some(Fact::constant(tensor.clone())),
            };
            let facts: Vec<Option<Fact>> = draft.operands.iter().map(fact).collect();
            let facts: Vec<_> = facts.iter().map(Option::as_ref).collect();
            Site {
                op_name,
                attributes: &draft.attributes,
                operands: Operands::new(&facts),
                declared: &declared,
            }
            .infer_strictly(registry, imports)
            .is_ok()
        };
        // A spelling for fewer results will do, if only those that nothing reads differ in it.
        let read = node.results().rposition(|result| result.is_some_and(Value::is_used));
        let counts = [declared.len(), read.map_or(1, |last| last + 1)].into_iter().dedup();
        let spellings =
            |count| Some(drafts(registry, imports, node.op()?, typed.operands(), count));
        let refusal = || UpgradeError::Node {
            op: node.op_name().to_string(),
            node: node.label().into(),
            version: self.import.version,
        };
        counts.filter_map(spellings).flatten().find(is_valid).ok_or_else(refusal)
    }
}

fn apply(module: &mut Module, node: NodeId, op_name: OpName, draft: Draft) {
    let graph = module.node(node).graph().id();
    let operand = |argument| match argument {
        Argument::Absent => None,
        Argument::Given(position) => module.node(node).operand(position).map(Value::id),
        Argument::Constant(tensor) => Some(module.add_constant(graph, "", tensor)),
    };
    let operands: Vec<_> = draft.operands.into_iter().map(operand).collect();
    module.respell(node, op_name, draft.attributes, &operands);
    let unread = module.node(node).results().flatten().filter(|result| !result.is_used());
    for result in unread.map(Value::id).collect_vec() {
        module.declare(result, None);
    }
}
