//! Pictures of a graph and of its plan. `docs/pictures.md` says how to read them.
//!
//! ```
//! use railgraph::render::picture::Picture;
//!
//! let mut module = railgraph::text::parse(
//!     r#"rail 1
//!     import "" 18
//!     graph main(%x: f32[batch,4]) -> (%y) { %y = Relu(%x) }"#,
//! )?;
//! let faults = railgraph::verify::verify(&mut module);
//! let mut svg = Vec::new();
//! Picture::new(&module, &faults).write_svg(&mut svg)?;
//! assert!(String::from_utf8(svg)?.contains("f32[batch,4]"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod card;
mod details;
mod dot;
mod family;
mod geometry;
mod layout;
mod markup;
mod memory_map;
mod page;
mod report;
mod scene;
mod svg;

pub use memory_map::write_memory_map;
pub use report::write_plan_page;
pub(crate) use report::{Before, write_report};
pub use scene::Picture;
