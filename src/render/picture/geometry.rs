//! The size of each box, and its place in its frame.

use itertools::Itertools;

use super::family::Family;
use super::layout::{Layout, Vertex, lay_out};
use super::markup::{shortened, small_width, title_width};
use super::scene::{Frame, Item, Subject};

/// The height of a node's coloured band, and of a value's box.
pub(super) const HEAD: i64 = 22;
pub(super) const LINE: i64 = 13;
pub(super) const PADDING: i64 = 8;
/// The room between a frame's border and its boxes.
pub(super) const MARGIN: i64 = 16;
/// How far a type stands from its line.
pub(super) const LABEL_OFFSET: i64 = 6;

pub(super) struct PlacedFrame<'s> {
    pub title: String,
    pub items: Vec<SizedItem<'s>>,
    pub layout: Layout,
}

pub(super) struct SizedItem<'s> {
    pub item: &'s Item<'s>,
    pub width: i64,
    pub height: i64,
    /// Where the text ends and any bodies begin.
    pub text_height: i64,
    pub bodies: Vec<PlacedFrame<'s>>,
}

impl<'s> PlacedFrame<'s> {
    pub fn new(frame: &'s Frame) -> Self {
        let items = frame.items.iter().map(SizedItem::new).collect_vec();
        let layout = lay_out(&items.iter().map(SizedItem::vertex).collect_vec(), &frame.links);
        Self { title: shortened(&frame.title, 64).into(), items, layout }
    }

    /// The width and height, with the border and the title.
    pub fn size(&self) -> (i64, i64) {
        let width = self.layout.width.max(small_width(&self.title));
        (width + 2 * MARGIN, self.layout.height + 2 * MARGIN + LINE)
    }
}

/// The width and height of frames side by side, with padding around each.
pub(super) fn size_of_row(frames: &[PlacedFrame]) -> (i64, i64) {
    let add = |(width, height): (i64, i64), (own_width, own_height): (i64, i64)| {
        (width + own_width + PADDING, height.max(own_height + PADDING))
    };
    frames.iter().map(PlacedFrame::size).fold((PADDING, 0), add)
}

impl<'s> SizedItem<'s> {
    fn new(item: &'s Item) -> Self {
        let card = &item.card;
        let bodies = item.bodies.iter().map(PlacedFrame::new).collect_vec();
        if let Subject::Value(..) = item.subject {
            let width = small_width(&card.title) + 3 * PADDING;
            return Self { item, width, height: HEAD, text_height: HEAD, bodies };
        }
        let rows =
            card.rows.iter().map(|(key, text)| small_width(key) + PADDING + small_width(text));
        let lines = card.complaint.iter().chain([&card.name]).map(|line| small_width(line));
        let widths = rows.chain(lines).collect_vec();
        let text_height = HEAD + widths.len() as i64 * LINE + 6;
        let text_width = widths.into_iter().fold(title_width(&card.title).max(56), i64::max);
        let (bodies_width, bodies_height) = size_of_row(&bodies);
        let width = (text_width + 2 * PADDING).max(bodies_width);
        Self { item, width, height: text_height + bodies_height, text_height, bodies }
    }

    /// The box together with the type under it.
    fn vertex(&self) -> Vertex {
        let (half, label) = (self.width - self.width / 2, &self.item.card.label);
        Vertex {
            left: half,
            right: half.max(LABEL_OFFSET + small_width(label)),
            height: self.height + if label.is_empty() { 0 } else { LINE + 2 },
            // Data runs straight past the nodes that work out its shape.
            weight: if self.item.card.family == Family::Shape { -1 } else { 16 },
        }
    }
}
