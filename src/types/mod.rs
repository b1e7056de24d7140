//! What is known about a value before it is computed, and what it holds once it is.

mod datum;
mod fact;
mod layout;
mod permutation;
mod quantization;
mod value_type;

pub use datum::Datum;
pub use fact::{Contents, Fact, MAX_TRACKED_ELEMENTS};
pub use layout::Layout;
pub use permutation::Permutation;
pub use quantization::Quantization;
pub use value_type::{OpaqueType, Shape, ShapeText, Sizes, TensorType, Type, same_dims, sizes_of};
