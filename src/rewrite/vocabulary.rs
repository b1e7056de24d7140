//! Keeping to the ops that a model already uses.

use rustc_hash::FxHashSet;

use crate::dialect::registry_of;
use crate::dtype::DataType;
use crate::ir::{Module, OpName, Value};
use crate::op::RegisteredOps;

/// The ops, each with the dtype of its first result, that a rewrite may emit.
pub(super) struct Vocabulary(Option<FxHashSet<(OpName, Option<DataType>)>>);

impl Vocabulary {
    pub const OPEN: Self = Self(None);

    /// What `module` uses now, if its dialect says that nothing else can be counted on.
    pub fn of(module: &Module) -> Self {
        let mut dialects = module
            .imports()
            .iter()
            .filter_map(|import| registry_of(module).dialect(&import.domain));
        if !dialects.any(|dialect| dialect.service::<RegisteredOps>().is_some()) {
            return Self::OPEN;
        }
        let nodes = module.graphs().into_iter().flat_map(|graph| graph.nodes());
        Self(Some(
            nodes
                .map(|node| (node.op_name().clone(), node.result(0).and_then(Value::dtype)))
                .collect(),
        ))
    }

    pub fn allows(&self, op: &OpName, dtype: Option<DataType>) -> bool {
        self.0.as_ref().is_none_or(|used| used.contains(&(op.clone(), dtype)))
    }
}
