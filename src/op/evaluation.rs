//! Evaluating small constant expressions, such as the parts of a computed shape.

use smallvec::SmallVec;

use super::Data;
use super::{Effect, Op, Operands, run_kernel};
use crate::dtype::DataType;
use crate::types::{Datum, Fact, MAX_TRACKED_ELEMENTS};

/// Runs the kernel of `op` if its operands are small constants and its results will be small too.
pub(crate) fn evaluate_small(op: &dyn Op, operands: Operands, results: &mut [Fact]) {
    let small_constant = |position| {
        operands.constant(position).ok().filter(|tensor| tensor.len() <= MAX_TRACKED_ELEMENTS)
    };
    if !operands.present().all(|position| small_constant(position).is_some())
        || results.iter().all(|result| result.as_constant().is_some())
        || !results.iter().all(will_be_small)
        || op.effect() != Effect::Pure
        || !op.may_fold()
    {
        return;
    }
    let datum = |position| small_constant(position).cloned().map(Datum::Tensor);
    let data: SmallVec<[Option<Datum>; 4]> = (0..operands.operand_count()).map(datum).collect();
    let data: SmallVec<[Option<&Datum>; 4]> = data.iter().map(Option::as_ref).collect();
    let Ok(computed) = run_kernel(op, &data, results, None) else { return };
    if holds_nan(&data) || overflows_narrow_float(&data, &computed) {
        return;
    }
    for (result, datum) in results.iter_mut().zip(computed) {
        if let Some(Datum::Tensor(tensor)) = datum {
            *result = Fact::constant(tensor);
        }
    }
}

/// A size that constant operands leave open depends on their elements, as NonZero's does, and so
/// is bounded by how few they are.
fn will_be_small(result: &Fact) -> bool {
    let Some(shape) = result.ty.shape() else { return false };
    let mut known = shape.iter().filter_map(|dim| dim.as_usize());
    known.try_fold(1usize, usize::checked_mul).is_some_and(|count| count <= MAX_TRACKED_ELEMENTS)
}

/// Whether an operand has a NaN, which one runtime skips in a maximum and another hands on.
pub(crate) fn holds_nan(operands: &[Option<&Datum>]) -> bool {
    let tensors = operands.iter().flatten().filter_map(|datum| datum.as_tensor());
    tensors.filter(|tensor| tensor.dtype().is_float()).any(|tensor| match tensor.view::<f32>() {
        Ok(numbers) => numbers.iter().any(|number| number.is_nan()),
        Err(_) => tensor.to_floats().is_ok_and(|wide| wide.iter().any(|number| number.is_nan())),
    })
}

/// Whether finite operands gave a 16-bit float that is not finite. A runtime may keep such a result
/// in f32 for the next node, so it cannot stand for the node.
pub(crate) fn overflows_narrow_float(operands: &[Option<&Datum>], results: &Data) -> bool {
    let is_finite = |datum: &Datum| {
        datum.as_tensor().is_none_or(|tensor| {
            !tensor.dtype().is_float()
                || tensor.to_floats().is_ok_and(|numbers| crate::math::is_finite(&numbers))
        })
    };
    let is_narrow = |datum: &&Datum| {
        datum
            .as_tensor()
            .is_some_and(|tensor| matches!(tensor.dtype(), DataType::FLOAT16 | DataType::BFLOAT16))
    };
    !results.iter().flatten().filter(is_narrow).all(is_finite)
        && operands.iter().flatten().copied().all(is_finite)
}
