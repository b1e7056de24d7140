//! Damaged models go through every stage. Each stage may refuse them, and none may panic.
//!
//! `MUTATIONS=100000 cargo test mutations` tries more of them.

use std::{env, fs, io, panic};

use fastrand::Rng;
use railgraph::compare::{self, compare};
use railgraph::compile::{self, compile, optimize};
use railgraph::format::csv::BufferTable;
use railgraph::format::{Format, onnx, tflite};
use railgraph::ir::Module;
use railgraph::plan::{self, pack};
use railgraph::verify::verify;
use railgraph::{render, text, tile};
use regex_lite::Regex;

use crate::support::{in_repository, on_small_stack, with_header};

const NUMBERS: &str = "0 0 0 1 1 -1 -1 2 3 -2 5 -7 64 65 2147483647 2147483648 -2147483648 \
    4294967296 1099511627776 4611686018427387904 9223372036854775807 -9223372036854775807 \
    -9223372036854775808";
const FLOATS: &str = "0.0 -0.0 -1.0 0.5 1e-40 1e-9 1e9 3e38 -3e38 inf -inf nan";
const DTYPES: &str = "f16 bf16 f32 f64 s4 s8 u8 s16 s32 s64 u64 bool string c64 f8e4m3fn";
const OPSETS: &str = "1 6 7 9 11 13 17 21 23 29";
/// A model with a larger value is not run, which keeps the test quick.
const MOST_ELEMENTS_RUN: usize = 1 << 16;

/// Models as lists of tokens.
struct Corpus(Vec<Vec<String>>);

impl Corpus {
    /// Each paragraph of `texts` that is a model.
    fn of(texts: impl IntoIterator<Item = String>) -> Self {
        let token =
            Regex::new(r#"//.*|%?"(\\.|[^"\\])*"(\x23\d+)?|->|[-%]?[\w./#]+(-\d+)?|\S"#).unwrap();
        let tokens_of = |text: &str| {
            let text = with_header(text.trim_start_matches("rail 1"));
            let tokens = token.find_iter(&text).map(|found| found.as_str().to_owned());
            let tokens: Vec<_> = tokens.filter(|token| !token.starts_with("//")).collect();
            (text.contains("->") && text::parse(&tokens.join(" ")).is_ok()).then_some(tokens)
        };
        let models_of = |text: String| {
            let text = text.replace("```rail", "\n\n").replace("```", "\n\n");
            text.split("\n\n").filter_map(tokens_of).collect::<Vec<_>>()
        };
        Self(texts.into_iter().flat_map(models_of).collect())
    }

    fn of_repository() -> Self {
        let folders = ["docs", "examples", "tests/mutations", "tests/passes", "tests/tflite"];
        let entries =
            folders.into_iter().flat_map(|name| fs::read_dir(in_repository(name)).unwrap());
        let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        Self::of(paths.into_iter().filter_map(|path| fs::read_to_string(path).ok()))
    }

    fn any(&self, rng: &mut Rng) -> &[String] {
        &self.0[rng.usize(..self.0.len())]
    }

    fn mutant(&self, rng: &mut Rng) -> String {
        let mut tokens = self.any(rng).to_vec();
        for _ in 0..rng.usize(1..=3) {
            while self.mutate(&mut tokens, rng).is_none() {}
        }
        tokens.join(" ")
    }

    /// Makes one change, if there is a place for the kind of change that it draws.
    fn mutate(&self, tokens: &mut Vec<String>, rng: &mut Rng) -> Option<()> {
        let is_dtype = |token: &str| DTYPES.split(' ').any(|dtype| dtype == token);
        let is_integer = |token: &str| token.parse::<i64>().is_ok();
        let is_op =
            |token: &str| token.contains(char::is_uppercase) && !token.starts_with(['%', '"']);
        let is_value = |token: &str| token.starts_with('%');
        match rng.u8(..21) {
            0..=5 => {
                let at = place(tokens, rng, is_integer)?;
                tokens[at] = one_of(NUMBERS, rng);
            }
            6 => {
                let at =
                    place(tokens, rng, |token| token.parse::<f64>().is_ok() && !is_integer(token))?;
                tokens[at] = one_of(FLOATS, rng);
            }
            // A size changes wherever it stands, so that shapes still agree.
            7..=10 => {
                let dims = dim_places(tokens, is_dtype);
                let old = tokens[*rng.choice(&dims)?].clone();
                let new = one_of(if rng.bool() { "0 0 1 n" } else { NUMBERS }, rng);
                let everywhere = rng.bool();
                for at in dims.into_iter().filter(|_| everywhere || rng.bool()) {
                    if tokens[at] == old {
                        tokens[at].clone_from(&new);
                    }
                }
                fill_constants(tokens);
            }
            // No element, and yet an enormous size.
            20 => {
                let dims = dim_places(tokens, is_dtype);
                let old = [*rng.choice(&dims)?, *rng.choice(&dims)?].map(|at| tokens[at].clone());
                for at in dims {
                    if let Some(which) = old.iter().position(|old| *old == tokens[at]) {
                        tokens[at] = ["0", "1099511627776"][which].into();
                    }
                }
                fill_constants(tokens);
            }
            11 => {
                let (old, new) =
                    (tokens[place(tokens, rng, is_dtype)?].clone(), one_of(DTYPES, rng));
                tokens
                    .iter_mut()
                    .filter(|token| **token == old)
                    .for_each(|token| token.clone_from(&new));
            }
            12 => {
                let (at, other) = (place(tokens, rng, is_op)?, self.any(rng));
                tokens[at].clone_from(&other[place(other, rng, is_op)?]);
            }
            13 | 14 => {
                let (at, other) = (place(tokens, rng, is_value)?, place(tokens, rng, is_value)?);
                tokens[at] = if rng.u8(..4) == 0 { "_".into() } else { tokens[other].clone() };
            }
            // An item of a list goes or doubles, which changes ranks and counts.
            15..=17 => {
                let at = place(tokens, rng, |token| is_integer(token) || is_value(token))?;
                let end = at + 1 + usize::from(tokens.get(at + 1)? == ",");
                if rng.bool() {
                    tokens.drain(at..end);
                } else {
                    tokens.splice(at..at, [tokens[at].clone(), ",".into()]);
                }
                fill_constants(tokens);
            }
            18 => {
                let at = place(tokens, rng, |token| token == "\"\"")?;
                *tokens.get_mut(at + 1)? = one_of(OPSETS, rng);
            }
            _ => {
                let (at, other) = (place(tokens, rng, |_| true)?, place(tokens, rng, |_| true)?);
                tokens[at] = if rng.bool() { String::new() } else { tokens[other].clone() };
            }
        }
        Some(())
    }
}

fn one_of(words: &str, rng: &mut Rng) -> String {
    rng.choice(words.split_whitespace().collect::<Vec<_>>()).unwrap().to_owned()
}

/// Any token after `rail 1` that `is_wanted` accepts.
fn place(tokens: &[String], rng: &mut Rng, is_wanted: impl Fn(&str) -> bool) -> Option<usize> {
    rng.choice((2..tokens.len()).filter(|&at| is_wanted(&tokens[at])).collect::<Vec<_>>())
}

fn dim_places(tokens: &[String], is_dtype: impl Fn(&str) -> bool) -> Vec<usize> {
    let starts = (0..tokens.len()).filter(|&at| is_dtype(&tokens[at]));
    let dims = |at| (at + 2..tokens.len()).take_while(|&at| tokens[at] != "]").step_by(2);
    starts.flat_map(dims).collect()
}

/// Cuts down constants to their first element, which fills any shape, if they no longer fit theirs.
fn fill_constants(tokens: &mut Vec<String>) {
    let mut at = 0;
    while at + 4 < tokens.len() {
        if tokens[at] == "const"
            && let Some(start) = (at..tokens.len() - 3).find(|&at| tokens[at..at + 2] == ["=", "["])
            && let Some(end) = (start + 3..tokens.len()).find(|&at| tokens[at] == "]")
            && text::parse(&format!("rail 1 graph () -> () {{ {} }}", tokens[at..=end].join(" ")))
                .is_err()
        {
            tokens.drain(start + 3..end);
        }
        at += 1;
    }
}

fn damage(bytes: &mut Vec<u8>, rng: &mut Rng) {
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..bytes.len());
        match rng.u8(..8) {
            0 => bytes.truncate(at + 1),
            1 => drop(bytes.splice(at..at, *b"99999999999999999")),
            2 | 3 => bytes[at] = *rng.choice(b"\0\x01\x7f\x80\xff,\n-").unwrap(),
            _ => bytes[at] ^= 1 << rng.u8(..8),
        }
    }
}

/// The module after a trip through its binary format, in which `edit` may change the bytes.
fn through_file(module: &Module, edit: impl FnOnce(&mut Vec<u8>)) -> Option<Module> {
    let is_onnx = Format::native_to(module) == Format::Onnx;
    let mut bytes = if is_onnx { onnx::to_bytes(module) } else { tflite::to_bytes(module) }.ok()?;
    edit(&mut bytes);
    if is_onnx { onnx::from_bytes(bytes.into()) } else { tflite::from_bytes(bytes.into()) }.ok()
}

fn is_small(module: &Module) -> bool {
    let sizes = module.graphs().into_iter().flat_map(|graph| graph.values()).filter_map(|value| {
        let dims = value.shape()?.iter().map(|dim| dim.as_usize().unwrap_or(4));
        Some(dims.fold(1, usize::saturating_mul))
    });
    // A loop may run for as long as it likes.
    let mut nodes = module.graphs().into_iter().flat_map(|graph| graph.nodes());
    sizes.max() <= Some(MOST_ELEMENTS_RUN)
        && nodes.all(|node| !matches!(node.op_name().name.as_str(), "Loop" | "WHILE"))
}

/// Takes a module through every stage, and says whether it was valid.
fn exercise(mut module: Module, rng: &mut Rng) -> bool {
    let report = verify(&mut module);
    report.render("model", false);
    text::print_inferred(&module);
    text::print(&module);
    through_file(&module, |_| ());
    if report.errors().count() > 0 {
        return false;
    }
    if is_small(&module) {
        compare(&module, &module, &compare::Options::default()).ok();
    }
    let upgrades = rng.u8(..4) == 0 && Format::native_to(&module) == Format::Onnx;
    let mut options = compile::Options { opset: upgrades.then_some(23), ..Default::default() };
    options.rewriting.verify_each_pass = false;
    if optimize(&mut module, &options, None).is_err() {
        return true;
    }
    options.tiling = (rng.u8(..4) == 0).then(tile::Options::default);
    options.plan.target = plan::Target::default_for(&module);
    if let Ok(compiled) = compile(&mut module, &options, None) {
        render::plan_json::write(&module, &compiled.plan, &mut io::sink()).unwrap();
        render::c_header::write(&module, &compiled.plan, &mut io::sink()).unwrap();
    }
    through_file(&module, |_| ());
    true
}

/// Exercises the model, then its damaged binary file. Says whether the model was valid.
fn try_text(source: &str, rng: &mut Rng) -> bool {
    let Ok(module) = text::parse(source) else { return false };
    if let Some(damaged) = through_file(&module, |bytes| damage(bytes, rng)) {
        exercise(damaged, rng);
    }
    exercise(module, rng)
}

fn count() -> u64 {
    env::var("MUTATIONS").map_or(500, |count| count.parse().unwrap())
}

#[test]
fn no_mutated_model_panics() {
    let valid = on_small_stack(|| {
        let corpus = Corpus::of_repository();
        let is_valid = |&seed: &u64| {
            let mut rng = Rng::with_seed(seed);
            let source = corpus.mutant(&mut rng);
            panic::catch_unwind(panic::AssertUnwindSafe(|| try_text(&source, &mut rng)))
                .unwrap_or_else(|_| panic!("seed {seed}: {source}"))
        };
        (0..count()).filter(is_valid).count() as u64
    });
    assert!(valid > count() / 10, "only {valid} mutants reach the passes");
}

fn try_table(rng: &mut Rng) -> bool {
    let mut text = String::from("id,lower,upper,size,alignment,offset,gaps\n");
    for id in 0..rng.usize(1..6) {
        let cells = ["0 1", "4 5 9", "8 24 64", "1 4 16", "_ _ _ 0 64", "_ _ 2-3"];
        let cells = cells.map(|usual| one_of(if rng.u8(..12) == 0 { NUMBERS } else { usual }, rng));
        text += &format!("{id},{}\n", cells.join(",").replace('_', ""));
    }
    let mut bytes = text.into_bytes();
    if rng.bool() {
        damage(&mut bytes, rng);
    }
    let Ok(table) = BufferTable::parse(&bytes) else { return false };
    let Ok(packing) = pack::pack(&table.buffers, &pack::Options::default()) else { return false };
    table.write(&packing.offsets, &mut io::sink()).unwrap();
    true
}

#[test]
fn no_mutated_table_panics() {
    let packed = (0..count()).filter(|&seed| try_table(&mut Rng::with_seed(seed))).count() as u64;
    assert!(packed > count() / 10, "only {packed} mutants reach the packer");
}
