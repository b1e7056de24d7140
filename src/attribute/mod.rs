//! Named constants: the attributes of a node, and whatever else a file says about its parts.

mod convert;
mod list;
mod value;

pub use convert::{BodyIndex, FromAttribute};
pub use list::Attributes;
pub use value::{Attribute, AttributeKind};
