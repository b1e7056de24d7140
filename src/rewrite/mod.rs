//! Changing a graph without changing its results.
//!
//! A rule reads the graph and fills a [`Patch`]. The [`Rewriter`] commits it and queues the
//! neighbours. A [`Pass`] is a set of rules, and a [`Phase`] runs passes until none has more to do.
//!
//! ```
//! use railgraph::ir::View;
//! use railgraph::ops::Transpose;
//! use railgraph::rewrite::{Patch, Phase, Rewrite, Rules};
//!
//! fn merge_transposes(outer: View<Transpose>, patch: &mut Patch) -> Rewrite {
//!     let inner = outer.input().producer::<Transpose>()?;
//!     let both = inner.permutation.as_ref()?.then(outer.permutation.as_ref()?);
//!     let merged = patch.emit(Transpose::new(both), [inner.input()])?;
//!     patch.replace(outer.result()).with(merged)
//! }
//!
//! let mut module = railgraph::text::parse(
//!     r#"rail 1
//!     import "" 18
//!     graph main(%x: f32[2,3,4]) -> (%y) {
//!       %t = Transpose(%x) {perm = [1, 0, 2]}
//!       %y = Transpose(%t) {perm = [0, 2, 1]}
//!     }"#,
//! )?;
//! let pass = Rules::new("merge-transposes", "Merges two transposes.").on(merge_transposes);
//! Phase::new().with(pass).run(&mut module)?;
//! assert_eq!(module.node_count(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bodies;
mod commit;
mod pass;
mod patch;
mod phase;
mod replacement;
mod rewriter;
mod savings;
mod vocabulary;

pub use pass::{Pass, Rules};
pub use patch::{Patch, Results, Rewrite};
pub use phase::{Event, Listener, PassStatistics, Phase, PhaseError, Settings};
pub use replacement::{Replacement, is_available};
pub use rewriter::{Rewriter, apply};
