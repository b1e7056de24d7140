//! A graph in Graphviz's language.

use std::io::{self, Write};

use itertools::Itertools;

use super::Picture;
use super::scene::{Frame, Item, Subject};
use crate::diag::Severity;
use crate::render::table::visible;

impl Picture<'_> {
    /// Writes the same boxes and links as DOT, for Graphviz to lay out.
    pub fn write_dot(&self, output: &mut dyn Write) -> io::Result<()> {
        writeln!(output, "digraph {{")?;
        writeln!(output, "  graph [fontname=monospace, fontsize=10, labeljust=l, style=rounded]")?;
        writeln!(output, "  node [fontname=monospace, fontsize=10, shape=box, style=rounded]")?;
        writeln!(output, "  edge [fontname=monospace, fontsize=9]")?;
        match &self.frames[..] {
            [only] => contents(output, only, "  ")?,
            frames => frames.iter().try_for_each(|frame| cluster(output, frame, "  "))?,
        }
        writeln!(output, "}}")
    }
}

/// Graphviz reads both escapes and entities in a quoted label.
fn escaped(text: &str) -> String {
    visible(text).replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;")
}

fn cluster(output: &mut dyn Write, frame: &Frame, indent: &str) -> io::Result<()> {
    let Some(first) = frame.items.first() else { return Ok(()) };
    writeln!(output, "{indent}subgraph cluster_{} {{", first.number)?;
    writeln!(output, "{indent}  label=\"{}\"", escaped(&frame.title))?;
    contents(output, frame, &format!("{indent}  "))?;
    writeln!(output, "{indent}}}")
}

fn contents(output: &mut dyn Write, frame: &Frame, indent: &str) -> io::Result<()> {
    for item in &frame.items {
        writeln!(output, "{indent}n{} [{}]", item.number, attributes(item))?;
        for body in &item.bodies {
            cluster(output, body, indent)?;
            if let Some(first) = body.items.first() {
                writeln!(output, "{indent}n{} -> n{} [style=dotted]", item.number, first.number)?;
            }
        }
    }
    frame.links.iter().try_for_each(|&(from, to)| {
        let (from, to) = (&frame.items[from], &frame.items[to]);
        let label = escaped(&from.card.label);
        writeln!(output, "{indent}n{} -> n{} [label=\" {label}\"]", from.number, to.number)
    })
}

fn attributes(item: &Item) -> String {
    let card = &item.card;
    let (colour, pen) = match item.severity {
        Some(Severity::Error) => ("red", 3),
        Some(_) => ("orange", 3),
        None => (card.family.colour(), 1),
    };
    let (label, shape) = match item.subject {
        Subject::Value(..) => (escaped(&card.title), "oval"),
        Subject::Node(_) => {
            let rows = card.rows.iter().map(|(key, text)| format!("{key} {text}"));
            let lines = [card.title.clone(), card.name.clone()].into_iter().chain(rows);
            let lines = lines.chain(card.complaint.iter().cloned());
            (lines.map(|line| escaped(&line) + r"\l").join(""), "box")
        }
    };
    let tooltip = escaped(&item.subject.full_name());
    format!(
        "label=\"{label}\", tooltip=\"{tooltip}\", shape={shape}, color=\"{colour}\", penwidth={pen}"
    )
}
