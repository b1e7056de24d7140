//! What the ops that run a body many times have in common.

use itertools::{Itertools, chain};

use super::expect_outputs;
use crate::attribute::BodyIndex;
use crate::dim::{Dim, Symbol};
use crate::fault;
use crate::op::{Infer, Operands, Reach, Run, RunError, Stop, axis_within};
use crate::ops::lanes::stack;
use crate::tensor::Tensor;
use crate::types::{Datum, Fact, Type};

/// A body whose inputs are `leading`, carried values and `trailing`, and whose outputs are
/// `skipped` others, the next carried values, and then one for each further result of the node.
pub(super) struct Iteration<'a> {
    pub body: BodyIndex,
    pub reach: Reach,
    pub leading: &'a [Fact],
    pub trailing: &'a [Fact],
    pub skipped: usize,
}

impl Iteration<'_> {
    /// Widens the types of the carried values until they hold on every turn. Gives those, and the
    /// body's outputs.
    pub fn settle(
        &self,
        cx: &mut Infer,
        mut carried: Vec<Type>,
    ) -> Result<(Vec<Type>, Vec<Fact>), Stop> {
        if cx.result_count() < carried.len() {
            let (count, results) = (carried.len(), cx.result_count());
            return Err(
                fault!(ResultCount, "carries {count} values, but has {results} results").into()
            );
        }
        // Tries multiply through nested bodies, so deep ones start from types that cannot widen.
        let mut tries_left = if cx.nesting() < 4 { 4 } else { 0 };
        loop {
            if tries_left == 0 {
                carried = carried.iter().map(without_shapes).collect();
            }
            let facts = carried.iter().cloned().map(Fact::from);
            let inputs = chain!(self.leading.iter().cloned(), facts, self.trailing.iter().cloned())
                .collect_vec();
            let outputs = cx.infer_body(self.body, &inputs, self.reach)?.outputs;
            expect_outputs(outputs.len(), self.skipped + cx.result_count())?;
            let pairs = carried.iter().zip(&outputs[self.skipped..]);
            let widened: Vec<Type> = pairs.map(|(ty, next)| widen(ty, &next.ty)).try_collect()?;
            if widened == carried || tries_left == 0 {
                return Ok((widened, outputs));
            }
            (carried, tries_left) = (widened, tries_left - 1);
        }
    }
}

fn widen(ty: &Type, next: &Type) -> Result<Type, Stop> {
    match (ty, next) {
        (_, Type::Unknown) => Ok(without_shapes(ty)),
        (Type::Optional(_), Type::Optional(_)) => Ok(ty.join(next).unwrap_or_default()),
        // A value may stand for an optional that holds it.
        (Type::Optional(_), _) | (_, Type::Optional(_)) => Ok(Type::Unknown),
        _ => Ok(ty.join(next).ok_or_else(|| {
            fault!(DtypeMismatch, "carries {ty} into its body, but gets {next} back")
        })?),
    }
}

fn without_shapes(ty: &Type) -> Type {
    match ty {
        Type::Sequence(element) => Type::Sequence(without_shapes(element).into()),
        Type::Optional(element) => Type::Optional(without_shapes(element).into()),
        _ => ty.with_shape(None),
    }
}

/// The type of a body's output as it holds outside: a nameless size may differ from turn to turn,
/// unless an operand of the node has it.
pub(super) fn seen_from_outside(operands: &Operands, ty: &Type) -> Type {
    let is_outer = |symbol: &Symbol| {
        let mut dims = operands.present().filter_map(|at| operands.shape(at).ok()).flatten();
        matches!(symbol, Symbol::Named(_)) || dims.any(|dim| dim.symbols().contains(&symbol))
    };
    ty.map_dims(&mut |_, dim| {
        if dim.symbols().into_iter().all(is_outer) { dim.clone() } else { Dim::UNKNOWN }
    })
}

/// The type of `count` tensors of type `item` along a new axis.
pub(super) fn stacked_type(item: &Type, axis: i64, count: &Dim) -> Result<Type, Stop> {
    let Some(mut shape) = item.shape().map(<[Dim]>::to_vec) else {
        return Ok(Type::unranked(item.dtype()));
    };
    shape.insert(axis_within(axis, shape.len() + 1)?, count.clone());
    Ok(item.with_shape(Some(shape.into())))
}

/// Adds each of one turn's `outputs` to its list.
pub(super) fn collect_turn(lists: &mut [Vec<Tensor>], outputs: &[Datum]) -> Result<(), RunError> {
    for (list, output) in lists.iter_mut().zip(outputs) {
        let wrong = || fault!(WrongKind, "collects only tensors from its body");
        list.push(output.as_tensor().ok_or_else(wrong)?.clone());
    }
    Ok(())
}

/// What the turns gave for `result`, along a new axis. With no turn, only inference knows its type,
/// and the sizes that it leaves open are 0.
pub(super) fn stacked(
    cx: &mut Run,
    result: usize,
    items: &[Tensor],
    axis: i64,
) -> Result<Tensor, RunError> {
    if let Some(first) = items.first() {
        return Ok(stack(items, axis_within(axis, first.rank() + 1)?)?);
    }
    let ty = &cx.machine()?.inferred_result(result).ok_or(RunError::Incomplete)?.ty;
    let mut shape = ty.shape().unwrap_or(&[Dim::ZERO]).to_vec();
    let axis = axis_within(axis, shape.len()).unwrap_or(0);
    shape[axis] = Dim::ZERO;
    let sizes = shape.iter().map(|dim| dim.as_usize().unwrap_or(0)).collect_vec();
    Ok(Tensor::zeros(ty.dtype().ok_or(RunError::Incomplete)?, sizes)?)
}
