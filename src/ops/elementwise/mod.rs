//! Ops that compute each element of their result from the matching elements of their operands.

mod binary;
mod cast;
mod circular;
mod clip;
mod compare;
pub(crate) mod real;
mod select;
mod unary;

pub use binary::Binary;
pub(crate) use cast::held_by;
pub use cast::{BitCast, Cast, CastLike};
pub use clip::Clip;
pub use compare::Compare;
pub use select::{Trilu, Where};
pub use unary::{Gated, Unary};
