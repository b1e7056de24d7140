//! Each step from building a graph to drawing it, on made-up models of 2 and of 200 layers: an ONNX
//! transformer and a quantized TFLite CNN.

use divan::Bencher;
use railgraph::compile::{self, optimize};
use railgraph::format::{onnx, tflite};
use railgraph::op::Param;
use railgraph::ops::{Binary, Concat, MatMul, Reshape, ShapeOf, Softmax, Transpose, Unary};
use railgraph::plan::{self, schedule_and_plan};
use railgraph::prelude::*;
use railgraph::render::picture::Picture;
use railgraph::types::Permutation;
use railgraph::{render, text, tile};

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

/// Expansions, each with a depthwise convolution and a projection.
fn cnn(layers: usize) -> Module {
    let layer = |n: usize| {
        let (ty, unit) = ("s8[*] quant(0.1, 0)", "stride_w = 1, stride_h = 1");
        format!(
            "const %up{n}: s8[48,1,1,8] quant(0.01, 0) = [{0}]
             const %taps{n}: s8[1,3,3,48] quant(0.01, 0) = [{0}]
             const %down{n}: s8[8,1,1,48] quant(0.01, 0) = [{0}]
             %wide{n}: {ty} = tfl.CONV_2D(%x{n}, %up{n}) {{{unit}}}
             %mixed{n}: {ty} = tfl.DEPTHWISE_CONV_2D(%wide{n}, %taps{n}) {{{unit}, depth_multiplier = 1}}
             %x{1}: {ty} = tfl.CONV_2D(%mixed{n}, %down{n}) {{{unit}}}\n",
            n % 127,
            n + 1,
        )
    };
    let body: String = (0..layers).map(layer).collect();
    let inputs = "%x0: s8[1,48,48,8] quant(0.1, 0)";
    let text = format!("rail 1 import \"tfl\" 1 graph ({inputs}) -> (%x{layers}) {{ {body} }}");
    let mut module = text::parse(&text).unwrap();
    infer(&mut module);
    module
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

#[divan::bench(args = LAYERS)]
fn draw_svg(bencher: Bencher, layers: usize) {
    on_clones(bencher, &transformer(layers), |module| {
        Picture::new(module, &Default::default()).write_svg(&mut std::io::sink()).unwrap()
    });
}

#[divan::bench(args = LAYERS)]
fn draw_html(bencher: Bencher, layers: usize) {
    on_clones(bencher, &transformer(layers), |module| {
        Picture::new(module, &Default::default()).write_html("", &mut std::io::sink()).unwrap()
    });
}

#[divan::bench(args = LAYERS, sample_count = 3)]
fn tile_onnx(bencher: Bencher, layers: usize) {
    on_clones(bencher, &optimized(layers), |module| {
        tile::tile(module, &tile::Options::default(), &plan::Options::default()).unwrap()
    });
}

#[divan::bench(args = LAYERS, sample_count = 3)]
fn tile_tflite(bencher: Bencher, layers: usize) {
    let module = cnn(layers);
    let planning =
        plan::Options { target: plan::Target::default_for(&module), ..Default::default() };
    on_clones(bencher, &module, |module| {
        tile::tile(module, &tile::Options::default(), &planning).unwrap()
    });
}

#[divan::bench(args = LAYERS)]
fn write_tflite(bencher: Bencher, layers: usize) {
    on_clones(bencher, &cnn(layers), |module| tflite::to_bytes(module).unwrap());
}

#[divan::bench(args = LAYERS)]
fn read_tflite(bencher: Bencher, layers: usize) {
    let module = cnn(layers);
    let encoded = bytes::Bytes::from(tflite::to_bytes(&module).unwrap());
    bencher.counter(module.node_count()).bench(|| tflite::from_bytes(encoded.clone()).unwrap());
}
