//! The graph and its edits, inference's treatment of names, and the rewriter's own guarantees.

use petgraph::algo::{dominators, toposort};
use railgraph::attribute::BodyIndex;
use railgraph::compile::{Options, compile};
use railgraph::infer::BindError;
use railgraph::ir::Annotation;
use railgraph::op::Effect;
use railgraph::ops::{Binary, Transpose, Unary};
use railgraph::passes::standard;
use railgraph::prelude::*;
use railgraph::rewrite::PhaseError;
use railgraph::text;
use railgraph::types::Permutation;

use crate::support::model;

fn node_of<'m>(module: &'m Module, name: &str) -> Node<'m> {
    module.find_value(name).and_then(Value::node).unwrap()
}

fn labels<'m>(nodes: impl IntoIterator<Item = Node<'m>>) -> Vec<&'m str> {
    nodes.into_iter().map(Node::label).collect()
}

const DIAMOND: &str = "graph (%x: f32[2], %c: bool[]) -> (%y) {
    %a = Relu(%x)  %b = Neg(%a)
    %y = If(%c) {then_branch = graph () -> (%t) { %t = Add(%a, %b) }, else_branch = graph () -> (%e) { %e = Abs(%b) }}
}";

#[test]
fn a_read_inside_a_body_is_an_edge_to_its_owner() {
    let module = model(DIAMOND);
    assert_eq!(labels(node_of(&module, "y").preds()), ["a", "b"]);
    assert_eq!(labels(node_of(&module, "a").succs()), ["b", "y"]);
    let [a, y] = ["a", "y"].map(|name| node_of(&module, name).id());
    assert_eq!(
        dominators::simple_fast(&module.main().dependencies(), a).immediate_dominator(y),
        Some(a)
    );
}

#[test]
fn replacing_reaches_into_bodies_and_leaves_a_clone_alone() {
    let original = model(DIAMOND);
    let mut module = original.clone();
    let [a, b] = ["a", "b"].map(|name| module.find_value(name).unwrap().id());
    module.replace(b).with(a);
    assert_eq!((module.value(a).uses().len(), module.value(b).uses().len()), (4, 0));
    assert_eq!((original.value(a).uses().len(), original.value(b).uses().len()), (2, 2));
    assert!(original.is_inferred() && !module.is_inferred());
}

#[test]
fn effects_order_nodes_that_share_no_value() {
    let module = model(
        "import custom 1 graph (%x: f32[2], %c: bool[]) -> (%x) {
           %first = custom.Log(%x)
           %second = If(%c) {then_branch = graph () -> (%t) { %t = custom.Log(%x) }, else_branch = graph () -> (%e) { %e = Neg(%x) }}
         }",
    );
    assert_eq!(node_of(&module, "second").effect(), Effect::Effectful);
    let order = toposort(&module.main().dependencies(), None).unwrap();
    assert_eq!(labels(order.into_iter().map(|node| module.node(node))), ["first", "second"]);
}

#[test]
fn a_new_node_inherits_origins_and_lasting_annotations() {
    struct Owner(&'static str);
    struct Cost;
    impl Annotation for Owner {
        const SURVIVES_EDITS: bool = true;
    }
    impl Annotation for Cost {
        const SURVIVES_EDITS: bool = false;
    }
    let mut module = model(
        "graph (%x: f32[2,3,4]) -> (%y) {
           %a = Transpose(%x) {perm = [1, 0, 2]}  %b = Transpose(%a) {perm = [0, 2, 1]}  %y = Transpose(%b)
         }",
    );
    let first = node_of(&module, "a").id();
    module.annotate(first, Owner("encoder"));
    module.annotate(first, Cost);
    standard().run(&mut module).unwrap();
    let merged = node_of(&module, "y");
    assert_eq!(labels(merged.origins()), ["a", "b", "y"]);
    assert_eq!(merged.annotation::<Owner>().map(|owner| owner.0), Some("encoder"));
    assert!(merged.annotation::<Cost>().is_none());
}

#[test]
fn only_real_names_on_inputs_prove_that_dims_are_equal() {
    let equal_dims = |input: &str, output: &str| {
        let module =
            model(&format!("graph (%x: f32[{input}]) -> (%y: f32[{output}]) {{ %y = Relu(%x) }}"));
        let shape = module.find_value("y").unwrap().shape().unwrap();
        shape[0].prove_eq(&shape[1]).holds()
    };
    assert!(equal_dims("n,n", "a,b"));
    for input in ["n,m", "?,?", "\"?\",\"?\"", "None,None", "-1,-1"] {
        assert!(!equal_dims(input, "n,n"), "{input}");
    }
}

#[test]
fn shapes_bind_axis_by_axis_and_wrong_ones_change_nothing() {
    let mut module = model("graph (%x: f32[n,n,4], %z: f32[m], %w: f32[m]) -> (%x) {}");
    let refused = Bindings::default().dim("m", 3).shape("x", [2, 5, 6]).apply(&mut module);
    assert!(matches!(refused, Err(BindError::Misfit { .. })) && module.is_inferred());
    let unknown = Bindings::default().dim("batch", 1).apply(&mut module).unwrap_err();
    assert_eq!(
        unknown.to_string(),
        r#"no input has a dim called "batch"; its named dims are "n", "m""#
    );

    Bindings::default().shape("x", [2, 5, 4]).shape("z", [3]).apply(&mut module).unwrap();
    assert!(text::print(&module).contains("(%x: f32[2,5,4], %z: f32[3], %w: f32[3])"));
}

#[test]
fn three_faults_give_three_errors_and_none_downstream() {
    let mut module = text::parse(
        r#"rail 1 import "" 18 graph (%a: f32[2,4], %b: f32[2,6]) -> (%y: s64[9]) {
             %bad1 = Add(%a, %b)  %bad2 = MatMul(%a, %b)  %bad3 = Cast(%a)  %y = Sum(%bad1, %bad2, %bad3)
           }"#,
    )
    .unwrap();
    let blamed: Vec<_> =
        verify(&mut module).errors().map(|error| error.values[0].clone()).collect();
    assert_eq!(blamed, ["bad1", "bad2", "bad3"]);
}

#[test]
fn repeated_nodes_with_sizes_from_data_get_symbols_of_their_own() {
    let module =
        model("graph (%a: f32[4], %b: f32[4]) -> (%p, %q) { %p = NonZero(%a)  %q = NonZero(%b) }");
    assert_ne!(module.find_value("p").unwrap().shape(), module.find_value("q").unwrap().shape());
}

#[test]
fn the_builder_types_bodies_and_refuses_a_fault_without_a_trace() {
    let mut graph = Builder::onnx(18);
    let x = graph.input("x", Type::tensor(DataType::FLOAT32, [2, 3]));
    let condition = graph.input("c", Type::tensor(DataType::BOOL, [0; 0]));
    let flipped = graph.op("flipped", Transpose::new(Permutation::reversed(2)), [x]).unwrap();
    assert_eq!(graph.op("bad", Binary::Add, [x, flipped]).unwrap_err().code.id(), "E0301");

    let bodies = [Unary::Neg, Unary::Abs]
        .map(|op| graph.body(|body| Ok(vec![body.op("", op, [flipped])?])).unwrap());
    let attributes =
        Attributes::new().with("then_branch", BodyIndex(0)).with("else_branch", BodyIndex(1));
    let y = graph.node_with_bodies(&["y"], "If", &[condition], attributes, &bodies).unwrap();
    assert_eq!(graph.value(y[0]).ty().to_string(), "f32[3,2]");
    let mut module = graph.finish(y);
    assert_eq!((module.node_count(), verify(&mut module).diagnostics.len()), (4, 0));
}

fn run_rule(rule: fn(View<Unary>, &mut Patch) -> Rewrite) -> (Result<(), PhaseError>, String) {
    let mut module = model("graph (%x: f32[2,3]) -> (%y) { %a = Relu(%x)  %y = Tanh(%a) }");
    let outcome = Phase::new().with(Rules::new("mine", "").on(rule)).run(&mut module);
    (outcome.map(drop), text::print(&module))
}

#[test]
fn a_patch_of_another_type_or_with_a_cycle_leaves_no_trace() {
    let (_, untouched) = run_rule(|_, _| None);
    let (outcome, transposed) = run_rule(|unary, patch| {
        let flipped = patch.emit(Transpose::new(Permutation::reversed(2)), [unary.input()])?;
        patch.replace(unary.result()).with(flipped)
    });
    assert!(outcome.is_ok() && transposed == untouched);
    let (outcome, cyclic) = run_rule(|unary, patch| {
        patch.replace(unary.result()).with(unary.result().only_user()?.result(0)?)
    });
    assert!(outcome.is_ok() && cyclic == untouched);
}

#[test]
fn a_pass_rests_until_the_op_that_it_needs_appears() {
    fn drop_tanh(unary: View<Unary>, patch: &mut Patch) -> Rewrite {
        (*unary == Unary::Tanh).then_some(())?;
        patch.replace(unary.result()).with(unary.input())
    }
    fn square_instead(unary: View<Unary>, patch: &mut Patch) -> Rewrite {
        (*unary == Unary::Abs).then_some(())?;
        let square = patch.emit(Binary::Mul, [unary.input(); 2])?;
        patch.replace(unary.result()).with(square)
    }
    let mut module = model("graph (%x: f32[2]) -> (%y) { %a = Tanh(%x)  %y = Abs(%a) }");
    let mut phase = Phase::from(Rules::new("needy", "").needs::<Binary>().on(drop_tanh));
    assert_eq!(phase.run(&mut module).unwrap()[0].rewrites, 0);
    let mut phase = phase.with(Rules::new("giving", "").on(square_instead));
    assert_eq!(phase.run(&mut module).unwrap()[0].rewrites, 1);
}

#[test]
fn rules_that_never_rest_are_named() {
    fn copy_forever(unary: View<Unary>, patch: &mut Patch) -> Rewrite {
        let copy = patch.emit(*unary, [unary.input()])?;
        patch.replace(unary.result()).with(copy)
    }
    let mut module = model("graph (%x: f32[2]) -> (%y) { %y = Relu(%x) }");
    let error =
        Phase::new().with(Rules::new("mine", "").on(copy_forever)).run(&mut module).unwrap_err();
    assert_eq!(error.to_string(), "rewriting does not end; the busiest rules are copy_forever");
}

#[test]
fn the_pass_that_breaks_a_graph_is_named() {
    fn add_nonsense(unary: View<Unary>, patch: &mut Patch) -> Rewrite {
        unary.node.attributes().is_empty().then_some(())?;
        patch.rewire(unary.node, &[unary.input()], Attributes::new().with("nonsense", 1))
    }
    let mut module = model("graph (%x: f32[2]) -> (%y) { %y = Relu(%x) }");
    let mut phase = Phase::new().with(Rules::new("careless", "").on(add_nonsense));
    phase.settings.verify_each_pass = true;
    assert!(matches!(
        phase.run(&mut module),
        Err(PhaseError::Broken { pass: Some("careless"), .. })
    ));
}

#[test]
fn a_long_chain_compiles_prints_and_drops_on_a_small_stack() {
    let work = || {
        let mut graph = Builder::onnx(18);
        let x = graph.input("x", Type::tensor(DataType::FLOAT32, [4]));
        let y = (0..20_000).fold(x, |value, step| {
            graph.op("", if step % 2 == 0 { Unary::Tanh } else { Unary::Sin }, [value]).unwrap()
        });
        let mut module = text::parse(&text::print(&graph.finish([y]))).unwrap();
        compile(&mut module, &Options::default(), None).unwrap().plan.arena_bytes()
    };
    assert_eq!(
        std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap(),
        16
    );
}

#[test]
fn a_variadic_result_may_be_left_out() {
    let mut module = model("graph (%x: f32[6]) -> (%y) { _, %y, _ = Split(%x) {num_outputs = 3} }");
    assert_eq!(compile(&mut module, &Options::default(), None).unwrap().plan.buffers[1].bytes, 8);
}

#[test]
fn a_computed_target_copies_at_zero_only_in_a_model_that_can_run_there() {
    let rows_of = |afterwards: &str| {
        let module = model(&format!(
            "graph (%x: f32[2,3,s,4], %other: f32[6,s,4]) -> (%y) {{
               const %rest: s64[1] = [-1]
               %inner = Shape(%x) {{start = 2}}  %target = Concat(%rest, %inner) {{axis = 0}}
               %rows = Reshape(%x, %target)  %y = {afterwards}
             }}"
        ));
        let shape = module.find_value("rows").unwrap().shape().unwrap().to_vec();
        [0, 5].map(|size| {
            shape
                .iter()
                .map(|dim| dim.substitute(&|_| Some(size.into())).as_int().unwrap())
                .collect::<Vec<_>>()
        })
    };
    assert_eq!(rows_of("Relu(%rows)"), [[0, 3, 4], [6, 5, 4]]);
    assert_eq!(rows_of("Add(%rows, %other)"), [[6, 0, 4], [6, 5, 4]]);
}
