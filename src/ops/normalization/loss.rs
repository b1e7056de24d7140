//! The loss of a classifier.

use super::{Softmax, SoftmaxKind};
use crate::dim::Dim;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Run};
use crate::ops::lanes::Lanes;
use crate::ops::support::{expect_shape, give, optional_values};

/// What becomes of the losses of single samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LossReduction {
    /// They are the result.
    None,
    /// Their sum is.
    Sum,
    /// Their sum over the sum of their weights is.
    Mean,
}

/// The negative log-probability of the right classes, which lie on axis 1. The operands are the
/// predictions, the right classes, and an optional weight for each class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogLikelihoodLoss {
    /// Whether the predictions are scores, whose log-softmax is then result 1.
    pub from_scores: bool,
    /// What becomes of the losses of single samples.
    pub reduction: LossReduction,
    /// The class of samples that do not count.
    pub ignored_class: Option<i64>,
}

impl Op for LogLikelihoodLoss {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        match self.reduction {
            LossReduction::None => cx.copy_shape(0, 1).ok(),
            _ => cx.set_rank(0, 0).ok(),
        };
        let mut samples = cx.shape_of_at_least(0, 2)?.to_vec();
        let classes: Dim = samples.remove(1);
        expect_shape(cx, 1, "targets", &samples)?;
        expect_shape(cx, 2, "weights", &[classes])?;
        if self.reduction == LossReduction::None {
            cx.set_shape(0, samples)?;
        }
        cx.copy_shape(1, 0)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let mut predictions = cx.tensor(0)?.clone();
        let Lanes { len: classes, inner, .. } = Lanes::along(predictions.shape(), 1);
        if self.from_scores && !predictions.is_empty() {
            let log_softmax = Softmax { kind: SoftmaxKind::Log, ..Softmax::along(1) };
            predictions = log_softmax.apply::<f64>(&predictions)?;
        }
        give(cx, 1, &predictions)?;
        let (logs, weights) = (predictions.to_floats()?, optional_values::<f64>(cx, 2)?);
        let (mut losses, mut total_weight) = (Vec::new(), 0.0);
        for (sample, class) in cx.tensor(1)?.to_ints()?.into_iter().enumerate() {
            if Some(class) == self.ignored_class {
                losses.push(0.0);
                continue;
            }
            let Some(class) = usize::try_from(class).ok().filter(|&class| class < classes) else {
                let fault =
                    fault!(IndexOutOfRange, "has {classes} classes, but the target {class}");
                return Err(fault.operand(1).into());
            };
            let weight = weights.as_ref().map_or(1.0, |weights| weights[class]);
            losses
                .push(-weight * logs[(sample / inner * classes + class) * inner + sample % inner]);
            total_weight += weight;
        }
        let sum: f64 = losses.iter().sum();
        match self.reduction {
            LossReduction::None => cx.set_elements(0, losses),
            LossReduction::Sum => cx.set_elements(0, vec![sum]),
            LossReduction::Mean => cx.set_elements(0, vec![sum / total_weight]),
        }
    }
}
