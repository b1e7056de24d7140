//! A graph as the scheduler sees it: tasks that read and write stores of known size.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Graph, Node, NodeId, Value, ValueId};
use crate::op::{Effect, Memory};
use crate::ops::Constant;
use crate::plan::Options;
use crate::plan::sizes::{Limits, fits_over};

type Indices = SmallVec<[usize; 2]>;

/// Tasks are numbered in the graph's present order.
pub(super) struct Problem {
    pub tasks: Vec<Task>,
    pub stores: Vec<Store>,
    /// The bytes that are alive before the first task.
    pub initial: u64,
}

pub(super) struct Task {
    pub node: NodeId,
    pub preds: Indices,
    pub succs: Indices,
    /// The stores that it reads or makes, each once.
    pub touches: Indices,
    /// The bytes of the stores that it makes.
    pub made: u64,
    pub scratch: u64,
    /// Stores whose bytes it can take over, if it is the last to touch them.
    pub reuses: Indices,
}

/// A value together with all whole views of it.
pub(super) struct Store {
    pub bytes: u64,
    /// How many tasks touch it, and one more if it outlives them all.
    pub holders: usize,
}

impl Problem {
    pub fn new(graph: Graph, limits: &Limits, options: &Options) -> Self {
        let problem =
            Self { tasks: Vec::with_capacity(graph.node_count()), stores: Vec::new(), initial: 0 };
        let mut builder = Builder {
            problem,
            store_of: FxHashMap::default(),
            task_of: FxHashMap::default(),
            last_impure: None,
            limits,
            options,
        };
        for input in graph.inputs() {
            builder.add_store(input);
        }
        graph.nodes().for_each(|node| builder.add_task(node));
        let is_kept = |input: &Value| {
            graph.owner().is_some() || options.kept_inputs.iter().any(|name| name == input.name())
        };
        let Builder { mut problem, store_of, .. } = builder;
        for value in graph.outputs().chain(graph.inputs().filter(is_kept)) {
            store_of
                .get(&value.id())
                .into_iter()
                .for_each(|&store| problem.stores[store].holders += 1);
        }
        let inputs = problem.stores.iter().take(graph.inputs().len());
        problem.initial = inputs
            .filter(|store| store.holders > 0)
            .fold(0, |sum, store| store.bytes.saturating_add(sum));
        problem
    }

    /// How many more bytes are alive while `task` runs than before, and how many of those alive
    /// then are freed after it. `ends` tells whether it is the last to touch a store.
    pub fn cost(&self, task: usize, ends: impl Fn(usize) -> bool) -> (i64, i64) {
        let task = &self.tasks[task];
        let ended = |stores: &Indices| {
            stores
                .iter()
                .filter(|&&store| ends(store))
                .map(|&store| self.stores[store].bytes)
                .sum::<u64>()
        };
        let reused = ended(&task.reuses).min(task.made);
        (
            (task.made + task.scratch - reused) as i64,
            (ended(&task.touches) + task.scratch - reused) as i64,
        )
    }

    /// For each task of `order`, the bytes that are alive before it and while it runs.
    pub fn profile(&self, order: &[usize]) -> Vec<(u64, u64)> {
        let mut holders: Vec<usize> = self.stores.iter().map(|store| store.holders).collect();
        let mut alive = self.initial;
        let step = |&task: &usize| {
            self.tasks[task].touches.iter().for_each(|&store| holders[store] -= 1);
            let ((added, freed), before) = (self.cost(task, |store| holders[store] == 0), alive);
            alive = alive.saturating_add_signed(added - freed);
            (before, before.saturating_add_signed(added))
        };
        order.iter().map(step).collect()
    }

    pub fn peak(&self, order: &[usize]) -> u64 {
        self.profile(order).into_iter().map(|(_, during)| during).max().unwrap_or(0)
    }

    /// In any order, each task needs all that it touches at once.
    pub fn lower_bound(&self) -> u64 {
        let alone = |task: usize| self.cost(task, |_| true).1 as u64;
        (0..self.tasks.len()).map(alone).fold(self.initial, u64::max)
    }
}

/// Larger sizes count as this, so that sums of them cannot overflow.
const MAX_STORE_BYTES: u64 = 1 << 40;

struct Builder<'a> {
    problem: Problem,
    store_of: FxHashMap<ValueId, usize>,
    task_of: FxHashMap<NodeId, usize>,
    last_impure: Option<usize>,
    limits: &'a Limits,
    options: &'a Options,
}

impl Builder<'_> {
    fn add_store(&mut self, value: Value) -> usize {
        let is_external = if value.is_input() {
            self.options.external_inputs
        } else {
            self.options.external_outputs && value.is_output()
        };
        let is_constant = value.producer::<Constant>().is_some();
        let bytes = self
            .limits
            .bytes(value)
            .ok()
            .flatten()
            .filter(|_| !is_external && !is_constant)
            .unwrap_or(0);
        self.problem.stores.push(Store {
            bytes: bytes.min(MAX_STORE_BYTES).next_multiple_of(self.options.target.alignment),
            holders: 0,
        });
        self.store_of.insert(value.id(), self.problem.stores.len() - 1);
        self.problem.stores.len() - 1
    }

    fn add_task(&mut self, node: Node) {
        let index = self.problem.tasks.len();
        let memory = self.options.target.memory(node);
        let stores = |values: &mut dyn Iterator<Item = Value>| -> Indices {
            values
                .filter_map(|value| self.store_of.get(&value.id()).copied())
                .sorted_unstable()
                .dedup()
                .collect()
        };
        let fits =
            |operand: &Value| node.result(0).is_some_and(|result| fits_over(result, *operand));
        let mut touches = stores(&mut node.reads());
        let reuses = match &memory {
            Memory::Fresh => Indices::new(),
            Memory::Embeds(_) => stores(&mut node.operands().flatten()),
            Memory::Views(_) => stores(&mut node.operand(0).into_iter()),
            Memory::OverwritesAny => stores(&mut node.operands().flatten().filter(fits)),
            Memory::OverwritesFirst => stores(&mut node.operand(0).into_iter().filter(fits)),
        };
        let mut made = 0;
        for result in node.results().flatten() {
            if let (Memory::Views(_), &[source], true) =
                (&memory, &reuses[..], node.reshaped_operand().is_some())
            {
                self.store_of.insert(result.id(), source);
                continue;
            }
            let store = self.add_store(result);
            made += self.problem.stores[store].bytes;
            touches.push(store);
        }
        touches.iter().for_each(|&store| self.problem.stores[store].holders += 1);

        // Random nodes keep their order too, so that a seeded run repeats.
        let earlier_impure =
            if node.effect() == Effect::Pure { None } else { self.last_impure.replace(index) };
        let preds = node
            .preds()
            .filter_map(|pred| self.task_of.get(&pred.id()).copied())
            .chain(earlier_impure);
        let preds: Indices = preds.sorted_unstable().dedup().collect();
        preds.iter().for_each(|&pred| self.problem.tasks[pred].succs.push(index));
        self.task_of.insert(node.id(), index);
        let scratch = self.options.target.scratch_bytes(node).min(MAX_STORE_BYTES);
        self.problem.tasks.push(Task {
            node: node.id(),
            preds,
            succs: Indices::new(),
            touches,
            made,
            scratch,
            reuses,
        });
    }
}
