//! Walking a module's graphs in order, and storing what each node's rule finds.

use std::sync::Arc;

use smallvec::SmallVec;

use super::calls::Calls;
use super::declared::{self, name_unknown_dims, with_declared_quantization};
use super::empty_sizes::EmptySizes;
use super::equalities::{self, Equality};
use super::repeats::Repeats;
use super::{Outcome, Site};
use crate::attribute::BodyIndex;
use crate::diag::{Fault, Severity};
use crate::dialect::registry_of;
use crate::dim::Dim;
use crate::fault;
use crate::ir::{Disorder, GraphId, Import, MAX_NESTING, Module, Node, NodeId, Value, ValueId};
use crate::op::{BodyFacts, Effect, Facts, Op, Operands, Reach, Registry, Stop, Surroundings};
use crate::ops::Call;
use crate::types::{Fact, Type};

/// A fault, and the node that has it.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub node: NodeId,
    pub fault: Fault,
    pub severity: Severity,
}

/// All that inference has to report.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    pub faults: Vec<Finding>,
    pub disorders: Vec<Disorder>,
}

impl Findings {
    pub fn has_errors(&self) -> bool {
        self.faults.iter().any(|finding| finding.severity == Severity::Error)
    }
}

/// Gives every node its op and every value its fact, unless they are current. The results of a
/// faulty node stay unknown; [`verify`](crate::verify) says what is wrong with it.
pub fn infer(module: &mut Module) {
    if !module.is_inferred() {
        infer_and_report(module);
    }
}

/// Infers the whole module afresh, after sorting its nodes.
pub(crate) fn infer_and_report(module: &mut Module) -> Findings {
    infer_assuming(module, &[])
}

/// Infers an inferred module again with whatever its nodes require of its input sizes, and says
/// whether they require anything. The facts then hold for every run that succeeds.
pub(crate) fn assume_success(module: &mut Module) -> bool {
    /// Each costs one inference, and real models have one or two.
    const MAX_EQUALITIES: usize = 4;
    let mut equalities = Vec::new();
    while let Some(equality) =
        equalities::find(module.main()).filter(|_| equalities.len() < MAX_EQUALITIES)
    {
        equalities.push(equality);
        // A contradiction means that no run succeeds, from which nothing should be concluded.
        if infer_assuming(module, &equalities).has_errors() {
            infer_assuming(module, &[]);
            return false;
        }
    }
    !equalities.is_empty()
}

fn infer_assuming(module: &mut Module, equalities: &[Equality]) -> Findings {
    let graphs: Vec<GraphId> = module.stored_graphs().iter().map(|graph| graph.id()).collect();
    let disorders: Vec<Disorder> =
        graphs.into_iter().flat_map(|graph| module.sort(graph)).collect();
    let (registry, calls) = (registry_of(module).clone(), Calls::of(module));
    let mut driver = Driver::new(module, &registry, calls);
    driver.empty_sizes = EmptySizes::asking();
    driver.infer_roots(equalities);
    while let Some(symbol) = driver.empty_sizes.question.take() {
        let mut trial = Driver {
            stops_at_error: true,
            ..Driver::new(driver.module, &registry, Calls::default())
        };
        trial.infer_roots(&[equalities, &[(symbol.clone(), Dim::ZERO)]].concat());
        let can_be_zero = !trial.has_error();
        driver.empty_sizes.answer(symbol, can_be_zero);
        driver.infer_roots(equalities);
    }
    let faults = driver.findings;
    module.mark_inferred();
    Findings { faults, disorders }
}

/// Infers one node again after an edit, and gives the results of which more is now known. What
/// was known before still holds, since a rewrite keeps each value's contents.
pub(crate) fn reinfer(
    module: &mut Module,
    registry: &Registry,
    node: NodeId,
) -> SmallVec<[ValueId; 2]> {
    // Every call in it was expanded when it was first inferred.
    let mut driver = Driver::new(module, registry, Calls::default());
    driver.nesting = driver.module.node(node).graph().ancestors().count() - 1;
    let facts = driver.infer_node(node);
    let results: SmallVec<[_; 2]> =
        module.node(node).results().map(|result| result.map(Value::id)).collect();
    let improves = |(result, fact): (Option<ValueId>, Fact)| {
        let result = result?;
        let fact = completed(module.value(result), fact);
        module.fact_mut(result).refine(&fact).then_some(result)
    };
    results.into_iter().zip(facts).filter_map(improves).collect()
}

/// Infers a node that was just added after all that it reads, and gives what is wrong with it.
pub(crate) fn infer_added_node(module: &mut Module, node: NodeId) -> Vec<Finding> {
    let (registry, calls) = (registry_of(module).clone(), Calls::of(module));
    let mut driver = Driver::new(module, &registry, calls);
    driver.infer_and_store(node);
    driver.findings
}

/// Gives an input that was just added the fact that its declared type states.
pub(crate) fn infer_added_value(module: &mut Module, input: ValueId) {
    *module.fact_mut(input) =
        completed(module.value(input), declared::root_input(module.value(input)));
}

fn completed(value: Value, fact: Fact) -> Fact {
    let mut fact = with_declared_quantization(fact, value.declared());
    name_unknown_dims(&mut fact, value.id());
    fact
}

struct Driver<'a> {
    module: &'a mut Module,
    registry: &'a Registry,
    calls: Calls,
    findings: Vec<Finding>,
    nesting: usize,
    empty_sizes: EmptySizes,
    /// Whether all that matters is if there is an error.
    stops_at_error: bool,
}

impl<'a> Driver<'a> {
    fn new(module: &'a mut Module, registry: &'a Registry, calls: Calls) -> Self {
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

    fn infer_roots(&mut self, equalities: &[Equality]) {
        self.findings.clear();
        for root in self.module.roots().map(|root| root.id()).collect::<Vec<_>>() {
            let inputs = self.module.graph(root).inputs().map(declared::root_input);
            let inputs = inputs.map(|fact| equalities::apply(equalities, fact)).collect();
            self.infer_graph(root, inputs);
        }
    }

    fn has_error(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Error)
    }

    /// Whether the rest of this inference would be thrown away.
    fn is_cut_short(&self) -> bool {
        let ends_in_error =
            || self.findings.last().is_some_and(|finding| finding.severity == Severity::Error);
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
    fn infer_and_store(&mut self, node: NodeId) -> bool {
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
    fn infer_node(&mut self, id: NodeId) -> Facts {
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

    /// The rule edits the facts inside the bodies, so it works on a copy of the node's description.
    fn infer_with_bodies(&mut self, id: NodeId, faults: &mut Vec<Fault>) -> Outcome {
        let node = self.module.node(id);
        let (op_name, attributes, is_call) =
            (node.op_name().clone(), node.attributes().clone(), node.expansion().is_some());
        let imports: Vec<Import> = node.graph().imports().to_vec();
        let operands: Vec<Option<Fact>> =
            node.operands().map(|operand| operand.map(|value| value.fact().clone())).collect();
        let declared: Vec<Option<Type>> =
            node.results().map(|result| result.map(declared_type).cloned()).collect();
        let operands: Vec<_> = operands.iter().map(Option::as_ref).collect();
        let declared: Vec<_> = declared.iter().map(Option::as_ref).collect();
        let site = Site {
            op_name: &op_name,
            attributes: &attributes,
            operands: Operands::new(&operands),
            declared: &declared,
        };

        let (registry, findings) = (self.registry, vec![None; node.bodies().len()]);
        let mut bodies = Bodies { driver: self, node: id, findings };
        let outcome = if is_call {
            let applied = site.apply(&Call, &mut bodies, faults);
            applied
                .map_err(|fault| faults.push(fault))
                .map_or(Outcome::Faulty, |facts| Outcome::Known(Arc::new(Call), facts))
        } else {
            site.infer(registry, &imports, &mut bodies, faults)
        };
        bodies.finish();
        outcome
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

/// The bodies of one node, as its rule sees them.
struct Bodies<'d, 'a> {
    driver: &'d mut Driver<'a>,
    node: NodeId,
    /// What the latest inference of each body found.
    findings: Vec<Option<Vec<Finding>>>,
}

impl Bodies<'_, '_> {
    /// Infers the bodies that the rule did not ask for, since their faults are their own.
    fn finish(mut self) {
        for index in 0..self.findings.len() {
            if let (None, Some(body)) =
                (&self.findings[index], self.driver.module.node(self.node).body(BodyIndex(index)))
            {
                let inputs = vec![Fact::default(); body.inputs().len()];
                self.infer_body(BodyIndex(index), &inputs, Reach::Maybe).ok();
            }
        }
        self.driver.findings.extend(self.findings.into_iter().flatten().flatten());
    }
}

impl Surroundings for Bodies<'_, '_> {
    fn infer_body(
        &mut self,
        index: BodyIndex,
        inputs: &[Fact],
        reach: Reach,
    ) -> Result<BodyFacts, Stop> {
        let driver = &mut *self.driver;
        let body = driver.module.node(self.node).body(index).ok_or(Stop::Unknown)?;
        if body.inputs().len() != inputs.len() {
            return Err(fault!(
                BodyInterface,
                "gives its body {} inputs, but the body has {}",
                inputs.len(),
                body.inputs().len()
            )
            .into());
        }
        if driver.nesting >= MAX_NESTING {
            return Err(fault!(PastLimit, "is nested more than {MAX_NESTING} deep").into());
        }
        let fact_for =
            |(input, given): (Value, &Fact)| match (&given.ty, declared::trusted(input).ty) {
                (Type::Unknown, declared @ Type::Tensor(_)) => declared.with_shape(None).into(),
                _ => given.clone(),
            };
        let (id, inputs, start) =
            (body.id(), body.inputs().zip(inputs).map(fact_for).collect(), driver.findings.len());
        driver.nesting += 1;
        driver.infer_graph(id, inputs);
        driver.nesting -= 1;

        let mut findings = driver.findings.split_off(start);
        let is_faulty = findings.iter().any(|finding| finding.severity == Severity::Error);
        for finding in findings
            .iter_mut()
            .filter(|finding| reach == Reach::Maybe && finding.fault.code.is_about_shapes())
        {
            finding.severity = Severity::Warning;
        }
        self.findings[index.0] = Some(findings);
        driver.module.set_cannot_finish(id, is_faulty);
        let outputs =
            driver.module.graph(id).outputs().map(|output| output.fact().clone()).collect();
        Ok(BodyFacts { outputs, is_faulty })
    }

    fn nesting(&self) -> usize {
        self.driver.nesting
    }
}
