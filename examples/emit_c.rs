//! A small model compiler: it loads, optimizes and plans a network, and prints C that runs it in
//! the planned arena. `cargo test --example emit_c` builds that C and compares it with the
//! interpreter.

use std::collections::HashMap;
use std::error::Error;
use std::fmt::Write;

use railgraph::compile::{Options, compile};
use railgraph::ops::{
    Binary, Conv, Gemm, GlobalPool, PoolKind, Reshape, Softmax, SoftmaxKind, Unary,
};
use railgraph::plan::{Buffer, Ops, Plan, Sharing, Target};
use railgraph::prelude::*;
use railgraph::types::Layout;
use railgraph::{format, plan};

type Outcome<T> = Result<T, Box<dyn Error>>;

const MODEL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/small_cnn.rail");
const FLOAT_BYTES: u64 = size_of::<f32>() as u64;

/// What the kernels in `kernels.c` let a plan assume.
fn target() -> Target {
    Target {
        name: "example-c".into(),
        alignment: FLOAT_BYTES,
        views: Ops::only(&["Reshape"]),
        in_place: Ops::only(&["Add", "HardSwish", "Relu"]),
        parts: Ops::None,
        joins: Ops::None,
        overlaps: Ops::None,
        ..Target::generic()
    }
}

/// C that defines `input`, `output` and `run`.
fn compile_to_c(mut module: Module) -> Outcome<String> {
    let options = Options {
        sizes: Bindings::default().dim("batch", 1),
        plan: plan::Options { target: target(), ..plan::Options::default() },
        ..Options::default()
    };
    let plan = compile(&mut module, &options, None)?.plan;
    Emitter::new(&plan).program(module.main())
}

struct Emitter<'p> {
    arena_bytes: u64,
    buffers: HashMap<ValueId, &'p Buffer>,
}

impl<'p> Emitter<'p> {
    fn new(plan: &'p Plan) -> Self {
        let buffers = plan.buffers.iter().map(|buffer| (buffer.value, buffer)).collect();
        Self { arena_bytes: plan.arena_bytes(), buffers }
    }

    fn program(&self, graph: Graph) -> Outcome<String> {
        let mut c = include_str!("kernels.c").to_owned();
        writeln!(c, "\nstatic float arena[{}];", self.arena_bytes / FLOAT_BYTES)?;
        for value in graph.locals() {
            // A reshape's target is the only constant that no kernel reads.
            if let Some(Ok(elements)) = value.constant().map(Tensor::view::<f32>) {
                let elements: Vec<_> =
                    elements.iter().map(|element| format!("{element:?}f")).collect();
                let name = self.address(Some(value));
                writeln!(c, "static const float {name}[] = {{{}}};", elements.join(", "))?;
            }
        }
        writeln!(c, "\nfloat *const input = {};", self.address(graph.inputs().next()))?;
        writeln!(c, "const float *const output = {};", self.address(graph.outputs().next()))?;
        writeln!(c, "\nvoid run(void) {{")?;
        for node in graph.nodes().filter(|&node| !self.is_view(node)) {
            let call = self.call(node).ok_or_else(|| format!("no C kernel covers {node:?}"))?;
            writeln!(c, "  {call};")?;
        }
        Ok(c + "}\n")
    }

    fn address(&self, value: Option<Value>) -> String {
        let Some(value) = value else { return "NULL".into() };
        match self.buffers.get(&value.id()) {
            Some(buffer) => format!("arena + {}", buffer.offset / FLOAT_BYTES),
            None => format!("weight_{}", value.id().index()),
        }
    }

    /// Whether the plan has left the node nothing to do.
    fn is_view(&self, node: Node) -> bool {
        let sharing = node.result(0).and_then(|result| self.buffers.get(&result.id())?.sharing);
        matches!(sharing, Some(Sharing::Views(_)))
    }

    /// The call that computes `node`, if a kernel covers it.
    fn call(&self, node: Node) -> Option<String> {
        let (input, result) = (node.operand(0)?, node.result(0)?);
        let (input_count, count) = (input.ty().element_count()?, result.ty().element_count()?);
        let [x, second, third] = [0, 1, 2].map(|position| self.address(node.operand(position)));
        let y = self.address(Some(result));
        let is_one_row = result.ty().sizes()?[..] == [1, count];
        let has_result_shape = |operand: Value| operand.ty() == result.ty();
        let is_average = |pool: View<GlobalPool>| {
            matches!(pool.kind, PoolKind::Average { .. }) && pool.layout == Layout::ChannelsFirst
        };
        let is_softmax =
            |it: View<Softmax>| it.kind == SoftmaxKind::Softmax && matches!(it.axis, 1 | -1);

        Some(if result.dtype()? != DataType::FLOAT32 {
            return None;
        } else if let Some(conv) = node.view::<Conv>() {
            format!("conv({y}, {x}, {second}, {third}, {})", geometry(conv)?)
        } else if node.is(&Gemm::default())
            && is_one_row
            && node.operand(2).is_none_or(|bias| bias.ty().element_count() == Some(count))
        {
            format!("dense({y}, {x}, {second}, {third}, {input_count}, {count})")
        } else if node.view().is_some_and(is_average) {
            format!("average({y}, {x}, {count}, {})", input_count.checked_div(count)?)
        } else if node.view().is_some_and(is_softmax) && is_one_row {
            format!("softmax({y}, {x}, {count})")
        } else if node.is(&Binary::Add) && node.operands().flatten().all(has_result_shape) {
            format!("add({y}, {x}, {second}, {count})")
        } else if node.is(&Unary::Relu) {
            format!("relu({y}, {x}, {count})")
        } else if node.is(&Unary::HardSwish) {
            format!("hard_swish({y}, {x}, {count})")
        } else if node.view::<Reshape>().is_some() {
            format!("copy({y}, {x}, {count})")
        } else {
            return None;
        })
    }
}

/// The sizes that the `conv` kernel takes. The op's window has worked out any automatic padding.
fn geometry(conv: View<Conv>) -> Option<String> {
    let [input, weight, result] =
        [conv.input(), conv.operand(1), conv.result()].map(|it| it.ty().sizes());
    let (input, weight, result) = (input?, weight?, result?);
    let axis = |axis: usize| {
        let (window, size, taps) = (&conv.window, input[axis + 2], weight[axis + 2]);
        let (stride, dilation) = (window.stride(axis), window.dilation(axis));
        let (pad, _) = window.pads(axis, size, taps);
        format!("(Axis){{{size}, {}, {taps}, {stride}, {dilation}, {pad}}}", result[axis + 2])
    };
    (conv.layout == Layout::ChannelsFirst && matches!(input[..], [1, _, _, _]))
        .then(|| format!("{}, {}, {}, {}, {}", weight[0], weight[1], conv.groups, axis(0), axis(1)))
}

fn main() -> Outcome<()> {
    print!("{}", compile_to_c(format::load(MODEL)?)?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::process::Command;

    use super::*;

    const DRIVER: &str = r#"
#include <stdio.h>
int main(void) {
  for (int i = 0; i < 3 * 32 * 32; i++) input[i] = i * i % 17 - 8;
  run();
  for (int i = 0; i < 10; i++) printf("%.9g\n", output[i]);
}"#;

    /// The model's own weights are uniform, and would hide a wrong index.
    fn with_random_weights(mut module: Module) -> Outcome<Module> {
        let mut random = fastrand::Rng::with_seed(1);
        let weights = module.main().locals().filter(|value| value.name().ends_with(".weight"));
        for weight in weights.map(Value::id).collect::<Vec<_>>() {
            let old = module.value(weight).constant().ok_or("a weight is a constant")?;
            let elements = (0..old.len()).map(|_| random.f32() - 0.5).collect();
            module.set_stored(weight, Tensor::new(old.shape(), elements)?);
        }
        Ok(module)
    }

    #[test]
    fn the_c_agrees_with_the_interpreter() -> Outcome<()> {
        let mut module = format::load(MODEL)?;
        infer(&mut module);
        let mut module = with_random_weights(module)?;
        let folder = tempfile::tempdir()?;
        let (source, program) = (folder.path().join("model.c"), folder.path().join("model"));
        fs::write(&source, compile_to_c(module.clone())? + DRIVER)?;
        let flags = ["-std=c99", "-Wall", "-Werror", "-lm", "-o"];
        assert!(Command::new("cc").arg(source).args(flags).arg(&program).status()?.success());
        let printed = String::from_utf8(Command::new(program).output()?.stdout)?;
        let scores: Vec<f32> = printed.lines().map(str::parse).collect::<Result<_, _>>()?;

        let pixels = (0..3 * 32 * 32).map(|i| (i * i % 17 - 8) as f32).collect();
        let image = Tensor::new([1, 3, 32, 32], pixels)?;
        let outputs = railgraph::interp::run(&mut module, vec![("image".into(), image.into())])?;
        let expected = outputs[0].1.as_tensor().ok_or("the scores are a tensor")?.view::<f32>()?;
        assert_eq!(scores.len(), expected.len());
        for (score, expected) in scores.iter().zip(&*expected) {
            assert!((score / expected - 1.0).abs() < 1e-4, "{score} is not {expected}");
        }
        Ok(())
    }
}
