//! A plan as a chart: time across, address up, and a rectangle for each buffer.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::ops::Range;

use itertools::Itertools;

use super::Picture;
use super::card::type_text;
use super::family::Family;
use super::markup::{Escaped, shortened, small_width};
use super::svg::open_file;
use crate::ir::Module;
use crate::plan::{Buffer, Plan, Sharing};
use crate::render::table::grouped;

const SIZE: (i64, i64) = (960, 320);
/// The edges of the chart within the picture.
const LEFT: f64 = 68.0;
const RIGHT: f64 = 944.0;
const TOP: f64 = 48.0;
const BOTTOM: f64 = 284.0;
/// More could not be told apart. Those that take the most room in the chart are drawn.
const MOST_BUFFERS: usize = 2500;

/// Writes the memory map of `plan` as an SVG file.
pub fn write_memory_map(module: &Module, plan: &Plan, output: &mut dyn Write) -> io::Result<()> {
    open_file(output, SIZE)?;
    MemoryMap::new(module, plan).write(output, None)?;
    writeln!(output, "</svg>")
}

pub(super) struct MemoryMap<'a> {
    module: &'a Module,
    plan: &'a Plan,
    step_count: usize,
    bytes: u64,
}

impl<'a> MemoryMap<'a> {
    pub fn new(module: &'a Module, plan: &'a Plan) -> Self {
        let last_steps = plan.buffers.iter().map(|buffer| buffer.last_step);
        let step_count = last_steps.fold(plan.steps.len(), usize::max) + 1;
        Self { module, plan, step_count, bytes: plan.arena_bytes().max(1) }
    }

    /// Writes the map into a page, where its buffers lead to the boxes of `picture`.
    pub fn write_element(
        &self,
        output: &mut dyn Write,
        picture: Option<&Picture>,
    ) -> io::Result<()> {
        writeln!(output, r#"<svg id="map" viewBox="0 0 {} {}">"#, SIZE.0, SIZE.1)?;
        self.write(output, picture)?;
        writeln!(output, "</svg>")
    }

    fn write(&self, output: &mut dyn Write, picture: Option<&Picture>) -> io::Result<()> {
        self.axes(output)?;
        for buffer in self.drawn_buffers() {
            self.buffer(output, buffer, picture)?;
        }
        for scratch in self.plan.scratch.iter().take(MOST_BUFFERS) {
            let (step, start) =
                (scratch.step as f64, self.plan.pool_start(scratch.pool) + scratch.offset);
            let area = self.area(step..step + 1.0, start..start + scratch.bytes);
            let title = format!("scratch: {} bytes", grouped(scratch.bytes));
            writeln!(output, r#"<rect class="scratch" {area}><title>{title}</title></rect>"#)?;
        }
        self.marks(output)
    }

    fn x(&self, step: f64) -> f64 {
        LEFT + (RIGHT - LEFT) * step / self.step_count as f64
    }

    fn y(&self, address: u64) -> f64 {
        BOTTOM - (BOTTOM - TOP) * address as f64 / self.bytes as f64
    }

    fn area(&self, steps: Range<f64>, addresses: Range<u64>) -> Area {
        let (x, y) = (self.x(steps.start), self.y(addresses.end));
        Area { x, y, width: self.x(steps.end) - x, height: self.y(addresses.start) - y }
    }

    fn drawn_buffers(&self) -> Vec<&'a Buffer> {
        let mut drawn = self.plan.buffers.iter().enumerate().collect_vec();
        drawn.retain(|(_, buffer)| buffer.bytes > 0);
        if drawn.len() > MOST_BUFFERS {
            // Equal ones are taken from all over the chart.
            let stride = drawn.len().div_ceil(MOST_BUFFERS);
            drawn.select_nth_unstable_by_key(MOST_BUFFERS, |&(index, buffer)| {
                let steps = (buffer.last_step - buffer.first_step + 1) as u64;
                (Reverse(buffer.bytes.saturating_mul(steps)), index % stride, index)
            });
            drawn.truncate(MOST_BUFFERS);
            drawn.sort_unstable_by_key(|&(index, _)| index);
        }
        drawn.into_iter().map(|(_, buffer)| buffer).collect()
    }

    fn buffer(
        &self,
        output: &mut dyn Write,
        buffer: &Buffer,
        picture: Option<&Picture>,
    ) -> io::Result<()> {
        let value = self.module.value(buffer.value);
        let start = self.plan.pool_start(buffer.pool) + buffer.offset;
        let shared = match buffer.sharing {
            Some(Sharing::Views(other)) => Some(("a view of", other)),
            Some(Sharing::Overwrites(other)) => Some(("in place of", other)),
            None => buffer.inside.map(|other| ("inside", other)),
        };
        // A result and the operand whose bytes it takes each get half of that step.
        let birth = buffer.first_step as f64 + if buffer.sharing.is_some() { 0.5 } else { 0.0 };
        let area = self.area(birth..buffer.last_step as f64 + 1.0, start..start + buffer.bytes);
        let colour = value.node().map_or(Family::Port, Family::of).colour();
        write!(output, r#"<g class="buffer" color="{colour}""#)?;
        if let Some(number) = picture.and_then(|picture| picture.number_of_source(value)) {
            write!(output, r#" data-card="{number}""#)?;
        }
        let (name, ty) = (Escaped(value.name()), type_text(value));
        write!(
            output,
            "><title>{name}: {}\n{} bytes at {}, steps {} to {}",
            Escaped(&ty),
            grouped(buffer.bytes),
            grouped(buffer.offset),
            buffer.first_step,
            buffer.last_step
        )?;
        if let Some((how, other)) = shared {
            write!(output, "\n{how} {}", Escaped(self.module.value(other).name()))?;
        }
        write!(output, "</title><rect {area}/>")?;
        // The next buffer may cover the last half step.
        area.write_name(output, value.name(), self.x(0.5) - LEFT)?;
        writeln!(output, "</g>")
    }

    fn axes(&self, output: &mut dyn Write) -> io::Result<()> {
        let tick = self.bytes.div_ceil(8).next_power_of_two();
        for address in (0..=self.bytes / tick).map(|count| count * tick) {
            let (y, text) = (self.y(address), binary_size(address));
            writeln!(
                output,
                r#"<path class="grid" d="M{LEFT} {y:.1}H{RIGHT}"/><text class="tick" x="{}" y="{:.1}">{text}</text>"#,
                LEFT - 6.0,
                y + 3.0
            )?;
        }
        let round = (0..).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_usize.pow(power)));
        let tick = round.into_iter().find(|tick| tick * 16 >= self.step_count).unwrap_or(1);
        for step in (0..self.step_count).step_by(tick) {
            let (x, y) = (self.x(step as f64 + 0.5), BOTTOM + 14.0);
            writeln!(output, r#"<text class="step" x="{x:.1}" y="{y}">{step}</text>"#)?;
        }
        let caption = match self.plan.buffers.len() {
            ..=MOST_BUFFERS => "step".to_owned(),
            all => format!("step (the largest {MOST_BUFFERS} of {all} buffers are drawn)"),
        };
        let (x, y) = ((LEFT + RIGHT) / 2.0, BOTTOM + 28.0);
        writeln!(output, r#"<text class="step" x="{x}" y="{y}">{caption}</text>"#)
    }

    fn marks(&self, output: &mut dyn Write) -> io::Result<()> {
        let plan = self.plan;
        let arena = grouped(plan.arena_bytes());
        writeln!(output, r#"<text class="heading" x="{LEFT}" y="20">Arena: {arena} bytes</text>"#)?;
        for (index, pool) in plan.pools.iter().enumerate().filter(|_| plan.pools.len() > 1) {
            let (y, name) = (self.y(plan.pool_start(index)), Escaped(&pool.name));
            writeln!(
                output,
                r#"<g class="pool"><path d="M{LEFT} {y:.1}H{RIGHT}"/><text x="{RIGHT}" y="{:.1}">{name}</text></g>"#,
                y - 4.0
            )?;
        }
        let (y, bound) = (self.y(plan.lower_bound_bytes), grouped(plan.lower_bound_bytes));
        writeln!(
            output,
            r#"<g class="bound"><path d="M{LEFT} {y:.1}H{RIGHT}M{} 16.5h24"/><text x="{RIGHT}" y="20">lower bound: {bound} bytes</text></g>"#,
            RIGHT as i64 - small_width(&format!("lower bound: {bound} bytes")) - 30
        )?;
        let peak = match plan.peak_node().map(|node| self.module.node(node)) {
            Some(node) => format!("peak: {} {}", node.op_name().name, node.label()),
            None => "peak: the inputs".to_owned(),
        };
        let (peak, x) = (shortened(&peak, 64), self.x(plan.peak_step as f64 + 0.5));
        let width = small_width(&peak) as f64;
        writeln!(
            output,
            r#"<g class="peak"><path d="M{x:.1} {BOTTOM}V{}"/><text x="{:.1}" y="{}">{}</text></g>"#,
            TOP - 8.0,
            (x - width / 2.0).min(RIGHT - width).max(LEFT),
            TOP - 12.0,
            Escaped(&peak)
        )
    }
}

struct Area {
    x: f64,
    y: f64,
    width: f64,
    height: f64,
}

impl Area {
    /// Writes as much of `name` as fits, clear of the last `covered` pixels.
    fn write_name(&self, output: &mut dyn Write, name: &str, covered: f64) -> io::Result<()> {
        let columns = ((self.width - covered - 4.0) / 6.1) as usize;
        if self.height < 12.0 || columns < name.len().min(12) {
            return Ok(());
        }
        let (x, y) = (self.x + 4.0, self.y + self.height / 2.0 + 3.5);
        write!(
            output,
            r#"<text x="{x:.1}" y="{y:.1}">{}</text>"#,
            Escaped(&shortened(name, columns))
        )
    }
}

/// The attributes of a `rect`, which stays large enough to be seen.
impl std::fmt::Display for Area {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (width, height) = (self.width.max(1.0), self.height.max(1.5));
        let (x, y) = (self.x, self.y + self.height - height);
        write!(f, r#"x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}""#)
    }
}

/// `bytes` in the largest unit that it has a whole number of quarters of.
fn binary_size(bytes: u64) -> String {
    let units = [(1 << 40, "TiB"), (1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")];
    match units.iter().find(|(size, _)| bytes >= *size && bytes.is_multiple_of(size / 4)) {
        Some((size, unit)) => format!("{} {unit}", bytes as f64 / *size as f64),
        None => format!("{bytes} B"),
    }
}
