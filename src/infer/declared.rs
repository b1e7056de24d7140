//! What the types that a file declares do and do not prove.

use crate::dim::{Dim, Symbol};
use crate::ir::{Definition, Use, Value, ValueId};
use crate::types::{Fact, Type};

/// The name of an input's dim, unless it is one that exporters use for "any size".
pub(super) fn symbol_name(dim: &Dim) -> Option<&str> {
    match dim.as_symbol()? {
        Symbol::Named(name) if !matches!(name.as_str(), "" | "?" | "None") => Some(name),
        _ => None,
    }
}

/// The fact of an input to a graph that no node runs. Only here do names introduce symbols.
pub(super) fn root_input(input: Value) -> Fact {
    let declared = match (input.declared(), input.definition()) {
        (None | Some(Type::Unknown), Definition::Input(Some(default))) => {
            return Type::unranked(Some(default.dtype())).into();
        }
        (declared, _) => declared.unwrap_or(&Type::Unknown),
    };
    // The tensors in a sequence may differ in a named dim.
    if declared.as_tensor().is_none() {
        return only_numbers(declared).into();
    }
    let is_meaningful = |dim: &Dim| dim.as_usize().is_some() || symbol_name(dim).is_some();
    declared
        .map_dims(&mut |_, dim| if is_meaningful(dim) { dim.clone() } else { Dim::UNKNOWN })
        .into()
}

/// The fact of a constant, a variable or an undefined value.
pub(super) fn local(value: Value) -> Fact {
    match value.definition() {
        Definition::Constant(tensor) => Fact::constant(tensor.clone()),
        Definition::Variable(Some(tensor)) => Type::of(tensor).into(),
        Definition::Undefined => Fact::default(),
        _ => trusted(value),
    }
}

/// What is taken on trust about a value that no rule describes: its declared dtype and numbers.
pub(super) fn trusted(value: Value) -> Fact {
    let as_output = value.uses().find_map(|found| match found {
        Use::Output(graph, position) => Some(&graph.declared_outputs()[position].declared),
        Use::Operand(..) => None,
    });
    let declared = value.declared().filter(|ty| **ty != Type::Unknown).or(as_output);
    declared.map(only_numbers).unwrap_or_default().into()
}

fn only_numbers(ty: &Type) -> Type {
    ty.map_dims(&mut |_, dim| if dim.as_usize().is_some() { dim.clone() } else { Dim::UNKNOWN })
}

/// Gives each unknown dim of a tensor a symbol of its own, so that inference can go on from it.
pub(crate) fn name_unknown_dims(fact: &mut Fact, value: ValueId) {
    if fact.ty.shape().is_some_and(|shape| shape.iter().any(Dim::is_unknown)) {
        let fresh = |axis: usize| Dim::fresh(value.index() as u32, axis as u32);
        fact.ty = fact
            .ty
            .map_dims(&mut |axis, dim| if dim.is_unknown() { fresh(axis) } else { dim.clone() });
    }
}

/// No rule derives quantization: a value has the one that it was declared with.
pub(crate) fn with_declared_quantization(mut fact: Fact, declared: Option<&Type>) -> Fact {
    if let Type::Tensor(tensor) = &mut fact.ty {
        tensor.quantization = declared.and_then(Type::quantization).cloned();
    }
    fact
}
