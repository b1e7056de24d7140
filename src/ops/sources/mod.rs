//! Ops that make a tensor from no elements: from attributes, shapes and bounds.

mod constant;
mod range;
mod shape;

pub(crate) use constant::OpaqueConstant;
pub use constant::{Constant, ConstantOfShape, EyeLike};
pub use range::Range;
pub use shape::{ShapeOf, Size};
