//! An op that is a few others in a row.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::diag::Fault;
use crate::dim::Dim;
use crate::op::{
    Infer, Inferred, NoBodies, Op, Operands, Ran, Run, Typed, apply_rule, evaluate, evaluate_small,
};
use crate::ops::Constant;
use crate::tensor::Tensor;
use crate::types::{Datum, Fact};

/// Shared ops that together do what one node does, and so give it a rule and a kernel.
///
/// Values are numbered: first the node's operands, then the results of each step. The node's
/// results are the last values.
#[derive(Clone, Debug)]
pub struct Recipe {
    operand_count: usize,
    value_count: usize,
    steps: Vec<Step>,
}

#[derive(Clone, Debug)]
struct Step {
    op: Arc<dyn Op>,
    inputs: SmallVec<[usize; 3]>,
    result_count: usize,
}

impl Step {
    fn pick<'a, T>(&self, values: &'a [Option<T>]) -> SmallVec<[Option<&'a T>; 3]> {
        self.inputs.iter().map(|&input| values.get(input)?.as_ref()).collect()
    }
}

impl Recipe {
    /// A recipe with no steps yet, for a node of at most this many operands.
    pub fn new(operand_count: usize) -> Self {
        Self { operand_count, value_count: operand_count, steps: Vec::new() }
    }

    /// Adds a step, and gives the number of its result.
    pub fn add(&mut self, op: impl Op, inputs: &[usize]) -> usize {
        self.add_many(Arc::new(op), inputs, 1)
    }

    /// Adds a step with several results, and gives the number of the first.
    pub fn add_many(&mut self, op: Arc<dyn Op>, inputs: &[usize], result_count: usize) -> usize {
        self.steps.push(Step { op, inputs: inputs.into(), result_count });
        self.value_count += result_count;
        self.value_count - result_count
    }

    /// Adds a constant, and gives its number.
    pub fn constant(&mut self, value: Tensor) -> usize {
        self.add(Constant { value }, &[])
    }

    /// This recipe with one more step.
    pub fn with(mut self, op: impl Op, inputs: &[usize]) -> Self {
        self.add(op, inputs);
        self
    }

    /// This recipe with one more step, which reads only the latest value.
    pub fn then(self, op: impl Op) -> Self {
        let latest = self.value_count - 1;
        self.with(op, &[latest])
    }

    /// The fact of every value.
    fn facts(&self, operands: &Operands) -> Result<Vec<Option<Fact>>, Fault> {
        let operand = |position| operands.fact(position).ok().cloned();
        let mut facts: Vec<_> = (0..self.operand_count).map(operand).collect();
        for step in &self.steps {
            let inputs = step.pick(&facts);
            let operands = Operands::new(&inputs);
            let mut results =
                apply_rule(&*step.op, operands, step.result_count, &mut NoBodies, &mut Vec::new())
                    .map_err(|fault| self.blaming_operands(fault, step))?;
            evaluate_small(&*step.op, operands, &mut results);
            drop(inputs);
            facts.extend(results.into_iter().map(Some));
        }
        Ok(facts)
    }

    fn blaming_operands(&self, mut fault: Fault, step: &Step) -> Fault {
        fault.blamed.retain_mut(|blame| {
            blame.operand = step.inputs.get(blame.operand).copied().unwrap_or(usize::MAX);
            blame.operand < self.operand_count
        });
        fault
    }
}

/// The last `count` of `values`, each with its position among them.
fn last<T>(mut values: Vec<Option<T>>, count: usize) -> impl Iterator<Item = (usize, T)> {
    values.split_off(values.len().saturating_sub(count)).into_iter().flatten().enumerate()
}

impl Op for Recipe {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        last(self.facts(cx)?, cx.result_count()).try_for_each(|(result, fact)| cx.set(result, fact))
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let operand = |position| cx.datum(position).ok().cloned();
        let mut data: Vec<Option<Datum>> = (0..self.operand_count).map(operand).collect();
        for step in &self.steps {
            let results = evaluate(&*step.op, &step.pick(&data), step.result_count, None)?;
            data.extend(results);
        }
        last(data, cx.result_count()).try_for_each(|(result, datum)| cx.set(result, datum))
    }

    fn may_fold(&self) -> bool {
        self.steps.iter().all(|step| step.op.may_fold())
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        let (facts, mut next) = (self.facts(&node.operands()).ok()?, self.operand_count);
        let count = |step: &Step| {
            let results = facts[next..][..step.result_count].iter().map(Option::as_ref);
            next += step.result_count;
            step.op.multiplications(&Typed::new(step.pick(&facts), results))
        };
        self.steps.iter().map(count).sum()
    }
}
