//! Builds a typed graph, makes a shape mistake, and prints the diagnostic.

use std::error::Error;

use railgraph::ops::{Binary, MatMul, Unary};
use railgraph::prelude::*;
use railgraph::text;

fn main() -> Result<(), Box<dyn Error>> {
    let mut graph = Builder::onnx(18);
    let x = graph.input("x", Type::tensor(DataType::FLOAT32, [Dim::named("batch"), 64.into()]));
    let up = graph.constant("up", Tensor::zeros(DataType::FLOAT32, [64, 256])?);
    let down = graph.constant("down", Tensor::zeros(DataType::FLOAT32, [256, 64])?);

    // Each node is checked and typed as it is wired.
    let wide = graph.op("wide", MatMul, [x, up])?;
    let hidden = graph.op("hidden", Unary::Relu, [wide])?;
    println!("hidden has the type {}\n", graph.value(hidden).ty());

    // The residual comes too early: 256 features cannot be added to 64.
    let mistake = graph.op("y", Binary::Add, [hidden, x]).expect_err("the shapes differ");
    println!("{mistake}\n");

    // A refused node leaves no trace, so building goes on.
    let narrow = graph.op("narrow", MatMul, [hidden, down])?;
    let y = graph.op("y", Binary::Add, [narrow, x])?;
    print!("{}", text::print_inferred(&graph.finish([y])));
    Ok(())
}
