//! Plans of small graphs whose best arena can be worked out by hand.

use railgraph::interp::{ArenaLayout, Interpreter};
use railgraph::plan::{
    self, Options, Plan, PlanError, Pool, Sharing, Target, fingerprint, schedule_and_plan,
};
use railgraph::prelude::*;
use railgraph::{compile, render};

use crate::support::{assert_same_results, assert_snapshot, model};

fn planned(text: &str, options: &Options) -> (Module, Plan) {
    let module = model(text);
    let plan = plan::plan(&module, options).unwrap();
    (module, plan)
}

fn arena(text: &str) -> u64 {
    planned(text, &Options::default()).1.arena_bytes()
}

fn refusal(text: &str, options: &Options) -> String {
    plan::plan(&model(text), options).unwrap_err().to_string()
}

const CHAIN: &str =
    "graph (%x: f32[4,4]) -> (%y) { %a = Relu(%x)  %b = Flatten(%a) {axis = 0}  %y = Tanh(%b) }";

#[test]
fn views_and_in_place_ops_need_one_buffer_unless_the_target_forbids_them() {
    let (module, plan) = planned(CHAIN, &Options::default());
    assert_eq!((plan.arena_bytes(), plan.lower_bound_bytes), (64, 64));
    assert_eq!(plan.overwritten_inputs, [module.find_value("x").unwrap().id()]);
    assert_eq!(
        planned(CHAIN, &Options { target: Target::default(), ..Options::default() })
            .1
            .arena_bytes(),
        128
    );
}

#[test]
fn a_live_view_keeps_its_source_from_being_overwritten() {
    assert_eq!(
        arena(
            "graph (%x: f32[4,4]) -> (%view, %y) { %view = Flatten(%x) {axis = 0}  %y = Tanh(%x) }"
        ),
        128
    );
}

#[test]
fn a_result_does_not_overwrite_what_it_broadcasts_a_part_of() {
    let text = "graph (%x: f32[4,4]) -> (%y) { const %first: s64[] = [0]  %row = Gather(%x, %first)  %y = Sub(%x, %row) }";
    assert_eq!(arena(text), 128);
}

#[test]
fn parts_stay_where_they_are_and_operands_are_made_inside_a_concat() {
    let text = "graph (%x: f32[8,4]) -> (%y) { %a, %b = Split(%x) {num_outputs = 2}  %n = Neg(%b)  %y = Relu(%a)  %z = Tanh(%n) }";
    assert_eq!(arena(text), 128);
    let (module, plan) = planned(
        "graph (%a: f32[4,4], %b: f32[4,4]) -> (%y) { %n = Neg(%b)  %y = Concat(%a, %n) {axis = 0} }",
        &Options::default(),
    );
    assert_eq!(plan.arena_bytes(), 128);
    assert_eq!(plan.buffers[2].inside, module.find_value("y").map(Value::id));
    assert!(matches!(plan.buffers[2].sharing, Some(Sharing::Overwrites(_))));
    assert_eq!(
        arena("graph (%a: f32[4,4], %b: f32[4,4]) -> (%y) { %y = Concat(%a, %b) {axis = 1} }"),
        256
    );
}

#[test]
fn sizes_come_from_the_dtype_table() {
    let (_, plan) = planned(
        "import \"\" 21 graph (%x: s4[33]) -> (%y) { %y = Cast(%x) {to = 10} }",
        &Options::default(),
    );
    assert_eq!(plan.buffers.iter().map(|buffer| buffer.bytes).collect::<Vec<_>>(), [17, 66]);
}

#[test]
fn kept_and_external_values_are_not_overwritten() {
    let (_, kept) =
        planned(CHAIN, &Options { kept_inputs: vec!["x".into()], ..Options::default() });
    assert_eq!((kept.arena_bytes(), kept.overwritten_inputs.len()), (128, 0));
    let (_, outside) = planned(
        CHAIN,
        &Options { external_inputs: true, external_outputs: true, ..Options::default() },
    );
    assert_eq!((outside.buffers.len(), outside.external.len()), (2, 2));
}

#[test]
fn an_open_dim_is_named_with_its_flag_or_planned_up_to_its_limit() {
    let text = "graph (%x: f32[seq,?]) -> (%y) { %y = Concat(%x, %x) {axis = 1} }";
    assert_eq!(
        refusal(text, &Options::default()),
        r#"a plan needs every input size, and "seq", x[1] are open; add --dim seq=SIZE --shape x=SIZExSIZE, or --max-dim for a limit"#
    );
    let options =
        Options { max_dims: vec![("seq".into(), 8), ("x[1]".into(), 2)], ..Options::default() };
    assert_eq!(planned(text, &options).1.arena_bytes(), 64 + 128);
}

#[test]
fn sizes_that_depend_on_data_are_left_to_the_runtime() {
    let (module, plan) =
        planned("graph (%x: f32[4]) -> (%y) { %y = NonZero(%x) }", &Options::default());
    assert_eq!(plan.unplanned, [module.find_value("y").unwrap().id()]);
}

#[test]
fn scheduling_finishes_one_branch_before_it_starts_another() {
    let mut module = model(
        "graph (%x: f32[4]) -> (%y) {
           const %times: s64[1] = [16]
           %a = Tile(%x, %times)  %n = Neg(%x)  %b = Tile(%n, %times)
           %p = ReduceSum(%a)  %q = ReduceMax(%b)  %y = Add(%p, %q)
         }",
    );
    assert_eq!(plan::plan(&module, &Options::default()).unwrap().arena_bytes(), 2 * 256 + 16);
    assert_eq!(
        schedule_and_plan(&mut module, &Options::default()).unwrap().arena_bytes(),
        256 + 2 * 16
    );
}

#[test]
fn branches_share_memory_and_loops_run_inside_the_plan() {
    let branch = |op: &str, name: &str| {
        format!("graph () -> (%{name}) {{ %{name}1 = Tile(%x, %times)  %{name} = {op}(%{name}1) }}")
    };
    let (then_branch, else_branch) = (branch("ReduceSum", "t"), branch("ReduceMax", "e"));
    let text = format!(
        "graph (%x: f32[4], %c: bool[]) -> (%y) {{ const %times: s64[1] = [64]  %y = If(%c) {{then_branch = {then_branch}, else_branch = {else_branch}}} }}"
    );
    assert_eq!(arena(&text), 1024 + 4 * 16);

    let (module, plan) = planned(
        "graph (%x: f32[4]) -> (%p, %q) {
           const %turns: s64[] = [3]
           %step = Neg(%x)
           %p, %q = Loop(%turns, _, %x, %step) {body = graph (%i: s64[], %go: bool[], %a: f32[4], %b: f32[4]) -> (%more, %next_a, %next_b) {
             %more = Identity(%go)  %next_a = Identity(%b)  %sum = Add(%a, %b)  %next_b = Mul(%sum, %step)
           }}
         }",
        &Options::default(),
    );
    let inputs = vec![("x".to_owned(), Tensor::vector(vec![1f32, 2.0, 3.0, 4.0]).into())];
    let layout = ArenaLayout { size: plan.arena_bytes() as usize, places: plan.places().collect() };
    let in_arena = Interpreter::new(&module).unwrap().in_arena(layout).unwrap().run(inputs.clone());
    assert_eq!(in_arena.unwrap(), Interpreter::new(&module).unwrap().run(inputs).unwrap());
}

const PRODUCT: &str = "graph (%x: f32[8,8]) -> (%y) { %t = Transpose(%x)  %y = MatMul(%x, %t) }";

#[test]
fn a_missed_budget_is_explained() {
    assert_snapshot(
        "plans",
        "over_budget",
        &refusal(PRODUCT, &Options { budget: Some(512), ..Options::default() }),
    );
}

#[test]
fn pools_fill_in_order_and_scratch_is_planned() {
    let pools = |fast, slow| {
        vec![
            Pool { name: "fast".into(), capacity: fast },
            Pool { name: "slow".into(), capacity: slow },
        ]
    };
    let (_, plan) = planned(PRODUCT, &Options { pools: pools(600, 1024), ..Options::default() });
    assert_eq!(plan.pools.iter().map(|pool| pool.bytes).collect::<Vec<_>>(), [512, 256]);
    assert!(matches!(
        plan::plan(&model(PRODUCT), &Options { pools: pools(256, 256), ..Options::default() }),
        Err(PlanError::DoesNotFit(_))
    ));

    let target: Target = serde_json::from_str(
        r#"{"name": "dsp", "alignment": 64, "in_place": ["Relu"], "scratch": {"MatMul": 100}}"#,
    )
    .unwrap();
    assert_eq!(
        planned(PRODUCT, &Options { target, ..Options::default() }).1.arena_bytes(),
        3 * 256 + 128
    );
}

#[test]
fn the_fingerprint_follows_types_and_not_weights() {
    let of = |size: usize, weight: f32| {
        fingerprint(&model(&format!(
            "graph (%x: f32[{size}]) -> (%y) {{ const %w: f32[] = [{weight}]  %y = Mul(%x, %w) }}"
        )))
    };
    assert_eq!(of(4, 1.5), of(4, 2.5));
    assert_ne!(of(4, 1.5), of(8, 1.5));
}

#[test]
fn plans_are_written_with_any_names_as_text() {
    let (module, plan) = planned(
        r#"graph (%"in */ ??/ \"é\"\n": f32[4,4]) -> (%y) { %"a,b" = Transpose(%"in */ ??/ \"é\"\n")  %y = Relu(%"a,b") }"#,
        &Options::default(),
    );
    let written = |write: fn(&Module, &Plan, &mut dyn std::io::Write) -> std::io::Result<()>| {
        let mut bytes = Vec::new();
        write(&module, &plan, &mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    };
    assert_snapshot("plans", "json", &written(render::plan_json::write));
    assert_snapshot("plans", "header", &written(render::c_header::write));
    assert_snapshot("plans", "csv", &written(render::plan_csv::write));
}

#[test]
fn a_gate_at_the_peak_is_computed_in_halves_unless_that_is_turned_off() {
    let source = model(
        "graph (%x: f32[2,8192]) -> (%y) { %a = Tanh(%x)  %gate = Sigmoid(%a)  %y = Mul(%gate, %a) }",
    );
    let compiled = |options: compile::Options| {
        let mut module = source.clone();
        let compiled = compile::compile(&mut module, &options, None).unwrap();
        assert_same_results(&source, &module);
        (compiled.halved_gates, compiled.plan.arena_bytes() >> 10)
    };
    let with_budget = |kibibytes: u64| compile::Options {
        plan: Options { budget: Some(kibibytes << 10), ..Options::default() },
        ..Default::default()
    };
    assert_eq!(compiled(compile::Options::default()), (1, 96));
    assert_eq!(
        compiled(compile::Options { keep_values_whole: true, ..Default::default() }),
        (0, 128)
    );
    assert_eq!((compiled(with_budget(128)), compiled(with_budget(100))), ((0, 128), (1, 96)));
}

#[test]
fn an_output_that_is_a_stored_constant_gets_a_buffer_too() {
    let mut module =
        model("graph (%x: f32[4]) -> (%y, %k) { const %k: f32[4] = [2]  %y = Mul(%x, %k) }");
    let plan = compile::compile(&mut module, &compile::Options::default(), None).unwrap().plan;
    assert!(
        module
            .main()
            .outputs()
            .all(|output| plan.buffers.iter().any(|buffer| buffer.value == output.id()))
    );
    assert_eq!(module.main().outputs().map(Value::name).collect::<Vec<_>>(), ["y", "k"]);
}
