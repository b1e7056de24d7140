//! Ops that read a tensor between its elements.

mod grid;
mod image;
mod interpolation;
mod regions;
mod resize;
mod stencil;

pub use grid::{AffineGrid, GridSample, Outside};
pub use image::ResizeImage;
pub use interpolation::{Coordinates, Interpolation, Rounding};
pub use regions::{MaxRoiPool, RoiAlign};
pub use resize::{AspectPolicy, Resize};
pub(crate) use stencil::Stencil;
