//! Lists of tensors of one dtype. A negative position counts from the end.

use itertools::Itertools;

use crate::diag::Fault;
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Operands, Ran, Run, RunError, Stop, axis_within};
use crate::ops::lanes::{expect_single, index_within, input_and_axis, narrow, slice_at, stack};
use crate::tensor::{Tensor, reserved};
use crate::types::{Datum, Type};

fn sequence_of(element: Type) -> Type {
    Type::Sequence(element.into())
}

/// The type of the tensors that an operand is or holds.
fn item_type(operands: &Operands, operand: usize) -> Type {
    let ty = operands.ty(operand).map(|ty| ty.element().unwrap_or(ty));
    ty.ok().filter(|ty| ty.as_tensor().is_some()).cloned().unwrap_or(Type::unranked(None))
}

/// The type of a sequence of the tensors that the first `count` operands are or hold.
fn joined(operands: &Operands, count: usize) -> Result<Type, Fault> {
    let join = |all: Type, operand| {
        let item = item_type(operands, operand);
        let fault = || fault!(DtypeMismatch, "puts {item} in a sequence of {all}").operand(operand);
        all.join(&item).ok_or_else(fault)
    };
    (1..count).try_fold(item_type(operands, 0), join).map(sequence_of)
}

fn items<'a>(cx: &Run<'a>) -> Result<&'a [Tensor], RunError> {
    let Datum::Sequence(items) = cx.datum(0)? else { return Err(RunError::Incomplete) };
    Ok(items)
}

fn position(cx: &Run, operand: usize) -> Result<Option<i64>, RunError> {
    Ok(cx.optional(operand).map(Tensor::to_ints).transpose()?.map(|position| position[0]))
}

/// Makes a sequence with no tensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SequenceEmpty {
    /// The dtype of those to come.
    pub dtype: DataType,
}

impl Op for SequenceEmpty {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set(0, sequence_of(Type::unranked(Some(self.dtype))))
    }

    fn run(&self, cx: &mut Run) -> Ran {
        cx.set(0, Vec::new())
    }
}

/// Makes a sequence of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SequenceConstruct;

impl Op for SequenceConstruct {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set(0, joined(cx, cx.operand_count())?)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        cx.set(0, cx.tensors()?.into_iter().cloned().collect_vec())
    }
}

/// Inserts a tensor before a position, or without one at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SequenceInsert;

impl Op for SequenceInsert {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        expect_single(cx, 2)?;
        cx.set(0, joined(cx, 2)?)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let mut items = items(cx)?.to_vec();
        let index = match position(cx, 2)? {
            Some(index) if index != items.len() as i64 => index_within(index, items.len())?,
            _ => items.len(),
        };
        items.insert(index, cx.tensor(1)?.clone());
        cx.set(0, items)
    }
}

/// Removes the tensor at a position, or without one the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SequenceErase;

impl Op for SequenceErase {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        expect_single(cx, 1)?;
        cx.set(0, joined(cx, 1)?)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let mut items = items(cx)?.to_vec();
        items.remove(index_within(position(cx, 1)?.unwrap_or(-1), items.len())?);
        cx.set(0, items)
    }
}

/// Gives the tensor at a position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SequenceAt;

impl Op for SequenceAt {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        expect_single(cx, 1)?;
        cx.set(0, item_type(cx, 0))
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (items, index) = (items(cx)?, position(cx, 1)?.ok_or(RunError::Incomplete)?);
        cx.set(0, items[index_within(index, items.len())?].clone())
    }
}

/// Counts a sequence's tensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SequenceLength;

impl Op for SequenceLength {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.set_dtype(0, DataType::S64);
        cx.set_rank(0, 0)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        cx.set_elements(0, vec![items(cx)?.len() as i64])
    }
}

/// Joins a sequence's tensors along an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConcatFromSequence {
    /// The axis, as the result counts it.
    pub axis: i64,
    /// Whether the tensors lack that axis, and are stacked.
    pub new_axis: bool,
}

impl Op for ConcatFromSequence {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let item = item_type(cx, 0);
        cx.set_dtype(0, item.dtype());
        let mut shape = item.shape().ok_or(Stop::Unknown)?.to_vec();
        let axis = axis_within(self.axis, shape.len() + usize::from(self.new_axis))?;
        shape.splice(axis..axis + usize::from(!self.new_axis), [Dim::UNKNOWN]);
        cx.set_shape(0, shape)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let items = items(cx)?;
        let first = items.first().ok_or_else(|| fault!(OperandValue, "gets an empty sequence"))?;
        let axis = axis_within(self.axis, first.rank() + usize::from(self.new_axis))?;
        match self.new_axis {
            true => cx.set(0, stack(items, axis)?),
            false => cx.set(0, Tensor::concat(&items.iter().collect_vec(), axis)?),
        }
    }
}

/// Cuts a tensor along an axis. A second operand lists the size of each part, or as a scalar of all
/// but the last; without it they have size 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SplitToSequence {
    /// The axis.
    pub axis: i64,
    /// Whether the axis stays when there is no second operand.
    pub keep_dims: bool,
}

impl Op for SplitToSequence {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let item = item_type(cx, 0);
        cx.set(0, sequence_of(item.with_shape(None)))?;
        let (axis, mut shape) = (cx.axis(0, self.axis)?, cx.shape(0)?.to_vec());
        let sizes = cx.dims(1).unwrap_or_default();
        let size = match (sizes.iter().all_equal_value(), cx.rank(1)) {
            _ if !cx.has(1) => self.keep_dims.then_some(Dim::ONE),
            (Ok(size), Ok(rank)) if rank == 1 || shape[axis].modulo(size) == 0 => {
                Some(size.clone())
            }
            _ => Some(Dim::UNKNOWN),
        };
        shape.splice(axis..=axis, size);
        cx.set(0, sequence_of(item.with_shape(Some(shape.into()))))
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (input, axis) = input_and_axis(cx, self.axis)?;
        let whole = input.shape()[axis];
        let given = cx.optional(1).map(Tensor::to_ints).transpose()?.unwrap_or(vec![1]);
        let is_list = cx.optional(1).is_some_and(|sizes| sizes.rank() > 0);
        let total: i128 = given.iter().map(|&size| i128::from(size)).sum();
        if given.iter().any(|&size| size < i64::from(!is_list)) || is_list && total != whole as i128
        {
            return Err(fault!(ElementCount, "cannot cut {whole} into parts of {given:?}").into());
        }
        let count = if is_list { given.len() } else { whole.div_ceil(given[0] as usize) };
        let (mut parts, mut start) = (reserved(count)?, 0);
        for &size in given.iter().cycle().take(count) {
            let end = whole.min(start + size as usize);
            parts.push(match self.keep_dims || cx.optional(1).is_some() {
                true => narrow(input, axis, start..end)?,
                false => slice_at(input, axis, start)?,
            });
            start = end;
        }
        cx.set(0, parts)
    }
}
