//! Running a body while a condition holds.

use itertools::chain;

use super::iteration::{Iteration, collect_turn, seen_from_outside, stacked, stacked_type};
use crate::attribute::BodyIndex;
use crate::dim::Dim;
use crate::dtype::DataType;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Reach, Run, RunError, Typed};
use crate::ops::lanes::expect_single;
use crate::tensor::Tensor;
use crate::types::{Datum, Fact, Type};

/// Takes a most number of turns and a first condition, both optional, and values to carry.
///
/// The body takes the turn's number, the condition and the carried values. It gives the next
/// condition, the next carried values, and tensors to collect. The results are the last carried
/// values, and then each collection along a new first axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop {
    /// The body.
    pub body: BodyIndex,
}

const FIRST_CARRIED: usize = 2;

impl Op for Loop {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        cx.forget_results();
        (0..FIRST_CARRIED).try_for_each(|position| expect_single(cx, position))?;
        let is_true = |fact: &Fact| fact.ints().is_some_and(|flags| flags == [1]);
        let most_turns = cx.scalar_dim(0)?.maximum(&Dim::ZERO);
        let may_start = cx.fact(1).map_or(true, is_true);
        let starts = may_start && (!cx.has(0) || Dim::ZERO.prove_lt(&most_turns).holds());

        let [turn_shape, flag_shape] =
            [0, 1].map(|at| single_shape(cx.declared_rank(self.body, at)));
        let turn = Type::tensor(DataType::S64, turn_shape.iter().copied());
        let iteration = Iteration {
            body: self.body,
            reach: if starts { Reach::Always } else { Reach::Maybe },
            leading: &[turn.into(), Fact::constant(Tensor::scalar(true).reshaped(flag_shape)?)],
            trailing: &[],
            skipped: 1,
        };
        let initial =
            (FIRST_CARRIED..cx.operand_count()).map(|at| cx.ty(at).cloned().unwrap_or_default());
        let (carried, outputs) = iteration.settle(cx, initial.collect())?;

        let turns = if may_start && is_true(&outputs[0]) { most_turns } else { Dim::UNKNOWN };
        for (result, output) in outputs[1..].iter().enumerate().skip(carried.len()) {
            // Without a turn, nothing is there to give a symbolic dim its size.
            let item = seen_from_outside(cx, &output.ty).map_dims(&mut |_, dim| {
                if starts || dim.as_int().is_some() { dim.clone() } else { Dim::UNKNOWN }
            });
            cx.set(result, stacked_type(&item, 0, &turns)?)?;
        }
        carried.into_iter().enumerate().try_for_each(|(result, ty)| cx.set(result, ty))
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let most_turns = cx.optional(0).map_or(Ok(i64::MAX), single)?;
        let mut goes_on = cx.optional(1).map_or(Ok(1), single)? != 0;
        let initial =
            (FIRST_CARRIED..cx.operand_count()).map(|position| cx.datum(position).cloned());
        let mut carried: Vec<Datum> = initial.collect::<Result<_, _>>()?;
        let count = carried.len();
        let mut collected = vec![Vec::new(); cx.result_count().saturating_sub(count)];
        let (mut turn, machine) = (0, cx.machine()?);
        let [turn_shape, flag_shape] = [0, 1].map(|at| {
            single_shape(machine.inferred_input(self.body, at).and_then(|fact| fact.ty.rank()))
        });
        while goes_on && turn < most_turns {
            let leading = [
                Tensor::scalar(turn).reshaped(turn_shape)?,
                Tensor::scalar(true).reshaped(flag_shape)?,
            ]
            .map(Datum::from);
            let outputs = cx.machine()?.run_body(self.body, chain(leading, carried).collect())?;
            let (condition, rest) = outputs.split_first().ok_or(RunError::Incomplete)?;
            let (next, items) = rest.split_at_checked(count).ok_or(RunError::Incomplete)?;
            collect_turn(&mut collected, items)?;
            goes_on = single(condition.as_tensor().ok_or(RunError::Incomplete)?)? != 0;
            (carried, turn) = (next.to_vec(), turn + 1);
        }
        for (result, items) in (count..).zip(collected) {
            carried.push(stacked(cx, result, &items, 0)?.into());
        }
        carried.into_iter().enumerate().try_for_each(|(result, datum)| cx.set(result, datum))
    }

    fn multiplications(&self, _: &Typed) -> Option<Dim> {
        None
    }
}

/// The turn's number and the condition are scalars, unless the body takes them as vectors.
fn single_shape(rank: Option<usize>) -> &'static [usize] {
    if rank == Some(1) { &[1] } else { &[] }
}

fn single(tensor: &Tensor) -> Result<i64, RunError> {
    match *tensor.to_ints()? {
        [number] => Ok(number),
        _ => Err(fault!(Rank, "needs a single condition, but gets {}", tensor.len()).into()),
    }
}
