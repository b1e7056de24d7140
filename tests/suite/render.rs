//! Pictures, summaries, neighbourhoods and reports, through the command.

use std::fs;
use std::path::Path;

use assert_cmd::cargo::cargo_bin_cmd;
use itertools::Itertools;
use roxmltree::{Document, Node};

use crate::support::{assert_snapshot, in_repository, with_header};

pub const ODD_NAME: &str = r#""größe \"x\" \\N {a|b} </script><b id=marker> ]]> &amp;\n\x01""#;
const ODD_NAME_SHOWN: &str = r#"größe "x" \N {a|b} </script><b id=marker> ]]> &amp;\n\u{1}"#;

const BRANCHES: &str = "graph main(%x: f32[2,4], %flag: bool[]) -> (%y) {
  const %gain: f32[] = [2]
  %left, %right = Split(%x) {axis = 1, num_outputs = 2}
  %picked = If(%flag) {
    then_branch = graph () -> (%scaled) { %lifted = Exp(%left)  %scaled = Mul(%lifted, %gain) },
    else_branch = graph () -> (%negated) { %negated = Neg(%right) }
  }
  %y = Relu(%picked)
}";

pub fn small_cnn() -> String {
    fs::read_to_string(in_repository("examples/small_cnn.rail")).unwrap()
}

/// `length` nodes in residual blocks of two.
pub fn residual_chain(length: usize) -> String {
    let block = |at| format!("%t{at} = Tanh(%v{at})  %v{} = Add(%v{at}, %t{at})", at + 1);
    let blocks = (0..length / 2).map(block).join("\n");
    with_header(&format!("graph main(%v0: f32[8]) -> (%v{}) {{ {blocks} }}", length / 2))
}

/// Runs commands, joined by `; `, in a folder that holds `model` as `model.rail`. Gives the file
/// `written` if one is named, and otherwise what the last command printed.
fn session(model: &str, commands: &str, written: Option<&str>) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("model.rail"), model).unwrap();
    let mut printed = String::new();
    for arguments in commands.split("; ") {
        let mut command = cargo_bin_cmd!("railgraph");
        let ran = command.current_dir(&folder).args(arguments.split(' ')).assert().success();
        printed = String::from_utf8(ran.get_output().stdout.clone()).unwrap();
    }
    written.map_or(printed, |name| fs::read_to_string(folder.path().join(name)).unwrap())
}

/// A session of one command, which reads `model`.
pub fn railgraph(model: &str, arguments: &str, written: Option<&str>) -> String {
    session(model, &format!("{arguments} model.rail"), written)
}

fn dump(model: &str, arguments: &str) -> String {
    railgraph(model, &format!("dump {arguments}"), None)
}

fn of_class<'d>(svg: &'d Document, class: &str) -> Vec<Node<'d, 'd>> {
    let has_class =
        |node: &Node| node.attribute("class").is_some_and(|all| all.split(' ').contains(class));
    svg.descendants().filter(has_class).collect()
}

fn titles<'d>(svg: &'d Document, class: &str) -> Vec<&'d str> {
    of_class(svg, class).iter().filter_map(|card| card.first_child()?.text()).collect()
}

#[test]
fn the_images_in_the_docs_are_current() {
    let after_compiling = |command: &str, written| {
        let commands = format!("compile model.rail --dim batch=1 -o out; {command} out/model.onnx");
        session(&small_cnn(), &commands, written)
    };
    let graph = after_compiling("dump --format svg", None);
    let memory = after_compiling("plan -o map.svg", Some("map.svg"));
    for (name, drawn) in [("graph.svg", graph), ("memory.svg", memory)] {
        let path = in_repository(Path::new("docs/images").join(name));
        if std::env::var_os("UPDATE_IMAGES").is_some() {
            fs::write(&path, &drawn).unwrap();
        }
        assert!(fs::read_to_string(path).unwrap() == drawn, "{name} is stale: set UPDATE_IMAGES=1");
    }
}

#[test]
fn names_stay_text() {
    let model = with_header(&format!(
        "graph {ODD_NAME}(%x: f32[2]) -> (%{ODD_NAME}) {{ %{ODD_NAME} = Relu(%x) as {ODD_NAME} }}"
    ));
    let (svg, map) =
        (dump(&model, "--format svg"), railgraph(&model, "plan -o m.svg", Some("m.svg")));
    assert_eq!(titles(&Document::parse(&svg).unwrap(), "node"), [format!("Relu {ODD_NAME_SHOWN}")]);
    assert!(titles(&Document::parse(&map).unwrap(), "buffer")[1].starts_with(ODD_NAME_SHOWN));
    let report = railgraph(&model, "compile -o out", Some("out/report.html"));
    assert!(!report.contains("<b id") && !dump(&model, "--format html").contains("<b id"));
    assert_snapshot("render", "odd_names_dot", &dump(&model, "--format dot"));
}

#[test]
fn bodies_nest_and_weights_fold() {
    let model = with_header(BRANCHES);
    let svg = dump(&model, "--format svg");
    let svg = Document::parse(&svg).unwrap();
    assert_eq!(of_class(&svg, "frame").len(), 2);
    assert_eq!(titles(&svg, "outer"), ["outer left", "outer right"]);
    assert_eq!(titles(&svg, "result"), ["result left", "result right"]);
    assert!(titles(&svg, "card").iter().all(|title| !title.contains("gain")));
    assert_snapshot("render", "branches_dot", &dump(&model, "--format dot"));
}

#[test]
fn an_invalid_model_is_drawn_with_its_faults_marked() {
    let model = with_header(
        "graph main(%a: f32[4], %b: f32[6]) -> (%y, %ping) {
          %sum = Add(%a, %b)
          %y = Relu(%sum)
          %ping = Mul(%pong, %missing)
          %pong = Neg(%ping)
        }",
    );
    let svg = dump(&model, "--format svg");
    let svg = Document::parse(&svg).unwrap();
    let marked = titles(&svg, "error");
    assert!(marked.contains(&"Add sum") && marked.contains(&"undefined missing"), "{marked:?}");
    assert!(!marked.contains(&"Relu y"));
    assert_eq!(of_class(&svg, "unrouted").len(), 1);
    let near = dump(&model, "--format svg --around y --depth 1");
    assert_eq!(titles(&Document::parse(&near).unwrap(), "error"), ["Add sum"]);
}

#[test]
fn a_neighbourhood_is_the_same_in_every_format() {
    let around =
        |format: &str| dump(&small_cnn(), &format!("--around flat --depth 1 --format {format}"));
    assert_snapshot("render", "neighbourhood", &around("text"));
    for format in ["text", "json", "dot", "svg", "html"] {
        let shown = around(format);
        assert!(
            ["GlobalAveragePool", "Concat", "Reshape", "MatMul"]
                .iter()
                .all(|op| shown.contains(op))
        );
        assert!(!shown.contains("Conv") && !shown.contains("Softmax"), "{format}");
    }
}

#[test]
fn a_neighbourhood_inside_a_body_keeps_the_nodes_around_it() {
    let shown = dump(&with_header(BRANCHES), "--around lifted --depth 0");
    assert_snapshot("render", "neighbourhood_in_body", &shown);
}

#[test]
fn an_unknown_centre_is_wrong_usage() {
    let mut command = cargo_bin_cmd!("railgraph");
    command.arg("dump").arg(in_repository("examples/small_cnn.rail")).args(["--around", "nowhere"]);
    let message = command.assert().code(2).get_output().stderr.clone();
    assert!(message.ends_with(b"no node or value is called \"nowhere\"\n"));
}

#[test]
fn summary() {
    assert_snapshot("render", "summary", &dump(&small_cnn(), "--summary"));
}

#[test]
fn a_report_is_the_same_on_every_run() {
    let report =
        || railgraph(&small_cnn(), "compile --dim batch=1 -o out", Some("out/report.html"));
    assert!(report() == report());
}

#[test]
fn a_report_leaves_out_a_large_graph_and_says_so() {
    let report = railgraph(&residual_chain(6000), "compile -o out", Some("out/report.html"));
    assert!(
        report.contains("6,000 nodes, is too large to draw") && !report.contains("class=\"card")
    );
    assert!(report.contains("the largest 2500 of 6001 buffers are drawn"));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_railgraph"));
    command.args(["dump", "--format", "html"]).arg(in_repository("examples/small_cnn.rail"));
    let ran = command.stdout(writer).output().unwrap();
    assert!(ran.status.success() && ran.stderr.is_empty());
}
