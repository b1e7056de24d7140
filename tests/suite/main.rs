//! Tests through the public API and the command.

#[cfg(feature = "cli")]
mod command;
mod csv;
mod docs;
mod dtype;
mod embedding;
mod graph;
mod limits;
mod math;
mod mutations;
mod nn_ops;
mod numpy;
mod onnx;
mod ops;
mod output;
mod passes;
mod planning;
mod random_graphs;
#[cfg(feature = "cli")]
mod render;
#[cfg(feature = "cli")]
mod render_browser;
mod support;
mod tensor;
mod text;
mod tflite;
mod tflite_compile;
mod tflite_ops;
mod tiling;
