//! A neural-network graph IR that verifies, simplifies and plans models into one arena. It reads
//! and writes ONNX, TFLite and Circle.
//!
//! ```no_run
//! use railgraph::compile::{Options, compile};
//! use railgraph::prelude::*;
//!
//! let mut module = railgraph::format::load("model.onnx")?;
//! let options = Options { sizes: Bindings::default().dim("batch", 1), ..Options::default() };
//! let compiled = compile(&mut module, &options, None)?;
//! println!("the arena takes {} bytes", compiled.plan.arena_bytes());
//! compiled.stage(&module, "out".as_ref())?.commit()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | Read, write or build a model | [`format`](mod@format), [`text`], [`builder`] |
//! | Walk and edit its graph | [`ir`], [`types`], [`dim`], [`dtype`], [`tensor`] |
//! | Find its faults and shapes | [`verify`], [`infer`], [`diag`] |
//! | Simplify it, or write a pass | [`passes`], [`rewrite`], [`testing`] |
//! | Add an op or a dialect | [`op`], [`ops`], [`dialect`] |
//! | Fit it into memory | [`plan`], [`tile`] |
//! | Run it | [`interp`], [`compare`] |
//! | Show it | [`render`] |

pub mod attribute;
pub mod builder;
pub mod compare;
pub mod compile;
pub mod diag;
pub mod dialect;
pub mod dim;
pub mod dtype;
pub mod format;
pub mod infer;
pub mod interp;
pub mod ir;
pub mod math;
pub mod op;
pub mod ops;
pub mod passes;
pub mod plan;
pub mod prelude;
pub mod region;
pub mod render;
pub mod rewrite;
pub mod tensor;
pub mod testing;
pub mod text;
pub mod tile;
pub mod types;
pub mod verify;
