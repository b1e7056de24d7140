//! Each pass alone, on the cases in `tests/passes/NAME.rail`.
//!
//! A case starts with `// fires:` or `// keeps:`, and blank lines separate cases.

use std::fs;

use railgraph::compile::{Options, optimize};
use railgraph::passes::{UpgradeError, extract, standard, upgrade};
use railgraph::prelude::*;
use railgraph::testing::after_pass;
use railgraph::text;

use crate::support::{assert_same_results, assert_snapshot, in_repository, model, with_header};

fn cases(pass: &str) -> Vec<String> {
    let text = fs::read_to_string(in_repository(format!("tests/passes/{pass}.rail")));
    text.unwrap_or_else(|_| panic!("{pass} has no cases"))
        .split("\n\n")
        .map(str::to_owned)
        .collect()
}

fn is_runnable(module: &Module) -> bool {
    let is_repeatable = |node: Node| node.effect() == railgraph::op::Effect::Pure;
    module.main().nodes().all(is_repeatable)
}

#[test]
fn each_pass_fires_and_refuses_as_its_snapshot_shows() {
    for pass in standard().passes().map(Pass::name) {
        let mut shown = String::new();
        for case in cases(pass) {
            let title = case.lines().next().unwrap_or_default();
            let mut phase = standard();
            phase.retain(|name| name == pass);
            let after = after_pass(&with_header(&case), phase)
                .unwrap_or_else(|error| panic!("{pass} {title}: {error}"));
            assert_eq!(
                after.fired.is_empty(),
                title.starts_with("// keeps:"),
                "{pass} {title}\n{after}"
            );
            if !after.fired.is_empty() && is_runnable(&after.source) {
                assert_same_results(&after.source, &after.result);
            }
            shown += &format!("{title}\n{after}\n");
        }
        assert_snapshot("passes", pass, &shown);
    }
}

#[test]
fn all_passes_together_keep_every_case_right_and_then_rest() {
    for case in standard().passes().flat_map(|pass| cases(pass.name())) {
        let after = after_pass(&with_header(&case), standard())
            .unwrap_or_else(|error| panic!("{case}\n{error}"));
        if is_runnable(&after.source) {
            assert_same_results(&after.source, &after.result);
        }
        let again = after_pass(&text::print(&after.result), standard()).unwrap();
        assert_eq!(again.fired, [""; 0], "{case}");
    }
}

fn optimized(text: &str, options: &Options) -> Module {
    let mut module = model(text);
    optimize(&mut module, options, None).unwrap();
    module
}

fn ops(graph: Graph) -> Vec<String> {
    graph.nodes().map(|node| node.op_name().to_string()).collect()
}

#[test]
fn a_product_teaches_that_two_input_sizes_are_equal() {
    let module = optimized(
        "graph (%scores: f32[1,total], %old: f32[past,2], %new: f32[seq,2]) -> (%y, %length) {
           %all = Concat(%old, %new) {axis = 0}  %y = MatMul(%scores, %all)  %length = Shape(%all) {end = 1}
         }",
        &Options::default(),
    );
    let length = module.find_value("length").unwrap();
    assert_eq!(length.node().unwrap().operand(0).unwrap().name(), "scores");
    assert_eq!(module.main().inputs().next().unwrap().ty().to_string(), "f32[1,total]");
}

#[test]
fn a_branch_that_cannot_finish_is_left_as_it_is() {
    let module = optimized(
        "graph (%x: f32[2], %z: f32[3], %c: bool[]) -> (%y) {
           %y = If(%c) {
             then_branch = graph () -> (%t) { %same = Identity(%x)  %t = Add(%same, %z) },
             else_branch = graph () -> (%e) { %also = Identity(%x)  %e = Neg(%also) },
           }
         }",
        &Options::default(),
    );
    let bodies: Vec<_> = module.main().first_node().unwrap().bodies().map(ops).collect();
    assert_eq!(bodies, [vec!["Identity", "Add"], vec!["Neg"]]);
}

/// The first result, after all passes, for inputs of these shapes.
fn sizes_found(text: &str, shapes: &[&[usize]]) -> Vec<i64> {
    let mut module = optimized(text, &Options::default());
    let zeros = |(input, shape): (Value, &&[usize])| {
        (input.name().to_owned(), Tensor::zeros(DataType::FLOAT32, *shape).unwrap().into())
    };
    let inputs: Vec<_> = module.main().inputs().zip(shapes).map(zeros).collect();
    let results = railgraph::interp::run(&mut module, inputs).unwrap();
    results[0].1.as_tensor().unwrap().to_ints().unwrap()
}

#[test]
fn a_branch_for_empty_inputs_counts_towards_the_shape() {
    let text = "graph (%x: f32[n,2]) -> (%shape) {
           const %zero: s64[] = [0]
           const %empty: s64[2] = [0, 5]
           %count = Size(%x)  %is_empty = Equal(%count, %zero)
           %y = If(%is_empty) {
             then_branch = graph () -> (%t) { %t = Reshape(%x, %empty) {allowzero = 1} },
             else_branch = graph () -> (%e) { %e = Neg(%x) },
           }
           %shape = Shape(%y)
         }";
    let module = optimized(text, &Options::default());
    assert_eq!(module.find_value("y").unwrap().shape(), None);
    assert_eq!(module.find_value("shape").unwrap().node().unwrap().operand(0).unwrap().name(), "y");
}

#[test]
fn a_target_from_another_tensor_copies_a_dim_where_it_is_0() {
    let text = "graph (%x: f32[n], %like: f32[m]) -> (%shape) {
           %target = Shape(%like)  %y = Reshape(%x, %target)  %shape = Shape(%y)
         }";
    assert_eq!(sizes_found(text, &[&[3], &[0]]), [3]);
    assert_eq!(sizes_found(text, &[&[3], &[3]]), [3]);
}

#[test]
fn a_loop_gives_its_turn_as_a_vector_to_a_body_that_takes_one() {
    let text = "graph (%x: f32[2]) -> (%shape) {
           %count = Size(%x)
           %turns = Loop(%count, _) {body = graph (%turn: s64[1], %go: bool[1]) -> (%go, %same) { %same = Identity(%turn) }}
           %sizes = Shape(%turns)
           const %axes: s64[1] = [1]
           %all = Squeeze(%turns, %axes)  %shape = Concat(%sizes, %all) {axis = 0}
         }";
    assert_eq!(sizes_found(text, &[&[2]]), [2, 1, 0, 1]);
}

#[test]
fn a_large_if_does_not_move_into_a_small_one() {
    let chain: String = (0..200).map(|at| format!("%v{} = Tanh(%v{at}) ", at + 1)).collect();
    let text = format!(
        "graph (%v0: f32[2], %c: bool[]) -> (%y) {{
           %r = If(%c) {{then_branch = graph () -> (%v200) {{ {chain} }}, else_branch = graph () -> (%e) {{ %e = Neg(%v0) }}}}
           %y = If(%c) {{then_branch = graph () -> (%u) {{ %u = Exp(%r) }}, else_branch = graph () -> (%a) {{ %a = Abs(%r) }}}}
         }}"
    );
    assert_eq!(ops(optimized(&text, &Options::default()).main()), ["If", "If"]);
}

#[test]
fn concats_are_not_flattened_into_very_many_operands() {
    let many = ["%x"; 200].join(", ");
    let text = format!(
        "graph (%x: f32[1]) -> (%y) {{
           %part = Concat({many}) {{axis = 0}}  %y = Concat(%part, {many}) {{axis = 0}}
         }}"
    );
    assert_eq!(ops(optimized(&text, &Options::default()).main()), ["Concat", "Concat"]);
}

#[test]
fn a_large_shared_weight_is_read_transposed_and_not_copied() {
    let module = optimized(
        "graph (%ids: s64[2,3]) -> (%y) {
           const %table: f32[4096,64] = [0.5]
           %x = Gather(%table, %ids)  %t = Transpose(%table)  %y = MatMul(%x, %t)
         }",
        &Options::default(),
    );
    assert_eq!(ops(module.main()), ["Gather", "Reshape", "Gemm", "Reshape"]);
    assert!(module.stored_bytes() < 4096 * 64 * 4 + 100);
}

#[test]
fn fixed_sizes_are_written_into_inputs_and_outputs() {
    let options = Options { sizes: Bindings::default().dim("n", 2), ..Options::default() };
    let module = optimized("graph (%x: f32[n,m]) -> (%y: f32[n,m]) { %y = Relu(%x) }", &options);
    assert!(text::print(&module).contains("(%x: f32[2,m]) -> (%y: f32[2,m])"));
}

#[test]
fn an_upgrade_respells_nodes_or_names_the_one_it_cannot() {
    let source = model(
        "import \"\" 11 graph (%x: f32[n,1,3]) -> (%y) { %s = Squeeze(%x) {axes = [1]}  %y = Softmax(%s) }",
    );
    let mut module = source.clone();
    upgrade(&mut module, "", 21).unwrap();
    assert!(!verify(&mut module).has_errors());
    assert_eq!(module.main().first_node().unwrap().operands().len(), 2);
    assert_same_results(&source, &module);
    assert!(matches!(upgrade(&mut module, "", 13), Err(UpgradeError::OutOfRange { .. })));

    let mut unknown = model("graph (%x: f32[2]) -> (%y) { %y = Mystery(%x) }");
    let error = upgrade(&mut unknown, "", 21).unwrap_err();
    assert_eq!(error.to_string(), "the Mystery node \"y\" cannot be written in opset 21");
}

#[test]
fn an_upgrade_may_change_only_a_result_that_nothing_reads() {
    let dropout = |outputs: &str| {
        model(&format!(
            "import \"\" 7 graph (%x: f32[2]) -> ({outputs}) {{ %y, %mask: f32[2] = Dropout(%x) }}"
        ))
    };
    let mut unread = dropout("%y");
    upgrade(&mut unread, "", 21).unwrap();
    assert_eq!(verify(&mut unread).diagnostics.len(), 0);
    assert!(matches!(upgrade(&mut dropout("%y, %mask"), "", 21), Err(UpgradeError::Node { .. })));
}

#[test]
fn extraction_types_its_new_inputs_and_outputs() {
    let module = model(
        "graph (%x: f32[n,2], %z: f32[2]) -> (%y) {
           %twice = Concat(%x, %x) {axis = 0}  %sum = Add(%twice, %z)  %y = Relu(%sum)
         }",
    );
    let part = extract(&module, &["twice"], &["sum"]).unwrap();
    assert!(
        text::print(&part)
            .contains(r#"(%z: f32[2], %twice: f32["2*n",2]) -> (%sum: f32["2*n",2])"#)
    );
    assert_eq!(ops(part.main()), ["Add"]);
    assert_eq!(
        extract(&module, &["sum"], &["twice"]).unwrap_err().to_string(),
        "no output depends on \"sum\""
    );
}
