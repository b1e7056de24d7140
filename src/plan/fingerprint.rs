//! Telling whether a plan belongs to a model.

use xxhash_rust::xxh3::Xxh3Default;

use crate::ir::{Module, Value};

/// A hash of all that a plan depends on: the ops in their order, the names of their operands and
/// results, and the inferred types. Weights play no part. It is the same on every machine.
pub fn fingerprint(module: &Module) -> u128 {
    let mut record = Record::default();
    for graph in module.main().with_nested() {
        graph.inputs().for_each(|input| record.definition(input));
        for node in graph.nodes() {
            record.text(&node.op_name().domain);
            record.text(&node.op_name().name);
            record.number(node.operands().len() as i64);
            node.operands().for_each(|operand| record.text(operand.map_or("", Value::name)));
            node.results().flatten().for_each(|result| record.definition(result));
        }
        graph.outputs().for_each(|output| record.text(output.name()));
    }
    record.0.digest128()
}

#[derive(Default)]
struct Record(Xxh3Default);

impl Record {
    fn number(&mut self, number: i64) {
        self.0.update(&number.to_le_bytes());
    }

    fn text(&mut self, text: &str) {
        self.number(text.len() as i64);
        self.0.update(text.as_bytes());
    }

    fn definition(&mut self, value: Value) {
        self.text(value.name());
        self.text(value.dtype().map_or("", |dtype| dtype.name()));
        self.number(value.rank().map_or(-1, |rank| rank as i64));
        for dim in value.shape().unwrap_or_default() {
            match dim.as_int() {
                Some(size) => self.number(size),
                None => self.text(&dim.to_string()),
            }
        }
    }
}
