//! Ops that rearrange, repeat or leave out elements, whatever those are.

mod concat;
mod expand;
mod gather;
mod pad;
mod slice;
mod split;
mod squeeze;

pub use concat::Concat;
pub use expand::{Expand, Tile};
pub use gather::Gather;
pub use pad::{Pad, PadMode};
pub use slice::{AxisSlice, Slice};
pub use split::Split;
pub use squeeze::{Flatten, Squeeze, Unsqueeze};
