//! Models that are very large, or small but made to grow.

use itertools::Itertools;
use railgraph::compare::compare;
use railgraph::compile::{self, compile, optimize};
use railgraph::diag::{Code, Report};
use railgraph::rewrite::Listener;
use railgraph::verify::verify;
use railgraph::{interp, text};

use crate::support::{model, on_small_stack, with_header};

fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|index| line(index, index + 1)).join("\n")
}

fn report(source: &str) -> Report {
    verify(&mut text::parse(&with_header(source)).unwrap())
}

fn nodes_left(source: &str) -> usize {
    optimize(&mut model(source), &compile::Options::default(), None).unwrap().nodes_after
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    const NODES: usize = 20_000;
    let arena_bytes = on_small_stack(|| {
        let chain = lines(NODES, |from, to| format!("%v{to} = Sin(%v{from})"));
        let mut module = model(&format!("graph (%v0: f32[4,4]) -> (%v{NODES}) {{ {chain} }}"));
        let compiled = compile(&mut module, &compile::Options::default(), None).unwrap();
        assert_eq!(text::print(&module).matches("Sin").count(), NODES);
        compiled.plan.arena_bytes()
    });
    assert_eq!(arena_bytes, 64);
}

#[test]
fn functions_that_double_are_refused_before_any_is_expanded() {
    let functions = lines(30, |own, next| {
        format!("function f.F{own}(%a) -> (%c) {{ %b = f.F{next}(%a)  %c = f.F{next}(%b) }}")
    });
    let source = format!("import f 1 graph (%x: f32[2]) -> (%y) {{ %y = f.F0(%x) }} {functions}");
    let mut module = text::parse(&with_header(&source)).unwrap();
    let codes = verify(&mut module).errors().map(|error| error.code).collect_vec();
    assert_eq!(codes, [Code::PastLimit]);
    assert!(module.main().first_node().unwrap().expansion().is_none());
}

#[test]
fn nodes_cannot_nest_types_without_end() {
    let codes = |depth| {
        let chain = lines(depth, |from, to| format!("%v{to} = Optional(%v{from})"));
        let report = report(&format!("graph (%v0: f32[2]) -> (%v{depth}) {{ {chain} }}"));
        report.errors().map(|error| error.code).collect_vec()
    };
    assert_eq!((codes(1), codes(40)), (vec![], vec![Code::PastLimit]));
}

#[test]
fn costly_nodes_are_not_folded() {
    let is_folded = |shape: &str, node: &str| {
        let mut module =
            model(&format!("graph () -> (%y) {{ const %c: f32[{shape}] = [1]  %y = {node} }}"));
        optimize(&mut module, &compile::Options::default(), None).unwrap();
        module.main().nodes().all(|node| node.op_name().name == "Identity")
    };
    for (small, large, node) in [
        ("1,1,300,300", "1,1,600,600", "MaxPool(%c) {kernel_shape = [300, 300]}"),
        ("1,211,2", "1,100003,2", "DFT(%c)"),
        ("1,200,1,1", "1,100000,1,1", "LRN(%c) {size = 100001}"),
        ("20,20", "2000,2000", "Det(%c)"),
    ] {
        assert!(is_folded(small, node) && !is_folded(large, node), "{node}");
    }
    assert!(!is_folded("2,2", r#"Einsum(%c, %c, %c) {equation = "ab,cd,ef->"}"#));
}

#[test]
fn strings_that_double_are_not_folded() {
    let chain = lines(60, |from, to| format!("%s{to} = StringConcat(%s{from}, %s{from})"));
    let source =
        format!(r#"import "" 20 graph () -> (%s60) {{ const %s0: string[1] = ["ab"] {chain} }}"#);
    assert_eq!(nodes_left(&source), 60);
}

#[test]
fn an_enormous_result_is_refused_before_it_is_made() {
    let source = "graph () -> (%y) { const %s: s64[2] = [65536, 32768]  %y = ConstantOfShape(%s) }";
    let error = interp::run(&mut model(source), Vec::new()).unwrap_err().to_string();
    assert!(error.contains("[65536, 32768], past 1073741824 elements"), "{error}");
}

#[test]
fn endless_rows_of_nothing_are_refused() {
    let source =
        "graph () -> (%y) { const %c: f32[1099511627776,0] = []  %y = SplitToSequence(%c) }";
    let error = interp::run(&mut model(source), Vec::new()).unwrap_err().to_string();
    assert!(error.contains("an empty operand of shape [1099511627776, 0]"), "{error}");
}

#[test]
fn a_missing_kernel_is_reported_without_trying_ever_larger_inputs() {
    let module = model("import f 1 graph (%x: f32[1,n,n,n]) -> (%y) { %y = f.Unknown(%x) }");
    let error = compare(&module, &module, &Default::default()).unwrap_err().to_string();
    assert!(error.ends_with("f.Unknown has no kernel"), "{error}");
}

#[test]
fn attention_over_no_keys_is_tiled_or_left_alone() {
    let mut module = model(
        r#"import "" 23
        graph (%q: f32[2,4,24], %k: f32[2,0,24]) -> (%y) {
          %y = Attention(%q, %k, %k) {kv_num_heads = 3, q_num_heads = 3}
        }"#,
    );
    let options = compile::Options { tiling: Some(Default::default()), ..Default::default() };
    assert!(compile(&mut module, &options, None).unwrap().plan.arena_bytes() <= 2 * 768);
}

#[test]
fn a_chain_of_ifs_is_joined_in_bounded_runs() {
    let chain = lines(100, |from, to| {
        let branch = |op| format!("graph () -> (%b{to}) {{ %b{to} = {op}(%v{from}) }}");
        format!(
            "%v{to} = If(%c) {{then_branch = {}, else_branch = {}}}",
            branch("Sin"),
            branch("Cos")
        )
    });
    let source = format!("graph (%v0: f32[2], %c: bool[]) -> (%v100) {{ {chain} }}");
    // The second run is large enough to take in the first.
    assert_eq!(nodes_left(&source), 200 + 1);
}

#[test]
fn a_diagnostic_shows_only_part_of_a_wide_node() {
    let attributes = (0..100).map(|index| format!("a{index} = 1")).join(", ");
    let operands = "%x, ".repeat(100);
    let source = format!("graph (%x: f32[]) -> (%y) {{ %y = Sum({operands}%u) {{{attributes}}} }}");
    let text = report(&source).render("model", false).to_string();
    assert!(
        text.contains("%x: f32[], ..., %u: ?) {a0 = 1,") && text.contains("a15 = 1, ...}"),
        "{text}"
    );
}

#[test]
fn a_diagnostic_names_only_some_of_many_undefined_operands() {
    let operands = (0..100).map(|index| format!("%u{index}")).join(", ");
    let report = report(&format!("graph () -> (%y) {{ %y = Sum({operands}) }}"));
    let message = &report.diagnostics[0].message;
    assert!(message.ends_with("%u6 and %u7 and more, which nothing defines"), "{message}");
}

#[test]
fn a_listener_hears_of_each_stage() {
    struct Stages(Vec<&'static str>);
    impl Listener for Stages {
        fn starting(&mut self, stage: &'static str) {
            self.0.push(stage);
        }
    }
    let mut options = compile::Options::default();
    options.passes.only = vec!["dead-code".into()];
    let (mut module, mut stages) = (model("graph (%x: f32[2]) -> (%x) {}"), Stages(Vec::new()));
    compile(&mut module, &options, Some(&mut stages)).unwrap();
    assert_eq!(stages.0, ["verifying", "dead-code", "planning"]);
}
