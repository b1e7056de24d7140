//! Type inference: decoding each node into its op, and applying that op's rule.

mod calls;
mod declared;
mod driver;
mod empty_sizes;
mod equalities;
mod inputs;
mod occasions;
mod repeats;
mod site;
mod spelling;

pub(crate) use declared::{name_unknown_dims, with_declared_quantization};
pub(crate) use driver::{Finding, effect_of};
pub use inputs::{BindError, Bindings, FixedDim};
pub use occasions::infer;
pub(crate) use occasions::{
    assume_success, infer_added_node, infer_added_value, infer_and_report, reinfer,
};
pub(crate) use site::{Outcome, Site};
pub(crate) use spelling::{drafts, quantized_like};
