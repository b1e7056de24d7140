//! The semantics of ops, which dialects share.

mod call;
mod identity;
mod reshape;
mod transpose;

pub use call::Call;
pub use identity::Identity;
pub use reshape::Reshape;
pub use transpose::Transpose;
