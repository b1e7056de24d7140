//! The rules and kernels of TFLite's builtin ops.

use std::fs;

use itertools::Itertools;
use railgraph::compile::compile;
use railgraph::format::tflite;
use railgraph::interp::{InterpError, Interpreter, Named};
use railgraph::prelude::*;
use railgraph::text;

use crate::support::{assert_snapshot, in_repository, model};

fn try_run(module: &Module, inputs: &[Tensor], runs: usize) -> Result<Tensor, InterpError> {
    let names = module.main().inputs().map(|input| input.name().to_owned());
    let inputs: Named = names.zip(inputs.iter().cloned().map(Into::into)).collect();
    let mut interpreter = Interpreter::new(module)?;
    (1..runs).try_for_each(|_| interpreter.run(inputs.clone()).map(drop))?;
    Ok(interpreter.run(inputs)?[0].1.as_tensor().unwrap().clone())
}

fn run(graph: &str, inputs: Vec<Tensor>) -> Tensor {
    try_run(&model(graph), &inputs, 1).unwrap()
}

/// Scattered elements for the module's one input.
fn input_of(module: &Module) -> Tensor {
    let ty = module.main().inputs().next().unwrap().ty();
    let (dtype, count) = (ty.dtype().unwrap(), ty.element_count().unwrap());
    let step = match dtype {
        DataType::S8 => 1.0,
        DataType::S16 => 251.0,
        _ => 1.0 / 64.0,
    };
    let elements = (0..count).map(|index| (((index * 83 + 11) % 256) as f64 - 128.0) * step);
    Tensor::from_floats(dtype, ty.sizes().unwrap(), &elements.collect::<Vec<_>>()).unwrap()
}

/// The comment before each model is what its second run gives in TFLite Micro, or in LiteRT where
/// only that has the kernel. So must the model, and the file that is compiled from it.
fn assert_results_of_runtime(file: &str) {
    let numbers = |list: &str| -> Vec<f64> {
        list.split(['/', '[', ']', ',', ' ']).filter_map(|word| word.parse().ok()).collect()
    };
    for case in fs::read_to_string(in_repository("tests/tflite").join(file)).unwrap().split("\n\n")
    {
        let (comment, graph) = case.split_once('\n').unwrap();
        let (shape, elements) = comment.split_once(':').unwrap();
        let (source, mut compiled) = (model(graph), model(graph));
        compile(&mut compiled, &Default::default(), None).unwrap();
        let mut compiled = tflite::from_bytes(tflite::to_bytes(&compiled).unwrap().into()).unwrap();
        verify(&mut compiled).into_result().unwrap();
        for module in [source, compiled] {
            let output = try_run(&module, &[input_of(&module)], 2).unwrap();
            assert_eq!(format!("// {:?}", output.shape()), shape, "{graph}");
            let found = output.to_floats().unwrap();
            let is_near = |(found, wanted): (&f64, f64)| (found - wanted).abs() < 1e-5;
            assert!(found.iter().zip_eq(numbers(elements)).all(is_near), "{found:?}\n{case}");
        }
    }
}

#[test]
fn integer_kernels_round_as_the_reference_kernels_do() {
    assert_results_of_runtime("kernels.rail");
    assert_results_of_runtime("curves.rail");
}

#[test]
fn state_starts_and_lasts_as_on_the_device() {
    assert_results_of_runtime("state.rail");
}

#[test]
fn hybrid_sparse_and_other_mobile_ops_run_as_in_litert() {
    assert_results_of_runtime("mobile.rail");
}

#[test]
fn a_subgraph_that_cannot_be_run_is_an_error() {
    let error_of = |index: usize| {
        let module = model(&format!(
            "graph (%x: f32[1]) -> (%y) {{ %y: f32[1] = tfl.WHILE(%x) {{cond_subgraph_index = {index}}} }}
            graph (%x: f32[2]) -> (%x) {{}}"
        ));
        try_run(&module, &[input_of(&module)], 1).unwrap_err().to_string()
    };
    assert!(error_of(0).contains("graphs that run themselves"));
    assert!(error_of(1).contains("operands that do not fit graph 1"));
    assert!(error_of(2).contains("names graph 2, which the model lacks"));
}

#[test]
fn a_state_of_the_wrong_size_is_a_fault() {
    let mut module = text::parse(
        r#"rail 1 import "tfl" 1
        graph (%x: f32[2,3], %w: f32[4,3], %square: f32[4,4], %bias: f32[4]) -> () {
          var %state: f32[1,4]
          %filtered = tfl.SVDF(%x, %w, %square, %bias, %state) {rank = 1}
          %hidden = tfl.RNN(%x, %w, %square, %bias, %state)
        }"#,
    )
    .unwrap();
    assert_snapshot("tflite", "state", &verify(&mut module).render("model.rail", false));
}

#[test]
fn one_row_of_one_feature_reaches_every_unit() {
    let graph = "graph (%x: f32[1,1]) -> (%y) {
        const %w: f32[3,1] = [1, 2, 3]  %y = tfl.FULLY_CONNECTED(%x, %w) }";
    let output = run(graph, vec![Tensor::new([1, 1], vec![2.0f32]).unwrap()]);
    assert_eq!(output.to_floats().unwrap(), [2.0, 4.0, 6.0]);
}

#[test]
fn a_difference_is_scaled_by_factors_of_double_precision() {
    let graph =
        "graph (%a: s16[1] quant(0.0009693716, 0), %b: s16[1] quant(8.709842e-6, 0)) -> (%y) {
        %y: s16[1] quant(0.0005941494, 0) = tfl.SUB(%a, %b) }";
    let inputs = [-12392_i16, -20492].map(|number| Tensor::vector(vec![number]));
    assert_eq!(run(graph, inputs.into()).to_ints().unwrap(), [-19917]);
}

#[test]
fn settings_may_be_known_only_at_run_time() {
    let graph = "graph (%x: s32[2], %pads: s32[1,2]) -> (%y) { %y: s32[?] = tfl.PAD(%x, %pads) }";
    let inputs = vec![Tensor::vector(vec![7, 8]), Tensor::new([1, 2], vec![2, 1]).unwrap()];
    assert_eq!(run(graph, inputs).to_ints().unwrap(), [0, 0, 7, 8, 0]);
}

#[test]
fn a_computed_shape_keeps_its_symbols() {
    let module = model(
        r#"import "tfl" 1
        graph (%x: f32[n,4,6]) -> (%y) {
          const %zero: s32[1] = [0]  const %one: s32[1] = [1]  const %rest: s32[] = [24]
          %shape = tfl.SHAPE(%x) {out_type = "INT32"}
          %batch = tfl.STRIDED_SLICE(%shape, %zero, %one, %one) {shrink_axis_mask = 1}
          %target = tfl.PACK(%batch, %rest) {values_count = 2}
          %y = tfl.RESHAPE(%x, %target)
        }"#,
    );
    assert_eq!(module.find_value("y").unwrap().ty().to_string(), "f32[n,24]");
}

#[test]
fn quantization_is_held_against_what_kernels_require() {
    let mut module = text::parse(
        r#"rail 1 import "tfl" 1
        graph (%x: s8[1,1,1,2] quant(0.5, 0), %flat: s8[2] quant(0.0, 0), %wide: s8[2] quant(0.5, 200)) -> () {
          const %three: s8[2,1,1,2] quant([0.1, 0.2, 0.3], [0, 0, 0], axis = 0) = [1, 2, 3, 4]
          const %across: s8[2,1,1,2] quant([0.1, 0.2], [0, 0], axis = 3) = [1, 2, 3, 4]
          const %shifted: s8[2,1,1,2] quant(0.1, 5) = [1, 2, 3, 4]
          const %w: s8[1,2] quant(0.1, 0) = [1, 2]
          const %bias: s32[1] quant(0.5, 0) = [1]
          %count: s8[*] quant(1.0, 0) = tfl.CONV_2D(%x, %three) {stride_w = 1, stride_h = 1}
          %axis: s8[*] quant(1.0, 0) = tfl.CONV_2D(%x, %across) {stride_w = 1, stride_h = 1}
          %weight_zero: s8[*] quant(1.0, 0) = tfl.CONV_2D(%x, %shifted) {stride_w = 1, stride_h = 1}
          %bias_scale: s8[*] quant(1.0, 0) = tfl.FULLY_CONNECTED(%x, %w, %bias)
          %no_scale: s8[*] = tfl.ADD(%x, %x)
          %zero_scale: s8[*] quant(1.0, 0) = tfl.RELU(%flat)
          %zero_point: s8[*] quant(1.0, 0) = tfl.RELU(%wide)
          %joined: s8[*] quant(1.0, 0) = tfl.CONCATENATION(%x, %x)
          %squeezed: s8[*] quant(1.0, 0) = tfl.SQUEEZE(%x)
          %shares: s8[*] quant(1.0, 0) = tfl.SOFTMAX(%x) {beta = 1.0}
        }"#,
    )
    .unwrap();
    assert_snapshot("tflite", "quantization", &verify(&mut module).render("model.rail", false));
}
