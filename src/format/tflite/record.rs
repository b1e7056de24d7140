//! Reading the fields of a decoded table, where an absent one is zero or empty.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use crate::attribute::Attributes;
use crate::dialect::tflite::schema::CUSTOM;

pub(super) trait Record {
    fn int(&self, name: &str) -> i64;
    fn ints(&self, name: &str) -> &[i64];
    fn text(&self, name: &str) -> &str;
    fn records(&self, name: &str) -> &[Attributes];
    fn without(&self, names: &[&str]) -> Attributes;
}

impl Record for Attributes {
    fn int(&self, name: &str) -> i64 {
        self.read(name).unwrap_or(0)
    }

    fn ints(&self, name: &str) -> &[i64] {
        self.read(name).unwrap_or_default()
    }

    fn text(&self, name: &str) -> &str {
        self.read(name).unwrap_or_default()
    }

    fn records(&self, name: &str) -> &[Attributes] {
        self.read(name).unwrap_or_default()
    }

    fn without(&self, names: &[&str]) -> Attributes {
        let kept = self.iter().filter(|(name, _)| !names.contains(name));
        kept.map(|(name, value)| (name, value.clone())).collect()
    }
}

/// What an entry among the operator codes stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct OperatorCode<'a> {
    pub builtin: i64,
    pub custom: &'a str,
    pub version: i64,
}

impl<'a> OperatorCode<'a> {
    pub fn of(record: &'a Attributes) -> Self {
        // Old files have only the narrow field, and Circle's own codes are negative.
        let builtin = match record.int("deprecated_builtin_code") {
            narrow @ ..0 => narrow,
            narrow => narrow.max(record.int("builtin_code")),
        };
        let custom = if builtin == CUSTOM { record.text("custom_code") } else { "" };
        Self { builtin, custom, version: record.read("version").unwrap_or(1) }
    }

    pub fn to_record(self) -> Attributes {
        let record = Attributes::new()
            .with("deprecated_builtin_code", self.builtin.min(i8::MAX.into()))
            .with("builtin_code", self.builtin)
            .with("version", self.version);
        if self.builtin == CUSTOM { record.with("custom_code", self.custom) } else { record }
    }
}

/// A hash of all that a memory plan depends on: each tensor's size, and who reads and writes it.
pub(super) fn fingerprint(model: &Attributes) -> i64 {
    let mut hasher = FxHasher::default();
    let codes = model.records("operator_codes");
    for subgraph in model.records("subgraphs") {
        (subgraph.ints("inputs"), subgraph.ints("outputs")).hash(&mut hasher);
        for tensor in subgraph.records("tensors") {
            (tensor.int("type"), tensor.ints("shape")).hash(&mut hasher);
        }
        for operator in subgraph.records("operators") {
            let code = codes.get(operator.int("opcode_index") as usize).map(OperatorCode::of);
            (code, operator.ints("inputs"), operator.ints("outputs")).hash(&mut hasher);
        }
    }
    hasher.finish() as i64
}
