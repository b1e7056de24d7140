//! Type rules, faults, kernels and memory facts of the element-wise, movement and control ops.

use railgraph::diag::Code;
use railgraph::infer::infer;
use railgraph::interp;
use railgraph::ir::Module;
use railgraph::op::Memory;
use railgraph::passes::upgrade;
use railgraph::text;
use railgraph::verify::verify;

/// A model whose output is `%y`. In `body`, `;` ends a line.
fn model(opset: i64, inputs: &str, body: &str) -> Module {
    let constants = "const %zero: s64[1] = [0]; const %one: s64[1] = [1]; const %two: s64[1] = [2];
        const %last: s64[1] = [-1]; const %far: s64[1] = [9223372036854775807]";
    let source = format!(
        "rail 1; import \"\" {opset}; import railgraph 1; graph main({inputs}) -> (%y) {{
            {constants}; {body}
        }}"
    );
    text::parse(&source.replace(';', "\n")).unwrap_or_else(|error| panic!("{body}: {error}"))
}

/// A model of one node, whose operands are these constants.
fn node(op: &str, operands: &[&str], attributes: &str) -> Module {
    let constants: String = operands
        .iter()
        .enumerate()
        .map(|(at, tensor)| format!("const %c{at} = {tensor};"))
        .collect();
    let names: Vec<String> = (0..operands.len()).map(|at| format!("%c{at}")).collect();
    model(29, "", &format!("{constants} %y = {op}({}) {{{attributes}}}", names.join(", ")))
}

fn assert_gives(mut module: Module, wanted: &str) {
    let source = text::print(&module);
    let run = |module: &mut Module| {
        interp::run(module, Vec::new()).unwrap_or_else(|error| panic!("{source}{error}"))
    };
    assert_eq!(run(&mut module), run(&mut node("Identity", &[wanted], "")), "{source}");
}

#[test]
#[rustfmt::skip]
fn rules_give_symbolic_shapes() {
    let inputs = "%x: f32[n,6], %z: f32[m,6], %c: bool[], %k: s64[]";
    for (body, wanted) in [
        ("%y = Add(%x, %z)", "f32[broadcast(m, n),6]"),
        ("%y = Concat(%x, %z) {axis = 0}", "f32[m + n,6]"),
        ("%y = Slice(%x, %one, %far)", "f32[max(n - 1, 0),6]"),
        ("%y = Slice(%x, %zero, %two)", "f32[min(n, 2),6]"),
        ("%y = Slice(%x, %last, %far, %zero, %last)", "f32[n,6]"),
        ("%y, %rest = Split(%x) {num_outputs = 2}", "f32[(n + 1) // 2,6]"),
        ("%y = Flatten(%x) {axis = 2}", "f32[6*n,1]"),
        ("%y = Squeeze(%x)", "f32[*]"),
        ("%y = ReduceMax(%x, %last) {keepdims = 0}", "f32[n]"),
        ("%s = Shape(%z); %y = Tile(%x, %s)", "f32[m*n,36]"),
        ("%s = Shape(%z); %y = Pad(%x, %s, _, %zero)", "f32[m + n + 6,6]"),
        ("%s = Shape(%x); %p = ReduceProd(%s); %y = ConstantOfShape(%p)", "f32[6*n]"),
        ("%s = Shape(%x); %e = Equal(%s, %last); %t = Where(%e, %one, %s); %y = Expand(%k, %t)", "s64[n,6]"),
        ("%s = Shape(%x); %f = Cast(%s) {to = 1}; %g = Ceil(%f); %t = CastLike(%g, %k); %y = Expand(%k, %t)", "s64[n,6]"),
        ("%n = Size(%x); const %f = f32[] [2.0]; %d = CastLike(%f, %n); const %o = s64[] [0]; %y = Range(%o, %n, %d)", "s64[3*n]"),
        ("%y = If(%c) {then_branch = graph () -> (%t) { %t = Neg(%x) }, else_branch = graph () -> (%e) { %e = Abs(%x) }}", "f32[n,6]"),
        ("%y = Loop(%k, _, %x) {body = graph (%i, %go, %a) -> (%go, %b) { %b = Neg(%a) }}", "f32[n,6]"),
        ("%y = Scan(%x) {num_scan_inputs = 1, scan_output_axes = [1], body = graph (%a) -> (%b) { %b = Neg(%a) }}", "f32[6,n]"),
        ("%y = SplitToSequence(%x) {keepdims = 0}", "seq<f32[6]>"),
    ] {
        let mut module = model(18, inputs, body);
        assert_eq!(verify(&mut module).diagnostics, [], "{body}");
        assert_eq!(module.find_value("y").unwrap().ty().to_string(), wanted, "{body}");
    }
}

#[test]
#[rustfmt::skip]
fn sizes_that_may_vary_are_left_open() {
    for body in [
        "%s = Shape(%x); %b = Cast(%s) {to = 3}; %t = Cast(%b) {to = 7}; %y = ConstantOfShape(%t)",
        "%y = Loop(%k, _, %x) {body = graph (%i, %go, %a) -> (%go, %b) { %b = Concat(%a, %x) {axis = 0} }}",
        "%y = If(%c) {then_branch = graph () -> (%t) { %t = Neg(%x) }, else_branch = graph () -> (%e) { %e = Concat(%x, %x) {axis = 0} }}",
    ] {
        let mut module = model(18, "%x: f32[n,6], %c: bool[], %k: s64[]", body);
        infer(&mut module);
        let shape = module.find_value("y").unwrap().shape().unwrap();
        assert!(shape[0].has_fresh() && shape[1] == 6, "{body}: {shape:?}");
    }
}

#[test]
#[rustfmt::skip]
fn rules_find_faults() {
    let inputs = "%x: f32[n,6], %z: f32[n,4], %i: s64[n,6], %c: bool[]";
    for (body, wanted) in [
        ("%y = Mul(%x, %z)", Code::Broadcast),
        ("%y = Concat(%x, %z) {axis = 0}", Code::DimMismatch),
        ("%y = Squeeze(%x, %one)", Code::DimMismatch),
        ("%y = ReduceSum(%x, %two)", Code::Axis),
        ("%y = Gather(%x, %far) {axis = 1}", Code::IndexOutOfRange),
        ("%y = Slice(%x, %zero, %one, %zero, %zero)", Code::OperandValue),
        ("%y = Pad(%x, %one)", Code::Rank),
        ("%y = Split(%x, %two) {axis = 1}", Code::ElementCount),
        ("%y, %rest = TopK(%x, %far)", Code::OperandValue),
        ("%y = ScatterElements(%x, %i, %z)", Code::DimMismatch),
        ("%y = railgraph.Scatter(%x, %i, %x) {reduction = \"xor\"}", Code::DtypeNotAllowed),
        ("%y = If(%c) {then_branch = graph () -> (%t) { %t = Neg(%x) }, else_branch = graph () -> (%e) { %e = Neg(%i) }}", Code::DtypeMismatch),
        ("%y = Loop(_, %c, %x) {body = graph (%t, %go, %a) -> (%go, %b) { %b = Neg(%i) }}", Code::DtypeMismatch),
    ] {
        let report = verify(&mut model(18, inputs, body));
        assert_eq!(report.errors().map(|error| error.code).collect::<Vec<_>>(), [wanted], "{body}");
    }
}

#[test]
#[rustfmt::skip]
fn kernels_give_exact_results() {
    let scattered = ["s8[2] [12, -3]", "s32[3] [0, -2, 1]", "s8[3] [10, 1, 0]"];
    for (op, operands, attributes, wanted) in [
        ("Add", &["u8[2,1] [250, 1]", "u8[2] [10, 1]"][..], "", "u8[2,2] [4, 251, 11, 2]"),
        ("Div", &["s64[2] [-7, 4611686018427387907]", "s64[] [2]"], "", "s64[2] [-3, 2305843009213693953]"),
        ("Mod", &["s16[2] [-7, 7]", "s16[2] [4, -4]"], "", "s16[2] [1, -1]"),
        ("Pow", &["s64[3] [3, -1, 2]", "s64[3] [39, -3, -1]"], "", "s64[3] [4052555153018976267, -1, 0]"),
        ("BitShift", &["s8[2] [-8, -8]", "s8[2] [1, 9]"], "direction = \"RIGHT\"", "s8[2] [-4, -1]"),
        ("Round", &["f16[4] [0.5, 1.5, -2.5, -0.25]"], "", "f16[4] [0.0, 2.0, -2.0, -0.0]"),
        ("railgraph.Rsqrt", &["f64[1] [4.0]"], "", "f64[1] [0.5]"),
        ("Cast", &["f32[3] [-9.0, -8.5, 8.0]"], "to = 22", "s4[3] [0, -8, 0]"),
        ("Where", &["bool[2] [true, false]", "string[] [\"a\"]", "string[2] [\"b\", \"c\"]"], "", "string[2] [\"a\", \"c\"]"),
        ("ReduceMax", &["s8[0] []"], "", "s8[1] [-128]"),
        ("ReduceSum", &["s32[2,2,2] [1, 2, 3, 4, 5, 6, 7, 8]", "s64[2] [0, 2]"], "keepdims = 0", "s32[2] [14, 22]"),
        ("Pad", &["s32[3] [1, 2, 3]", "s64[2] [-1, 3]"], "mode = \"reflect\"", "s32[5] [2, 3, 2, 3, 2]"),
        ("Slice", &["s32[3] [1, 2, 3]", "s32[1] [-1]", "s32[1] [-9]", "s32[1] [0]", "s32[1] [-2]"], "", "s32[2] [3, 1]"),
        ("ScatterElements", &scattered, "reduction = \"mean\"", "s8[2] [7, -2]"),
        ("railgraph.Scatter", &scattered, "reduction = \"sub\"", "s8[2] [1, -3]"),
        ("railgraph.Scatter", &scattered, "reduction = \"and\"", "s8[2] [0, 0]"),
        ("railgraph.Scatter", &scattered, "reduction = \"or\"", "s8[2] [15, -3]"),
        ("railgraph.Scatter", &scattered, "reduction = \"xor\"", "s8[2] [7, -3]"),
        ("Pack", &["u8[3] [1, 2, 3]"], "bits = 5, output_type = 12", "u32[1] [3137]"),
    ] {
        assert_gives(node(op, operands, attributes), wanted);
    }
}

#[test]
#[rustfmt::skip]
fn bodies_and_containers_run() {
    let row = "const %x = s32[3] [1, 2, 3]; const %none = s64[] [0]; const %twice = s64[] [2]";
    let doubling = "{body = graph (%i, %go, %a) -> (%go, %b, %a) { %b = Add(%a, %a) }}";
    for (body, wanted) in [
        (&*format!("%end, %y = Loop(%twice, _, %x) {doubling}"), "s32[2,3] [1, 2, 3, 2, 4, 6]"),
        (&format!("%end, %y = Loop(%none, _, %x) {doubling}"), "s32[0,3] []"),
        ("%y = Scan(%x) {num_scan_inputs = 1, scan_input_directions = [1], body = graph (%a) -> (%b) { %b = Neg(%a) }}", "s32[3] [-3, -2, -1]"),
        ("%s = SplitToSequence(%x, %twice); %t = SequenceInsert(%s, %x, %last); %u = SequenceErase(%t, %none); %y = ConcatFromSequence(%u) {axis = 0}", "s32[4] [1, 2, 3, 3]"),
        ("%s = SequenceConstruct(%x, %x); %t = SequenceMap(%s, %x) {body = graph (%a, %b) -> (%p) { %p = Mul(%a, %b) }}; %y = SequenceAt(%t, %last)", "s32[3] [1, 4, 9]"),
        ("%s = SequenceEmpty(); %o = Optional(%s); %t = OptionalGetElement(%o); %y = SequenceLength(%t)", "s64[] [0]"),
        ("%o = Optional() {type = type f32[]}; %y = OptionalHasElement(%o)", "bool[] [false]"),
    ] {
        assert_gives(model(18, "", &format!("{row}; {body}")), wanted);
    }
}

#[test]
fn kernels_refuse_what_has_no_result() {
    for (op, operands, wanted) in [
        ("Div", &["s32[1] [1]", "s32[1] [0]"][..], "by zero"),
        ("Pow", &["s32[1] [0]", "s32[1] [-1]"], "by zero"),
        ("GatherND", &["s32[1] [1]", "s64[1] [1]"], "index 1"),
        ("ArgMax", &["s32[0] []"], "no element"),
        ("Range", &["s64[] [0]", "s64[] [4000000000000000000]", "s64[] [1]"], "past 1073741824"),
    ] {
        let error = interp::run(&mut node(op, operands, ""), Vec::new()).unwrap_err();
        let causes =
            std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        assert!(
            causes.into_iter().any(|cause| cause.to_string().contains(wanted)),
            "{op}: {error}"
        );
    }
}

#[test]
#[rustfmt::skip]
fn contiguous_parts_share_memory() {
    for (body, wanted) in [
        ("%y = Slice(%x, %one, %far, %one)", Memory::view_from(3)),
        ("%y = Slice(%x, %one, %far, %two)", Memory::Fresh),
        ("%y = Gather(%x, %last) {axis = 1}", Memory::view_from(9)),
        ("%y, %rest = Split(%x) {axis = 1, num_outputs = 2}", Memory::Views([0, 6].into())),
        ("%y = Concat(%x, %x) {axis = 1}", Memory::Embeds([0, 12].into())),
        ("%y = Concat(%x, %x) {axis = 2}", Memory::Fresh),
        ("const %p = s64[2] [2, 1]; %y = Pad(%x, %p, _, %one)", Memory::Embeds([6][..].into())),
        ("const %p = s64[2] [2, -1]; %y = Pad(%x, %p, _, %one)", Memory::Fresh),
        ("%y = Expand(%x, %one)", Memory::view_from(0)),
    ] {
        let mut module = model(18, "%x: f32[1,4,3]", body);
        infer(&mut module);
        assert_eq!(module.main().last_node().unwrap().memory(), wanted, "{body}");
    }
}

#[test]
fn an_equal_split_is_upgraded_with_its_count() {
    let mut module = model(13, "%x: f32[n,6]", "%y, %rest = Split(%x) {axis = 1}");
    upgrade(&mut module, "", 18).unwrap();
    assert!(text::print(&module).contains("num_outputs = 2"));
}
