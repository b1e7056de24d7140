//! The names that most programs need: `use railgraph::prelude::*`.

pub use crate::attribute::Attributes;
pub use crate::builder::Builder;
pub use crate::dim::Dim;
pub use crate::dtype::DataType;
pub use crate::infer::{Bindings, infer};
pub use crate::ir::{Graph, Import, Module, Node, NodeId, Value, ValueId, View};
pub use crate::rewrite::{Pass, Patch, Phase, Rewrite, Rules};
pub use crate::tensor::Tensor;
pub use crate::types::{Datum, Type};
pub use crate::verify::verify;
