//! Writing the pieces of stretches into a module.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::strand::{Strand, Task};
use super::stretch::{Outline, Stretch};
use super::timeline::Timeline;
use crate::ir::{Module, Value, ValueId};
use crate::op::{Form, Param};
use crate::ops::{Concat, Pad, Slice};
use crate::region::Region;
use crate::rewrite::{self, Patch, Rewrite};
use crate::tensor::Tensor;
use crate::types::{Quantization, Type};

/// A copy of the timeline's module with `outlines` tiled, which must run from the last to the
/// first. Fails with one that the model's dialect cannot spell.
pub(super) fn build(
    module: &Module,
    timeline: &Timeline,
    outlines: &[Outline],
) -> Result<Module, Outline> {
    let mut order = timeline.steps.iter().map(|step| step.node.id()).collect_vec();
    let mut stretches = Vec::new();
    for outline in outlines {
        let stretch = in_full(timeline, outline).ok_or(*outline)?;
        let steps = &mut order[stretch.first()..=outline.division.last];
        let by_role =
            stretch.roles.iter().rev().zip(steps.to_vec()).sorted_by_key(|(role, _)| **role);
        steps.iter_mut().set_from(by_role.map(|(_, node)| node));
        stretches.push(stretch);
    }
    let mut tiled = module.clone();
    tiled.reorder(module.main().id(), order);
    // A stretch replaces only values that later ones read, so the earlier ones' ids stay good.
    for (stretch, outline) in stretches.iter().zip(outlines) {
        let fill = |patch: &mut Patch| Builder::new(patch, stretch).build(outline.slices_ahead);
        rewrite::apply(&mut tiled, fill).then_some(()).ok_or(*outline)?;
    }
    Ok(tiled)
}

/// The stretch of `outline`, with all of its pieces.
fn in_full<'t, 'm>(timeline: &'t Timeline<'m>, outline: &Outline) -> Option<Stretch<'t, 'm>> {
    let mut stretch = Stretch::new(timeline, outline.division, 0..outline.division.count)?;
    while stretch.first() > outline.first && stretch.grow().is_some() {}
    (!stretch.roles.is_empty()).then_some(stretch)
}

/// A new value that holds `region` of an old one, of which the part `valid` is right.
struct Held {
    valid: Region,
    region: Region,
    value: ValueId,
}

struct Builder<'b, 'p, 'm> {
    patch: &'b mut Patch<'p>,
    stretch: &'b Stretch<'b, 'm>,
    /// What each strand has of each old value.
    held: FxHashMap<(usize, ValueId), Vec<Held>>,
    /// The parts of constants, which all strands share.
    constants: FxHashMap<(ValueId, Region), ValueId>,
}

impl<'b, 'p, 'm> Builder<'b, 'p, 'm> {
    fn new(patch: &'b mut Patch<'p>, stretch: &'b Stretch<'b, 'm>) -> Self {
        Self { patch, stretch, held: FxHashMap::default(), constants: FxHashMap::default() }
    }

    fn build(mut self, slices_ahead: bool) -> Rewrite {
        let stretch = self.stretch;
        for strand in stretch.strands.iter().filter(|_| slices_ahead) {
            for demand in strand.entries().filter(|demand| stretch.consumes(demand.value)) {
                self.take(strand, demand.value, &demand.hull)?;
            }
        }
        let mut shares = vec![Vec::new(); stretch.exits.len()];
        for strand in &stretch.strands {
            strand.tasks.iter().rev().try_for_each(|task| self.compute(strand, task))?;
            for (exit, shares) in stretch.exits.iter().zip(&mut shares) {
                shares.push(self.take(strand, exit.value, &exit.shares[strand.index])?);
            }
        }
        for (exit, shares) in stretch.exits.iter().zip(shares) {
            let joined = self.join(&shares, exit.axis)?;
            self.patch.replace(exit.value).with(joined)?;
        }
        Some(())
    }

    fn compute(
        &mut self,
        strand: &Strand<'m>,
        Task { step, value, wanted, piece }: &Task<'m>,
    ) -> Rewrite {
        let node = self.stretch.timeline.steps[*step].node;
        let mut operands = Vec::new();
        for (operand, need) in node.operands().zip(&piece.needs) {
            operands.push(match operand.zip(need.as_ref()) {
                Some((operand, need)) => Some(self.take(strand, operand, need)?),
                None => None,
            });
        }
        if !piece.border.is_empty() {
            operands[0] = Some(self.pad(operands[0]?, &piece.border)?);
        }
        let result = match &piece.form {
            Form::Same => self.patch.copy(self.patch.module().node(node.id()), operands)?[0],
            Form::Op(core) => {
                let op = node.op()?.rewrapped(core.clone());
                self.patch.emit_results(&*op, &operands, &[Some(&value.ty().with_shape(None))])?[0]
            }
            Form::Joined(axis) => {
                self.join(&operands.into_iter().flatten().collect_vec(), *axis)?
            }
        };
        let is_as_promised = self.patch.fact(result).ty.sizes()?[..] == piece.gives.shape();
        self.patch.require(is_as_promised, "a piece has another shape than its op said")?;
        self.hold(
            strand,
            *value,
            Held { valid: wanted.clone(), region: piece.gives.clone(), value: result },
        );
        Some(())
    }

    fn hold(&mut self, strand: &Strand, old: Value, held: Held) -> ValueId {
        let value = held.value;
        self.held.entry((strand.index, old.id())).or_default().push(held);
        value
    }

    /// A value that is exactly `region` of `old`.
    fn take(&mut self, strand: &Strand<'m>, old: Value<'m>, region: &Region) -> Option<ValueId> {
        let whole = Region::whole(old.ty().sizes()?);
        if *region == whole {
            return Some(old.id());
        }
        if old.constant().is_some() {
            return self.constant_part(old, region);
        }
        let held = self.held.get(&(strand.index, old.id())).into_iter().flatten();
        let (source, outer) = match held
            .filter(|held| held.valid.contains(region))
            .min_by_key(|held| held.region.len())
        {
            Some(held) => (held.value, held.region.clone()),
            None => {
                let hull = &strand
                    .entries()
                    .find(|entry| entry.value == old && entry.hull.contains(region))?
                    .hull;
                (self.slice(strand, old, (old.id(), &whole), hull)?, hull.clone())
            }
        };
        self.slice(strand, old, (source, &outer), region)
    }

    /// Takes `region` of `old` from a `source` that holds its region `outer`.
    fn slice(
        &mut self,
        strand: &Strand,
        old: Value,
        (source, outer): (ValueId, &Region),
        region: &Region,
    ) -> Option<ValueId> {
        if region == outer {
            return Some(source);
        }
        let value =
            self.patch.emit(Slice::of_region(&region.within(outer), &outer.shape()), [source])?;
        Some(self.hold(strand, old, Held { valid: region.clone(), region: region.clone(), value }))
    }

    fn constant_part(&mut self, old: Value, region: &Region) -> Option<ValueId> {
        let key = (old.id(), region.clone());
        if let Some(&part) = self.constants.get(&key) {
            return Some(part);
        }
        let (tensor, mut ty) = (old.constant()?, old.ty().clone());
        let strides = tensor.strides();
        let start = region
            .lower()
            .iter()
            .zip(&strides)
            .map(|(&index, &stride)| index * stride as usize)
            .sum();
        if let Type::Tensor(ty) = &mut ty
            && let Some(all) = ty.quantization.as_deref().filter(|all| all.is_per_axis())
        {
            ty.quantization = Some(Arc::new(scales_of(all, region)?));
        }
        let part =
            self.patch.constant_like(tensor.strided(region.shape(), start, &strides).ok()?, &ty);
        self.constants.insert(key, part);
        Some(part)
    }

    /// Surrounds `value` with the element that stands for 0.
    fn pad(&mut self, value: ValueId, border: &[(usize, usize)]) -> Option<ValueId> {
        let zero =
            self.patch.fact(value).ty.quantization().and_then(|scales| scales.zero_points.first());
        let zero = zero.map_or(Param::Absent, |&zero| Param::Fixed(Tensor::scalar(zero)));
        self.patch.emit(Pad { value: zero, ..Pad::with_zeros(border) }, [value])
    }

    /// Joins `parts`, half by half where the dialect takes fewer at once.
    fn join(&mut self, parts: &[ValueId], axis: usize) -> Option<ValueId> {
        if let &[only] = parts {
            return Some(only);
        }
        self.patch.emit(Concat { axis: axis as i64 }, parts.iter().copied()).or_else(|| {
            let (left, right) = parts.split_at(Some(parts.len() / 2).filter(|_| parts.len() > 2)?);
            let halves = [self.join(left, axis)?, self.join(right, axis)?];
            self.join(&halves, axis)
        })
    }
}

/// The scales of `region` of a tensor that has one for each index of an axis.
fn scales_of(all: &Quantization, region: &Region) -> Option<Quantization> {
    // Files name the weight's axis for its bias too.
    let axis = if region.rank() == 1 { 0 } else { usize::try_from(all.axis).ok()? };
    let range = region.axes().nth(axis)?;
    let zero_points = match &all.zero_points[..] {
        shared @ ([] | [_]) => shared,
        each => each.get(range.clone())?,
    };
    Some(Quantization {
        scales: all.scales.get(range)?.to_vec(),
        zero_points: zero_points.to_vec(),
        axis: all.axis,
    })
}
