//! Dropping casts that lose nothing.

use crate::dtype::DataType;
use crate::ir::View;
use crate::ops::{Cast, CastLike};
use crate::rewrite::{Patch, Rewrite, Rules};

pub(super) fn casts() -> Rules {
    Rules::new(
        "casts",
        "Names the dtype of CastLike, and skips a cast that loses nothing before another.",
    )
    .on(name_the_dtype)
    .on(skip_lossless_cast)
}

fn name_the_dtype(cast: View<CastLike>, patch: &mut Patch) -> Rewrite {
    let named =
        patch.emit(Cast { to: cast.operand(1).dtype()?, options: cast.options }, [cast.input()])?;
    patch.replace(cast.result()).with(named)
}

fn skip_lossless_cast(outer: View<Cast>, patch: &mut Patch) -> Rewrite {
    let inner = outer.input().producer::<Cast>()?;
    let (source, middle) = (inner.input().dtype()?, inner.to);
    let is_ordinary = |dtype: DataType| {
        dtype == DataType::BOOL || dtype.bits() >= Some(if dtype.is_float() { 16 } else { 8 })
    };
    patch.require(
        [source, middle, outer.to].into_iter().all(is_ordinary),
        "casts of strings and narrow types have rules of their own",
    )?;
    patch.require(middle.holds_every_value_of(source), "the first cast may lose something")?;
    // Out of range, an integer wraps where a float need not.
    let changes_overflow = middle.is_float()
        && !source.is_float()
        && outer.to.is_integer()
        && !outer.to.holds_every_value_of(source);
    patch.require(!changes_overflow, "a float and an integer overflow differently")?;
    let direct = if source == outer.to {
        inner.input().id()
    } else {
        patch.emit(*outer.op, [inner.input()])?
    };
    patch.replace(outer.result()).with(direct)
}
