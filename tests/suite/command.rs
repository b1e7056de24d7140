//! The command, as a user runs it.

use std::fs;
use std::path::Path;

use railgraph::format::numpy;
use railgraph::prelude::*;
use tempfile::TempDir;

use crate::support::{assert_snapshot, in_repository, with_header};

struct Folder(TempDir);

struct Ran {
    status: i32,
    output: String,
    errors: String,
}

impl Folder {
    fn with_example() -> Self {
        let folder = Self(TempDir::new().unwrap());
        fs::copy(in_repository("examples/small_cnn.rail"), folder.0.path().join("cnn.rail"))
            .unwrap();
        folder
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn add_model(&self, name: &str, text: &str) {
        fs::write(self.path().join(name), with_header(text)).unwrap();
    }

    fn add_array(&self, name: &str, tensor: &Tensor) {
        numpy::write_npy(fs::File::create(self.path().join(name)).unwrap(), tensor).unwrap();
    }

    fn run(&self, arguments: &str) -> Ran {
        let ran = assert_cmd::cargo::cargo_bin_cmd!("railgraph")
            .current_dir(self.path())
            .args(arguments.split(' '))
            .output()
            .unwrap();
        let [output, errors] =
            [ran.stdout, ran.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { status: ran.status.code().unwrap(), output, errors }
    }

    #[track_caller]
    fn succeed(&self, arguments: &str) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.status, 0, "{arguments}: {}", ran.errors);
        ran.output
    }

    #[track_caller]
    fn fail(&self, arguments: &str, status: i32, message: &str) {
        let ran = self.run(arguments);
        assert!(
            ran.status == status && ran.errors.contains(message),
            "{arguments} gave {}: {}",
            ran.status,
            ran.errors
        );
    }
}

#[test]
fn compile_gives_a_model_that_agrees_and_a_plan_that_belongs_to_it() {
    let folder = Folder::with_example();
    assert_snapshot("command", "compile", &folder.succeed("compile cnn.rail --dim batch=1 -o out"));
    assert!(folder.succeed("compare cnn.rail out/model.onnx").ends_with("the models agree\n"));
    folder.succeed("plan out/model.onnx -o again.json");
    let fingerprint = |name: &str| {
        serde_json::from_slice::<serde_json::Value>(&fs::read(folder.path().join(name)).unwrap())
            .unwrap()["fingerprint"]
            .clone()
    };
    assert_eq!(fingerprint("again.json"), fingerprint("out/plan.json"));
}

#[test]
fn each_failure_has_its_status_and_leaves_earlier_output_whole() {
    let folder = Folder::with_example();
    folder.add_model("bad.rail", "graph (%x: s64[2]) -> (%y) { %y = Sqrt(%x) }");
    folder.succeed("compile cnn.rail --dim batch=1 -o out");
    let read_output = || {
        ["model.onnx", "plan.json"]
            .map(|name| fs::read(folder.path().join("out").join(name)).unwrap())
    };
    let before = read_output();
    folder.fail("compile cnn.rail -o out", 1, "--dim batch=SIZE");
    folder.fail("compile cnn.rail --dim batch=1 --budget 1KiB -o out", 1, "impossible");
    folder.fail("compile bad.rail -o out", 1, "error[E0201]");
    folder.fail("compile cnn.rail --dim size=1 -o out", 2, r#"its named dims are "batch""#);
    folder.fail("compile cnn.rail --dim batch=1 --skip nothing -o out", 2, "no pass called");
    folder.fail("compile cnn.rail --dim batch=1 --target moon -o out", 2, "no target called");
    folder.fail("compile missing.onnx -o out", 2, "missing.onnx");
    folder.fail("compile out/model.onnx -o out", 2, "choose another folder");
    assert_eq!(read_output(), before);
}

#[test]
fn check_reports_as_json_with_line_and_column() {
    let folder = Folder::with_example();
    folder.add_model("bad.rail", "graph (%x: s64[2]) -> (%y) {\n  %y = Sqrt(%x)\n}");
    let ran = folder.run("check bad.rail --format json");
    assert_eq!(ran.status, 1);
    assert_snapshot("command", "check_json", &ran.output);
}

#[test]
fn run_takes_arrays_and_writes_a_trace() {
    let folder = Folder::with_example();
    folder.add_model(
        "flip.rail",
        "graph (%x: s32[n,3]) -> (%y) { %t = Transpose(%x)  %y = Neg(%t) }",
    );
    folder.add_array("x.npy", &Tensor::new([2, 3], vec![1, 2, 3, 4, 5, 6]).unwrap());
    let profile = folder
        .succeed("run flip.rail --input x=x.npy -o y.npz --arena --trace trace.npy --profile");
    assert!(profile.contains("Transpose") && profile.contains("Neg"));
    assert_eq!(
        numpy::load_npz(folder.path().join("y.npz")).unwrap(),
        [("y".to_owned(), Tensor::new([3, 2], vec![-1, -4, -2, -5, -3, -6]).unwrap())]
    );
    let trace =
        numpy::read_records(fs::File::open(folder.path().join("trace.npy")).unwrap()).unwrap();
    assert_eq!(
        trace.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>(),
        ["thread", "start", "end", "cycles", "op", "shape"]
    );
    assert_eq!(trace[5].1.to_ints().unwrap(), [3, 2, 3, 2]);

    folder.fail("run flip.rail --input z=x.npy -o y.npz", 1, r#"it expects "x": s32[n,3]"#);
    folder.add_array("x.npy", &Tensor::vector(vec![1f32]));
    folder.fail(
        "run flip.rail --input x=x.npy -o y.npz",
        1,
        "is f32[1], but the model expects s32[n,3]",
    );
}

#[test]
fn compare_names_the_first_value_that_departs() {
    let folder = Folder::with_example();
    folder.add_model(
        "a.rail",
        "graph (%x: f32[n]) -> (%y) { %r = Relu(%x)  %m = Tanh(%r)  %y = Neg(%m) }",
    );
    folder.add_model(
        "b.rail",
        "graph (%x: f32[n]) -> (%y) { %r = Relu(%x)  %m = Sin(%r)  %y = Neg(%m) }",
    );
    folder.add_array("x.npy", &Tensor::vector(vec![-1f32, 1.0]));
    let ran = folder.run("compare a.rail b.rail --input x=x.npy");
    assert_eq!(ran.status, 1);
    assert_snapshot("command", "compare", &ran.output);
    folder.succeed("compare a.rail b.rail --input x=x.npy --tolerance 0.2");
}

#[test]
fn a_model_that_cannot_run_is_not_verified_and_not_written() {
    let folder = Folder::with_example();
    folder.add_model(
        "odd.rail",
        "import custom 1 graph (%x: f32[2]) -> (%y) { %y = custom.Mystery(%x) }",
    );
    folder.fail("opt odd.rail --verify -o odd.onnx", 1, "not verified");
    assert!(!folder.path().join("odd.onnx").exists());
    assert!(
        folder
            .succeed("opt cnn.rail --verify -o cnn.onnx")
            .contains("verified    on 2 sets of inputs")
    );
}

#[test]
fn bisection_finds_the_rewrite_that_rounds_differently() {
    let folder = Folder::with_example();
    folder.add_model(
        "scaled.rail",
        "graph (%x: f32[64]) -> (%y) {
           const %a: f32[] = [0.1]  const %b: f32[] = [0.7]
           %i = Identity(%x)  %j = Identity(%i)  %m = Mul(%j, %a)  %y = Mul(%m, %b)
         }",
    );
    assert_eq!(folder.succeed("opt scaled.rail --bisect"), "no rewrite changes the results\n");
    let exact = folder.run("opt scaled.rail --bisect --tolerance 0");
    assert_eq!(
        exact.output,
        "rewrite 3 changes the results: arithmetic/merge_factors at the Mul node \"y\"\n"
    );
}

#[test]
fn passes_can_be_chosen_watched_and_asked() {
    let folder = Folder::with_example();
    assert!(folder.succeed("opt cnn.rail --only pads -o out.rail").contains("19 -> 18"));
    let ran = folder
        .run("opt cnn.rail --only pads,gemm --print-after-each --stats --why logits -o out.rail");
    for expected in
        ["// after pads", "1 rewrites", r#"gemm/fuse_bias at the Add node "logits": rewritten"#]
    {
        assert!(ran.errors.contains(expected), "{expected} in {}", ran.errors);
    }
}

#[test]
fn extract_and_csv_planning_write_their_files() {
    let folder = Folder::with_example();
    folder.succeed("extract cnn.rail --from features --to block -o block.onnx");
    assert!(
        folder
            .succeed("dump block.onnx")
            .contains("(%features: f32[batch,8,16,16]) -> (%block: f32[batch,8,16,16])")
    );
    fs::write(
        folder.path().join("buffers.csv"),
        "id,lower,upper,size\na,0,2,64\nb,1,3,32\nc,2,4,64\n",
    )
    .unwrap();
    assert!(
        folder
            .succeed("plan buffers.csv -o offsets.csv")
            .contains("96 bytes, which is the lower bound")
    );
    folder.fail("plan buffers.csv -o offsets.csv --budget 95", 1, "\"a\"");
}

#[test]
fn every_command_shows_an_example_and_completes() {
    let folder = Folder::with_example();
    let help = folder.succeed("--help");
    let listed = help
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .lines()
        .map_while(|line| line.split_whitespace().next());
    let script = folder.succeed("completions bash");
    for command in listed.filter(|command| *command != "help") {
        assert!(
            folder
                .succeed(&format!("{command} --help"))
                .contains(&format!("  railgraph {command}")),
            "{command}"
        );
        assert!(script.contains(command));
    }
}

#[test]
fn the_c_array_of_an_earlier_run_is_kept_current() {
    let folder = Folder::with_example();
    for op in ["ABS", "NEG"] {
        let text = format!("import \"tfl\" 1 graph (%x: f32[4]) -> (%y) {{ %y = tfl.{op}(%x) }}");
        folder.add_model(&format!("{op}.rail"), &text);
    }
    let array = |name: &str| fs::read_to_string(folder.path().join(name).join("model.c")).unwrap();
    folder.succeed("compile NEG.rail --c-array -o fresh");
    folder.succeed("compile ABS.rail --c-array -o reused");
    assert_ne!(array("reused"), array("fresh"));
    folder.succeed("compile NEG.rail -o reused");
    assert_eq!(array("reused"), array("fresh"));

    fs::write(folder.path().join("reused/model.c"), "int mine;").unwrap();
    folder.succeed("compile ABS.rail -o reused");
    assert_eq!(array("reused"), "int mine;");
}
