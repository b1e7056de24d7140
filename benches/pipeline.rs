//! Each step from building a graph to planning it, on a made-up transformer of 2 and of 200 layers.

use divan::Bencher;
use railgraph::compile::{self, optimize};
use railgraph::format::onnx;
use railgraph::op::Param;
use railgraph::ops::{Binary, Concat, MatMul, Reshape, ShapeOf, Softmax, Transpose, Unary};
use railgraph::plan::{self, schedule_and_plan};
use railgraph::prelude::*;
use railgraph::types::Permutation;
use railgraph::{render, text};

const LAYERS: [usize; 2] = [2, 200];
const WIDTH: usize = 16;

fn main() {
    divan::main();
}

/// With computed shapes, identities and transposed weights, as an exporter leaves it.
fn transformer(layers: usize) -> Module {
    let mut graph = Builder::onnx(18);
    let mut x = graph.input(
        "x",
        Type::tensor(DataType::FLOAT32, [Dim::named("batch"), Dim::named("tokens"), WIDTH.into()]),
    );
    let mut rng = fastrand::Rng::with_seed(0);
    let swap = |axes: &[usize]| Transpose::new(Permutation::new(axes.iter().copied()).unwrap());
    for _ in 0..layers {
        let mut project = |graph: &mut Builder, x| {
            let weight = graph.constant(
                "",
                Tensor::new(
                    [WIDTH, WIDTH],
                    (0..WIDTH * WIDTH).map(|_| rng.f32()).collect::<Vec<_>>(),
                )
                .unwrap(),
            );
            let weight = graph.op("", swap(&[1, 0]), [weight]).unwrap();
            graph.op("", MatMul, [x, weight]).unwrap()
        };
        let reshape = |graph: &mut Builder, value, tail: Vec<i64>| {
            let (outer, tail) = (
                graph.op("", ShapeOf { start: 0, end: Some(2) }, [value]).unwrap(),
                graph.constant("", Tensor::vector(tail)),
            );
            let target = graph.op("", Concat { axis: 0 }, [outer, tail]).unwrap();
            graph
                .op("", Reshape { target: Param::Operand(1), zero_copies: true }, [value, target])
                .unwrap()
        };
        let [queries, keys, values] = [(); 3].map(|()| {
            let projected = project(&mut graph, x);
            let heads = reshape(&mut graph, projected, vec![4, 4]);
            graph.op("", swap(&[0, 2, 1, 3]), [heads]).unwrap()
        });
        let keys = graph.op("", swap(&[0, 1, 3, 2]), [keys]).unwrap();
        let scores = graph.op("", MatMul, [queries, keys]).unwrap();
        let weights = graph.op("", Softmax::along(-1), [scores]).unwrap();
        let mixed = graph.op("", MatMul, [weights, values]).unwrap();
        let mixed = graph.op("", swap(&[0, 2, 1, 3]), [mixed]).unwrap();
        let merged = reshape(&mut graph, mixed, vec![WIDTH as i64]);
        let hidden = project(&mut graph, merged);
        let hidden = graph.op("", Unary::Tanh, [hidden]).unwrap();
        x = graph.op("", Binary::Add, [x, hidden]).unwrap();
    }
    graph.finish([x])
}

fn optimized(layers: usize) -> Module {
    let mut module = transformer(layers);
    let options = compile::Options {
        sizes: Bindings::default().dim("batch", 1).dim("tokens", 64),
        ..Default::default()
    };
    optimize(&mut module, &options, None).unwrap();
    module
}

/// Times `work` on a fresh clone of `module` each time.
fn on_clones<T>(bencher: Bencher, module: &Module, work: impl Fn(&mut Module) -> T) {
    bencher.counter(module.node_count()).with_inputs(|| module.clone()).bench_local_refs(work);
}

#[divan::bench(args = LAYERS)]
fn build(layers: usize) -> Module {
    transformer(layers)
}

#[divan::bench(args = LAYERS)]
fn clone(bencher: Bencher, layers: usize) {
    on_clones(bencher, &transformer(layers), |module| module.clone());
}

#[divan::bench(args = LAYERS)]
fn replace_every_value(bencher: Bencher, layers: usize) {
    let module = transformer(layers);
    let values: Vec<ValueId> = module.main().values().map(Value::id).collect();
    on_clones(bencher, &module, |module| {
        values.iter().for_each(|&value| module.replace(value).with(values[0]))
    });
}

#[divan::bench(args = LAYERS)]
fn infer_and_verify(bencher: Bencher, layers: usize) {
    on_clones(bencher, &transformer(layers), verify);
}

#[divan::bench(args = LAYERS)]
fn simplify(bencher: Bencher, layers: usize) {
    on_clones(bencher, &transformer(layers), |module| {
        optimize(module, &compile::Options::default(), None).unwrap()
    });
}

#[divan::bench(args = LAYERS)]
fn schedule_and_place(bencher: Bencher, layers: usize) {
    on_clones(bencher, &optimized(layers), |module| {
        schedule_and_plan(module, &plan::Options::default()).unwrap()
    });
}

#[divan::bench(args = LAYERS)]
fn print_text(bencher: Bencher, layers: usize) {
    on_clones(bencher, &transformer(layers), |module| text::print(module));
}

#[divan::bench(args = LAYERS)]
fn parse_text(bencher: Bencher, layers: usize) {
    let printed = text::print(&transformer(layers));
    bencher.bench(|| text::parse(&printed).unwrap());
}

#[divan::bench(args = LAYERS)]
fn write_onnx(bencher: Bencher, layers: usize) {
    on_clones(bencher, &transformer(layers), |module| onnx::to_bytes(module).unwrap());
}

#[divan::bench(args = LAYERS)]
fn read_onnx(bencher: Bencher, layers: usize) {
    let encoded = bytes::Bytes::from(onnx::to_bytes(&transformer(layers)).unwrap());
    bencher.bench(|| onnx::from_bytes(encoded.clone()).unwrap());
}

#[divan::bench(args = LAYERS)]
fn write_json(bencher: Bencher, layers: usize) {
    on_clones(bencher, &transformer(layers), |module| {
        render::json::write(module, &mut std::io::sink()).unwrap()
    });
}
