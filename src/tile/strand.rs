//! What one piece of a stretch computes, found by following its needs backwards.

use smallvec::{SmallVec, smallvec};

use super::runtime::Runtime;
use super::timeline::{MOST_BYTES, Step, Timeline};
use crate::ir::{Node, Value};
use crate::op::{Cut, Form, Piece};
use crate::plan::Ops;
use crate::region::Region;

/// A constant that others read too is sliced only up to this size, since the file then holds both.
const MOST_COPIED_BYTES: usize = 1024;

/// A region of a value that a strand reads.
#[derive(Clone)]
pub(super) struct Demand<'m> {
    pub value: Value<'m>,
    /// The smallest region that holds the `parts`.
    pub hull: Region,
    /// What its readers take.
    parts: SmallVec<[Region; 1]>,
    /// The bytes of the hull, or 0 if the value is read where it lies.
    pub bytes: u64,
}

/// A node's work for one demand.
pub(super) struct Task<'m> {
    pub step: usize,
    pub value: Value<'m>,
    pub wanted: Region,
    pub piece: Piece,
}

/// One piece of a stretch, from its end back to the node that joined last.
#[derive(Default)]
pub(super) struct Strand<'m> {
    /// Its position among the pieces.
    pub index: usize,
    /// What it computes, from the last to the first.
    pub tasks: Vec<Task<'m>>,
    /// What it reads and does not compute, of the values whose nodes the walk has yet to reach.
    pub open: Vec<Demand<'m>>,
    /// The same for the nodes that run whole before the stretch.
    pub settled: Vec<Demand<'m>>,
    /// The most bytes that it holds at once.
    pub peak: u64,
    pub multiplications: u64,
    /// The lasting bytes of its tasks.
    pub price: u64,
    /// Its nodes that slice, pad or join.
    pub movers: usize,
}

impl Demand<'_> {
    /// The slices that give its parts from a value that holds `held`.
    pub fn slices_of(&self, held: &Region) -> usize {
        self.parts.iter().filter(|&part| part != held).count()
    }
}

/// The bytes of a region of `value`.
pub(super) fn bytes_of(value: Value, region: &Region) -> u64 {
    value
        .dtype()
        .and_then(|dtype| dtype.byte_count(region.len() as u64))
        .map_or(0, |bytes| bytes.min(MOST_BYTES))
}

fn is_all_of(value: Value, region: &Region) -> bool {
    value.shape().is_some_and(|shape| {
        shape.iter().zip(region.axes()).all(|(dim, range)| dim.as_usize() == Some(range.len()))
    })
}

/// Regions are computed as one unless that would take in elements that neither holds.
fn are_joinable(a: &Region, b: &Region) -> bool {
    a.hull(b).len() <= a.len().saturating_add(b.len())
}

impl<'m> Strand<'m> {
    pub fn new(index: usize) -> Self {
        Self { index, ..Self::default() }
    }

    /// The tasks that give what the strand needs of the node at `step`, and its `share` of the
    /// first result. `None` unless the node can compute each of those, and none is a whole result.
    pub fn tasks_for(
        &self,
        timeline: &Timeline<'m>,
        step: usize,
        share: Option<&Region>,
    ) -> Option<Vec<Task<'m>>> {
        let Step { node, typed, .. } = &timeline.steps[step];
        let (operands, result_count) = (typed.operands(), typed.result_count());
        let (op, mut tasks) = (node.op()?, Vec::new());
        for (result, value) in node.results().enumerate() {
            let Some(value) = value else { continue };
            let demands = self.open.iter().filter(|demand| demand.value == value);
            let mut regions: SmallVec<[_; 1]> = demands.map(|demand| demand.hull.clone()).collect();
            if let Some(share) = share {
                match regions.iter_mut().find(|region| are_joinable(region, share)) {
                    Some(region) => *region = region.hull(share),
                    None => regions.push(share.clone()),
                }
            }
            for region in regions {
                (!region.is_empty()).then_some(())?;
                let cut =
                    Cut { operands, result_count, result, sizes: value.ty().sizes()?, region };
                let piece = op.unwrapped().piece(&cut)?;
                let task = Task { step, value, wanted: cut.region, piece };
                tasks.push(Some(task).filter(|task| task.is_possible(*node, timeline.runtime))?);
            }
        }
        Some(tasks)
    }

    /// Takes on the tasks of a node, which also leave `shared` bytes for the stretch's exits.
    pub fn add(&mut self, timeline: &Timeline<'m>, tasks: Vec<Task<'m>>, shared: u64) {
        // The share stays until the strand's end, so all later nodes have it beside them.
        self.peak += if self.tasks.is_empty() { 0 } else { shared };
        for task in tasks {
            let (step, Piece { gives, needs, border, form }) =
                (&timeline.steps[task.step], &task.piece);
            let is_met = |demand: &mut Demand| {
                demand.value == task.value && task.wanted.contains(&demand.hull)
            };
            let slices: usize =
                self.open.extract_if(.., is_met).map(|demand| demand.slices_of(gives)).sum();
            self.movers += slices + usize::from(!border.is_empty());

            let (others, mut sliced, mut constants) = (self.held(), 0, 0);
            for (operand, need) in step.node.operands().zip(needs) {
                let Some((operand, need)) = operand.zip(need.as_ref()) else { continue };
                match operand.constant() {
                    Some(_) => constants += usize::from(!is_all_of(operand, need)),
                    None => sliced += self.demand(operand, need),
                }
            }
            let (freed, written) = (self.held() - others, bytes_of(task.value, gives));
            let own = match (form, task.padded_bytes(step)) {
                (Form::Joined(_), _) if needs.iter().flatten().count() == 1 => written,
                (_, Some(padded)) if timeline.target.overlaps != Ops::None => {
                    step.footprint(padded, written)
                }
                (_, Some(padded)) => (freed + sliced + padded).max(step.footprint(padded, written)),
                (_, None) => step.footprint(freed + sliced, written),
            };
            self.peak = self.peak.max(others + own);

            let whole = task.value.ty().element_count().unwrap_or(1) as u128;
            self.multiplications +=
                (u128::from(step.multiplications) * gives.len() as u128 / whole) as u64;
            match form {
                Form::Joined(_) => self.movers += usize::from(needs.iter().flatten().count() > 1),
                _ => {
                    self.price += timeline.runtime.node_price(
                        step.node,
                        gives.axes().last().map_or(1, |last| last.len()),
                        constants,
                    )
                }
            }
            self.tasks.push(task);
        }
    }

    /// Notes that a node reads `need` of `value`. Gives the bytes of the slice that this takes, if
    /// the strand holds more of the value.
    fn demand(&mut self, value: Value<'m>, need: &Region) -> u64 {
        let held_bytes =
            |hull: &Region| if is_all_of(value, hull) { 0 } else { bytes_of(value, hull) };
        let joins =
            |demand: &&mut Demand| demand.value == value && are_joinable(&demand.hull, need);
        let Some(demand) = self.open.iter_mut().find(joins) else {
            let (hull, parts) = (need.clone(), smallvec![need.clone()]);
            self.open.push(Demand { value, hull, parts, bytes: held_bytes(need) });
            return 0;
        };
        demand.hull = demand.hull.hull(need);
        if !demand.parts.contains(need) {
            demand.parts.push(need.clone());
        }
        let bytes = held_bytes(&demand.hull);
        self.peak += bytes.saturating_sub(demand.bytes);
        demand.bytes = bytes.max(demand.bytes);
        if demand.hull == *need { 0 } else { held_bytes(need) }
    }

    /// Leaves `value` to a node that runs whole. The strand slices it when it first needs it.
    pub fn settle(&mut self, value: Value<'m>) {
        self.settled.extend(self.open.extract_if(.., |demand| demand.value == value));
    }

    /// What the strand reads from outside the stretch.
    pub fn entries(&self) -> impl Iterator<Item = &Demand<'m>> {
        self.open.iter().chain(&self.settled)
    }

    /// Whether it reads some but not all of `value` from outside the stretch.
    pub fn reads_part_of(&self, value: Value<'m>) -> bool {
        self.entries().any(|demand| demand.value == value && demand.bytes > 0)
    }

    fn held(&self) -> u64 {
        self.open.iter().map(|demand| demand.bytes).sum()
    }
}

impl Task<'_> {
    fn is_possible(&self, node: Node, runtime: Runtime) -> bool {
        let is_plain = node.op().is_some_and(|op| op.core().is_none());
        let has_form = match self.piece.form {
            Form::Joined(_) => is_plain,
            _ => node.results().flatten().count() == 1 && node.result(0) == Some(self.value),
        };
        let can_read = |(operand, need): (Option<Value>, &Option<Region>)| match (operand, need) {
            (Some(operand), Some(need)) => {
                is_all_of(operand, need) || !need.is_empty() && can_slice(operand, runtime)
            }
            (Some(_), None) => matches!(self.piece.form, Form::Joined(_)),
            (None, _) => true,
        };
        has_form
            && !is_all_of(self.value, &self.piece.gives)
            && can_slice(self.value, runtime)
            && node.operands().zip(&self.piece.needs).all(can_read)
    }

    /// The bytes of the first operand's region with its border, if it gets one.
    fn padded_bytes(&self, step: &Step) -> Option<u64> {
        let Piece { needs, border, .. } = &self.piece;
        let inner = needs.first()?.as_ref().filter(|_| !border.is_empty())?;
        let padded = inner
            .axes()
            .zip(border)
            .map(|(range, (before, after))| 0..before + range.len() + after);
        Some(bytes_of(step.node.operand(0)?, &Region::new(padded)))
    }
}

fn can_slice(value: Value, runtime: Runtime) -> bool {
    let is_per_axis = value.ty().quantization().is_some_and(|scales| scales.is_per_axis());
    match value.constant() {
        Some(tensor) => value.uses().len() == 1 || tensor.byte_len() <= MOST_COPIED_BYTES,
        None => value.dtype().is_some_and(|dtype| runtime.moves(dtype)) && !is_per_axis,
    }
}
