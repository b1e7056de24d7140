//! A change that is built beside a graph, and leaves no trace unless it is committed.

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::SmallVec;

use super::vocabulary::Vocabulary;
use crate::attribute::Attributes;
use crate::dim::Dim;
use crate::infer::{Site, drafts, name_unknown_dims, quantized_like, with_declared_quantization};
use crate::ir::{Graph, GraphId, Module, Node, NodeId, NodeSpec, OpName, Value, ValueId};
use crate::op::{Argument, Op, Operands, Registry};
use crate::tensor::Tensor;
use crate::types::{Fact, Type};

/// How a rule ends: `Some` if it has filled its patch, and `None` if it does not match or refuses.
pub type Rewrite = Option<()>;

/// The ids of a new node's results.
pub type Results = SmallVec<[ValueId; 2]>;

/// New nodes and constants, and the values that they replace.
///
/// Each new node is inferred as it is emitted, and its results have the ids that they will have
/// once the patch is committed.
pub struct Patch<'m> {
    pub(super) graph: Graph<'m>,
    pub(super) registry: &'m Registry,
    pub(super) vocabulary: &'m Vocabulary,
    pub(super) staged: Staged,
    pub(super) refusal: Option<Cow<'static, str>>,
}

#[derive(Default)]
pub(super) struct Staged {
    pub values: Vec<StagedValue>,
    pub nodes: Vec<(NodeSpec, Arc<dyn Op>)>,
    pub replacements: SmallVec<[Substitution; 2]>,
    /// A body whose nodes move out, and what stands for its inputs.
    pub inlined: Option<(GraphId, Vec<ValueId>)>,
    /// Bodies whose nodes move to the start of other bodies.
    pub prepended: Vec<(GraphId, GraphId)>,
    /// A node that stays, with other operands and attributes.
    pub rewired: Option<(NodeId, Vec<Option<ValueId>>, Attributes)>,
    /// Nodes and constants to take out if nothing reads them.
    pub unread_nodes: SmallVec<[NodeId; 1]>,
    pub unread_constants: SmallVec<[ValueId; 1]>,
}

pub(super) struct StagedValue {
    pub fact: Fact,
    pub declared: Option<Type>,
    pub is_constant: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Substitution {
    pub old: ValueId,
    pub new: ValueId,
    /// What stands for `old` where it is a graph's output.
    pub as_output: ValueId,
}

impl<'m> Patch<'m> {
    /// The module as it is before the patch.
    pub fn module(&self) -> &'m Module {
        self.graph.module()
    }

    /// The graph that new nodes and constants go into.
    pub fn graph(&self) -> Graph<'m> {
        self.graph
    }

    /// Ends a rule that matched, saying why it cannot go on.
    pub fn refuse<T>(&mut self, reason: impl Into<Cow<'static, str>>) -> Option<T> {
        self.refusal = Some(reason.into());
        None
    }

    /// A guard: unless `condition` holds, refuses with `otherwise` as the reason.
    pub fn require(&mut self, condition: bool, otherwise: &'static str) -> Rewrite {
        if condition { Some(()) } else { self.refuse(otherwise) }
    }

    /// A guard: `value` is read once, so its node goes when its reader does.
    pub fn require_single_use(&mut self, value: Value) -> Rewrite {
        self.require(value.only_user().is_some(), "an inner value is also read elsewhere")
    }

    /// The value that `id` names, unless the patch adds it.
    pub fn existing(&self, id: ValueId) -> Option<Value<'m>> {
        (id.index() < self.module().value_bound()).then(|| self.module().value(id))
    }

    /// What is known of a value, old or new.
    pub fn fact(&self, value: ValueId) -> &Fact {
        match self.existing(value) {
            Some(value) => value.fact(),
            None => &self.staged.values[value.index() - self.module().value_bound()].fact,
        }
    }

    /// The dims of a value, old or new.
    pub fn shape(&self, value: ValueId) -> Option<&[Dim]> {
        self.fact(value).ty.shape()
    }

    /// How many nodes the patch adds so far.
    pub fn node_count(&self) -> usize {
        self.staged.nodes.len()
    }

    /// Tries `build`, and takes back whatever it added if it gives `None`.
    pub fn attempt<T>(&mut self, build: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let (values, nodes, replacements) =
            (self.staged.values.len(), self.staged.nodes.len(), self.staged.replacements.len());
        let built = build(self);
        if built.is_none() {
            self.staged.values.truncate(values);
            self.staged.nodes.truncate(nodes);
            self.staged.replacements.truncate(replacements);
        }
        built
    }

    fn stage_value(&mut self, fact: Fact, declared: Option<Type>, is_constant: bool) -> ValueId {
        let id = ValueId::from_index(self.module().value_bound() + self.staged.values.len());
        let mut fact = with_declared_quantization(fact, declared.as_ref());
        name_unknown_dims(&mut fact, id);
        self.staged.values.push(StagedValue { fact, declared, is_constant });
        id
    }

    /// Adds a constant.
    pub fn constant(&mut self, tensor: Tensor) -> ValueId {
        self.stage_value(Fact::constant(tensor), None, true)
    }

    /// Adds a constant with the quantization of `like`.
    pub fn constant_like(&mut self, tensor: Tensor, like: &Type) -> ValueId {
        let fact = Fact::constant(tensor);
        let declared = quantized_like(&fact, like);
        self.stage_value(fact, declared, true)
    }

    /// Adds a node for `op`, in whichever imported dialect can spell it, and gives its result.
    pub fn emit(
        &mut self,
        op: impl Op,
        operands: impl IntoIterator<Item = impl Into<Option<ValueId>>>,
    ) -> Option<ValueId> {
        let operands: SmallVec<[_; 4]> = operands.into_iter().map(Into::into).collect();
        Some(self.emit_results(&op, &operands, &[Some(&Type::Unknown)])?[0])
    }

    /// Like [`emit`](Self::emit), for `count` results.
    pub fn emit_many(
        &mut self,
        op: impl Op,
        operands: &[Option<ValueId>],
        count: usize,
    ) -> Option<Results> {
        self.emit_results(&op, operands, &vec![Some(&Type::Unknown); count])
    }

    /// Like [`emit`](Self::emit), with a declared type for each result that is present. That is
    /// how a result gets its quantization. Gives the results that are present.
    pub fn emit_results(
        &mut self,
        op: &dyn Op,
        operands: &[Option<ValueId>],
        declared: &[Option<&Type>],
    ) -> Option<Results> {
        let facts: SmallVec<[_; 4]> =
            operands.iter().map(|operand| operand.map(|value| self.fact(value))).collect();
        let candidates =
            drafts(self.registry, self.graph.imports(), op, Operands::new(&facts), declared.len());
        drop(facts);
        if candidates.is_empty() {
            return self.refuse("the model's opset has no op for the replacement");
        }
        candidates.into_iter().find_map(|(op_name, draft)| {
            self.attempt(|patch| {
                let argument = |argument| match argument {
                    Argument::Absent => None,
                    Argument::Given(position) => operands.get(position).copied().flatten(),
                    Argument::Constant(tensor) => Some(patch.constant(tensor)),
                };
                let arguments: SmallVec<[_; 4]> =
                    draft.operands.into_iter().map(argument).collect();
                let proposed = draft.declared.as_ref();
                let declared = declared.iter().map(|given| {
                    given.map(|ty| proposed.filter(|_| *ty == Type::Unknown).unwrap_or(ty))
                });
                let declared: SmallVec<[_; 2]> = declared.collect();
                patch.node(op_name, draft.attributes, &arguments, &declared)
            })
        })
    }

    /// Adds a node like `node` with other operands, and gives the results that are present. They
    /// keep their dtype and quantization, and their shapes are inferred anew.
    pub fn copy(
        &mut self,
        node: Node,
        operands: impl IntoIterator<Item = impl Into<Option<ValueId>>>,
    ) -> Option<Results> {
        self.require(node.bodies().len() == 0, "a node with bodies cannot be copied")?;
        let operands: SmallVec<[_; 4]> = operands.into_iter().map(Into::into).collect();
        let unshaped =
            |result: Value| result.declared().map(|ty| ty.with_shape(None)).unwrap_or_default();
        let declared: SmallVec<[_; 2]> =
            node.results().map(|result| result.map(unshaped)).collect();
        let declared: SmallVec<[_; 2]> = declared.iter().map(Option::as_ref).collect();
        let results =
            self.node(node.op_name().clone(), node.attributes().clone(), &operands, &declared)?;
        self.staged.nodes.last_mut()?.0.metadata = node.metadata().clone();
        Some(results)
    }

    /// Adds a copy of `node` with `operand` at `position`, and gives its first result.
    pub fn copy_with(
        &mut self,
        node: Node,
        position: usize,
        operand: impl Into<ValueId>,
    ) -> Option<ValueId> {
        let mut operands: SmallVec<[_; 4]> =
            node.operands().map(|operand| operand.map(Value::id)).collect();
        operands.resize(operands.len().max(position + 1), None);
        operands[position] = Some(operand.into());
        self.copy(node, operands)?.first().copied()
    }

    /// Adds a node as a dialect spells it, and gives the results that are present.
    pub fn node(
        &mut self,
        op_name: OpName,
        attributes: Attributes,
        operands: &[Option<ValueId>],
        declared: &[Option<&Type>],
    ) -> Option<Results> {
        let facts: SmallVec<[_; 4]> =
            operands.iter().map(|operand| operand.map(|value| self.fact(value))).collect();
        let site = Site {
            op_name: &op_name,
            attributes: &attributes,
            operands: Operands::new(&facts),
            declared,
        };
        let inferred = site.infer_strictly(self.registry, self.graph.imports());
        drop(facts);
        let (op, facts) = match inferred {
            Ok(inferred) => inferred,
            Err(fault) => return self.refuse(format!("the new {op_name} {fault}")),
        };
        let is_allowed =
            self.vocabulary.allows(&op_name, facts.first().and_then(|fact| fact.ty.dtype()));
        self.require(is_allowed, "the replacement needs an op that the model does not use yet")?;

        // Only quantization and a change of dtype are worth declaring: all else follows from the operands.
        let read = operands.first().and_then(|&first| self.fact(first?).ty.dtype());
        let stage = |(declared, fact): (&Option<&Type>, Fact)| {
            let converted = (*declared)?.dtype().filter(|&dtype| Some(dtype) != read);
            let declared =
                quantized_like(&fact, (*declared)?).or(converted.map(|_| fact.ty.clone()));
            let declared = declared.map(|ty| ty.with_shape(None));
            Some(self.stage_value(fact, declared, false))
        };
        let results: SmallVec<[_; 2]> = declared.iter().zip(facts).map(stage).collect();
        let present = results.iter().flatten().copied().collect();
        let spec = NodeSpec {
            op_name,
            attributes,
            operands: operands.into(),
            results,
            ..NodeSpec::default()
        };
        self.staged.nodes.push((spec, op));
        Some(present)
    }

    /// Takes out `node`, whose results nothing may read.
    pub fn remove(&mut self, node: Node) -> Rewrite {
        self.staged.unread_nodes.push(node.id());
        Some(())
    }

    /// Takes out a constant that nothing reads.
    pub fn remove_constant(&mut self, constant: Value) -> Rewrite {
        self.staged.unread_constants.push(constant.id());
        Some(())
    }
}
