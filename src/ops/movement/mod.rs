//! Ops that rearrange, repeat or leave out elements, whatever those are.

mod blocks;
mod concat;
mod expand;
mod packing;
mod pad;
mod reverse;
mod slice;
mod split;
mod squeeze;

pub use blocks::{BlockOrder, DepthToSpace, SpaceToDepth};
pub use concat::Concat;
pub use expand::{Expand, Tile};
pub use packing::{Pack, Packing, Unpack};
pub use pad::{CenterCropPad, Pad, PadMode};
pub use reverse::ReverseSequence;
pub use slice::{AxisSlice, Slice};
pub use split::Split;
pub use squeeze::{Flatten, Squeeze, Unsqueeze};
