//! Matching the inputs that a caller gives to those that a model has.

use itertools::Itertools;

use super::{InterpError, Named};
use crate::dim::Dim;
use crate::ir::{Definition, Graph, Value};
use crate::types::{Datum, Type};

/// A datum for each of the graph's inputs, in their order.
pub(super) fn match_inputs(graph: Graph, mut given: Named) -> Result<Vec<Datum>, InterpError> {
    let expected = || match graph.inputs().len() {
        0 => "none".to_owned(),
        _ => graph.inputs().map(|input| format!("{:?}: {}", input.name(), input.ty())).join(", "),
    };
    if let Some(name) = given
        .iter()
        .map(|(name, _)| name)
        .find(|name| graph.inputs().all(|input| input.name() != *name))
    {
        return Err(InterpError::UnknownInput { name: name.clone(), expected: expected() });
    }
    if let Some(name) = given.iter().map(|(name, _)| name).duplicates().next() {
        return Err(InterpError::RepeatedInput { name: name.clone() });
    }
    let take = |input: Value| {
        let name = input.name().to_owned();
        let datum = match (given.iter().position(|(other, _)| *other == name), input.definition()) {
            (Some(position), _) => given.swap_remove(position).1,
            (None, Definition::Input(Some(default))) => default.clone().into(),
            (None, _) if matches!(input.ty(), Type::Optional(_)) => Datum::Optional(None),
            (None, _) => return Err(InterpError::MissingInput { name, expected: expected() }),
        };
        fitted(datum.clone(), input.ty()).ok_or_else(|| InterpError::WrongInput {
            name,
            given: datum.fact().ty.to_string(),
            expected: input.ty().to_string(),
        })
    };
    graph.inputs().map(take).collect()
}

/// `datum` as a value of type `ty`. Any size fits a symbolic dim.
pub(super) fn fitted(datum: Datum, ty: &Type) -> Option<Datum> {
    let fits = match (&datum, ty) {
        (_, Type::Unknown | Type::Opaque(_)) | (Datum::Optional(_), Type::Optional(_)) => true,
        (_, Type::Optional(element)) => {
            return Some(Datum::Optional(Some(fitted(datum, element)?.into())));
        }
        (Datum::Sequence(items), Type::Sequence(element)) => {
            items.iter().all(|item| fitted(item.clone().into(), element).is_some())
        }
        (Datum::Tensor(tensor), Type::Tensor(expected)) => {
            let size_fits =
                |(dim, &size): (&Dim, &usize)| dim.as_usize().is_none_or(|fixed| fixed == size);
            let shape_fits = |dims: &[Dim]| {
                dims.len() == tensor.rank() && dims.iter().zip(tensor.shape()).all(size_fits)
            };
            expected.dtype.is_none_or(|dtype| dtype == tensor.dtype())
                && ty.shape().is_none_or(shape_fits)
        }
        _ => false,
    };
    fits.then_some(datum)
}
