//! Bringing what a file declares into line with a graph that has been rewritten.

use rustc_hash::FxHashSet;

use crate::dim::Dim;
use crate::ir::{Module, OpName, Value, ValueId};
use crate::rewrite;
use crate::types::Type;
use crate::verify::contradiction;

/// Drops the functions that nothing calls.
pub fn drop_unused_functions(module: &mut Module) {
    let mut called: FxHashSet<OpName> = FxHashSet::default();
    let mut pending: Vec<_> = module.roots().filter(|_| !module.functions().is_empty()).collect();
    while let Some(root) = pending.pop() {
        for node in root.with_stored_nested().into_iter().flat_map(|graph| graph.nodes()) {
            if called.insert(node.op_name().clone()) {
                let callees =
                    module.functions().iter().filter(|function| function.name == *node.op_name());
                pending.extend(callees.map(|function| module.graph(function.graph)));
            }
        }
    }
    module.functions_mut().retain(|function| called.contains(&function.name));
}

/// Takes the shape off each declared type of an inner value or a body's output that inference
/// contradicts, since a runtime may trust it.
pub fn correct_stale_types(module: &mut Module) {
    let corrected = |value: Value, declared: &Type| {
        contradiction(declared, value.ty()).map(|_| value.ty().with_shape(None))
    };
    let (mut values, mut outputs) = (Vec::new(), Vec::new());
    for graph in module.roots().flat_map(|root| root.with_stored_nested()) {
        let inner = graph.values().filter(|value| !value.is_input());
        values.extend(
            inner.filter_map(|value| Some((value.id(), corrected(value, value.declared()?)?))),
        );
        let declared = graph
            .outputs()
            .zip(graph.declared_outputs())
            .enumerate()
            .filter(|_| graph.owner().is_some());
        outputs.extend(declared.filter_map(|(position, (value, output))| {
            Some((graph.id(), position, corrected(value, &output.declared)?))
        }));
    }
    for (value, ty) in values {
        module.declare(value, Some(ty));
    }
    for (graph, position, ty) in outputs {
        module.declared_outputs_mut(graph)[position].declared = ty;
    }
}

/// Writes each output size that inference found to be a number into the output's declared type.
pub fn state_output_sizes(module: &mut Module) {
    let inferred: Vec<Type> = module.main().outputs().map(|output| output.ty().clone()).collect();
    for (output, inferred) in
        module.declared_outputs_mut(module.main().id()).iter_mut().zip(inferred)
    {
        let (Some(dims), Type::Tensor(_)) = (inferred.shape(), &output.declared) else { continue };
        let stated = |axis: usize| {
            output
                .declared
                .shape()
                .and_then(|shape| shape.get(axis).cloned())
                .unwrap_or(Dim::UNKNOWN)
        };
        let shape = dims
            .iter()
            .enumerate()
            .map(|(axis, dim)| if dim.as_int().is_some() { dim.clone() } else { stated(axis) });
        output.declared = output.declared.with_shape(Some(shape.collect()));
    }
}

/// Gives each output that is a stored constant a node that copies it, so that a plan has a place
/// for it like for any other.
pub fn copy_constant_outputs(module: &mut Module) {
    let stored: Vec<ValueId> =
        module.main().outputs().filter(|output| output.is_stored()).map(Value::id).collect();
    for output in stored {
        rewrite::apply(module, |patch| {
            let output = patch.module().value(output);
            let constant = patch.constant_like(output.constant()?.clone(), output.ty());
            patch.replace(output).with(constant)
        });
    }
}
