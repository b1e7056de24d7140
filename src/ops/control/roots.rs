//! Ops that run a model's other root graphs, or share state with them by name.

use crate::dim::Dim;
use crate::fault;
use crate::op::{Effect, Infer, Inferred, Op, Ran, Run, RunError, Typed};
use crate::ops::Declared;
use crate::tensor::Tensor;
use crate::types::Datum;

/// An op that reaches beyond its graph. Roots are inferred each by itself, so its results are as
/// declared.
#[derive(Clone, Debug)]
pub struct Linked {
    /// What it does.
    pub link: Link,
    /// What the node says of its results.
    pub declared: Declared,
}

/// What a [`Linked`] op does. A number is the position of a graph among the roots.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Link {
    /// Its first operand chooses the graph that gets the others: the first graph if it is true.
    If([usize; 2]),
    /// It passes its operands through the second graph for as long as the first says so of them.
    While([usize; 2]),
    /// It runs the graph the first time only.
    Once(usize),
    /// It gives a handle for the resource of this name.
    Handle(String),
    /// It gives what the resource of a handle holds.
    Read,
    /// It gives the resource of a handle its second operand to hold.
    Assign,
}

fn is_true(condition: Option<&Datum>) -> Result<bool, RunError> {
    match *condition.and_then(Datum::as_tensor).ok_or(RunError::Incomplete)?.to_ints()? {
        [truth] => Ok(truth != 0),
        ref all => Err(fault!(Rank, "needs a single condition, but gets {}", all.len()).into()),
    }
}

impl Link {
    fn follow(&self, cx: &mut Run, mut operands: Vec<Datum>) -> Result<Vec<Datum>, RunError> {
        let machine = cx.machine()?;
        let handle = || operands.first().and_then(Datum::as_tensor).ok_or(RunError::Incomplete);
        match *self {
            Self::If([then, otherwise]) => {
                let chosen = if is_true(operands.first())? { then } else { otherwise };
                machine.run_root(chosen, operands.split_off(1))
            }
            Self::While([condition, body]) => {
                while is_true(machine.run_root(condition, operands.clone())?.first())? {
                    operands = machine.run_root(body, operands)?;
                }
                Ok(operands)
            }
            Self::Once(graph) => {
                let mark = machine.resource(format!("once {graph}").as_bytes());
                match mark.replace(Tensor::scalar(true).into()) {
                    None => machine.run_root(graph, Vec::new()),
                    Some(_) => Ok(Vec::new()),
                }
            }
            Self::Handle(ref name) => {
                Ok(vec![Tensor::vector(format!("variable {name}").into_bytes()).into()])
            }
            Self::Read => {
                let unset = || fault!(OperandValue, "reads a variable that nothing has assigned");
                Ok(vec![machine.resource(&handle()?.bytes()?).clone().ok_or_else(unset)?])
            }
            Self::Assign => {
                *machine.resource(&handle()?.bytes()?) = operands.get(1).cloned();
                Ok(Vec::new())
            }
        }
    }
}

impl Op for Linked {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        self.declared.infer(cx)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let operands = (0..cx.operand_count()).map(|position| cx.datum(position).cloned());
        let results = self.link.follow(cx, operands.collect::<Result<_, _>>()?)?;
        super::expect_outputs(results.len(), cx.result_count())?;
        results.into_iter().enumerate().try_for_each(|(result, datum)| cx.set(result, datum))
    }

    fn effect(&self) -> Effect {
        Effect::Effectful
    }

    fn multiplications(&self, _: &Typed) -> Option<Dim> {
        None
    }
}
