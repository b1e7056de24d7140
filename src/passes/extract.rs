//! Cutting out the part of a model between some of its values.

use rustc_hash::{FxHashMap, FxHashSet};

use super::tidying::drop_unused_functions;
use crate::dim::Dim;
use crate::infer::infer;
use crate::ir::{Module, Node, NodeId, Output, Value, ValueId};
use crate::types::Type;

/// Why a part cannot be cut out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message explains its fields")]
pub enum ExtractError {
    #[error("the main graph has no value called {name:?}")]
    NoSuchValue { name: String },
    #[error("the type of {name:?} is not known, so it cannot be an input or an output")]
    Untyped { name: String },
    #[error("no output depends on {name:?}")]
    Unneeded { name: String },
}

/// The nodes of the main graph that compute `outputs` from `inputs`, with inferred types on both.
///
/// Any input of the model that they need too stays an input. With no `outputs`, the model's stay.
pub fn extract(
    source: &Module,
    inputs: &[impl AsRef<str>],
    outputs: &[impl AsRef<str>],
) -> Result<Module, ExtractError> {
    let mut module = source.clone();
    infer(&mut module);
    let main = module.main();
    let by_name: FxHashMap<&str, Value> =
        main.values().map(|value| (value.name(), value)).collect();
    let find = |name: &str| {
        let value =
            *by_name.get(name).ok_or_else(|| ExtractError::NoSuchValue { name: name.into() })?;
        let is_typed = *value.ty() != Type::Unknown
            && (value.ty().as_tensor().is_none() || value.dtype().is_some());
        is_typed
            .then(|| (value.id(), declarable(value.ty())))
            .ok_or_else(|| ExtractError::Untyped { name: name.into() })
    };
    let cuts: Vec<_> = inputs.iter().map(|name| find(name.as_ref())).collect::<Result<_, _>>()?;
    let ends: Vec<_> = outputs.iter().map(|name| find(name.as_ref())).collect::<Result<_, _>>()?;

    let graph = main.id();
    if !ends.is_empty() {
        module.clear_outputs(graph);
        ends.into_iter().for_each(|(value, declared)| {
            module.add_output(graph, value, Output { declared, ..Output::default() })
        });
    }
    let mut new_inputs = Vec::new();
    for (value, ty) in cuts {
        let input =
            if module.value(value).is_input() { value } else { module.add_input(graph, "", ty) };
        module.pass_identity(value, input);
        module.replace(value).with(input);
        new_inputs.push(input);
    }
    drop_unneeded(&mut module);
    if let Some(&input) = new_inputs.iter().find(|&&input| module.value(input).is_erased()) {
        return Err(ExtractError::Unneeded { name: module.value(input).name().into() });
    }
    drop_unused_functions(&mut module);
    module.assign_names();
    infer(&mut module);
    Ok(module)
}

/// A file knows a dim only as a number or a name, so an expression becomes a name.
fn declarable(ty: &Type) -> Type {
    ty.map_dims(&mut |_, dim| match dim {
        _ if dim.is_unknown() || dim.has_fresh() => Dim::UNKNOWN,
        _ if dim.as_int().is_some() || dim.as_symbol().is_some() => dim.clone(),
        _ => Dim::named(&dim.to_string()),
    })
}

fn drop_unneeded(module: &mut Module) {
    let needed: FxHashSet<NodeId> = module.main().needed_nodes();
    let unneeded: Vec<NodeId> =
        module.main().nodes().map(Node::id).filter(|node| !needed.contains(node)).collect();
    unneeded.into_iter().rev().for_each(|node| module.erase_node(node));
    let unread: Vec<ValueId> = module
        .main()
        .inputs()
        .chain(module.main().locals())
        .filter(|value| !value.is_used())
        .map(Value::id)
        .collect();
    unread.into_iter().for_each(|value| module.erase_value(value));
}
