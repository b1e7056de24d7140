//! Fitting a model's activations into one arena.
//!
//! [`plan`] gives each value an offset for the order that the nodes are in, and leaves the graph
//! alone. [`schedule_and_plan`] first looks for a better order. [`pack`] does the same job for
//! plain lifetimes, with no graph.
//!
//! ```
//! use railgraph::plan::{Options, plan};
//!
//! let mut module = railgraph::text::parse(
//!     r#"rail 1
//!     import "" 18
//!     graph main(%x: f32[4,8]) -> (%y) {
//!       %t = Transpose(%x)
//!       %y = Tanh(%t)
//!     }"#,
//! )?;
//! railgraph::infer::infer(&mut module);
//! assert_eq!(plan(&module, &Options::default())?.arena_bytes(), 256);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod aliasing;
mod blocks;
mod check;
mod error;
mod fingerprint;
mod lifetimes;
mod options;
mod overlap;
pub mod pack;
mod placement;
mod result;
mod schedule;
mod sizes;
mod target;
pub mod tflm;

pub use check::{PlanFault, check};
pub use error::{Overflow, PlanError};
pub use fingerprint::fingerprint;
pub use options::{Options, Pool};
pub use placement::{plan, schedule_and_plan};
pub use result::{Buffer, Plan, PoolUse, Scratch, Sharing};
pub use target::{Ops, Target};
