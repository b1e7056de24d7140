//! Readers that make a large difference of a tiny one, so that what they read must stay exact.

use smallvec::{SmallVec, smallvec};

use super::matching::{pair, uniform};
use crate::ir::{Node, Value};
use crate::ops::{Binary, Cast, Clip, Compare, Concat, Range, Resize, Transpose, Unary, Where};
use crate::rewrite::{Patch, Rewrite};

/// How many nodes after a value are looked at, the nearest first.
const MAX_READERS: usize = 24;

/// A guard for regrouping the arithmetic that gives `value`. `n / 41 * 41` is a little less than
/// `n` for some whole numbers, and a floor of it is then less by 1.
pub(super) fn require_unrounded(value: Value, patch: &mut Patch) -> Rewrite {
    patch.require(!reaches(value, rounds), "the result is rounded or compared, so each bit counts")
}

/// Whether the sign of a zero in `value` may become that of an infinity.
pub(super) fn is_divided_by(value: Value) -> bool {
    reaches(value, |reader, read| {
        reader.is(&Unary::Reciprocal)
            || pair(reader, Binary::Div).is_some_and(|[_, divisor]| divisor == read)
            || pair(reader, Binary::Pow).is_some_and(|[base, exponent]| {
                base == read && uniform(exponent).is_none_or(|power| power < 0.0)
            })
    })
}

fn rounds(reader: Node, read: Value) -> bool {
    use {Binary::*, Unary::*};
    reader.view::<Unary>().is_some_and(|unary| matches!(*unary, Floor | Ceil | Round))
        || reader.view::<Binary>().is_some_and(|binary| matches!(*binary, Mod | Fmod))
        || reader.view::<Cast>().is_some_and(|cast| !cast.to.is_float())
        || reader.view::<Resize>().is_some_and(|resize| resize.input() != read)
        || reader.view::<Compare>().is_some()
        || reader.view::<Range>().is_some()
}

/// Whether a whole number or a zero can come out of `node` as exactly as it went in.
fn hands_on(node: Node) -> bool {
    use {Binary::*, Unary::*};
    let is_arithmetic = |op: Binary| matches!(op, Add | Sub | Mul | Div | Min | Max | Sum);
    node.view::<Binary>().is_some_and(|binary| is_arithmetic(*binary))
        || node.view::<Unary>().is_some_and(|unary| matches!(*unary, Neg | Abs | Relu | Sqrt))
        || node.view::<Cast>().is_some()
        || node.view::<Clip>().is_some()
        || node.view::<Where>().is_some()
        || node.view::<Concat>().is_some()
        || node.view::<Transpose>().is_some()
        || node.reshaped_operand().is_some()
}

/// Whether a reader of `value`, or of what is handed on from it, is sensitive to what it reads.
fn reaches(value: Value, is_sensitive: fn(Node, Value) -> bool) -> bool {
    let mut values: SmallVec<[Value; MAX_READERS]> = smallvec![value];
    let (mut next, mut readers_left) = (0, MAX_READERS);
    while let Some(&read) = values.get(next) {
        for reader in read.users().take(readers_left) {
            if is_sensitive(reader, read) {
                return true;
            }
            values.extend(reader.result(0).filter(|_| hands_on(reader)));
            readers_left -= 1;
        }
        next += 1;
    }
    false
}
