//! Inferring a node whose rule looks into its bodies.

use std::sync::Arc;

use super::{Driver, Finding, declared_type};
use crate::attribute::BodyIndex;
use crate::diag::{Code, Fault, Severity};
use crate::fault;
use crate::infer::{Outcome, Site, declared};
use crate::ir::{Import, MAX_NESTING, Module, NodeId, Value};
use crate::op::{BodyFacts, Operands, Reach, Stop, Surroundings};
use crate::ops::Call;
use crate::types::{Contents, Fact, Type};

impl Driver<'_> {
    /// The rule edits the facts inside the bodies, so it works on a copy of the node's description.
    pub(super) fn infer_with_bodies(&mut self, id: NodeId, faults: &mut Vec<Fault>) -> Outcome {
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
        let errors = || findings.iter().filter(|finding| finding.is_error());
        let (has_error, is_faulty) = (
            errors().next().is_some(),
            errors().any(|error| !may_spare_empty_input(error, driver.module)),
        );
        for finding in findings
            .iter_mut()
            .filter(|finding| reach == Reach::Maybe && finding.fault.code.is_about_shapes())
        {
            finding.severity = Severity::Warning;
        }
        self.findings[index.0] = Some(findings);
        driver.module.set_cannot_finish(id, has_error);
        let outputs =
            driver.module.graph(id).outputs().map(|output| output.fact().clone()).collect();
        Ok(BodyFacts { outputs, is_faulty })
    }

    fn nesting(&self) -> usize {
        self.driver.nesting
    }

    fn declared_rank(&self, body: BodyIndex, input: usize) -> Option<usize> {
        self.driver.module.node(self.node).body(body)?.inputs().nth(input)?.declared()?.rank()
    }
}

/// Sizes count as clashing if they agree only where one is 0, and a branch may be there for that.
fn may_spare_empty_input(error: &Finding, module: &Module) -> bool {
    let is_open = |operand: Value| {
        operand.ty().sizes().is_none() || matches!(operand.fact().contents, Contents::Symbolic(_))
    };
    matches!(error.fault.code, Code::DimMismatch | Code::ElementCount | Code::Broadcast)
        && module.node(error.node).operands().flatten().any(is_open)
}
