//! A graph as SVG.

use std::io::{self, Write};

use super::Picture;
use super::geometry::{
    HEAD, LABEL_OFFSET, LINE, MARGIN, PADDING, PlacedFrame, SizedItem, size_of_row,
};
use super::layout::{Point, Stroke};
use super::markup::Escaped;
use super::scene::Subject;
use crate::diag::Severity;

pub(super) const STYLE: &str = include_str!("picture.css");
const ARROW: i64 = 6;

/// Opens an SVG file. It brings its own background, so it can be read on a page of any colour.
pub(super) fn open_file(output: &mut dyn Write, (width, height): (i64, i64)) -> io::Result<()> {
    writeln!(
        output,
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">
<style>
{STYLE}</style>
<rect class="paper" width="{width}" height="{height}" rx="8"/>"#
    )
}

impl Picture<'_> {
    /// Writes a layered drawing.
    pub fn write_svg(&self, output: &mut dyn Write) -> io::Result<()> {
        let drawing = Drawing::new(self);
        open_file(output, drawing.size())?;
        drawing.write(output)?;
        writeln!(output, "</svg>")
    }
}

pub(super) struct Drawing<'s>(Vec<PlacedFrame<'s>>);

impl<'s> Drawing<'s> {
    pub fn new(picture: &'s Picture) -> Self {
        Self(picture.frames.iter().map(PlacedFrame::new).collect())
    }

    pub fn size(&self) -> (i64, i64) {
        match &self.0[..] {
            [only] => (only.layout.width + 2 * MARGIN, only.layout.height + 2 * MARGIN),
            frames => (size_of_row(frames).0, size_of_row(frames).1 + PADDING),
        }
    }

    /// Writes one flat list of elements, each after those that lie under it.
    pub fn write(&self, output: &mut dyn Write) -> io::Result<()> {
        match &self.0[..] {
            [only] => contents(output, only, Point { x: MARGIN, y: MARGIN }),
            frames => row(output, frames, Point { x: 0, y: PADDING }),
        }
    }
}

fn row(
    output: &mut dyn Write,
    frames: &[PlacedFrame],
    Point { mut x, y }: Point,
) -> io::Result<()> {
    for frame in frames {
        let ((width, height), title) = (frame.size(), Escaped(&frame.title));
        x += PADDING;
        writeln!(
            output,
            r#"<g class="frame" transform="translate({x} {y})"><rect width="{width}" height="{height}" rx="5"/><text x="{PADDING}" y="{MARGIN}">{title}</text></g>"#
        )?;
        let left = x + (width - frame.layout.width) / 2;
        contents(output, frame, Point { x: left, y: y + MARGIN + LINE })?;
        x += width;
    }
    Ok(())
}

fn contents(output: &mut dyn Write, frame: &PlacedFrame, origin: Point) -> io::Result<()> {
    let wires = Wires { frame, origin };
    (0..frame.items.len()).try_for_each(|position| wires.write(output, position))?;
    frame.layout.unrouted.iter().try_for_each(|&link| wires.write_unrouted(output, link))?;
    for (sized, top) in frame.items.iter().zip(&frame.layout.tops) {
        let corner = Point { x: origin.x + top.x - sized.width / 2, y: origin.y + top.y };
        card(output, sized, corner)?;
        row(output, &sized.bodies, Point { y: corner.y + sized.text_height, ..corner })?;
    }
    Ok(())
}

fn card(output: &mut dyn Write, sized: &SizedItem, Point { x, y }: Point) -> io::Result<()> {
    let SizedItem { item, width, height, .. } = *sized;
    let (number, card) = (item.number, &item.card);
    let kind = match item.subject {
        Subject::Node(_) => "node",
        Subject::Value(_, role) => role.name(),
    };
    let mark = match item.severity {
        Some(Severity::Error) => " error",
        Some(_) => " warning",
        None => "",
    };
    write!(
        output,
        r#"<g class="card {kind}{mark}" data-card="{number}" transform="translate({x} {y})" color="{}"><title>{}</title>"#,
        card.family.colour(),
        Escaped(&item.subject.full_name())
    )?;
    if let Subject::Node(_) = item.subject {
        node_face(output, sized)?;
    } else {
        let (radius, middle, title) = (HEAD / 2, width / 2, Escaped(&card.title));
        write!(
            output,
            r#"<rect width="{width}" height="{height}" rx="{radius}"/><text class="port" x="{middle}" y="14.5">{title}</text>"#
        )?;
    }
    if !card.label.is_empty() {
        let (x, y, label) = (width / 2 + LABEL_OFFSET, height + LINE, Escaped(&card.label));
        write!(output, r#"<text class="type" x="{x}" y="{y}">{label}</text>"#)?;
    }
    writeln!(output, "</g>")
}

fn node_face(output: &mut dyn Write, sized: &SizedItem) -> io::Result<()> {
    let (width, height, card) = (sized.width, sized.height, &sized.item.card);
    write!(
        output,
        r#"<rect width="{width}" height="{height}" rx="5"/><path class="head" d="M0 {HEAD}V5q0-5 5-5H{}q5 0 5 5V{HEAD}z"/><text class="op" x="{PADDING}" y="15">{}</text>"#,
        width - 5,
        Escaped(&card.title)
    )?;
    let mut line = |class: &str, x: i64, row: usize, text: &str| {
        let y = HEAD + LINE * (row as i64 + 1);
        write!(output, r#"<text class="{class}" x="{x}" y="{y}">{}</text>"#, Escaped(text))
    };
    line("name", PADDING, 0, &card.name)?;
    for (row, (key, text)) in (1..).zip(&card.rows) {
        line("key", PADDING, row, key)?;
        line("figure", width - PADDING, row, text)?;
    }
    let mut complaint = (1 + card.rows.len()..).zip(&card.complaint);
    complaint.try_for_each(|(row, text)| line("complaint", PADDING, row, text))
}

struct Wires<'a> {
    frame: &'a PlacedFrame<'a>,
    origin: Point,
}

impl Wires<'_> {
    fn moved(&self, point: Point) -> Point {
        Point { x: self.origin.x + point.x, y: self.origin.y + point.y }
    }

    fn exit(&self, position: usize) -> Point {
        let top = self.moved(self.frame.layout.tops[position]);
        Point { y: top.y + self.frame.items[position].height, ..top }
    }

    /// A line enters a box on the side that it comes from, so that several arrive apart.
    fn entry(&self, reader: usize, from: Point) -> Point {
        let top = self.moved(self.frame.layout.tops[reader]);
        let (distance, room) = (from.x - top.x, self.frame.items[reader].width / 2 - PADDING);
        Point { x: top.x + room * distance / (distance.abs() + 2 * room).max(1), ..top }
    }

    /// All the lines that leave one box.
    fn write(&self, output: &mut dyn Write, position: usize) -> io::Result<()> {
        let strokes = &self.frame.layout.strokes[position];
        if strokes.is_empty() {
            return Ok(());
        }
        let number = self.frame.items[position].item.number;
        write!(output, r#"<path class="wire" data-from="{number}" d=""#)?;
        for &Stroke { start, bend, end, reader } in strokes {
            let start = start.map_or(self.exit(position), |start| self.moved(start));
            let bend = self.moved(bend);
            write!(output, "M{} {}V{}", start.x, start.y, bend.y)?;
            match reader {
                Some(reader) => arrow(output, bend, self.entry(reader, bend))?,
                None => curve(output, bend, self.moved(end))?,
            }
        }
        writeln!(output, r#""/>"#)
    }

    fn write_unrouted(&self, output: &mut dyn Write, (from, to): (usize, usize)) -> io::Result<()> {
        const SWING: i64 = 160;
        let (start, number) = (self.exit(from), self.frame.items[from].item.number);
        let (Point { x, y }, Point { x: end_x, y: end_y }) = (start, self.entry(to, start));
        writeln!(
            output,
            r#"<path class="wire unrouted" data-from="{number}" d="M{x} {y}c-{SWING} 60 {} {} {} {}"/>"#,
            end_x - x - SWING,
            end_y - y - 60,
            end_x - x,
            end_y - y
        )
    }
}

fn curve(output: &mut dyn Write, from: Point, Point { x, y }: Point) -> io::Result<()> {
    let middle = (from.y + y) / 2;
    match from.x == x {
        true => write!(output, "V{y}"),
        false => write!(output, "C{} {middle} {x} {middle} {x} {y}", from.x),
    }
}

fn arrow(output: &mut dyn Write, from: Point, tip: Point) -> io::Result<()> {
    curve(output, from, Point { y: tip.y - ARROW, ..tip })?;
    write!(output, "v5m-3-4l3 4 3-4")
}
