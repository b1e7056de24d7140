//! The pages in headless Chromium: `cargo test --test suite render_browser -- --ignored`.

use std::fs;
use std::process::Command;

use crate::render::{ODD_NAME, railgraph, residual_chain, small_cnn};
use crate::support::with_header;

const FLAGS: &str = "--headless --dump-dom --window-size=1400,900 --disable-gpu --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync";

/// Opens `page`, and runs the function `scenario` of `render_browser.js` in it.
fn play(page: &str, scenario: &str) {
    let folder = tempfile::tempdir().unwrap();
    let (path, script) = (folder.path().join("page.html"), include_str!("render_browser.js"));
    fs::write(&path, format!("{page}<script>{script}\nplay({scenario});</script>")).unwrap();
    let mut chromium = Command::new("chromium");
    chromium
        .args(FLAGS.split_whitespace())
        .arg(format!("--user-data-dir={}", folder.path().display()));
    // Chromium will not start its sandbox as root.
    if Command::new("id").arg("-u").output().unwrap().stdout == b"0\n" {
        chromium.arg("--no-sandbox");
    }
    let ran = chromium.arg(path).output().expect("chromium is on the PATH");
    let document = String::from_utf8_lossy(&ran.stdout);
    assert!(document.contains("<output>passed</output>"), "{document:.2000}");
}

fn report() -> String {
    railgraph(&small_cnn(), "compile --dim batch=1 -o out", Some("out/report.html"))
}

fn page(model: &str) -> String {
    railgraph(model, "dump --format html", None)
}

#[test]
#[ignore = "needs Chromium"]
fn pan_and_zoom() {
    play(&page(&small_cnn()), "panAndZoom");
}

#[test]
#[ignore = "needs Chromium"]
fn search_and_follow_links() {
    play(&page(&small_cnn()), "searchAndFollowLinks");
}

#[test]
#[ignore = "needs Chromium"]
fn buffers_and_nodes_select_each_other() {
    play(&report(), "buffersAndNodes");
}

#[test]
#[ignore = "needs Chromium"]
fn names_stay_text() {
    let model = format!("graph main(%x: f32[2]) -> (%{ODD_NAME}) {{ %{ODD_NAME} = Relu(%x) }}");
    play(&page(&with_header(&model)), "oddNames");
}

#[test]
#[ignore = "needs Chromium"]
fn five_thousand_nodes() {
    play(&page(&residual_chain(5000)), "manyNodes");
}
