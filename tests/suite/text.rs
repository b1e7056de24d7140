//! The text form: what it holds, what it tolerates, and what it refuses.

use railgraph::attribute::Attribute;
use railgraph::diag::Position;
use railgraph::dtype::DataType;
use railgraph::infer::infer;
use railgraph::ir::{Definition, MAX_NESTING, Module};
use railgraph::tensor::Tensor;
use railgraph::text::{parse, print, print_inferred};
use railgraph::types::Quantization;

/// Every construct, as the printer spells it.
const EVERYTHING: &str = r#"rail 1
import "" 18
import "com.example" 1
!{producer = "someone", nested = {list = [{a = 1}, {}]}}

graph main(%x: f32[batch,"past + 1",?,-1] !{note = "é\n\xff"}, %gain: f32[2] = [1.0, -0.0], %any, %loose: f32[n] = f32[1] [2.0]) -> (%y: ?[*] !{note = 1}, %x) !{tag = 2} {
  const %w: s8[1,2] quant(0.5, -128) = [-128, 127]
  const %channels: s8[2] quant([0.5, 0.25], [0, 1], axis = 0) = [1, 2]
  const %declared: u64[1] = u64[1] [18446744073709551615]
  const %words: string[2] = ["a\"b", ""]
  const %odd: f32[4] = [nan, nan:0xffc00001, -inf, 1e-45]
  const %half: f16[1] = bytes "\x01|"
  const %pair: c64[1] = [1.0, 2.0]
  const %flags: bool[2] = [true, false]
  var %state: s4[3] = [-8, 0, 7]
  var %handle: opaque<"tfl", "resource">
  encoded %packed: sparse<f32[2,2]> !{bytes = "\x00"}
  %a: seq<optional<f32[]>>, _, %"odd name": map<s64, ?> = com.example.Foo(%x, _, %w) {i = 1, f = 1.0, s = "s", t = s32[] [1], y = type bool[], r = {}} as "first" !{doc = "d"}
  () = "odd domain"."a.b"() {is = [], fs = [0.5], ss = strings [], ts = [u8[0] []], ys = [type ?], gs = graphs []}
  %y = If(%flags) {then_branch = graph (%x) -> (%x, %later) {
  }, others = [graph named() -> (%t) {
    %t = Neg(%missing)
  }]}
  %later = Neg(%x)
}

graph second(%same, %same#2, %"") -> (%same#2) {
}

function com.example.Foo<alpha, beta = [1.0]>(%p) -> (%q) !{overload = "v2"} {
  import "" 13
  %q = Elu(%p) {alpha = @alpha: float, other = @beta}
}

function Bare() -> () {
  import none
}
"#;

fn in_graph(statements: &str) -> String {
    format!("rail 1\ngraph () -> () {{\n{statements}\n}}")
}

fn constant(module: &Module, name: &str) -> Tensor {
    match module.find_value(name).unwrap().definition() {
        Definition::Constant(tensor) => tensor.clone(),
        other => panic!("{name} is {other:?}"),
    }
}

#[test]
fn every_construct_prints_as_it_was_parsed() {
    assert_eq!(print(&parse(EVERYTHING).unwrap()), EVERYTHING);
}

#[test]
fn constructs_mean_what_they_say() {
    let module = parse(EVERYTHING).unwrap();
    let bits: Vec<u32> =
        constant(&module, "odd").view::<f32>().unwrap().iter().map(|x| x.to_bits()).collect();
    assert_eq!(bits, [0x7fc0_0000, 0xffc0_0001, 0xff80_0000, 1]);
    let declared = |name| module.find_value(name).unwrap().declared();
    assert_eq!(
        **declared("w").unwrap().quantization().unwrap(),
        Quantization::per_tensor(0.5, -128)
    );
    assert!(declared("declared").is_some() && declared("odd").is_none());
    assert_eq!(*module.find_value("missing").unwrap().definition(), Definition::Undefined);

    let second = module.roots().nth(1).unwrap();
    assert_eq!(second.inputs().map(|input| input.name()).collect::<Vec<_>>(), ["same", "same", ""]);
    assert_eq!(second.outputs().next(), second.inputs().nth(1));
}

#[test]
fn every_dtype_keeps_every_byte() {
    for dtype in DataType::ALL.into_iter().filter(|dtype| dtype.bits().is_some()) {
        for byte in 0..=u8::MAX {
            let bytes = vec![byte; dtype.byte_count(4).unwrap() as usize];
            let mut module = Module::new([]);
            let tensor = Tensor::from_bytes(dtype, [4], bytes.clone().into()).unwrap();
            module.add_constant(module.main().id(), "c", tensor);
            let parsed = constant(&parse(&print(&module)).unwrap(), "c");
            assert_eq!(parsed.bytes().unwrap(), bytes, "{dtype}");
        }
    }
}

#[test]
fn shorthands_are_read() {
    let module = parse(&in_graph(
        "const %c: f32[2,2] = [3] // fills\n const %s: s64[] = -1\n () = Op() {a = [1, 0.5,], b = true}",
    ))
    .unwrap();
    assert_eq!(constant(&module, "c"), Tensor::new([2, 2], vec![3.0_f32; 4]).unwrap());
    assert_eq!(constant(&module, "s"), Tensor::scalar(-1_i64));
    let attributes = module.main().first_node().unwrap().attributes();
    assert_eq!(attributes.get("a"), Some(&Attribute::Floats(vec![1.0, 0.5])));
    assert_eq!(attributes.get("b"), Some(&Attribute::Int(1)));
}

#[test]
fn line_ends_tabs_and_a_byte_order_mark_change_nothing() {
    let saved = format!("\u{feff}{}", EVERYTHING.replace('\n', "\r\n").replace("  ", "\t"));
    assert_eq!(print(&parse(&saved).unwrap()), EVERYTHING);
    let pasted = EVERYTHING.replace('\n', " // note\r").replace("  ", "\u{a0}");
    assert_eq!(print(&parse(&pasted).unwrap()), EVERYTHING);
}

#[test]
fn nodes_and_values_know_their_positions() {
    let module = parse("rail 1\ngraph \"é\"(%x) -> (%y) {\n  %y = Neg(%x)\n}").unwrap();
    let at = |line, column| Some(Position { line, column });
    assert_eq!(module.main().first_node().unwrap().annotation().copied(), at(3, 3));
    assert_eq!(module.find_value("x").unwrap().annotation().copied(), at(2, 11));
    assert_eq!(module.find_value("y").unwrap().annotation().copied(), at(2, 19));
}

#[test]
fn the_inferred_form_shows_types_and_hides_bulk() {
    let mut module = parse(
        r#"rail 1 import "" 18 !{producer_name = "p"}
        graph (%x: f32[n,3]) -> (%y) {
          const %big: f32[100] = [1]
          %y = Transpose(%x) as "flip" !{doc_string = "d"}
        }"#,
    )
    .unwrap();
    infer(&mut module);
    let expected = r#"import "" 18

graph (%x: f32[n,3]) -> (%y: f32[3,n]) {
  const %big: f32[100] = [...]
  %y: f32[3,n] = Transpose(%x) as "flip"
}
"#;
    assert_eq!(print_inferred(&module), expected);
}

#[test]
fn faults_are_named_with_their_place() {
    let error = |text: &str| parse(text).unwrap_err().to_string();
    assert_eq!(
        error(""),
        "line 1, column 1: expected the header `rail 1`, found the end of the file"
    );
    assert_eq!(
        error("rail 2"),
        "line 1, column 6: this is version 2 of the text form; only version 1 is known"
    );
    assert_eq!(error("rail 1"), "line 1, column 7: expected a graph, found the end of the file");
    for (statement, message) in [
        ("%y = Add(%a %b)", "13: expected `,` or `)`, found `%b`"),
        ("%y = Add(a)", "10: expected a value such as `%x`, found `a`"),
        ("%y: float[2] = A()", "5: expected a type such as `f32[2,3]`, found `float`"),
        (
            "%y = A() {s = \"open}",
            "15: expected an attribute's value, found a string that is not closed",
        ),
        ("%y = A() {a = [1, \"b\"]}", "15: the items of a list must be of one kind"),
        ("%y = A() !{g = graph () -> () {}}", "16: only a node's attribute can be a graph"),
        ("const %c: u8[1] = [256]", "20: expected an integer from 0 to 255, found `256`"),
        ("const %c: u8[3] = [1, 2]", "19: u8[3] takes 3 elements, but the data has 2"),
        ("const %c: u8[n] = [1]", "19: contents need a dtype and sizes, not u8[n]"),
        ("const %c: u8[99999,99999] = [1]", "29: single elements may fill at most 1 GiB in all"),
        (
            "const %c: u8[1] = external(\"f\", 0)",
            "19: external data needs the text to be in a file",
        ),
    ] {
        assert_eq!(error(&in_graph(statement)), format!("line 3, column {message}"));
    }
}

#[test]
fn nesting_is_limited() {
    let bodies = |depth| "() = Op() {g = graph () -> () {".repeat(depth) + &"}}".repeat(depth);
    assert_eq!(parse(&in_graph(&bodies(MAX_NESTING))).unwrap().node_count(), MAX_NESTING);
    let records = format!("() = Op() {}", "{r = [".repeat(100_000));
    let types = format!("%y: {}", "seq<".repeat(100_000));
    for statement in [bodies(MAX_NESTING + 1), records, types] {
        assert!(parse(&in_graph(&statement)).unwrap_err().message.contains("nest more than"));
    }
}

#[test]
fn long_texts_take_no_stack() {
    let escapes = format!("() = Op() {{s = \"{}\"}}", "\\n".repeat(100_000));
    let chain: String = (0..20_000).map(|i| format!("%v{} = Neg(%v{i}) ", i + 1)).collect();
    let module = parse(&in_graph(&("// note\n".repeat(100_000) + &escapes + &chain))).unwrap();
    assert_eq!(parse(&print(&module)).unwrap().node_count(), 20_001);
}

#[test]
fn a_cut_or_altered_text_is_refused_or_prints_stably() {
    for (index, letter) in EVERYTHING.char_indices() {
        let (before, after) = (&EVERYTHING[..index], &EVERYTHING[index + letter.len_utf8()..]);
        let other = ["", "§", "\"", "0", "["][index % 5];
        for text in [before.to_owned(), format!("{before}{other}{after}")] {
            if let Ok(module) = parse(&text) {
                let printed = print(&module);
                assert_eq!(print(&parse(&printed).unwrap()), printed);
            }
        }
    }
}
