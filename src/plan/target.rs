//! What a runtime lets a plan assume.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::dialect::registry_of;
use crate::ir::{Module, Node};
use crate::op::{DefaultTarget, Memory};

/// The rules of the runtime that will follow a plan. It is plain data, and reads from JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Target {
    /// The name that plans record.
    pub name: String,
    /// Every offset is a multiple of this.
    pub alignment: u64,
    /// The ops whose result may be left in their operand's bytes, when it is all of them.
    pub views: Ops,
    /// The ops whose results may be left in their operand's bytes, when they are runs of them.
    pub parts: Ops,
    /// The ops whose operands may be produced inside their result.
    pub joins: Ops,
    /// The ops whose result may overwrite an operand that nothing reads afterwards.
    pub in_place: Ops,
    /// The ops whose kernels write their result in order, and read what each element needs just
    /// before. The result may then start a safe distance below the first operand.
    pub overlaps: Ops,
    /// The working memory that each node of an op needs, in bytes.
    pub scratch: BTreeMap<String, u64>,
    /// The working memory of a node whose op `scratch` does not list.
    #[serde(skip)]
    pub scratch_rule: Option<fn(Node) -> u64>,
    /// Whether the runtime reads the plan from a TFLite model's own metadata.
    pub stored_in_model: bool,
}

/// A choice of ops, by their names in the model's dialect.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ops {
    /// No op.
    None,
    /// Every op whose semantics allow it.
    All,
    /// These, where their semantics allow it.
    #[serde(untagged)]
    Only(Vec<String>),
}

impl Ops {
    /// The ops with these names.
    pub fn only(names: &[&str]) -> Self {
        Self::Only(names.iter().map(|&name| name.to_owned()).collect())
    }

    pub(super) fn include(&self, node: Node) -> bool {
        match self {
            Self::None => false,
            Self::All => true,
            Self::Only(names) => names.iter().any(|name| *name == node.op_name().name),
        }
    }
}

/// A profile that leaves a field out assumes nothing there.
impl Default for Target {
    fn default() -> Self {
        Self {
            name: "plain".into(),
            alignment: 16,
            views: Ops::None,
            parts: Ops::None,
            joins: Ops::None,
            in_place: Ops::None,
            overlaps: Ops::None,
            scratch: BTreeMap::new(),
            scratch_rule: None,
            stored_in_model: false,
        }
    }
}

impl Target {
    /// A runtime whose kernels share bytes wherever an op's semantics allow it.
    pub fn generic() -> Self {
        Self {
            name: "generic".into(),
            views: Ops::All,
            parts: Ops::All,
            joins: Ops::All,
            in_place: Ops::All,
            ..Self::default()
        }
    }

    /// The profiles that railgraph comes with.
    pub fn built_in() -> Vec<Self> {
        vec![Self::generic(), Self::tflm(), Self::tflm_reference(), Self::default()]
    }

    /// The profile that the module's dialect offers as a service, or else the generic one.
    pub fn default_for(module: &Module) -> Self {
        let mut dialects = module
            .imports()
            .iter()
            .filter_map(|import| registry_of(module).dialect(&import.domain));
        let named = |name| Self::built_in().into_iter().find(|target| target.name == name);
        dialects
            .find_map(|dialect| {
                let own = dialect.service::<Self>().cloned();
                own.or_else(|| named(dialect.service::<DefaultTarget>()?.0))
            })
            .unwrap_or_else(Self::generic)
    }

    /// The bytes that this runtime lets `node` share.
    pub fn memory(&self, node: Node) -> Memory {
        let memory = node.memory();
        let ops = match &memory {
            Memory::Fresh => return memory,
            Memory::Views(_) if node.reshaped_operand().is_some() => &self.views,
            Memory::Views(_) => &self.parts,
            Memory::Embeds(_) => &self.joins,
            Memory::OverwritesAny | Memory::OverwritesFirst => &self.in_place,
        };
        if ops.include(node) { memory } else { Memory::Fresh }
    }

    /// The working memory that `node` needs while it runs.
    pub fn scratch_bytes(&self, node: Node) -> u64 {
        let listed = self.scratch.get(node.op_name().name.as_str()).copied();
        listed.or_else(|| Some(self.scratch_rule?(node))).unwrap_or(0)
    }
}
