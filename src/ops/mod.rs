//! The semantics of ops, which dialects share.

pub(crate) mod broadcast;
mod call;
mod containers;
mod control;
mod convolution;
pub(crate) mod elementwise;
mod identity;
mod indexing;
pub(crate) mod lanes;
mod linear;
mod movement;
mod normalization;
mod quantization;
mod random;
mod reduction;
mod reshape;
mod sources;
pub(crate) mod support;
mod transpose;
pub(crate) mod wide;

pub use call::Call;
pub use containers::*;
pub use control::*;
pub use convolution::*;
pub use elementwise::*;
pub use identity::Identity;
pub use indexing::*;
pub use linear::*;
pub use movement::*;
pub use normalization::*;
pub use quantization::*;
pub use random::*;
pub use reduction::*;
pub use reshape::Reshape;
pub use sources::*;
pub use transpose::Transpose;
