//! The dialects that railgraph comes with.

pub mod microsoft;
pub mod ml;
pub mod onnx;
pub mod railgraph;
pub mod tflite;

use once_cell::sync::Lazy;

use crate::ir::{Module, Value};
use crate::op::Registry;
use crate::tensor::Tensor;

/// A dialect's service that gives the contents of an encoded value, or the first ones of a variable.
#[derive(Clone, Copy, Debug)]
pub struct FirstContents(pub fn(Value) -> Option<Tensor>);

/// Every dialect that railgraph comes with. Clone it to add one of your own.
pub fn standard() -> &'static Registry {
    static STANDARD: Lazy<Registry> = Lazy::new(|| {
        Registry::default()
            .with_lazy(onnx::DOMAIN, onnx::dialect)
            .with_lazy(ml::DOMAIN, ml::dialect)
            .with_lazy(microsoft::DOMAIN, microsoft::dialect)
            .with_lazy(railgraph::DOMAIN, railgraph::dialect)
            .with_lazy(tflite::DOMAIN, || tflite::dialect(tflite::DOMAIN))
            .with_lazy(tflite::CIRCLE_DOMAIN, || tflite::dialect(tflite::CIRCLE_DOMAIN))
            .with_alias(onnx::DOMAIN_ALIAS, onnx::DOMAIN)
    });
    &STANDARD
}

/// What a dialect of its module says that a variable or an encoded value holds before any run.
pub(crate) fn first_contents(value: Value) -> Option<Tensor> {
    let module = value.graph().module();
    let dialects =
        module.imports().iter().filter_map(|own| registry_of(module).dialect(&own.domain));
    dialects.filter_map(|dialect| dialect.service()).find_map(|FirstContents(of)| of(value))
}

/// The dialects that the nodes of `module` are read with.
pub fn registry_of(module: &Module) -> &Registry {
    module.custom_registry().unwrap_or_else(|| standard())
}
