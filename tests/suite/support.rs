//! What several tests share.

use std::path::{Path, PathBuf};

use railgraph::compare::{self, compare};
use railgraph::prelude::*;

/// A path from the root of the repository.
pub fn in_repository(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A whole `.rail` file, in opset 18 or for TFLite, unless `text` imports either before its first graph.
pub fn with_header(text: &str) -> String {
    let has_opset = text
        .split("graph")
        .next()
        .is_some_and(|head| head.contains("import \"\"") || head.contains("import \"tfl\""));
    let import = if text.contains("= tfl.") { "import \"tfl\" 1\n" } else { "import \"\" 18\n" };
    format!("rail 1\n{}{text}", if has_opset { "" } else { import })
}

/// A valid model, inferred.
pub fn model(text: &str) -> Module {
    let mut module =
        railgraph::text::parse(&with_header(text)).unwrap_or_else(|error| panic!("{error}"));
    verify(&mut module).into_result().unwrap_or_else(|report| panic!("{report}"));
    module
}

#[track_caller]
pub fn assert_same_results(source: &Module, result: &Module) {
    let show = || [source, result].map(railgraph::text::print_inferred).join("\nbecame\n");
    for seed in 0..3 {
        let comparison = compare(source, result, &compare::Options { seed, ..Default::default() });
        let comparison = comparison.unwrap_or_else(|error| panic!("{error}\n{}", show()));
        assert!(comparison.agrees(), "{comparison}\n{}", show());
    }
}

/// Holds `text` against `snapshots/FOLDER/NAME.snap`.
pub fn assert_snapshot(folder: &str, name: &str, text: &str) {
    let path = in_repository("snapshots").join(folder);
    insta::with_settings!({snapshot_path => path, prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}

/// Holds a generated file against `text`, or with `UPDATE_DOCS` set, writes it.
pub fn assert_current(path: &str, text: &str) {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(in_repository(path), text).unwrap();
    }
    let is_current =
        std::fs::read_to_string(in_repository(path)).is_ok_and(|stored| stored == text);
    assert!(is_current, "{path} is out of date; run `UPDATE_DOCS=1 cargo test`");
}

/// Does `work` on a stack of 2 MiB, whatever `RUST_MIN_STACK` says.
pub fn on_small_stack<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let thread = std::thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap();
    thread.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload))
}
