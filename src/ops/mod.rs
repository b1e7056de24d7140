//! The semantics of ops, which dialects share.

pub(crate) mod broadcast;
mod call;
mod control;
pub(crate) mod elementwise;
mod identity;
pub(crate) mod lanes;
mod movement;
mod reduction;
mod reshape;
mod sources;
mod transpose;
pub(crate) mod wide;

pub use call::Call;
pub use control::*;
pub use elementwise::*;
pub use identity::Identity;
pub use movement::*;
pub use reduction::*;
pub use reshape::Reshape;
pub use sources::*;
pub use transpose::Transpose;
