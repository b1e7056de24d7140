//! The docs say what the code does.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use railgraph::diag::Code;
use railgraph::prelude::*;
use railgraph::{dialect, passes, render, text};

use crate::support::{assert_current, assert_snapshot, in_repository, with_header};

fn doc(name: &str) -> String {
    fs::read_to_string(in_repository("docs").join(name)).unwrap()
}

#[test]
fn every_code_has_an_example_that_gives_it() {
    let listing = doc("diagnostics.md");
    for code in Code::ALL {
        let (_, section) = listing
            .split_once(&format!("### {code}:"))
            .unwrap_or_else(|| panic!("{code} is not listed"));
        let example =
            section.split("```").nth(1).and_then(|block| block.strip_prefix("rail\n")).unwrap();
        let report = verify(
            &mut text::parse(&with_header(example))
                .unwrap_or_else(|error| panic!("{code}: {error}")),
        );
        let codes: BTreeSet<&str> =
            report.diagnostics.iter().map(|diagnostic| diagnostic.code.id()).collect();
        assert_eq!(codes, [code.id()].into(), "{report}");
        assert_snapshot("diagnostics", code.id(), &report.render("model.rail", false));
    }
}

#[test]
fn every_pass_is_described() {
    let described = doc("passes.md");
    for pass in passes::standard().passes() {
        assert!(described.contains(&format!("`{}`", pass.name())), "{}", pass.name());
    }
}

#[test]
fn the_table_of_ops_is_current() {
    let mut page = b"# Ops\n\nEvery op that has a signature and a type rule. This page is generated from the registry by\n\
        `UPDATE_DOCS=1 cargo test`. `?` marks what is optional, `+` one or more, and `*` any number.\n".to_vec();
    for dialect in dialect::standard().dialects() {
        let title =
            if dialect.domain().is_empty() { "ONNX's default domain" } else { dialect.domain() };
        page.extend(format!("\n## {title}\n\n").bytes());
        render::op_table::write(dialect, &mut page).unwrap();
    }
    assert_current("docs/ops.md", &String::from_utf8(page).unwrap());
}

fn source_files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| source_files(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(
            path.extension().is_some_and(|ending| ending == "rs").then(|| path.to_owned()),
        ),
    }
}

/// The other top-level modules that the code of `module` names, outside comments and unit tests.
fn imports_of(module: &str, all: &[&str]) -> BTreeSet<String> {
    let files = [module.to_owned(), format!("{module}.rs")]
        .into_iter()
        .flat_map(|name| source_files(&in_repository("src").join(name)));
    let mut imports = BTreeSet::new();
    for text in files
        .filter(|file| file.exists() && !file.ends_with("tests.rs"))
        .map(|file| fs::read_to_string(file).unwrap())
    {
        let code: String = text
            .lines()
            .take_while(|line| *line != "#[cfg(test)]")
            .filter(|line| !line.trim_start().starts_with("//"))
            .collect();
        for path in code.split("crate::").skip(1) {
            let heads = match path.strip_prefix('{') {
                Some(list) => {
                    list.split_once('}').map_or(list, |(inside, _)| inside).split(',').collect()
                }
                None => vec![path],
            };
            let names = heads.into_iter().filter_map(|head| {
                head.trim().split(|letter: char| !letter.is_alphanumeric()).next()
            });
            imports.extend(
                names.filter(|name| *name != module && all.contains(name)).map(str::to_owned),
            );
        }
    }
    imports
}

#[test]
fn imports_follow_the_layers() {
    let page = doc("architecture.md");
    let rows = page
        .lines()
        .filter(|line| line.starts_with("| `"))
        .map(|line| line.split('|').nth(1).unwrap());
    let layer_of: BTreeMap<&str, usize> = rows
        .enumerate()
        .flat_map(|(layer, cell)| cell.split('`').skip(1).step_by(2).map(move |name| (name, layer)))
        .collect();
    let library = fs::read_to_string(in_repository("src/lib.rs")).unwrap();
    let modules: Vec<&str> = library
        .lines()
        .filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';'))
        .collect();
    let mut imports = petgraph::Graph::<(), ()>::new();
    let nodes: BTreeMap<&str, _> =
        modules.iter().map(|&module| (module, imports.add_node(()))).collect();
    for &module in &modules {
        let layer = *layer_of.get(module).unwrap_or_else(|| panic!("{module} is in no layer"));
        for import in imports_of(module, &modules) {
            assert!(
                layer_of[import.as_str()] <= layer,
                "{module} imports {import}, from a later layer"
            );
            imports.add_edge(nodes[module], nodes[import.as_str()], ());
            assert!(
                petgraph::algo::toposort(&imports, None).is_ok(),
                "{module} and {import} are in a cycle"
            );
        }
    }
}
