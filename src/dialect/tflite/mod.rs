//! The builtin ops of TFLite, and of Circle, which has the same and a few more.

pub(crate) mod schema;

/// The domain of TFLite's builtin ops.
pub const DOMAIN: &str = "tfl";
/// The domain of Circle's builtin ops.
pub const CIRCLE_DOMAIN: &str = "circle";
/// The domain of the custom ops of both.
pub const CUSTOM_DOMAIN: &str = "custom";
/// The one version of both dialects. Each operator in a file has a version of its own.
pub const VERSION: i64 = 1;

/// With its code after it, the name of a builtin op of a later schema.
pub(crate) const UNKNOWN_BUILTIN: &str = "BUILTIN_";
/// The attribute that says where in the model's file a table of a later schema lies.
pub(crate) const UNKNOWN_OPTIONS: &str = "__table";
