//! Walking a module's graphs in order, and storing what each node's rule finds.

mod bodies;

use smallvec::SmallVec;

use super::calls::Calls;
use super::declared::{self, name_unknown_dims, with_declared_quantization};
use super::empty_sizes::EmptySizes;
use super::equalities::{self, Equality};
use super::repeats::Repeats;
use super::{Outcome, Site};
use crate::diag::{Fault, Severity};
use crate::dim::Dim;
use crate::ir::{Disorder, GraphId, Module, Node, NodeId, Value, ValueId};
use crate::op::{Effect, Facts, Op, Operands, Registry};
use crate::types::{Fact, Type};

/// A fault, and the node that has it.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub node: NodeId,
    pub fault: Fault,
    pub severity: Severity,
}

impl Finding {
    fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// All that inference has to report.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    pub faults: Vec<Finding>,
    pub disorders: Vec<Disorder>,
}

impl Findings {
    pub fn has_errors(&self) -> bool {
        self.faults.iter().any(Finding::is_error)
    }
}

pub(super) fn completed(value: Value, fact: Fact) -> Fact {
    let mut fact = with_declared_quantization(fact, value.declared());
    name_unknown_dims(&mut fact, value.id());
    fact
}

pub(super) struct Driver<'a> {
    pub module: &'a mut Module,
    registry: &'a Registry,
    calls: Calls,
    pub findings: Vec<Finding>,
    pub nesting: usize,
    pub empty_sizes: EmptySizes,
    /// Whether all that matters is if there is an error.
    pub stops_at_error: bool,
}

impl<'a> Driver<'a> {
    pub fn new(module: &'a mut Module, registry: &'a Registry, calls: Calls) -> Self {
        Self {
            module,
            registry,
            calls,
            findings: Vec::new(),
            nesting: 0,
            empty_sizes: EmptySizes::default(),
            stops_at_error: false,
        }
    }

    pub fn infer_roots(&mut self, equalities: &[Equality]) {
        self.findings.clear();
        for root in self.module.roots().map(|root| root.id()).collect::<Vec<_>>() {
            let inputs = self.module.graph(root).inputs().map(declared::root_input);
            let inputs = inputs.map(|fact| equalities::apply(equalities, fact)).collect();
            self.infer_graph(root, inputs);
        }
    }

    pub fn has_error(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }

    /// Whether the rest of this inference would be thrown away.
    fn is_cut_short(&self) -> bool {
        let ends_in_error = || self.findings.last().is_some_and(Finding::is_error);
        self.nesting == 0
            && (self.empty_sizes.question.is_some() || self.stops_at_error && ends_in_error())
    }

    fn store(&mut self, value: ValueId, fact: Fact) {
        *self.module.fact_mut(value) = completed(self.module.value(value), fact);
    }

    fn infer_graph(&mut self, id: GraphId, inputs: Vec<Fact>) {
        let graph = self.module.graph(id);
        let locals = graph.locals().map(|local| (local.id(), declared::local(local)));
        for (value, fact) in
            graph.inputs().map(Value::id).zip(inputs).chain(locals).collect::<Vec<_>>()
        {
            self.store(value, fact);
        }
        let (mut next, mut repeats) =
            (self.module.graph(id).first_node().map(Node::id), Repeats::default());
        while let Some(node) = next.filter(|_| !self.is_cut_short()) {
            let key = Repeats::key(self.module.node(node));
            match key.and_then(|key| repeats.twin(key, self.module.node(node))).map(Node::id) {
                Some(twin) => self.copy_inference(twin, node),
                None => {
                    if let (true, Some(key)) = (self.infer_and_store(node), key) {
                        repeats.remember(key, node);
                    }
                }
            }
            next = self.module.node(node).next().map(Node::id);
        }
    }

    /// Says whether a node with the same description would get just the same: this one has a rule,
    /// nothing to report, and no symbol of its own.
    pub fn infer_and_store(&mut self, node: NodeId) -> bool {
        let earlier_findings = self.findings.len();
        let facts = self.infer_node(node);
        let has_own_symbol = facts
            .iter()
            .any(|fact| fact.ty.shape().is_some_and(|shape| shape.iter().any(Dim::is_unknown)));
        for (position, fact) in facts.into_iter().enumerate() {
            if let Some(result) = self.module.node(node).result(position) {
                self.store(result.id(), fact);
            }
        }
        let node = self.module.node(node);
        !has_own_symbol
            && self.findings.len() == earlier_findings
            && node.op().is_some()
            && node.bodies().len() == 0
    }

    fn copy_inference(&mut self, twin: NodeId, id: NodeId) {
        let result_count = self.module.node(id).results().len();
        for position in 0..result_count {
            if let Some((known, result)) =
                self.module.node(twin).result(position).zip(self.module.node(id).result(position))
            {
                let (fact, result) = (known.fact().clone(), result.id());
                *self.module.fact_mut(result) = fact;
            }
        }
        let op = self.module.node(twin).shared_op().cloned();
        let effect = effect_of(self.module.node(id), op.as_deref());
        self.module.set_op(id, op, effect);
    }

    /// Gives the node its op, and returns its results' facts.
    pub fn infer_node(&mut self, id: NodeId) -> Facts {
        let mut faults = Vec::new();
        let outcome = match self.expand_if_call(id) {
            Err(fault) => {
                faults.push(fault);
                Outcome::Faulty
            }
            Ok(()) if self.module.node(id).bodies().len() > 0 => {
                self.infer_with_bodies(id, &mut faults)
            }
            Ok(()) => {
                let node = self.module.node(id);
                let operands: SmallVec<[_; 4]> =
                    node.operands().map(|operand| operand.map(Value::fact)).collect();
                let declared: SmallVec<[_; 2]> =
                    node.results().map(|result| result.map(declared_type)).collect();
                let site = Site {
                    op_name: node.op_name(),
                    attributes: node.attributes(),
                    operands: Operands::new(&operands),
                    declared: &declared,
                };
                site.infer(
                    self.registry,
                    node.graph().imports(),
                    &mut self.empty_sizes,
                    &mut faults,
                )
            }
        };
        self.findings.extend(faults.into_iter().map(|fault| Finding {
            node: id,
            severity: fault.code.severity(),
            fault,
        }));
        let node = self.module.node(id);
        let (op, facts) = outcome.into_parts(
            node.results().map(|result| result.map(declared::trusted).unwrap_or_default()),
        );
        let effect = effect_of(node, op.as_deref());
        self.module.set_op(id, op, effect);
        facts
    }

    fn expand_if_call(&mut self, id: NodeId) -> Result<(), Fault> {
        if let Some(function) = self.calls.admit(self.module.node(id))? {
            self.module.expand_call(id, &function);
        }
        Ok(())
    }
}

fn declared_type(value: Value<'_>) -> &Type {
    value.declared().unwrap_or(&Type::Unknown)
}

/// Reading a variable counts as an effect, because it must keep its place among the writes.
pub(crate) fn effect_of(node: Node, op: Option<&dyn Op>) -> Effect {
    match op {
        Some(op)
            if op.changed_operands().is_empty()
                && !node.operands().flatten().any(Value::is_variable) =>
        {
            node.bodies()
                .flat_map(|body| body.nodes())
                .map(Node::effect)
                .fold(op.effect(), Effect::max)
        }
        _ => Effect::Effectful,
    }
}
