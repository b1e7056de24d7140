//! The rules and kernels of TFLite's builtin ops.

use std::fs;

use railgraph::interp::Interpreter;
use railgraph::prelude::*;
use railgraph::text;

use crate::support::{assert_snapshot, in_repository, model};

fn run(graph: &str, inputs: Vec<Tensor>) -> Tensor {
    let module = model(&format!("import \"tfl\" 1\n{graph}"));
    let names = module.main().inputs().map(|input| input.name().to_owned());
    let inputs = names.zip(inputs.into_iter().map(Into::into)).collect();
    let outputs = Interpreter::new(&module).unwrap().run(inputs).unwrap();
    outputs[0].1.as_tensor().unwrap().clone()
}

/// The comment before each graph is what TFLite Micro gives for this input.
#[test]
fn integer_kernels_round_as_the_reference_kernels_do() {
    let input: Vec<i8> = (0..12).map(|index| ((index * 83 + 11) % 256 - 128) as i8).collect();
    let input = Tensor::new([1, 2, 3, 2], input).unwrap();
    for case in
        fs::read_to_string(in_repository("tests/tflite/kernels.rail")).unwrap().split("\n\n")
    {
        let (expected, graph) = case.split_once('\n').unwrap();
        let output = run(graph, vec![input.clone()]);
        assert_eq!(
            format!("// {:?}: {:?}", output.shape(), output.to_ints().unwrap()),
            expected,
            "{graph}"
        );
    }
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
