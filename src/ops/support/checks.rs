//! Checks of operands' shapes. Each finds a fault only where it can be proved.

use crate::diag::Fault;
use crate::dim::Dim;
use crate::fault;
use crate::op::Operands;
use crate::ops::lanes;
use crate::types::ShapeText;

/// The better known of two dims that are equal whenever the node runs.
pub(crate) fn known_of(first: &Dim, second: &Dim) -> Dim {
    lanes::agreed(first, second).unwrap_or(first).clone()
}

/// The size of two axes that must be equal. Each is given as an operand and its axis.
pub(crate) fn agreed(
    cx: &Operands,
    what: &str,
    first: (usize, usize),
    second: (usize, usize),
) -> Result<Dim, Fault> {
    let [one, other] = [first, second].map(|(operand, axis)| {
        cx.shape(operand).ok().and_then(|shape| shape.get(axis)).cloned().unwrap_or(Dim::UNKNOWN)
    });
    if one.differs_unless_empty(&other) {
        let fault = fault!(DimMismatch, "needs equal {what}, but gets {one} and {other}");
        return Err(fault.dim(first.0, first.1).dim(second.0, second.1));
    }
    Ok(known_of(&one, &other))
}

/// The dims of an operand that must have `rank`. They are unknown if its rank is.
pub(crate) fn shape_or_unknown(
    cx: &Operands,
    operand: usize,
    rank: usize,
) -> Result<Vec<Dim>, Fault> {
    match cx.shape(operand) {
        Err(_) => Ok(vec![Dim::UNKNOWN; rank]),
        Ok(shape) if shape.len() == rank => Ok(shape.to_vec()),
        Ok(shape) => {
            let found = shape.len();
            Err(fault!(Rank, "needs an operand of rank {rank}, but gets rank {found}")
                .operand(operand))
        }
    }
}

/// Checks that an operand, if it is present, has the shape `expected`.
pub(crate) fn expect_shape(
    cx: &Operands,
    operand: usize,
    name: &str,
    expected: &[Dim],
) -> Result<(), Fault> {
    let shape = shape_or_unknown(cx, operand, expected.len())?;
    match shape.iter().zip(expected).position(|(dim, wanted)| dim.differs_unless_empty(wanted)) {
        None => Ok(()),
        Some(axis) => {
            let (expected, found) = (ShapeText(expected), ShapeText(&shape));
            Err(fault!(DimMismatch, "needs the shape {expected} for its {name}, but gets {found}")
                .dim(operand, axis))
        }
    }
}

/// Checks that an operand, if it is present, broadcasts to `target` without enlarging it.
pub(crate) fn expect_broadcasts_to(
    cx: &Operands,
    operand: usize,
    name: &str,
    target: &[Dim],
) -> Result<(), Fault> {
    let Ok(shape) = cx.shape(operand) else { return Ok(()) };
    let fault = || {
        let (shape, target) = (ShapeText(shape), ShapeText(target));
        fault!(Broadcast, "cannot broadcast its {name} from {shape} to {target}")
    };
    let added = target.len().checked_sub(shape.len()).ok_or_else(|| fault().operand(operand))?;
    let clashes = |(dim, wanted): (&Dim, &Dim)| {
        dim.differs_unless_empty(wanted) && dim.differs_unless_empty(&Dim::ONE)
    };
    let clash = shape.iter().zip(&target[added..]).position(clashes);
    clash.map_or(Ok(()), |axis| Err(fault().dim(operand, axis)))
}

/// The size of each part when an operand's axis is divided into a positive number of `parts`.
pub(crate) fn split_evenly(
    cx: &Operands,
    (operand, axis): (usize, usize),
    parts: usize,
    noun: &str,
) -> Result<Dim, Fault> {
    let Some(dim) = cx.shape(operand).ok().and_then(|shape| shape.get(axis)) else {
        return Ok(Dim::UNKNOWN);
    };
    if parts == 0 || dim.as_usize().is_some_and(|size| size % parts != 0) {
        let fault = fault!(ElementCount, "cannot divide {dim} channels into {parts} {noun}");
        return Err(fault.dim(operand, axis));
    }
    Ok(dim.floor_div(&parts.into()))
}
