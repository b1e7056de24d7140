//! A layer that filters its input along features, and then along time.

use crate::dim::Dim;
use crate::op::{Infer, Inferred, Op, Ran, Run, RunError, Typed};
use crate::ops::support::{agreed, expect_shape, optional_values, split_evenly, values, zeroed};
use crate::ops::{Activation, Clip, run_on};
use crate::tensor::Tensor;

/// Takes an input, weights for its features, weights for time, an optional bias and a state.
///
/// For each sample and filter, the state holds the latest responses to the input, the oldest first.
/// A unit of the result sums these, weighted by time, over its filters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Svdf {
    /// The number of filters of each unit.
    pub rank: usize,
    /// What follows the sum.
    pub activation: Activation,
}

impl Svdf {
    pub(crate) const BIAS: usize = 3;
    pub(crate) const STATE: usize = 4;

    /// Moves the state on by what `remember` makes of each response, and gives the sums with their
    /// bias. `zeros` stand for 0 in the input and in the state. Doubles hold integer sums exactly.
    pub(crate) fn advance(
        &self,
        cx: &mut Run,
        zeros: [f64; 2],
        remember: &dyn Fn(f64) -> f64,
    ) -> Result<Vec<f64>, RunError> {
        let (old, features) = (cx.tensor(Self::STATE)?, cx.tensor(0)?.shape()[1]);
        let &[filters, steps] = cx.tensor(2)?.shape() else { return Err(RunError::Incomplete) };
        let (input, bias) = (values(cx.tensor(0)?)?, optional_values(cx, Self::BIAS)?);
        let (by_feature, by_time) = (values(cx.tensor(1)?)?, values(cx.tensor(2)?)?);
        let weighted = |weights: &[f64], elements: &[f64], zero: f64| -> f64 {
            weights.iter().zip(elements).map(|(weight, element)| weight * (element - zero)).sum()
        };

        let mut sums = zeroed::<f64>(&cx.result_shape(0)?)?;
        sums.iter_mut().zip(bias.unwrap_or_default().iter().cycle()).for_each(|(a, b)| *a = *b);
        let mut state = values::<f64>(old)?.into_owned();
        for (index, history) in state.chunks_mut(steps.max(1)).enumerate() {
            let (sample, filter) = (&input[index / filters * features..], index % filters);
            let response = weighted(&by_feature[filter * features..][..features], sample, zeros[0]);
            history[0] = remember(response);
            history.rotate_left(1);
            sums[index / self.rank] += weighted(&by_time[filter * steps..], history, zeros[1]);
        }
        cx.change(Self::STATE, Tensor::new(old.shape(), state)?.cast(old.dtype())?)?;
        Ok(sums)
    }
}

impl Op for Svdf {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let ([batch, _], [_, steps]) = (cx.ranked(0)?, cx.ranked(2)?);
        cx.ranked::<2>(1)?;
        agreed(cx, "numbers of features", (0, 1), (1, 1))?;
        let filters = agreed(cx, "numbers of filters", (1, 0), (2, 0))?;
        let units = split_evenly(cx, (1, 0), self.rank, "filters for each unit")?;
        expect_shape(cx, Self::BIAS, "bias", std::slice::from_ref(&units))?;
        expect_shape(cx, Self::STATE, "state", &[batch.clone(), filters * steps])?;
        cx.set_shape(0, [batch, units])
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let (min, max) = self.activation.bounds_to_run()?;
        let sums = Tensor::new(cx.result_shape(0)?, self.advance(cx, [0.0; 2], &|sum| sum)?)?;
        cx.set(0, run_on(&Clip::between(min, max), [Some(sums.cast(cx.result_dtype(0)?)?)])?)
    }

    fn changed_operands(&self) -> &[usize] {
        &[Self::STATE]
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        let operands = node.operands();
        let count = |operand| Some(operands.shape(operand).ok()?.iter().product::<Dim>());
        Some(operands.shape(0).ok()?.first()? * (count(1)? + count(2)?))
    }
}
