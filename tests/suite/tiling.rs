//! Computing values in pieces, and letting results overlap their operands.

use itertools::{Itertools, iproduct};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use railgraph::compile::{CompileError, Compiled, Options, compile};
use railgraph::interp::{ArenaLayout, Interpreter, Named};
use railgraph::plan::{self, Plan, PlanError, PlanFault, Target};
use railgraph::prelude::*;
use railgraph::{text, tile};

use crate::support::{assert_same_results, assert_snapshot, model, with_header};

/// A list of `count` small integers in no simple order.
fn numbers(count: usize) -> String {
    format!("[{}]", (0..count).map(|index| (index * 37 % 23) as i64 - 11).join(", "))
}

/// `text` as a module, unless its sizes do not fit together.
fn valid(text: &str) -> Option<Module> {
    let mut module = text::parse(&with_header(text)).unwrap_or_else(|error| panic!("{error}"));
    let is_valid = verify(&mut module).into_result().is_ok();
    let is_filled = |value: Value| value.ty().element_count() != Some(0);
    (is_valid && module.main().values().all(is_filled)).then_some(module)
}

/// Tiles all of `source` along an axis of its last result, and holds that against `source`.
fn divided(source: &Module, axis: usize, count: usize) -> Option<Module> {
    let (mut tiled, main) = (source.clone(), source.main());
    let ends = [main.first_node(), main.last_node()].map(|node| node.unwrap().id());
    if !tile::divide(&mut tiled, ends, axis, count).unwrap() {
        return None;
    }
    verify(&mut tiled).into_result().unwrap_or_else(|report| panic!("{report}"));
    assert_same_results(source, &tiled);
    Some(tiled)
}

fn count_of(module: &Module, op: &str) -> usize {
    module.main().nodes().filter(|node| node.op_name().name == op).count()
}

/// The axes along which every node of `op` runs in pieces. Tries two and three on each.
fn axes_through(op: &str, source: &Module) -> Vec<usize> {
    let rank = source.main().last_node().unwrap().result(0).unwrap().rank().unwrap();
    let cuts_it = |&(axis, count): &(usize, usize)| {
        divided(source, axis, count)
            .is_some_and(|tiled| count_of(&tiled, op) >= 2 * count_of(source, op))
    };
    iproduct!(0..rank, [2, 3]).filter(cuts_it).map(|(axis, _)| axis).dedup().collect()
}

#[derive(Clone, Debug)]
struct Window {
    kernel: [usize; 2],
    strides: [usize; 2],
    dilations: [usize; 2],
    pads: [usize; 4],
}

impl std::fmt::Display for Window {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { kernel, strides, dilations, pads } = self;
        write!(
            f,
            "kernel_shape = {kernel:?}, strides = {strides:?}, dilations = {dilations:?}, pads = {pads:?}"
        )
    }
}

fn window() -> impl Strategy<Value = Window> {
    ([1..5usize, 1..4], [1..4usize, 1..3], [1..3usize, 1..3], [0..4usize, 0..4, 0..4, 0..4])
        .prop_map(|(kernel, strides, dilations, pads)| {
            let pads = std::array::from_fn(|side| pads[side] % kernel[side % 2]);
            Window { kernel, strides, dilations, pads }
        })
}

/// An int8 convolution, a depthwise one and a pool, with a scale for each channel.
fn quantized_chain(
    size: [usize; 2],
    windows: &[Window; 3],
    same: [bool; 3],
    multiplier: usize,
) -> String {
    let options = |layer: usize| {
        let ([down, across], padding) =
            (windows[layer].strides, if same[layer] { "SAME" } else { "VALID" });
        format!("padding = \"{padding}\", stride_h = {down}, stride_w = {across}")
    };
    let scales = |count: usize, factor: f32, axis: usize| {
        let scales = (1..=count).map(|channel| channel as f32 * factor).collect_vec();
        format!("quant({scales:?}, {:?}, axis = {axis})", vec![0; count])
    };
    let ([height, width], wide) = (size, 4 * multiplier);
    let [[a, b], [c, d], [e, f]] = windows.each_ref().map(|window| window.kernel);
    format!(
        r#"import "tfl" 1
        graph (%x: s8[1,{height},{width},2] quant(0.5, 3)) -> (%y) {{
          const %w: s8[4,{a},{b},2] {} = {}
          const %b: s32[4] {} = {}
          const %v: s8[1,{c},{d},{wide}] {} = {}
          const %borders: s32[4,2] = [0, 0, 1, 2, 0, 1, 0, 0]
          %c: s8[?,?,?,?] quant(0.25, -7) = tfl.CONV_2D(%x, %w, %b) {{{}, dilation_h_factor = {}}}
          %d: s8[?,?,?,?] quant(0.125, -20) = tfl.DEPTHWISE_CONV_2D(%c, %v) {{{}, depth_multiplier = {multiplier}, fused_activation_function = "RELU"}}
          %p: s8[?,?,?,?] quant(0.125, -20) = tfl.PAD(%d, %borders)
          %y: s8[?,?,?,?] quant(0.125, -20) = tfl.MAX_POOL_2D(%p) {{{}, filter_height = {e}, filter_width = {f}}}
        }}"#,
        scales(4, 1.0 / 128.0, 0),
        numbers(8 * a * b),
        scales(4, 1.0 / 256.0, 0),
        numbers(4),
        scales(wide, 1.0 / 256.0, 3),
        numbers(wide * c * d),
        options(0),
        windows[0].dilations[0],
        options(1),
        options(2),
    )
}

fn planning_for(target: Target) -> plan::Options {
    plan::Options { target, ..Default::default() }
}

fn assert_runs_in(plan: &Plan, module: &Module) {
    let filled = |input: Value| {
        let values =
            (0..input.ty().element_count().unwrap()).map(|index| (index * 29 % 101) as i64 - 50);
        let tensor = Tensor::from_ints(
            input.dtype().unwrap(),
            input.ty().sizes().unwrap(),
            &values.collect_vec(),
        );
        (input.name().to_owned(), tensor.unwrap().into())
    };
    let inputs: Named = module.main().inputs().map(filled).collect();
    let layout = ArenaLayout { size: plan.arena_bytes() as usize, places: plan.places().collect() };
    let in_arena = Interpreter::new(module).unwrap().in_arena(layout).unwrap().run(inputs.clone());
    assert_eq!(in_arena.unwrap(), Interpreter::new(module).unwrap().run(inputs).unwrap());
}

/// Whether the checker accepts the result of `node` at `distance` below its operand, with every
/// other value far away.
fn accepts_overlap(module: &Module, node: Node, distance: u64, target: Target) -> bool {
    const APART: u64 = 1 << 20;
    let mut plan = plan::plan(module, &planning_for(Target::default())).unwrap();
    let position = |value: Option<Value>| {
        plan.buffers.iter().position(|buffer| buffer.value == value.unwrap().id())
    };
    let [operand, result] = [node.operand(0), node.result(0)].map(|value| position(value).unwrap());
    plan.buffers.iter_mut().zip(1..).for_each(|(buffer, place)| buffer.offset = place * APART);
    plan.buffers[result].offset = plan.buffers[operand].offset - distance;
    plan.pools[0].bytes = APART * (plan.buffers.len() as u64 + 1);
    plan.overwritten_inputs = module.main().inputs().map(Value::id).collect();
    plan.target = Target { alignment: 1, ..target };
    match plan::check(module, &plan) {
        Ok(()) => true,
        Err(PlanFault::Overlap { .. }) => false,
        Err(fault) => panic!("{fault}"),
    }
}

proptest! {
    #![proptest_config(Config { cases: 32, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn strips_of_windows_give_the_same_results(
        windows in [window(), window(), window()],
        (height, width) in (17..32usize, 9..14usize),
        pool in prop::sample::select(vec![("MaxPool", ""), ("MaxPool", ", ceil_mode = 1"), ("AveragePool", ""), ("AveragePool", ", count_include_pad = 1")]),
        outputs in prop::sample::select(vec!["%y", "%c, %y", "%d, %y"]),
        (axis, count) in (0..4usize, 2..5usize),
    ) {
        let ([first, second, mut third], (pool, extra)) = (windows, pool);
        if pool == "AveragePool" {
            third.dilations = [1, 1];
        }
        let ([a, b], [c, d]) = (first.kernel, second.kernel);
        let source = valid(&format!(
            r#"import "" 19
            graph (%x: f32[2,2,{height},{width}], %w: f32[6,2,{a},{b}], %b: f32[6], %v: f32[6,2,{c},{d}]) -> ({outputs}) {{
              %c = Conv(%x, %w, %b) {{{first}}}
              %r = Relu(%c)
              %d = Conv(%r, %v) {{{second}, group = 3}}
              %y = {pool}(%d) {{{third}{extra}}}
            }}"#
        ));
        prop_assume!(source.is_some());
        let source = source.unwrap();
        let size = source.find_value("y").unwrap().ty().sizes().unwrap()[axis];
        prop_assert_eq!(divided(&source, axis, count).is_some(), count <= size);
    }

    #[test]
    fn strips_of_transposed_convolutions_give_the_same_results(window in window(), height in 6..11usize, added in 0..3usize, count in 2..4usize) {
        let ([a, b], added) = (window.kernel, added % window.strides[0]);
        let source = valid(&format!(
            "graph (%x: f32[1,2,{height},5], %w: f32[2,3,{a},{b}], %b: f32[3]) -> (%y) {{
              %y = ConvTranspose(%x, %w, %b) {{{window}, output_padding = [{added}, 0]}}
            }}"
        ));
        prop_assume!(source.is_some());
        let source = source.unwrap();
        let is_dense = window.strides.iter().zip(window.kernel).all(|(&stride, taps)| stride <= taps);
        prop_assert!(divided(&source, 2, count).is_some() || !is_dense || added > 0);
        prop_assert!(divided(&source, 1, count).is_some());
    }

    #[test]
    fn quantized_pieces_are_exact(
        windows in [window(), window(), window()],
        size in [15..28usize, 7..11usize],
        same in any::<[bool; 3]>(),
        multiplier in 1..3usize,
        (axis, count) in (1..4usize, 2..4usize),
    ) {
        let source = valid(&quantized_chain(size, &windows, same, multiplier));
        prop_assume!(source.is_some());
        let source = source.unwrap();
        let size = source.find_value("y").unwrap().ty().sizes().unwrap()[axis];
        prop_assume!(size >= 2 * count);
        let tiled = divided(&source, axis, count);
        prop_assert!(axis < 3 || tiled.is_some_and(|tiled| count_of(&tiled, "CONV_2D") == count));
    }

    #[test]
    fn the_checker_proves_each_safe_distance(
        windows in [window(), window(), window()],
        size in [8..16usize, 7..11usize],
        same in any::<[bool; 3]>(),
        multiplier in 1..3usize,
    ) {
        let module = valid(&quantized_chain(size, &windows, same, multiplier));
        prop_assume!(module.is_some());
        let (module, exact) = (module.unwrap(), Target { alignment: 1, ..Target::tflm_reference() });
        for node in module.main().nodes() {
            let distance = exact.overlap_distance(node).unwrap();
            prop_assert!(accepts_overlap(&module, node, distance, exact.clone()), "{}", node.label());
        }
        assert_runs_in(&plan::plan(&module, &planning_for(Target::tflm_reference())).unwrap(), &module);
    }
}

fn plain_window(kernel: usize, stride: usize) -> Window {
    Window { kernel: [kernel; 2], strides: [stride; 2], dilations: [1; 2], pads: [0; 4] }
}

fn small_cnn() -> Module {
    let windows = [plain_window(3, 1), plain_window(3, 1), plain_window(4, 4)];
    model(&quantized_chain([96, 48], &windows, [true, true, false], 2))
}

#[test]
fn the_checker_rejects_a_result_that_starts_a_byte_too_high() {
    let (module, exact) = (small_cnn(), Target { alignment: 1, ..Target::tflm_reference() });
    let conv = module.main().first_node().unwrap();
    // The last element, at 96 * 48 * 4 - 1, reads from row 94 and column 46 of two channels on.
    let distance = (96 * 48 * 4 - 1) - (94 * 48 + 46) * 2;
    assert_eq!(exact.overlap_distance(conv), Some(distance));
    assert!(accepts_overlap(&module, conv, distance, exact.clone()));
    assert!(!accepts_overlap(&module, conv, distance - 1, exact));
    assert!(!accepts_overlap(&module, conv, distance, Target::tflm()));
}

#[test]
fn only_the_reference_target_overlaps() {
    let module = small_cnn();
    let [apart, overlapped] = [Target::default_for(&module), Target::tflm_reference()]
        .map(|target| plan::plan(&module, &planning_for(target)).unwrap());
    assert!(apart.overlapping_ops(&module).is_empty());
    assert!(overlapped.overlapping_ops(&module).contains(&"PAD"));
    assert!(overlapped.arena_bytes() < apart.arena_bytes() * 2 / 3);
    let keeping =
        plan::Options { kept_inputs: vec!["x".into()], ..planning_for(Target::tflm_reference()) };
    assert!(!plan::plan(&module, &keeping).unwrap().overlapping_ops(&module).contains(&"CONV_2D"));
}

#[test]
fn each_op_is_cut_along_the_axes_that_it_keeps_apart() {
    #[rustfmt::skip]
    let cases: &[(&str, &str, &[usize])] = &[
        ("Add", "%y = Add(%x, %row)", &[0, 1, 2, 3]),
        ("Softmax", "%y = Softmax(%x) {axis = 2}", &[0, 1, 3]),
        ("LayerNormalization", "%y = LayerNormalization(%x, %row)", &[0, 1, 2]),
        ("InstanceNormalization", "%y = InstanceNormalization(%x, %list, %list)", &[0, 1]),
        ("BatchNormalization", "%v = Abs(%list) %y = BatchNormalization(%x, %list, %list, %list, %v)", &[0, 1, 2, 3]),
        ("Transpose", "%y = Transpose(%x) {perm = [2, 0, 3, 1]}", &[0, 1, 2, 3]),
        ("MatMul", "%y = MatMul(%x, %matrix)", &[0, 1, 2, 3]),
        ("Gemm", "%y = Gemm(%matrix, %matrix, %list) {transA = 1}", &[0, 1]),
        ("GlobalAveragePool", "%y = GlobalAveragePool(%x)", &[0, 1]),
        ("ReduceMax", "const %a: s64[1] = [1] %y = ReduceMax(%x, %a) {keepdims = 0}", &[0, 1, 2]),
        ("Gather", "const %i: s64[2,2] = [5, 0, -1, 2] %y = Gather(%x, %i) {axis = 2}", &[0, 1, 2, 3, 4]),
        ("Expand", "const %s: s64[2] = [5, 1] %y = Expand(%row, %s)", &[0, 1]),
        ("Tanh", "%t = Tanh(%x) const %s: s64[4] = [2, 24, 2, 4] %y = Reshape(%t, %s)", &[0, 1, 2]),
        ("Tanh", "%t = Tanh(%x) %y = Flatten(%t) {axis = 2}", &[0, 1]),
        ("Tanh", "%t = Tanh(%x) %y = Concat(%x, %t, %x) {axis = 1}", &[0, 1, 2, 3]),
        ("Tanh", "%t = Tanh(%x) %a, %b = Split(%t) {axis = 3, num_outputs = 2} %y = Mul(%a, %b)", &[0, 1, 2, 3]),
        ("Tanh", "%t = Tanh(%x) const %a: s64[2] = [1, 1] const %b: s64[2] = [9, 6] const %c: s64[2] = [3, 2] const %d: s64[2] = [2, 1] %y = Slice(%t, %a, %b, %c, %d)", &[0, 1, 2, 3]),
        ("Tanh", "%t = Tanh(%x) const %p: s64[8] = [0, 0, 2, 1, 0, 0, 1, 3] const %v: f32[] = [5] %y = Pad(%t, %p, %v)", &[0, 1, 2, 3]),
        ("Tanh", "%t = Tanh(%x) const %p: s64[8] = [0, 0, 2, 1, 0, 0, 1, 2] %y = Pad(%t, %p) {mode = \"reflect\"}", &[0, 1, 2, 3]),
        ("Pad", "const %p: s64[8] = [0, 0, 2, 0, 0, 0, 1, 0] %y = Pad(%x, %p) {mode = \"wrap\"}", &[0, 1, 3]),
        ("Resize", "const %s: f32[4] = [1, 1, 2, 1.5] %y = Resize(%x, _, %s)", &[0, 1, 2]),
        ("Resize", "const %s: s64[4] = [2, 4, 24, 16] %y = Resize(%x, _, _, %s) {mode = \"linear\"}", &[0, 1, 2, 3]),
        ("Resize", "const %s: f32[4] = [1, 1, 2, 2] %y = Resize(%x, _, %s) {mode = \"cubic\"}", &[0, 1, 2, 3]),
        ("Resize", "const %s: f32[4] = [1, 1, 2, 2] %y = Resize(%x, _, %s) {mode = \"linear\", coordinate_transformation_mode = \"align_corners\"}", &[0, 1]),
        ("QuantizeLinear", "const %s: f32[4] = [0.01, 0.02, 0.03, 0.04] %y = QuantizeLinear(%x, %s)", &[0, 1, 2, 3]),
        ("Attention", "%y = Attention(%x, %keys, %keys, %mask)", &[0, 1, 2]),
        ("Attention", "%y = Attention(%x, %keys, %keys) {is_causal = 1}", &[0, 1]),
        ("Attention", "%y = Attention(%tokens, %tokens, %tokens) {q_num_heads = 4, kv_num_heads = 4}", &[0, 1, 2]),
        ("CumSum", "const %a: s64[] = [1] %y = CumSum(%x, %a)", &[]),
    ];
    for (op, body, axes) in cases {
        let source = model(&format!(
            "import \"\" 23
            graph (%x: f32[2,4,6,8], %row: f32[8], %list: f32[4], %matrix: f32[8,4], %keys: f32[2,2,5,8],
                   %mask: f32[4,6,5], %tokens: f32[2,6,8]) -> (%y) {{ {body} }}"
        ));
        assert_eq!(axes_through(op, &source), *axes, "{body}");
    }
}

const RESIDUAL: &str = "graph (%x: f32[1,2,9,4], %w: f32[2,2,3,3]) -> (%y, %side) {
      %a = Conv(%x, %w) {pads = [1, 1, 1, 1]}
      %side = ReduceMax(%a)
      %b = Conv(%a, %w) {pads = [1, 1, 1, 1]}
      %y = Add(%a, %b)
    }";

#[test]
fn a_residual_block_with_a_value_that_is_read_outside() {
    let mut tiled = divided(&model(RESIDUAL), 2, 2).unwrap();
    tiled.assign_names();
    assert_snapshot("tiling", "residual", &text::print_inferred(&tiled));
}

#[test]
fn a_reduction_over_the_axis_runs_whole_before_the_pieces() {
    let source = model(
        "graph (%x: f32[1,4,6,6]) -> (%y) {
          %t = Tanh(%x)
          %mean = GlobalAveragePool(%t)
          %scaled = Mul(%t, %mean)
          %y = Exp(%scaled)
        }",
    );
    let tiled = divided(&source, 2, 3).unwrap();
    assert_eq!(["Tanh", "GlobalAveragePool", "Mul"].map(|op| count_of(&tiled, op)), [1, 1, 3]);
}

#[test]
fn a_second_reader_of_a_value_is_tiled_with_the_first() {
    let source = model(
        "graph (%x: f32[1,4,8,8]) -> (%left, %right) {
          %t = Tanh(%x)
          %left = MaxPool(%t) {kernel_shape = [3, 3], strides = [2, 2]}
          %right = AveragePool(%t) {kernel_shape = [2, 2], strides = [2, 2]}
        }",
    );
    let tiled = divided(&source, 2, 2).unwrap();
    assert_eq!(["Tanh", "MaxPool", "Concat"].map(|op| count_of(&tiled, op)), [2, 2, 2]);
}

#[test]
fn more_pieces_than_a_concatenation_takes_are_joined_in_stages() {
    let tiled = divided(&small_cnn(), 1, 12).unwrap();
    assert_eq!(["CONV_2D", "CONCATENATION"].map(|op| count_of(&tiled, op)), [12, 3]);
}

fn tiled_with(
    module: &mut Module,
    extra_work: f64,
    plan: plan::Options,
) -> Result<Compiled, CompileError> {
    let options =
        Options { tiling: Some(tile::Options { extra_work }), plan, ..Default::default() };
    compile(module, &options, None)
}

/// Three feed-forward blocks, each with the same peak.
fn layers() -> Module {
    let layer = |n: usize| {
        format!(
            "%u{n} = MatMul(%x{n}, %up) %r{n} = Relu(%u{n}) %d{n} = MatMul(%r{n}, %down)
                 %s{n} = Add(%x{n}, %d{n}) %x{} = CumSum(%s{n}, %axis)",
            n + 1
        )
    };
    model(&format!(
        "graph (%x0: f32[96,4]) -> (%x3) {{
          const %up: f32[4,96] = {0} const %down: f32[96,4] = {0} const %axis: s64[] = [0]
          {1}
        }}",
        numbers(384),
        (0..3).map(layer).join("\n")
    ))
}

#[test]
fn every_layer_is_tiled_and_shares_its_weights() {
    let (source, mut module) = (layers(), layers());
    let compiled = tiled_with(&mut module, 0.1, Default::default()).unwrap();
    let tiled = compiled.tiled.unwrap();
    assert!(tiled.after.arena_bytes < tiled.before.arena_bytes / 5, "{tiled:?}");
    assert_eq!(tiled.after.multiplications, tiled.before.multiplications);
    assert!(module.stored_bytes() < source.stored_bytes() * 5 / 4);
    assert_same_results(&source, &module);
    assert_runs_in(&compiled.plan, &module);
}

#[test]
fn a_budget_is_met_with_no_more_pieces_than_it_takes() {
    let pieces = |budget| {
        let mut module = layers();
        tiled_with(&mut module, 0.1, plan::Options { budget: Some(budget), ..Default::default() })
            .map(|_| count_of(&module, "Relu"))
    };
    assert_eq!([40_000, 22_000, 16_000].map(|budget| pieces(budget).unwrap()), [3, 6, 9]);
    assert!(matches!(pieces(1000), Err(CompileError::Plan(PlanError::DoesNotFit(_)))));
}

#[test]
fn halos_keep_to_the_allowed_work() {
    let footprints = |extra_work| {
        let mut module = model(
            "graph (%x: f32[1,1,32,32], %w: f32[16,1,3,3], %v: f32[1,16,5,5]) -> (%y) {
              %a = Conv(%x, %w)
              %y = Conv(%a, %v)
            }",
        );
        let tiled = tiled_with(&mut module, extra_work, Default::default()).unwrap().tiled.unwrap();
        assert!(
            tiled.after.multiplications as f64
                <= tiled.before.multiplications as f64 * (1.0 + extra_work)
        );
        tiled.after.arena_bytes
    };
    assert!([0.5, 0.1, 0.0].map(footprints).is_sorted_by(|a, b| a < b));
}

#[test]
fn a_model_that_would_gain_nothing_is_left_as_it_is() {
    let mut module = model("graph (%x: f32[64,64]) -> (%y) { %t = Tanh(%x) %y = Exp(%t) }");
    let before = text::print(&module);
    let tiled = tiled_with(&mut module, 0.1, Default::default()).unwrap().tiled.unwrap();
    assert_eq!((tiled.before, text::print(&module)), (tiled.after, before));
}

#[test]
fn firmware_gets_a_smaller_whole_arena_and_learns_of_the_new_ops() {
    let (source, mut module) = (small_cnn(), small_cnn());
    let compiled = tiled_with(&mut module, 0.1, planning_for(Target::tflm())).unwrap();
    let tiled = compiled.tiled.unwrap();
    assert!(tiled.after.persistent_bytes > tiled.before.persistent_bytes);
    assert!(tiled.after.whole_bytes() < tiled.before.whole_bytes() / 2, "{tiled:?}");
    assert_eq!(tiled.new_ops, ["tfl.CONCATENATION", "tfl.SLICE"].map(Into::into));
    assert_same_results(&source, &module);
    assert_runs_in(&compiled.plan, &module);
}

#[test]
fn a_model_whose_plan_belongs_to_an_accelerator_is_refused() {
    let mut module =
        model(r#"import "tfl" 1 graph (%x: s8[64]) -> (%y) { %y: s8[64] = custom.Npu(%x) }"#);
    railgraph::format::tflite::store_plan(&mut module, &|_| Some(0)).unwrap();
    let bytes = railgraph::format::tflite::to_bytes(&module).unwrap();
    let mut module = railgraph::format::tflite::from_bytes(bytes.into()).unwrap();
    let error = tiled_with(&mut module, 0.1, planning_for(Target::tflm())).unwrap_err();
    assert_snapshot("tiling", "accelerator", &error.to_string());
}

#[test]
fn parts_that_are_overwritten_where_they_lie_are_joined_there() {
    let module = model(
        "graph (%x: f32[2,64]) -> (%y) {
          %a, %b = Split(%x) {num_outputs = 2}
          %c = Tanh(%a)
          %d = Exp(%b)
          %y = Concat(%c, %d) {axis = 0}
        }",
    );
    let plan = plan::plan(&module, &Default::default()).unwrap();
    assert_eq!(plan.arena_bytes(), 512);
    assert_runs_in(&plan, &module);
}
