//! Changing a module. Each edit costs time in proportion to what it touches, never to the graph.

use std::mem;
use std::sync::Arc;

use smallvec::SmallVec;
use smol_str::SmolStr;

use super::storage::{GraphData, NodeData, Operand, UseData, ValueData};
use super::{Definition, GraphId, Module, NodeId, OpName, Output, Place, ValueId};
use crate::attribute::Attributes;
use crate::op::{Effect, Op};
use crate::tensor::Tensor;
use crate::types::{Fact, Type};

/// The parts of a node that is to be added.
#[derive(Clone, Debug, Default)]
pub struct NodeSpec {
    /// The op's name.
    pub op_name: OpName,
    /// The node's own name.
    pub name: SmolStr,
    /// Its attributes.
    pub attributes: Attributes,
    /// What else a file says about it.
    pub metadata: Attributes,
    /// Its operands. `None` is an absent one.
    pub operands: SmallVec<[Option<ValueId>; 4]>,
    /// Its results, each from [`Module::add_value`].
    pub results: SmallVec<[Option<ValueId>; 2]>,
    /// The graphs that its attributes name, each from [`Module::add_graph`].
    pub bodies: SmallVec<[GraphId; 2]>,
}

impl NodeSpec {
    /// A node with nothing but an op.
    pub fn new(op_name: impl Into<OpName>) -> Self {
        Self { op_name: op_name.into(), ..Self::default() }
    }
}

/// The first half of `module.replace(a).with(b)`.
#[must_use = "nothing is replaced until `with`"]
pub struct Replace<'m> {
    module: &'m mut Module,
    old: ValueId,
}

impl Replace<'_> {
    /// Makes every reader of the old value read `new`.
    pub fn with(self, new: ValueId) {
        while let Some(&UseData { node, slot }) =
            self.module.values[self.old].uses.last().filter(|_| self.old != new)
        {
            self.module.set_operand(node, slot as usize, Some(new));
        }
    }
}

impl Module {
    pub(super) fn mark_edited(&mut self) {
        self.is_inferred = false;
        self.names_are_settled = false;
    }

    /// Adds an empty graph, to become a node's body or a function's template.
    pub fn add_graph(&mut self) -> GraphId {
        let (graph, exit) = (self.graphs.next_id(), self.nodes.next_id());
        self.nodes.push(NodeData::unlinked(exit, graph));
        self.graphs.push(GraphData {
            name: SmolStr::default(),
            metadata: Attributes::new(),
            inputs: Vec::new(),
            locals: Vec::new(),
            exit,
            outputs: Vec::new(),
            owner: None,
            imports: None,
            is_expansion: false,
            cannot_finish: false,
            node_count: 0,
        })
    }

    /// Adds a value for [`define`](Self::define) or [`add_node`](Self::add_node) to take up.
    pub fn add_value(&mut self, graph: GraphId, name: impl Into<SmolStr>) -> ValueId {
        self.mark_edited();
        self.values.push(ValueData {
            name: name.into(),
            definition: Definition::Undefined,
            graph,
            uses: SmallVec::new(),
            output_uses: 0,
            declared: None,
            fact: Fact::default(),
            metadata: Attributes::new(),
            is_redefinition: false,
            is_erased: false,
        })
    }

    /// Makes a value from [`add_value`](Self::add_value) its graph's next input, or one of its locals.
    pub fn define(&mut self, value: ValueId, definition: Definition) {
        let graph = &mut self.graphs[self.values[value].graph];
        let list = if matches!(definition, Definition::Input(_)) {
            &mut graph.inputs
        } else {
            &mut graph.locals
        };
        list.push(value);
        self.values[value].definition = definition;
    }

    /// Gives an input, a constant or a variable other stored contents.
    pub fn set_stored(&mut self, value: ValueId, tensor: Tensor) {
        self.is_inferred = false;
        match &mut self.values[value].definition {
            Definition::Constant(stored) => *stored = tensor,
            Definition::Input(stored) | Definition::Variable(stored) => *stored = Some(tensor),
            Definition::Result(..) | Definition::Encoded | Definition::Undefined => {}
        }
    }

    /// Adds an input after the graph's others.
    pub fn add_input(&mut self, graph: GraphId, name: impl Into<SmolStr>, ty: Type) -> ValueId {
        let value = self.add_value(graph, name);
        self.define(value, Definition::Input(None));
        self.declare(value, Some(ty));
        value
    }

    /// Adds a constant to a graph.
    pub fn add_constant(
        &mut self,
        graph: GraphId,
        name: impl Into<SmolStr>,
        tensor: Tensor,
    ) -> ValueId {
        let value = self.add_value(graph, name);
        self.values[value].fact = Fact::constant(tensor.clone());
        self.define(value, Definition::Constant(tensor));
        value
    }

    /// Adds an output after the graph's others.
    pub fn add_output(&mut self, graph: GraphId, value: ValueId, output: Output) {
        let (exit, slot) = (self.graphs[graph].exit, self.graphs[graph].outputs.len());
        self.graphs[graph].outputs.push(output);
        self.set_operand(exit, slot, Some(value));
    }

    /// Makes `value` the graph's output at `position`.
    pub fn set_output(&mut self, graph: GraphId, position: usize, value: ValueId) {
        self.set_operand(self.graphs[graph].exit, position, Some(value));
    }

    /// Takes away all of a graph's outputs.
    pub fn clear_outputs(&mut self, graph: GraphId) {
        self.graphs[graph].outputs.clear();
        self.clear_operands(self.graphs[graph].exit);
    }

    /// Adds a node at `place`.
    pub fn add_node(&mut self, place: Place, spec: NodeSpec) -> NodeId {
        self.mark_edited();
        let NodeSpec { op_name, name, attributes, metadata, operands, results, bodies } = spec;
        let (node, next) = (self.nodes.next_id(), self.node_after(place));
        let graph = self.nodes[next].graph;
        for (position, result) in results.iter().enumerate() {
            let Some(result) = *result else { continue };
            self.values[result].definition = Definition::Result(node, position as u32);
            self.values[result].graph = graph;
        }
        for &body in &bodies {
            self.graphs[body].owner = Some(node);
        }
        let operands = operands
            .iter()
            .enumerate()
            .map(|(slot, &value)| self.record_use(node, slot, value))
            .collect();
        self.nodes.push(NodeData {
            op_name,
            name,
            attributes,
            metadata,
            operands,
            results,
            bodies,
            ..NodeData::unlinked(node, graph)
        });
        self.link(node, next);
        node
    }

    /// Makes `value` a node's operand at `position`, with absent operands before it if need be.
    pub fn set_operand(&mut self, node: NodeId, position: usize, value: Option<ValueId>) {
        self.mark_edited();
        self.annotations.drop_fragile(node.into());
        let operands = &mut self.nodes[node].operands;
        operands.resize(operands.len().max(position + 1), Operand::ABSENT);
        let old = operands[position];
        self.forget_use(old);
        self.nodes[node].operands[position] = self.record_use(node, position, value);
    }

    fn holds_outputs(&self, node: NodeId) -> bool {
        // A new node records its uses before it is stored.
        node.index() < self.node_bound() && self.graphs[self.nodes[node].graph].exit == node
    }

    fn record_use(&mut self, node: NodeId, slot: usize, value: Option<ValueId>) -> Operand {
        let Some(value) = value else { return Operand::ABSENT };
        self.values[value].output_uses += u32::from(self.holds_outputs(node));
        let uses = &mut self.values[value].uses;
        uses.push(UseData { node, slot: slot as u32 });
        Operand::new(value, uses.len() - 1)
    }

    fn forget_use(&mut self, operand: Operand) {
        let Some(value) = operand.value() else { return };
        let forgotten = self.values[value].uses.swap_remove(operand.use_index as usize);
        self.values[value].output_uses -= u32::from(self.holds_outputs(forgotten.node));
        if let Some(moved) = self.values[value].uses.get(operand.use_index as usize) {
            self.nodes[moved.node].operands[moved.slot as usize].use_index = operand.use_index;
        }
    }

    fn clear_operands(&mut self, node: NodeId) {
        self.mark_edited();
        while let Some(operand) = self.nodes[node].operands.pop() {
            self.forget_use(operand);
        }
    }

    /// Gives a node another op, attributes and operands. It keeps its results, bodies and name.
    pub fn respell(
        &mut self,
        node: NodeId,
        op_name: OpName,
        attributes: Attributes,
        operands: &[Option<ValueId>],
    ) {
        self.clear_operands(node);
        for (position, &operand) in operands.iter().enumerate() {
            self.set_operand(node, position, operand);
        }
        self.nodes[node].op_name = op_name;
        *self.attributes_mut(node) = attributes;
    }

    /// Starts `module.replace(a).with(b)`, which makes every reader of `a` read `b`.
    pub fn replace(&mut self, old: ValueId) -> Replace<'_> {
        Replace { module: self, old }
    }

    /// Takes out a node with its results and bodies. A result that is still read becomes undefined.
    pub fn erase_node(&mut self, node: NodeId) {
        let nested = self.node(node).bodies().flat_map(|body| body.with_nested());
        for graph in nested.map(|graph| graph.id).collect::<Vec<_>>().into_iter().rev() {
            self.clear_outputs(graph);
            while let Some(last) = self.graph(graph).last_node() {
                self.erase_flat(last.id);
            }
        }
        self.erase_flat(node);
    }

    fn erase_flat(&mut self, node: NodeId) {
        self.clear_operands(node);
        self.unlink(node);
        if self.nodes[node].name.is_empty() {
            self.nodes[node].name = self.node(node).label().into();
        }
        let data = &mut self.nodes[node];
        (data.is_erased, data.op, data.attributes) = (true, None, Attributes::new());
        data.bodies.clear();
        for result in mem::take(&mut data.results).into_iter().flatten() {
            self.erase_value(result);
        }
    }

    /// Takes out a local or an input. One that is still read becomes undefined.
    pub fn erase_value(&mut self, value: ValueId) {
        self.mark_edited();
        let data = &mut self.values[value];
        let (graph, is_read) = (&mut self.graphs[data.graph], !data.uses.is_empty());
        (data.is_erased, data.fact) = (!is_read, Fact::default());
        match mem::replace(&mut data.definition, Definition::Undefined) {
            Definition::Input(_) => graph.inputs.retain(|&input| input != value),
            Definition::Result(..) => {}
            _ => return,
        }
        graph.locals.extend(is_read.then_some(value));
    }

    /// Moves a constant to another graph.
    pub fn move_constant(&mut self, value: ValueId, graph: GraphId) {
        self.mark_edited();
        self.values[value].graph = graph;
        self.graphs[graph].locals.push(value);
    }

    /// Gives a value another name.
    pub fn rename(&mut self, value: ValueId, name: impl Into<SmolStr>) {
        self.names_are_settled = false;
        self.values[value].name = name.into();
    }

    /// Gives a node another name.
    pub fn rename_node(&mut self, node: NodeId, name: impl Into<SmolStr>) {
        self.names_are_settled = false;
        self.nodes[node].name = name.into();
    }

    /// Gives `heir` the name and metadata of `old`, which it replaces.
    pub fn pass_identity(&mut self, old: ValueId, heir: ValueId) {
        self.names_are_settled = false;
        self.values[heir].name = self.values[old].name.clone();
        self.values[heir].metadata = self.values[old].metadata.clone();
        self.annotations.pass_on(old.into(), heir.into());
    }

    /// Gives a graph another name.
    pub fn rename_graph(&mut self, graph: GraphId, name: impl Into<SmolStr>) {
        self.graphs[graph].name = name.into();
    }

    /// Sets the type that the file states for a value.
    pub fn declare(&mut self, value: ValueId, ty: Option<Type>) {
        self.is_inferred = false;
        self.values[value].declared = ty.map(Arc::new);
    }

    /// What the file says about a graph's outputs, to change.
    pub fn declared_outputs_mut(&mut self, graph: GraphId) -> &mut [Output] {
        &mut self.graphs[graph].outputs
    }

    /// A node's attributes, to change.
    pub fn attributes_mut(&mut self, node: NodeId) -> &mut Attributes {
        self.is_inferred = false;
        self.annotations.drop_fragile(node.into());
        &mut self.nodes[node].attributes
    }

    /// A graph's metadata, to change.
    pub fn graph_metadata_mut(&mut self, graph: GraphId) -> &mut Attributes {
        &mut self.graphs[graph].metadata
    }

    /// A node's metadata, to change.
    pub fn node_metadata_mut(&mut self, node: NodeId) -> &mut Attributes {
        &mut self.nodes[node].metadata
    }

    /// A value's metadata, to change.
    pub fn value_metadata_mut(&mut self, value: ValueId) -> &mut Attributes {
        &mut self.values[value].metadata
    }

    /// Records that `node` stands in for `replaced`: it takes their origins, and the annotations
    /// of theirs that survive edits.
    pub fn inherit(&mut self, node: NodeId, replaced: Arc<[NodeId]>) {
        for &old in replaced.iter() {
            self.annotations.pass_on(old.into(), node.into());
        }
        self.nodes[node].replaces = Some(replaced);
    }

    pub(crate) fn set_op(&mut self, node: NodeId, op: Option<Arc<dyn Op>>, effect: Effect) {
        (self.nodes[node].op, self.nodes[node].effect) = (op, effect);
    }

    pub(crate) fn set_cannot_finish(&mut self, body: GraphId, cannot_finish: bool) {
        self.graphs[body].cannot_finish = cannot_finish;
    }

    pub(crate) fn fact_mut(&mut self, value: ValueId) -> &mut Fact {
        &mut self.values[value].fact
    }
}
