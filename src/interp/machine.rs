//! Running graphs node by node.

use std::any::Any;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::arena::Arena;
use super::inputs::{fitted, match_inputs};
use super::{ArenaLayout, InterpError, Named};
use crate::attribute::BodyIndex;
use crate::dialect::first_contents;
use crate::fault;
use crate::ir::{Definition, Graph, Module, Node, Value, ValueId};
use crate::op::{Machine, Ran, RunError, evaluate};
use crate::region::expect;
use crate::types::{Datum, Fact};

/// How many nodes may be running when one of them runs another root graph.
const MOST_NESTED: usize = 32;

/// Is told of each node that runs, those in bodies included.
pub trait Observer {
    /// `node` is about to run.
    fn before(&mut self, _node: Node) {}

    /// `node` has run, and gave `results`.
    fn after(&mut self, node: Node, results: &[Option<Datum>]);
}

/// Runs an inferred module. Variables keep their contents from run to run.
pub struct Interpreter<'m> {
    module: &'m Module,
    contents: Vec<Option<Datum>>,
    /// For each node, the values that nothing reads after it.
    last_reads: Vec<SmallVec<[ValueId; 2]>>,
    resources: FxHashMap<Vec<u8>, Option<Datum>>,
    arena: Option<Arena>,
    observer: Option<&'m mut dyn Observer>,
    context: Option<&'m dyn Any>,
    /// The nodes that are running, the innermost last.
    running: Vec<Node<'m>>,
    seed: u64,
}

impl<'m> Interpreter<'m> {
    /// An interpreter that keeps values on the heap.
    pub fn new(module: &'m Module) -> Result<Self, InterpError> {
        if !module.is_inferred() {
            return Err(InterpError::NotInferred);
        }
        let contents = vec![None; module.value_bound()];
        Ok(Self {
            module,
            contents,
            last_reads: last_reads(module),
            resources: FxHashMap::default(),
            arena: None,
            observer: None,
            context: None,
            running: Vec::new(),
            seed: 0,
        })
    }

    /// Keeps values where `layout` says, so that a wrong plan gives wrong results.
    pub fn in_arena(self, layout: ArenaLayout) -> Result<Self, InterpError> {
        Ok(Self { arena: Some(Arena::new(layout)?), ..self })
    }

    /// Tells `observer` of each node that runs.
    pub fn observed_by(self, observer: &'m mut dyn Observer) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// Lets kernels reach `context` through [`Run::context`](crate::op::Run::context).
    pub fn with_context(self, context: &'m dyn Any) -> Self {
        Self { context: Some(context), ..self }
    }

    /// Runs the main graph, and gives its outputs in order. An input with a default may be left out.
    pub fn run(&mut self, inputs: Named) -> Result<Named, InterpError> {
        let main = self.module.main();
        self.running.clear();
        let outputs = self.run_graph(main, match_inputs(main, inputs)?)?;
        Ok(main.outputs().map(|output| output.name().to_owned()).zip(outputs).collect())
    }

    fn run_graph(
        &mut self,
        graph: Graph<'m>,
        inputs: Vec<Datum>,
    ) -> Result<Vec<Datum>, InterpError> {
        for (input, datum) in graph.inputs().zip(inputs) {
            self.store(input, datum)?;
        }
        for node in graph.nodes() {
            self.run_node(node)?;
            for dead in &self.last_reads[node.id().index()] {
                self.contents[dead.index()] = None;
            }
        }
        graph.outputs().map(|output| self.load(output)).collect()
    }

    fn run_node(&mut self, node: Node<'m>) -> Result<(), InterpError> {
        let failure = |cause| match cause {
            RunError::InBody(inner) if inner.is::<InterpError>() => {
                *inner.downcast().expect("the type was just checked")
            }
            cause => InterpError::Node {
                node: node.label().to_owned(),
                op: node.op_name().to_string(),
                cause,
            },
        };
        let op = node.op().ok_or(RunError::NoKernel).map_err(failure)?;
        let load = |operand: Option<Value>| operand.map(|value| self.load(value)).transpose();
        let operands: SmallVec<[Option<Datum>; 4]> =
            node.operands().map(load).collect::<Result<_, _>>()?;
        let operands: SmallVec<[Option<&Datum>; 4]> = operands.iter().map(Option::as_ref).collect();

        if let Some(observer) = &mut self.observer {
            observer.before(node);
        }
        self.running.push(node);
        let results = evaluate(op, &operands, node.results().len(), Some(self)).map_err(failure)?;
        self.running.pop();
        if let Some(observer) = &mut self.observer {
            observer.after(node, &results);
        }
        for (value, datum) in node.results().zip(results) {
            let Some(value) = value else { continue };
            let unsupported =
                || failure(RunError::Unsupported(format!("its result {:?}", value.name())));
            self.store(value, datum.ok_or_else(unsupported)?)?;
        }
        Ok(())
    }

    fn store(&mut self, value: Value, datum: Datum) -> Result<(), InterpError> {
        if let (Some(arena), Datum::Tensor(tensor)) = (&mut self.arena, &datum) {
            arena.write(value, tensor)?;
        }
        self.contents[value.id().index()] = Some(datum);
        Ok(())
    }

    fn load(&mut self, value: Value) -> Result<Datum, InterpError> {
        match (&self.contents[value.id().index()], &mut self.arena, value.definition()) {
            (Some(Datum::Tensor(written)), Some(arena), _) => {
                Ok(arena.read(value, written)?.into())
            }
            (Some(datum), ..) => Ok(datum.clone()),
            (None, _, Definition::Constant(tensor)) => Ok(tensor.clone().into()),
            (None, _, definition) => {
                let first = match definition {
                    Definition::Variable(stored) => first_contents(value).or(stored.clone()),
                    Definition::Encoded => first_contents(value),
                    _ => None,
                };
                let missing = || InterpError::NoContents { name: value.name().to_owned() };
                Ok(first.ok_or_else(missing)?.into())
            }
        }
    }
}

impl Machine for Interpreter<'_> {
    fn run_body(&mut self, body: BodyIndex, inputs: Vec<Datum>) -> Result<Vec<Datum>, RunError> {
        let body =
            self.running.last().and_then(|node| node.body(body)).ok_or(RunError::Incomplete)?;
        self.run_graph(body, inputs).map_err(|error| RunError::InBody(error.into()))
    }

    fn run_root(&mut self, root: usize, inputs: Vec<Datum>) -> Result<Vec<Datum>, RunError> {
        let missing = || fault!(BodyInterface, "names graph {root}, which the model lacks");
        let graph = self.module.roots().nth(root).ok_or_else(missing)?;
        if self.running.len() > MOST_NESTED || self.running.iter().any(|node| node.graph() == graph)
        {
            let what = format!("graphs that run themselves, or nest past {MOST_NESTED}");
            return Err(RunError::Unsupported(what));
        }
        let fits = |(datum, input): (&Datum, Value)| fitted(datum.clone(), input.ty()).is_some();
        if inputs.len() != graph.inputs().len() || !inputs.iter().zip(graph.inputs()).all(fits) {
            return Err(fault!(BodyInterface, "has operands that do not fit graph {root}").into());
        }
        self.run_graph(graph, inputs).map_err(|error| RunError::InBody(error.into()))
    }

    fn resource(&mut self, name: &[u8]) -> &mut Option<Datum> {
        self.resources.entry(name.to_vec()).or_default()
    }

    fn inferred_input(&self, body: BodyIndex, input: usize) -> Option<&Fact> {
        Some(self.running.last()?.body(body)?.inputs().nth(input)?.fact())
    }

    fn inferred_result(&self, result: usize) -> Option<&Fact> {
        Some(self.running.last()?.result(result)?.fact())
    }

    fn next_seed(&mut self) -> u64 {
        self.seed += 1;
        self.seed
    }

    fn context(&self) -> Option<&dyn Any> {
        self.context
    }

    fn change_operand(&mut self, operand: usize, datum: Datum) -> Ran {
        let node = *self.running.last().ok_or(RunError::Incomplete)?;
        let is_declared = node.op().is_some_and(|op| op.changed_operands().contains(&operand));
        expect(is_declared, format_args!("operand {operand} is not among its changed operands"))?;
        let value = node.operand(operand).ok_or(RunError::Incomplete)?;
        expect(value.constant().is_none(), format_args!("operand {operand} is a constant"))?;
        self.store(value, datum).map_err(|error| RunError::InBody(error.into()))
    }
}

fn last_reads(module: &Module) -> Vec<SmallVec<[ValueId; 2]>> {
    let mut last_reads = vec![SmallVec::new(); module.node_bound()];
    for graph in module.graphs() {
        let mut read_later: FxHashSet<ValueId> = graph.outputs().map(Value::id).collect();
        for node in std::iter::successors(graph.last_node(), |node| node.previous()) {
            let own = node
                .reads()
                .chain(node.results().flatten())
                .filter(|value| value.graph() == graph && !value.is_variable());
            last_reads[node.id().index()]
                .extend(own.map(Value::id).filter(|&value| read_later.insert(value)));
        }
    }
    last_reads
}
