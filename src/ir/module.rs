//! A whole model: its graphs, functions and imports.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use smol_str::SmolStr;

use super::annotation::Annotations;
use super::ids::Arena;
use super::storage::{GraphData, NodeData, ValueData};
use super::{Graph, GraphId, Node, NodeId, Value, ValueId};
use crate::attribute::Attributes;
use crate::op::Registry;
use crate::tensor::FileId;

/// How deep bodies and function calls may nest.
pub const MAX_NESTING: usize = 32;

/// The metadata that tells functions of one name apart, on a function's graph and on its callers.
pub const OVERLOAD: &str = "overload";

/// The metadata of a value with dynamic dims that holds the sizes it has until a user gives others.
pub const DEFAULT_SHAPE: &str = "default_shape";

/// An op's name as a file spells it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct OpName {
    /// The domain of its dialect. ONNX's default domain is empty.
    pub domain: SmolStr,
    /// The name within that domain.
    pub name: SmolStr,
}

impl OpName {
    /// The op `name` of `domain`.
    pub fn new(domain: impl Into<SmolStr>, name: impl Into<SmolStr>) -> Self {
        Self { domain: domain.into(), name: name.into() }
    }
}

/// Reads `Name` or `domain.Name`.
impl From<&str> for OpName {
    fn from(text: &str) -> Self {
        let (domain, name) = text.rsplit_once('.').unwrap_or(("", text));
        Self::new(domain, name)
    }
}

impl fmt::Display for OpName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.domain.is_empty() {
            f.write_str(&self.name)
        } else {
            write!(f, "{}.{}", self.domain, self.name)
        }
    }
}

/// The version of a dialect that a model or function is written in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import {
    /// The dialect's domain.
    pub domain: SmolStr,
    /// Its version, which ONNX calls the opset.
    pub version: i64,
}

impl Import {
    /// Version `version` of `domain`.
    pub fn new(domain: impl Into<SmolStr>, version: i64) -> Self {
        Self { domain: domain.into(), version }
    }
}

/// An op that the model itself defines.
///
/// Its graph is a template. Inference gives each call a private copy with the call's attributes
/// filled in: the node's [expansion](Node::expansion).
#[derive(Clone, Debug)]
pub struct Function {
    /// The name that calls use.
    pub name: OpName,
    /// Its nodes, imports and metadata.
    pub graph: GraphId,
    /// Its attributes that have no default.
    pub parameters: Vec<SmolStr>,
    /// Its attributes that have one.
    pub defaults: Attributes,
}

/// The files that a module was loaded from, which writing must not spoil.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sources {
    pub model: Option<(PathBuf, FileId)>,
    pub data: Vec<(PathBuf, FileId)>,
}

/// A model. It may be invalid, so that it can be diagnosed.
///
/// A clone copies no weights and keeps all ids, so a search can try an edit and throw it away.
#[derive(Clone, Debug)]
pub struct Module {
    pub(super) graphs: Arena<GraphId, GraphData>,
    pub(super) nodes: Arena<NodeId, NodeData>,
    pub(super) values: Arena<ValueId, ValueData>,
    pub(super) annotations: Annotations,
    roots: Vec<GraphId>,
    imports: Vec<Import>,
    functions: Vec<Function>,
    metadata: Attributes,
    registry: Option<Registry>,
    sources: Arc<Sources>,
    pub(super) is_inferred: bool,
    pub(super) names_are_settled: bool,
}

const _: () = {
    const fn is_send_and_sync<T: Send + Sync>() {}
    is_send_and_sync::<Module>();
    is_send_and_sync::<Graph>();
};

impl Module {
    /// A module with an empty main graph, written in the dialects of `imports`.
    pub fn new(imports: impl IntoIterator<Item = Import>) -> Self {
        let mut module = Self {
            graphs: Arena::new(),
            nodes: Arena::new(),
            values: Arena::new(),
            annotations: Annotations::default(),
            roots: Vec::new(),
            imports: imports.into_iter().collect(),
            functions: Vec::new(),
            metadata: Attributes::new(),
            registry: None,
            sources: Arc::default(),
            is_inferred: false,
            names_are_settled: false,
        };
        module.add_root();
        module
    }

    /// The graph that runs when the model does.
    pub fn main(&self) -> Graph<'_> {
        self.graph(self.roots[0])
    }

    /// The main graph, then any others that no node or function owns, such as TFLite's subgraphs.
    pub fn roots(&self) -> impl ExactSizeIterator<Item = Graph<'_>> + Clone {
        self.roots.iter().map(|&id| self.graph(id))
    }

    /// Adds an empty graph beside the main one.
    pub fn add_root(&mut self) -> GraphId {
        let root = self.add_graph();
        self.roots.push(root);
        root
    }

    /// The graph that `id` names.
    pub fn graph(&self, id: GraphId) -> Graph<'_> {
        Graph { module: self, id }
    }

    /// The node that `id` names.
    pub fn node(&self, id: NodeId) -> Node<'_> {
        Node { module: self, id }
    }

    /// The value that `id` names.
    pub fn value(&self, id: ValueId) -> Value<'_> {
        Value { module: self, id }
    }

    /// The roots and all bodies within them, each before its own bodies. Expansions are among
    /// them, and the templates of functions are not.
    pub fn graphs(&self) -> Vec<Graph<'_>> {
        self.roots().flat_map(Graph::with_nested).collect()
    }

    /// Every graph that a file holds: the roots, the functions, and their bodies.
    pub fn stored_graphs(&self) -> Vec<Graph<'_>> {
        let templates = self.functions.iter().map(|function| self.graph(function.graph));
        self.roots().chain(templates).flat_map(Graph::with_stored_nested).collect()
    }

    /// The number of nodes that a file holds.
    pub fn node_count(&self) -> usize {
        self.stored_graphs().iter().map(|graph| graph.node_count()).sum()
    }

    /// The bytes of the constants, variables and defaults that a file holds, those in attributes included.
    pub fn stored_bytes(&self) -> u64 {
        self.stored_graphs()
            .into_iter()
            .flat_map(Graph::stored_tensors)
            .map(|tensor| tensor.byte_len() as u64)
            .sum()
    }

    /// The value called `name`, in the outermost graph that has one.
    pub fn find_value(&self, name: &str) -> Option<Value<'_>> {
        self.graphs().into_iter().flat_map(Graph::values).find(|value| value.name() == name)
    }

    /// One more than the largest index that a node id has, for sizing a side table.
    pub fn node_bound(&self) -> usize {
        self.nodes.len()
    }

    /// One more than the largest index that a value id has.
    pub fn value_bound(&self) -> usize {
        self.values.len()
    }

    /// Makes room for this many more nodes and values.
    pub fn reserve(&mut self, nodes: usize, values: usize) {
        self.nodes.reserve(nodes);
        self.values.reserve(values);
    }

    /// The dialects that the module is written in.
    pub fn imports(&self) -> &[Import] {
        &self.imports
    }

    /// The imports, to change. The nodes are not converted.
    pub fn imports_mut(&mut self) -> &mut Vec<Import> {
        self.is_inferred = false;
        &mut self.imports
    }

    /// Gives a graph imports of its own, as a function has.
    pub fn set_graph_imports(&mut self, graph: GraphId, imports: Arc<[Import]>) {
        self.is_inferred = false;
        self.graphs[graph].imports = Some(imports);
    }

    /// The ops that the module defines.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// The functions, to change.
    pub fn functions_mut(&mut self) -> &mut Vec<Function> {
        &mut self.functions
    }

    /// What the file says about the model, under names that its format chooses.
    pub fn metadata(&self) -> &Attributes {
        &self.metadata
    }

    /// The metadata, to change.
    pub fn metadata_mut(&mut self) -> &mut Attributes {
        &mut self.metadata
    }

    /// The dialects that were chosen for this module in place of the standard ones.
    pub fn custom_registry(&self) -> Option<&Registry> {
        self.registry.as_ref()
    }

    /// Reads the module's nodes with the dialects of `registry`.
    pub fn set_registry(&mut self, registry: Registry) {
        self.is_inferred = false;
        self.registry = Some(registry);
    }

    /// Whether every node's op and every value's fact are current. Any direct edit ends that,
    /// until the next inference.
    pub fn is_inferred(&self) -> bool {
        self.is_inferred
    }

    pub(crate) fn sources(&self) -> &Sources {
        &self.sources
    }

    pub(crate) fn set_sources(&mut self, sources: Sources) {
        self.sources = Arc::new(sources);
    }

    pub(crate) fn mark_inferred(&mut self) {
        self.is_inferred = true;
    }
}
