//! Type rules, faults, kernels and emitters of the neural-network ops.

use railgraph::diag::Code;
use railgraph::dim::Dim;
use railgraph::dtype::DataType::{FLOAT32, S64};
use railgraph::interp;
use railgraph::ir::Module;
use railgraph::op::evaluate;
use railgraph::ops::{Conv, FilterLayout, MatMul, Padding, Window};
use railgraph::passes::upgrade;
use railgraph::tensor::Tensor;
use railgraph::text;
use railgraph::types::{Datum, Layout};
use railgraph::verify::verify;

/// A model of one node. An operand is `_`, a type for an input, or a constant.
fn node(opset: i64, op: &str, operands: &[&str], attributes: &str) -> Module {
    let (mut inputs, mut constants, mut names) = (Vec::new(), String::new(), Vec::new());
    for (at, &operand) in operands.iter().enumerate() {
        names.push(if operand == "_" { operand.into() } else { format!("%v{at}") });
        match operand {
            "_" => {}
            _ if operand.contains(' ') => constants += &format!("const %v{at} = {operand}\n"),
            _ => inputs.push(format!("%v{at}: {operand}")),
        }
    }
    let (inputs, names) = (inputs.join(", "), names.join(", "));
    let source = format!(
        "rail 1\nimport \"\" {opset}\nimport com.microsoft 1\nimport ai.onnx.ml 3
        graph main({inputs}) -> (%y) {{\n{constants}%y = {op}({names}) {{{attributes}}}\n}}"
    );
    text::parse(&source).unwrap_or_else(|error| panic!("{source}\n{error}"))
}

fn outcome(module: &mut Module) -> Vec<f64> {
    let outputs = interp::run(module, Vec::new()).unwrap_or_else(|error| panic!("{error}"));
    outputs[0].1.as_tensor().unwrap().to_floats().unwrap()
}

#[test]
#[rustfmt::skip]
fn rules_give_symbolic_shapes() {
    let cases: &[(&str, &[&str], &str, &str)] = &[
        ("Conv", &["f32[n,4,h]", "f32[6,2,3]"], "group = 2, strides = [2], pads = [1, 1]", "f32[n,6,(h + 1) // 2]"),
        ("Conv", &["f32[*]", "f32[6,2,3]"], "", "f32[?,6,?]"),
        ("ConvTranspose", &["f32[n,4,h]", "f32[4,3,3]"], "strides = [2], auto_pad = \"SAME_UPPER\"", "f32[n,3,2*h]"),
        ("MaxPool", &["f32[n,1,7]"], "kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1", "f32[n,1,4]"),
        ("MaxPool", &["f32[n,1,1]"], "kernel_shape = [2], strides = [2]", "f32[n,1,1]"),
        ("MatMul", &["f32[n,1,a,4]", "f32[3,4,b]"], "", "f32[n,3,a,b]"),
        ("MatMul", &["f32[4]", "f32[n,4,2]"], "", "f32[n,2]"),
        ("Einsum", &["f32[n,a,4]", "f32[4,b]"], "equation = \"...ij,jk\"", "f32[n,a,b]"),
        ("Resize", &["f32[n,10]", "_", "f32[2] [2.0, 0.7]"], "", "f32[2*n,7]"),
        ("Resize", &["f32[n,10]", "_", "f32[2] [0.7, 1.0]"], "", "f32[?,10]"),
        ("Attention", &["f32[n,s,32]", "f32[n,t,16]", "f32[n,t,6]"], "q_num_heads = 4, kv_num_heads = 2", "f32[n,s,12]"),
        ("LSTM", &["f32[s,n,3]", "f32[2,8,3]", "f32[2,8,2]"], "direction = \"bidirectional\"", "f32[s,2,n,2]"),
        ("STFT", &["f32[n,t,1]", "s64[] [1]", "f32[8]"], "", "f32[n,t - 7,5,2]"),
        ("NonMaxSuppression", &["f32[1,n,4]", "f32[1,2,n]"], "", "s64[?,3]"),
        ("ai.onnx.ml.OneHotEncoder", &["s64[n]"], "cats_int64s = [1, 2, 4]", "f32[n,3]"),
        ("ai.onnx.ml.ZipMap", &["f32[n,2]"], "classlabels_int64s = [1, 2]", "seq<map<s64, f32[*]>>"),
    ];
    for &(op, operands, attributes, wanted) in cases {
        let mut module = node(23, op, operands, attributes);
        assert_eq!(verify(&mut module).diagnostics, [], "{op}");
        let unnamed = &mut |_, dim: &Dim| {
            if dim.has_fresh() { Dim::UNKNOWN } else { dim.clone() }
        };
        assert_eq!(module.find_value("y").unwrap().ty().map_dims(unnamed).to_string(), wanted, "{op}");
    }
}

#[test]
#[rustfmt::skip]
fn faults_give_both_sides() {
    let cases: &[(&str, &[&str], &str, Code, &str)] = &[
        ("Conv", &["f32[n,64,8]", "f32[4,60,3]"], "", Code::DimMismatch, "reads 64 channels, but its weight expects 60"),
        ("Conv", &["f32[n,1,2]", "f32[4,1,3]"], "", Code::NegativeSize, "a window of 3 in an axis of 2"),
        ("Conv", &["f32[n,1,8]", "f32[4,1,3]"], "strides = [0]", Code::AttributeValue, "of 0"),
        ("MatMul", &["f32[n,4]", "f32[6,2]"], "", Code::DimMismatch, "4 and 6"),
        ("Gemm", &["f32[n,4]", "f32[4,2]", "f32[3]"], "", Code::Broadcast, "from [3] to [n,2]"),
        ("GroupNormalization", &["f32[n,6,4]", "f32[6]", "f32[6]"], "num_groups = 4", Code::ElementCount, "6 channels into 4 groups"),
        ("DequantizeLinear", &["s8[2,3]", "f32[2]"], "", Code::DimMismatch, "[3] for its scale, but gets [2]"),
        ("Attention", &["f32[n,3,s,8]", "f32[n,2,s,8]", "f32[n,2,s,8]"], "", Code::ElementCount, "2 key heads among 3"),
        ("Resize", &["f32[n,4]"], "", Code::OperandCount, "either scales or sizes"),
        ("Einsum", &["f32[2]"], "equation = \"i->j\"", Code::AttributeValue, "\"i->j\""),
        ("SimplifiedLayerNormalization", &["f32[n,4]", "f32[4]"], "", Code::BendsSpecification, "runtimes accept it"),
    ];
    for &(op, operands, attributes, code, message) in cases {
        let report = verify(&mut node(23, op, operands, attributes));
        let [found] = &report.diagnostics[..] else { panic!("{op}: {:?}", report.diagnostics) };
        assert!(found.code == code && found.message.contains(message), "{found:?}");
    }
}

#[test]
#[rustfmt::skip]
fn kernels_give_the_values_worked_out_by_hand() {
    const RAMP: &str = "f32[1,1,4] [1.0, 2.0, 3.0, 4.0]";
    const SQUARE: &str = "f32[2,2] [1.0, 2.0, 3.0, 4.0]";
    const TOKENS: &str = "f32[1,2,1] [2.0, 4.0]";
    let cases: &[(&str, &[&str], &str, &[f64])] = &[
        ("Conv", &[RAMP, "f32[1,1,2] [1.0, 10.0]", "f32[1] [0.5]"], "pads = [1, 0], strides = [2]", &[10.5, 32.5]),
        ("Conv", &["f32[1,2,2] [1.0, 2.0, 3.0, 4.0]", "f32[2,1,2] [1.0, 1.0, 1.0, -1.0]"], "group = 2", &[3.0, -1.0]),
        ("ConvTranspose", &["f32[1,1,2] [1.0, 2.0]", "f32[1,1,3] [1.0, 10.0, 100.0]"], "strides = [2]", &[1.0, 10.0, 102.0, 20.0, 200.0]),
        ("AveragePool", &[RAMP], "kernel_shape = [3], strides = [2], pads = [1, 0], ceil_mode = 1, count_include_pad = 1", &[1.0, 3.0]),
        ("AveragePool", &[RAMP], "kernel_shape = [3], strides = [2], ceil_mode = 1, count_include_pad = 1", &[2.0, 3.5]),
        ("MaxPool", &[RAMP], "kernel_shape = [2], dilations = [2]", &[3.0, 4.0]),
        ("MatMul", &["s32[2] [65536, 1]", "s32[2] [65536, 7]"], "", &[7.0]),
        ("MatMul", &["f32[1,0] []", "f32[0,2] []"], "", &[0.0, 0.0]),
        ("Gemm", &[SQUARE, SQUARE, "f32[2] [1.0, 2.0]"], "transA = 1, alpha = 2.0", &[21.0, 30.0, 29.0, 42.0]),
        ("Einsum", &[SQUARE], "equation = \"ii\"", &[5.0]),
        ("Det", &[SQUARE], "", &[-2.0]),
        ("LayerNormalization", &[SQUARE, "f32[2] [1.0, 3.0]"], "epsilon = 0.0", &[-1.0, 3.0, -1.0, 3.0]),
        ("Softmax", &["f32[2,2] [0.0, 9.0, 0.0, 9.0]"], "axis = 0", &[0.5; 4]),
        ("Resize", &["f32[2] [0.0, 4.0]", "_", "f32[1] [2.0]"], "mode = \"linear\"", &[0.0, 1.0, 3.0, 4.0]),
        ("Resize", &["f32[2] [0.0, 4.0]", "_", "f32[1] [1.25]"], "mode = \"linear\"", &[0.0, 4.0]),
        ("QuantizeLinear", &["f32[3] [1.0, 3.0, 999.0]", "f32[] [2.0]", "s8[] [1]"], "", &[1.0, 3.0, 127.0]),
        ("DequantizeLinear", &["s8[3] [1, 2, 3]", "f32[2] [2.0, 10.0]"], "axis = 0, block_size = 2", &[2.0, 4.0, 30.0]),
        ("MatMulInteger", &["u8[1,2] [255, 0]", "s8[2,1] [-128, 1]", "u8[] [1]"], "", &[-32513.0]),
        ("Attention", &["f32[1,2,1] [0.0, 0.0]", TOKENS, TOKENS], "q_num_heads = 1, kv_num_heads = 1, is_causal = 1", &[2.0, 3.0]),
        ("RNN", &["f32[2,1,1] [1.0, 2.0]", "f32[1,1,1] [1.0]", "f32[1,1,1] [10.0]"], "activations = [\"Relu\"], direction = \"reverse\"", &[21.0, 2.0]),
        ("DFT", &["f32[1,4,1] [1.0, 2.0, 3.0, 4.0]"], "onesided = 1", &[10.0, 0.0, -2.0, 2.0, -2.0, 0.0]),
        ("com.microsoft.GroupQueryAttention", &["f32[1,2,1] [0.0, 0.0]", TOKENS, TOKENS, "_", "_", "s32[1] [1]", "s32[] [2]"], "num_heads = 1, kv_num_heads = 1", &[2.0, 3.0]),
        ("com.microsoft.MatMulNBits", &["f32[2] [1.0, 10.0]", "u8[1,1,1] [169]", "f32[1] [0.5]"], "K = 2, N = 1, block_size = 2", &[10.5]),
    ];
    for &(op, operands, attributes, wanted) in cases {
        let found = outcome(&mut node(23, op, operands, attributes));
        let is_close = found.iter().zip(wanted).all(|(a, b)| (a - b).abs() < 1e-5);
        assert!(is_close && found.len() == wanted.len(), "{op} {attributes}: {found:?}");
    }
}

#[test]
#[rustfmt::skip]
fn upgrades_keep_the_meaning() {
    const CUBE: &str = "f32[1,2,2,1] [1.0, 2.0, 4.0, 8.0]";
    let cases: &[(i64, &str, &[&str], &str)] = &[
        (7, "Upsample", &[CUBE], "scales = [1.0, 1.0, 1.5, 2.0]"),
        (10, "Resize", &[CUBE, "f32[4] [1.0, 1.0, 2.0, 1.0]"], "mode = \"linear\""),
        (11, "Softmax", &[CUBE], "axis = 2"),
        (10, "Dropout", &[CUBE], "ratio = 0.25"),
        (10, "RoiAlign", &[CUBE, "f32[1,4] [0.0, 0.0, 1.0, 1.0]", "s64[1] [0]"], ""),
        (16, "GridSample", &[CUBE, "f32[1,1,1,2] [0.1, 0.2]"], "mode = \"bicubic\""),
        (17, "DFT", &[CUBE], ""),
        (18, "GroupNormalization", &[CUBE, "f32[1] [2.0]", "f32[1] [1.0]"], "num_groups = 1"),
    ];
    for &(opset, op, operands, attributes) in cases {
        let mut module = node(opset, op, operands, attributes);
        let before = outcome(&mut module);
        upgrade(&mut module, "", 29).unwrap_or_else(|error| panic!("{op}: {error}"));
        assert_eq!(outcome(&mut module), before, "{op}");
    }
}

#[test]
fn a_depthwise_convolution_runs_with_channels_last() {
    let window = Window { padding: Padding::SameUpper, ..Window::default() };
    let conv = Conv { layout: Layout::ChannelsLast, filter: FilterLayout::Ihwo, window, groups: 2 };
    let row = |values: [f32; 4]| Datum::from(Tensor::new([1, 2, 2], values.to_vec()).unwrap());
    let (input, weight) = (row([1.0, 2.0, 3.0, 4.0]), row([1.0, 1.0, 10.0, 100.0]));
    let results = evaluate(&conv, &[Some(&input), Some(&weight)], 1, None).unwrap();
    assert_eq!(results[0], Some(row([31.0, 402.0, 3.0, 4.0])));
}

#[test]
fn a_product_large_enough_for_threads_matches_exact_integers() {
    let product = |dtype, [rows, depth, columns]: [usize; 3]| {
        let matrix = |shape: [usize; 2]| {
            let numbers: Vec<i64> = (0..shape[0] * shape[1]).map(|at| at as i64 % 13 - 6).collect();
            Datum::from(Tensor::from_ints(dtype, shape, &numbers).unwrap())
        };
        let operands = [Some(&matrix([rows, depth])), Some(&matrix([depth, columns]))];
        let results = evaluate(&MatMul, &operands, 1, None).unwrap();
        results[0].as_ref().unwrap().as_tensor().unwrap().to_floats().unwrap()
    };
    for sizes in [[201, 110, 99], [99, 110, 201]] {
        assert_eq!(product(FLOAT32, sizes), product(S64, sizes));
    }
}
