//! Tests through the public API and the command.

mod csv;
mod dtype;
mod math;
mod nn_ops;
mod numpy;
mod onnx;
mod ops;
mod output;
mod passes;
mod random_graphs;
mod support;
mod tensor;
mod text;
mod tflite;
mod tflite_compile;
mod tflite_ops;
#[cfg(feature = "cli")]
mod command;
mod docs;
mod graph;
mod planning;
