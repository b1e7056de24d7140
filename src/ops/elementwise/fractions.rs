//! Following sizes through float arithmetic, as in `ceil(height / 7)` or `floor(width * 0.5)`.
//!
//! A fraction whose denominator is a power of two is held exactly. Any other is rounded, but by far
//! less than its distance from a whole number, so it may still be shifted by one and then rounded.

use itertools::Itertools;

use super::{Binary, held_by};
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::op::{Infer, Inferred, Stop};
use crate::types::{Contents, Fact, MAX_TRACKED_ELEMENTS};

type Fraction = (Dim, i64);

const MAX_DENOMINATOR: i64 = 1 << 12;
const UNKNOWN: Fraction = (Dim::UNKNOWN, 1);

fn fractions(fact: &Fact) -> Option<Vec<Fraction>> {
    let of_constant = |number: f64| {
        let is_whole = |denominator: &i64| (number * *denominator as f64).fract() == 0.0;
        let denominator = (0..=MAX_DENOMINATOR.ilog2()).map(|power| 1 << power).find(is_whole);
        denominator.map_or(UNKNOWN, |below| (Dim::from((number * below as f64) as i64), below))
    };
    match &fact.contents {
        Contents::Fractions(fractions) => Some(fractions.to_vec()),
        Contents::Symbolic(elements) => Some(elements.iter().map(|dim| (dim.clone(), 1)).collect()),
        Contents::Constant(tensor) if tensor.len() <= MAX_TRACKED_ELEMENTS => {
            Some(tensor.to_floats().ok()?.into_iter().map(of_constant).collect())
        }
        _ => None,
    }
}

fn combine(op: Binary, (a, b): &Fraction, (c, d): &Fraction) -> Option<Fraction> {
    let is_exact = b.count_ones() == 1 && d.count_ones() == 1;
    let can_add = is_exact || *b == 1 || *d == 1;
    Some(match op {
        Binary::Add if can_add => (a * *d + c * *b, b * d),
        Binary::Sub if can_add => (a * *d - c * *b, b * d),
        Binary::Mul if is_exact => (a * c, b * d),
        Binary::Div if is_exact => (a * *d, c.as_int().filter(|&c| c > 0)?.checked_mul(*b)?),
        _ => return None,
    })
}

/// The contents of the first result, whose shape is set, if some of its elements are fractions.
pub(super) fn contents_of(op: Binary, cx: &Infer) -> Option<Contents> {
    let dtype =
        cx.dtype(0).ok().filter(|dtype| matches!(dtype, DataType::FLOAT32 | DataType::FLOAT64))?;
    let (left, right) = (cx.fact(0).ok()?, cx.fact(1).ok()?);
    let depends_on_sizes =
        |fact: &Fact| matches!(fact.contents, Contents::Symbolic(_) | Contents::Fractions(_));
    if !depends_on_sizes(left) && !depends_on_sizes(right) {
        return None;
    }
    let count = cx.result(0).ok()?.ty.element_count()?;
    let spread = |fact| {
        let fractions = fractions(fact).filter(|all| all.len() == 1 || all.len() == count)?;
        Some(fractions.into_iter().cycle().take(count))
    };
    let element = |(a, b): (Fraction, Fraction)| {
        let fraction = combine(op, &a, &b).filter(|&(_, below)| below <= MAX_DENOMINATOR);
        let (above, below) = fraction.unwrap_or(UNKNOWN);
        let above = held_by(dtype, above);
        above.exact_div(&below.into()).map_or((above, below), |whole| (whole, 1))
    };
    let elements = spread(left)?.zip(spread(right)?).map(element).collect_vec();
    let is_known = |(above, _): &Fraction| !above.is_unknown();
    let is_whole = elements.iter().all(|&(_, below)| below == 1);
    Some(match (elements.iter().any(is_known), is_whole) {
        (false, _) => return None,
        (true, false) => Contents::Fractions(elements.into()),
        (true, true) => {
            let elements = elements.into_iter().map(|(whole, _)| whole).collect();
            Fact::symbolic(cx.result(0).ok()?.ty.clone(), elements).contents
        }
    })
}

/// States the first result's elements: the first operand's fractions, made whole by `divide`.
pub(super) fn round(cx: &mut Infer, divide: fn(&Dim, &Dim) -> Dim) -> Inferred {
    let Contents::Fractions(fractions) = &cx.fact(0)?.contents else { return Err(Stop::Unknown) };
    let dtype = cx.result(0)?.ty.dtype().ok_or(Stop::Unknown)?;
    let whole = |(above, below): &Fraction| held_by(dtype, divide(above, &Dim::from(*below)));
    cx.set_elements(0, fractions.iter().map(whole).collect())
}
