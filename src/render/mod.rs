//! Showing a graph to people and to other programs.

pub mod c_array;
pub mod c_header;
pub mod json;
mod neighbourhood;
pub mod op_table;
#[cfg(feature = "pictures")]
pub mod picture;
pub mod plan_csv;
pub mod plan_json;
mod summary;
mod table;

pub use neighbourhood::{NoSuchNode, neighbourhood};
pub use summary::{Summary, Weights};
