//! What a dialect from outside the crate can ask of the interpreter.

use railgraph::dialect;
use railgraph::interp::Interpreter;
use railgraph::op::{Dialect, Infer, Inferred, Op, Ran, Run};
use railgraph::prelude::*;

use crate::support::with_header;

/// Adds the interpreter's context to its operand, and gives what the operand held before.
#[derive(Debug, PartialEq)]
struct Advance;

impl Op for Advance {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.copy_shape(0, 0)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (old, step) = (cx.tensor(0)?, *cx.context::<f32>()?);
        cx.change(0, Tensor::scalar(old.view::<f32>()?[0] + step))?;
        cx.set(0, old.clone())
    }

    fn changed_operands(&self) -> &[usize] {
        &[0]
    }
}

fn counter(keyword: &str) -> Module {
    let text = format!(
        "import \"clock\" 1
        graph main() -> (%after) {{
          {keyword} %time: f32[] = [1]
          %before = clock.Advance(%time)
          %after = Neg(%time)
        }}"
    );
    let mut ops = Dialect::new("clock", 1..=1);
    ops.add("Advance", .., "time: f32 -> before: f32").op(Advance);
    let mut module = railgraph::text::parse(&with_header(&text)).unwrap();
    module.set_registry(dialect::standard().clone().with(ops));
    verify(&mut module).into_result().unwrap();
    module
}

#[test]
fn a_changed_variable_is_seen_by_later_nodes_and_runs() {
    let module = counter("var");
    let mut interpreter = Interpreter::new(&module).unwrap().with_context(&2.0_f32);
    for expected in [-3.0_f32, -5.0] {
        assert_eq!(interpreter.run(Vec::new()).unwrap()[0].1, Tensor::scalar(expected).into());
    }
}

#[test]
fn a_constant_cannot_be_changed() {
    let module = counter("const");
    let error = Interpreter::new(&module).unwrap().with_context(&2.0_f32).run(Vec::new());
    assert!(error.unwrap_err().to_string().ends_with("operand 0 is a constant"));
}

#[test]
fn a_missing_context_is_named() {
    let error = Interpreter::new(&counter("var")).unwrap().run(Vec::new()).unwrap_err();
    assert!(error.to_string().ends_with("needs an interpreter whose context is a f32"));
}
