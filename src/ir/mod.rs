//! The graph: modules, nodes and values, and the edits that they allow.
//!
//! A [`Module`] owns everything. [`Graph`], [`Node`] and [`Value`] are cheap handles for reading
//! it, and ids name the same things while it is edited. An id is never reused, and means the same
//! in a clone.

mod annotation;
mod copy;
mod dependencies;
mod edit;
mod graph;
mod ids;
mod module;
mod names;
mod node;
mod order;
mod prefetch;
mod scopes;
mod sort;
mod storage;
mod value;

pub use annotation::{Annotation, Target};
pub use dependencies::Dependencies;
pub use edit::{NodeSpec, Replace};
pub use graph::{Graph, Output};
pub use ids::{GraphId, NodeId, ValueId};
pub(crate) use module::Sources;
pub use module::{DEFAULT_SHAPE, Function, Import, MAX_NESTING, Module, OVERLOAD, OpName};
pub use node::{Node, View};
pub use order::Place;
pub(crate) use scopes::Scopes;
pub(crate) use sort::Disorder;
pub use value::{Definition, Use, Value};
