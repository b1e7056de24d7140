//! Faults as a user reads them.

use std::ops::Range;

use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use serde::{Serialize, Serializer};
use unicode_width::UnicodeWidthChar;

use super::{Code, Position, Severity};

/// One fault, tied to its place in a model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{}", self.render("model", false))]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether the model can still be used.
    pub severity: Severity,
    /// The kind of fault.
    pub code: Code,
    /// What is wrong, with both sides of the conflict.
    pub message: String,
    /// The faulty node's first result, then the operands at fault.
    pub values: Vec<String>,
    /// The faulty node, by its name or else that of its first result.
    pub node: Option<String>,
    /// The bodies that hold the node, from the innermost out.
    pub within: Vec<String>,
    /// Where the fault is, in a model that was read from text.
    pub position: Option<Position>,
    /// Where the two sides came from.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub(crate) excerpt: Excerpt,
    /// The index of the faulty node's id, by which a picture marks it.
    #[serde(skip)]
    pub(crate) node_index: Option<usize>,
}

/// The faulty node as a line of text, and the parts of it to underline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Excerpt {
    pub text: String,
    pub marks: Vec<Range<usize>>,
}

impl Excerpt {
    fn underline(&self) -> String {
        let mark = |(at, letter): (usize, char)| {
            let is_marked = self.marks.iter().any(|mark| mark.contains(&at));
            if is_marked { "^" } else { " " }.repeat(letter.width().unwrap_or(0))
        };
        self.text.char_indices().map(mark).collect::<String>().trim_end().to_owned()
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id())
    }
}

impl Diagnostic {
    pub(crate) fn new(code: Code, message: String) -> Self {
        Self {
            severity: code.severity(),
            code,
            message,
            values: Vec::new(),
            node: None,
            within: Vec::new(),
            position: None,
            notes: Vec::new(),
            excerpt: Excerpt::default(),
            node_index: None,
        }
    }

    /// The diagnostic as a compiler prints it. `file` names the model.
    pub fn render(&self, file: &str, coloured: bool) -> String {
        let style =
            |colour: AnsiColor| if coloured { colour.on_default().bold() } else { Style::new() };
        let (word, alert) = match self.severity {
            Severity::Error => ("error", style(AnsiColor::BrightRed)),
            Severity::Warning => ("warning", style(AnsiColor::Yellow)),
        };
        let margin = style(AnsiColor::BrightBlue);
        let mut lines = vec![
            format!("{alert}{word}[{}]{alert:#}: {}", self.code, self.message),
            format!("  {margin}-->{margin:#} {}", self.place(file)),
        ];
        if !self.excerpt.text.is_empty() {
            lines.push(format!("   {margin}|\n   |{margin:#}  {}", self.excerpt.text));
        }
        if !self.excerpt.marks.is_empty() {
            lines.push(format!(
                "   {margin}|{margin:#}  {alert}{}{alert:#}",
                self.excerpt.underline()
            ));
        }
        lines.extend(self.notes.iter().map(|note| format!("   {margin}={margin:#} note: {note}")));
        lines.join("\n")
    }

    fn place(&self, file: &str) -> String {
        let file = match self.position {
            Some(Position { line, column }) => format!("{file}:{line}:{column}"),
            None => file.to_owned(),
        };
        let node = self.node.iter().map(|node| format!("node {node:?}"));
        [file]
            .into_iter()
            .chain(node)
            .chain(self.within.iter().map(|body| format!("in {body}")))
            .join(", ")
    }
}

/// Every fault of a model, in the order of its nodes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{}", self.render("model", false))]
pub struct Report {
    /// The faults.
    pub diagnostics: Vec<Diagnostic>,
}

impl Report {
    /// The faults that keep the model from running.
    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// Whether the model is invalid.
    pub fn has_errors(&self) -> bool {
        self.errors().next().is_some()
    }

    /// The report as an error if the model is invalid, and otherwise as its warnings.
    pub fn into_result(self) -> Result<Self, Self> {
        if self.has_errors() { Err(self) } else { Ok(self) }
    }

    /// Each diagnostic as a compiler prints it, followed by a blank line. `file` names the model.
    pub fn render(&self, file: &str, coloured: bool) -> String {
        self.diagnostics
            .iter()
            .map(|diagnostic| diagnostic.render(file, coloured) + "\n\n")
            .collect()
    }
}
