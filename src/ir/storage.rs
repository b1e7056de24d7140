//! The records behind the handles.

use std::sync::Arc;

use smallvec::SmallVec;
use smol_str::SmolStr;

use super::{Definition, GraphId, Import, NodeId, OpName, Output, ValueId};
use crate::attribute::Attributes;
use crate::op::{Effect, Op};
use crate::types::{Fact, Type};

#[derive(Clone, Debug)]
pub(super) struct GraphData {
    pub name: SmolStr,
    pub metadata: Attributes,
    pub inputs: Vec<ValueId>,
    /// Values that neither a caller nor a node provides: constants, variables and the undefined.
    pub locals: Vec<ValueId>,
    /// A hidden node that closes the ring of nodes. Its operands are the graph's outputs, which
    /// makes an output an ordinary use.
    pub exit: NodeId,
    pub outputs: Vec<Output>,
    pub owner: Option<NodeId>,
    /// `None` when the enclosing graph's imports apply.
    pub imports: Option<Arc<[Import]>>,
    pub is_expansion: bool,
    pub cannot_finish: bool,
    pub node_count: usize,
}

#[derive(Clone, Debug)]
pub(super) struct NodeData {
    pub op_name: OpName,
    pub name: SmolStr,
    pub attributes: Attributes,
    pub metadata: Attributes,
    pub operands: SmallVec<[Operand; 3]>,
    pub results: SmallVec<[Option<ValueId>; 2]>,
    pub bodies: SmallVec<[GraphId; 2]>,
    pub op: Option<Arc<dyn Op>>,
    pub effect: Effect,
    /// The nodes that this one stands in for, which may in turn stand in for others.
    pub replaces: Option<Arc<[NodeId]>>,
    pub graph: GraphId,
    pub previous: NodeId,
    pub next: NodeId,
    /// Grows along the graph, so that comparing two nodes' order takes no walk.
    pub label: u64,
    pub is_erased: bool,
}

impl NodeData {
    /// A node that is linked only to itself.
    pub fn unlinked(id: NodeId, graph: GraphId) -> Self {
        Self {
            op_name: OpName::default(),
            name: SmolStr::default(),
            attributes: Attributes::new(),
            metadata: Attributes::new(),
            operands: SmallVec::new(),
            results: SmallVec::new(),
            bodies: SmallVec::new(),
            op: None,
            effect: Effect::Effectful,
            replaces: None,
            graph,
            previous: id,
            next: id,
            label: u64::MAX,
            is_erased: false,
        }
    }
}

/// An operand, and where its value's use list mentions it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Operand {
    value: u32,
    pub use_index: u32,
}

impl Operand {
    pub const ABSENT: Self = Self { value: u32::MAX, use_index: 0 };

    pub fn new(value: ValueId, use_index: usize) -> Self {
        Self { value: value.index() as u32, use_index: use_index as u32 }
    }

    pub fn value(self) -> Option<ValueId> {
        (self.value != u32::MAX).then(|| ValueId::from_index(self.value as usize))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct UseData {
    pub node: NodeId,
    pub slot: u32,
}

#[derive(Clone, Debug)]
pub(super) struct ValueData {
    pub name: SmolStr,
    pub definition: Definition,
    pub graph: GraphId,
    pub uses: SmallVec<[UseData; 2]>,
    /// How many of the uses are as a graph's output.
    pub output_uses: u32,
    pub declared: Option<Arc<Type>>,
    pub fact: Fact,
    pub metadata: Attributes,
    pub is_redefinition: bool,
    pub is_erased: bool,
}
