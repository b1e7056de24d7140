//! Seeded random graphs: optimizing and planning them never changes a result.

use fastrand::Rng;
use railgraph::compile::{self, optimize};
use railgraph::interp::{ArenaLayout, Interpreter};
use railgraph::op::Param;
use railgraph::ops::*;
use railgraph::plan::{self, PlanFault, schedule_and_plan};
use railgraph::prelude::*;
use railgraph::text;
use railgraph::types::Permutation;

use crate::support::assert_same_results;

const GRAPHS: u64 = 150;

struct Generator {
    graph: Builder,
    values: Vec<ValueId>,
    rng: Rng,
}

impl Generator {
    /// Mostly a recent value, so that chains form.
    fn pick(&mut self) -> ValueId {
        let back = if self.rng.u8(..4) == 0 { self.values.len() } else { self.values.len().min(2) };
        self.values[self.values.len() - 1 - self.rng.usize(..back)]
    }

    fn constant(&mut self, sizes: &[usize]) -> ValueId {
        let choices =
            if self.rng.bool() { vec![self.rng.u8(..3) as f32] } else { vec![-1.5, 0.5, 1.0, 2.0] };
        let elements: Vec<f32> =
            (0..sizes.iter().product()).map(|_| choices[self.rng.usize(..choices.len())]).collect();
        self.graph.constant("", Tensor::new(sizes, elements).unwrap())
    }

    /// Tries to add a node. Many tries are invalid, and the builder refuses them.
    fn add_node(&mut self) -> Option<ValueId> {
        let (x, other) = (self.pick(), self.pick());
        let shape = self.graph.value(x).shape().filter(|shape| !shape.is_empty())?.to_vec();
        let (rank, axis) = (shape.len(), self.rng.usize(..shape.len()));
        let (axes, last) = (Param::sizes([axis]), shape[rank - 1].as_usize());
        let binary = [Binary::Add, Binary::Sub, Binary::Mul, Binary::Max][self.rng.usize(..4)];
        let added = match self.rng.u8(..16) {
            0 => {
                self.graph.op("", [Unary::Relu, Unary::Neg, Unary::Tanh][self.rng.usize(..3)], [x])
            }
            1 | 2 if self.graph.value(x).shape() == self.graph.value(other).shape() => {
                self.graph.op("", binary, [x, other])
            }
            3 => {
                let sizes = if self.rng.bool() { vec![] } else { vec![last?] };
                let constant = self.constant(&sizes);
                self.graph.op("", binary, [x, constant])
            }
            4 | 5 => {
                let mut order: Vec<usize> = (0..rank).collect();
                self.rng.shuffle(&mut order);
                self.graph.op("", Transpose::new(Permutation::new(order)?), [x])
            }
            6 if rank < 5 => self.graph.op("", Unsqueeze { axes }, [x]),
            7 => self.graph.op("", Flatten { axis: axis as i64 }, [x]),
            8 => {
                let target = self.graph.op("", ShapeOf { start: 0, end: None }, [other]).ok()?;
                self.graph.value(x).ty().has_count_of(self.graph.value(other).ty()).then_some(())?;
                self.graph.op(
                    "",
                    Reshape { target: Param::Operand(1), zero_copies: true },
                    [x, target],
                )
            }
            9 => {
                let (starts, ends) = (
                    Param::ints([self.rng.i64(0..2)]),
                    Param::ints([[2, 4, i64::MAX][self.rng.usize(..3)]]),
                );
                self.graph.op("", Slice { starts, ends, axes, steps: Param::Absent }, [x])
            }
            10 if self
                .graph
                .value(x)
                .shape()?
                .iter()
                .zip(self.graph.value(other).shape()?)
                .enumerate()
                .all(|(at, (a, b))| at == axis || a == b) =>
            {
                self.graph.op("", Concat { axis: axis as i64 }, [x, other])
            }
            11 if last? % 2 == 0 => {
                let attributes = Attributes::new().with("axis", -1).with("num_outputs", 2);
                self.graph.node(&["", ""], "Split", &[x], attributes).map(|parts| {
                    self.values.push(parts[0]);
                    parts[1]
                })
            }
            12 if rank > 1 => {
                let weight = self.constant(&[last?, 4]);
                self.graph.op("", MatMul, [x, weight])
            }
            13 => self.graph.op(
                "",
                Reduce {
                    kind: ReduceKind::Sum,
                    axes,
                    keep_dims: self.rng.bool(),
                    noop_when_empty: false,
                },
                [x],
            ),
            14 => self.graph.op("", Softmax::along(axis as i64), [x]),
            _ => self.graph.op("", Identity, [x]),
        };
        let is_plain = |dim: &Dim| *dim != 0 && !dim.to_string().contains("broadcast");
        added.ok().filter(|&value| {
            self.graph.value(value).shape().is_some_and(|shape| shape.iter().all(is_plain))
        })
    }
}

fn random_graph(seed: u64, batch: Dim) -> Module {
    let mut graph = Builder::onnx(18);
    let values = ["x", "z"].map(|name| {
        graph.input(name, Type::tensor(DataType::FLOAT32, [batch.clone(), 4.into(), 4.into()]))
    });
    let mut generator = Generator { graph, values: values.into(), rng: Rng::with_seed(seed) };
    for _ in 0..24 {
        let added = generator.add_node();
        generator.values.extend(added);
    }
    let outputs: Vec<ValueId> = generator.values[2..].iter().rev().step_by(5).copied().collect();

    let module = generator.graph.finish(outputs);
    // Refused tries leave nodes that could fail at run time, so only what the outputs need stays.
    let outputs: Vec<&str> = module.main().outputs().map(Value::name).collect();
    railgraph::passes::extract(&module, &[""; 0], &outputs).unwrap()
}

#[test]
fn optimizing_changes_no_result_and_then_rests() {
    let mut removed = 0;
    for seed in 0..GRAPHS {
        let source = random_graph(seed, if seed % 2 == 0 { Dim::named("n") } else { 2.into() });
        let mut result = source.clone();
        let optimized = optimize(&mut result, &compile::Options::default(), None)
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_same_results(&source, &result);
        removed +=
            optimized.nodes_before.checked_sub(optimized.nodes_after).expect("no node is added");

        let mut again = text::parse(&text::print(&result)).unwrap();
        optimize(&mut again, &compile::Options::default(), None).unwrap();
        assert_eq!(text::print(&again), text::print(&result), "seed {seed}");
    }
    assert!(removed as u64 > GRAPHS, "the graphs give the passes too little to do");
}

#[test]
fn running_inside_the_plan_changes_no_result() {
    for seed in 0..GRAPHS {
        let mut module = random_graph(seed, 2.into());
        let unscheduled = plan::plan(&module, &plan::Options::default()).unwrap();
        let plan = schedule_and_plan(&mut module, &plan::Options::default())
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert!(
            plan.lower_bound_bytes <= plan.arena_bytes()
                && plan.arena_bytes() <= unscheduled.arena_bytes()
        );

        let mut rng = Rng::with_seed(seed);
        let mut random = || {
            Tensor::new([2, 4, 4], (0..32).map(|_| rng.f32() - 0.5).collect::<Vec<_>>()).unwrap()
        };
        let inputs: Vec<_> = module
            .main()
            .inputs()
            .map(|input| (input.name().to_owned(), random().into()))
            .collect();
        let layout =
            ArenaLayout { size: plan.arena_bytes() as usize, places: plan.places().collect() };
        let in_arena =
            Interpreter::new(&module).unwrap().in_arena(layout).unwrap().run(inputs.clone());
        assert_eq!(
            in_arena.unwrap(),
            Interpreter::new(&module).unwrap().run(inputs).unwrap(),
            "seed {seed}"
        );
    }
}

#[test]
fn the_checker_rejects_two_live_values_at_one_offset() {
    let mut spoiled = 0;
    for seed in 0..GRAPHS {
        let module = random_graph(seed, 2.into());
        let mut plan = plan::plan(
            &module,
            &plan::Options { target: plan::Target::default(), ..Default::default() },
        )
        .unwrap();
        let outlives = |a: &plan::Buffer, b: &plan::Buffer| {
            a.first_step < b.first_step && b.first_step < a.last_step && b.bytes <= a.bytes
        };
        let pairs = plan
            .buffers
            .iter()
            .flat_map(|a| plan.buffers.iter().enumerate().map(move |(at, b)| (a, at, b)));
        let Some((offset, at)) =
            pairs.filter(|(a, _, b)| outlives(a, b)).map(|(a, at, _)| (a.offset, at)).next()
        else {
            continue;
        };
        plan.buffers[at].offset = offset;
        assert!(
            matches!(
                plan::check(&module, &plan),
                Err(PlanFault::Overwritten { .. } | PlanFault::Overlap { .. })
            ),
            "seed {seed}"
        );
        spoiled += 1;
    }
    assert!(spoiled > GRAPHS / 2);
}
