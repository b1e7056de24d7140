//! One self-contained page: facts on the left, drawings in the middle, the selection on the right.

use std::io::{self, Write};

use super::markup::Escaped;
use super::memory_map::MemoryMap;
use super::svg::{Drawing, STYLE};
use super::{Picture, details};
use crate::ir::NodeId;
use crate::render::Summary;
use crate::render::table::Table;

const PAGE_STYLE: &str = include_str!("page.css");
const SCRIPT: &str = concat!(include_str!("viewport.js"), include_str!("page.js"));

#[derive(Default)]
pub(super) struct Page<'a> {
    pub title: &'a str,
    pub sections: Vec<Section>,
    /// Each drawing under the name of its tab. The map and the sections link to the first.
    pub pictures: Vec<(&'static str, &'a Picture<'a>)>,
    pub notes: Vec<String>,
    pub map: Option<MemoryMap<'a>>,
}

/// A table whose first rows may each lead to a box.
pub(super) struct Section {
    pub table: Table,
    pub targets: Vec<Option<usize>>,
}

impl From<Table> for Section {
    fn from(table: Table) -> Self {
        Self { table, targets: Vec::new() }
    }
}

impl Picture<'_> {
    /// Writes one page that needs no other file, with pan, zoom, search and a panel for the
    /// selected node.
    pub fn write_html(&self, title: &str, output: &mut dyn Write) -> io::Result<()> {
        let tables = Summary::of(self.module).tables().into_iter().map(Section::from);
        let sections = [self.fault_section()].into_iter().chain(tables).collect();
        Page { title, sections, pictures: vec![("Graph", self)], ..Page::default() }.write(output)
    }

    fn fault_section(&self) -> Section {
        let faults = &self.report.diagnostics;
        let rows = faults.iter().map(|fault| [fault.code.id().into(), fault.message.clone()]);
        let nodes = faults.iter().map(|fault| fault.node_index.map(NodeId::from_index));
        Section {
            table: Table::new(["fault", ""], rows),
            targets: nodes.map(|node| self.number_of_node(self.module.node(node?))).collect(),
        }
    }
}

impl Page<'_> {
    pub fn write(&self, output: &mut dyn Write) -> io::Result<()> {
        let title = Escaped(self.title);
        writeln!(
            output,
            r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>{title}</title>
<style>
{STYLE}{PAGE_STYLE}</style>
<nav id="facts"><h1>{title}</h1>"#
        )?;
        self.notes.iter().try_for_each(|note| writeln!(output, "<p>{}</p>", Escaped(note)))?;
        self.sections.iter().try_for_each(|section| section.write(output))?;
        writeln!(output, "</nav>\n<main>")?;
        if !self.pictures.is_empty() {
            output.write_all(include_bytes!("toolbar.html"))?;
        }
        self.pictures.iter().try_for_each(|(tab, picture)| write_view(output, tab, picture))?;
        if let Some(map) = &self.map {
            map.write_element(output, self.pictures.first().map(|(_, picture)| *picture))?;
        }
        writeln!(output, "</main>")?;
        if !self.pictures.is_empty() {
            writeln!(output, "<script>\n{SCRIPT}</script>")?;
        }
        Ok(())
    }
}

fn write_view(output: &mut dyn Write, tab: &str, picture: &Picture) -> io::Result<()> {
    let drawing = Drawing::new(picture);
    let (width, height) = drawing.size();
    writeln!(
        output,
        r#"<section class="view" data-tab="{tab}" hidden><svg data-width="{width}" data-height="{height}"><g>"#
    )?;
    drawing.write(output)?;
    write!(output, r#"</g></svg><aside hidden></aside><script type="application/json">"#)?;
    details::write(picture, output)?;
    writeln!(output, "</script></section>")
}

impl Section {
    fn write(&self, output: &mut dyn Write) -> io::Result<()> {
        const MOST_ROWS: usize = 300;
        let Self { table, targets } = self;
        if table.rows.is_empty() {
            return Ok(());
        }
        let class = |column| if table.holds_numbers(column) { r#" class="number""# } else { "" };
        let classes: Vec<&str> = (0..table.head.len()).map(class).collect();
        write!(output, "<table><tr>")?;
        for (title, class) in table.head.iter().zip(&classes) {
            write!(output, "<th{class}>{title}")?;
        }
        for (index, row) in table.rows.iter().take(MOST_ROWS).enumerate() {
            match targets.get(index).copied().flatten() {
                Some(number) => write!(output, "\n<tr data-card=\"{number}\">")?,
                None => write!(output, "\n<tr>")?,
            }
            for (cell, class) in row.iter().zip(&classes) {
                write!(output, "<td{class}>{}", Escaped(cell))?;
            }
        }
        if table.rows.len() > MOST_ROWS {
            write!(output, "\n<tr><td>and {} more", table.rows.len() - MOST_ROWS)?;
        }
        writeln!(output, "</table>")
    }
}
