//! A convolution over time that carries its history as a state.

use super::{Conv, FilterLayout, Window};
use crate::dim::Dim;
use crate::fault;
use crate::op::{Infer, Inferred, Op, Ran, Run, Typed};
use crate::ops::lanes::narrow;
use crate::ops::support::expect_shape;
use crate::tensor::Tensor;
use crate::types::Layout;

/// A depthwise convolution of `[batch, channels, time]` that sees no later step. After the input
/// and the weight come an optional bias and the optional history. The new history is result 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CausalConv {
    /// The step between taps.
    pub dilation: usize,
    /// Whether each result is multiplied by its own sigmoid.
    pub applies_silu: bool,
}

impl Op for CausalConv {
    fn infer(&self, cx: &mut Infer) -> Inferred {
        let ([batch, channels, steps], [_, _, taps]) = (cx.ranked(0)?, cx.ranked(1)?);
        if taps == 0 {
            return Err(fault!(DimMismatch, "needs a weight with at least one tap")
                .dim(1, 2)
                .into());
        }
        expect_shape(cx, 1, "weight", &[channels.clone(), Dim::ONE, taps.clone()])?;
        expect_shape(cx, 2, "bias", std::slice::from_ref(&channels))?;
        let history = [batch.clone(), channels.clone(), (taps - 1) * Dim::from(self.dilation)];
        expect_shape(cx, 3, "state", &history)?;
        cx.set_shape(0, [batch, channels, steps])?;
        cx.set_shape(1, history)
    }

    fn run(&self, cx: &mut Run) -> Ran {
        let input = cx.tensor(0)?;
        let history = match cx.optional(3) {
            Some(history) => history.clone(),
            None => Tensor::zeros(input.dtype(), cx.result_shape(1)?)?,
        };
        let whole = Tensor::concat(&[&history, input], 2)?;
        cx.set(1, narrow(&whole, 2, input.shape()[2]..whole.shape()[2])?)?;
        if input.is_empty() {
            return cx.set(0, input.clone());
        }
        let window = Window { dilations: vec![self.dilation], ..Window::default() };
        let (layout, filter) = (Layout::ChannelsFirst, FilterLayout::Oihw);
        let conv = Conv { layout, filter, window, groups: input.shape()[1] };
        let sums = conv.convolve::<f32>(&whole, cx.tensor(1)?, cx.optional(2), input.shape())?;
        let activate =
            |&sum: &f32| if self.applies_silu { sum / (1.0 + (-sum).exp()) } else { sum };
        cx.set_elements(0, sums.view()?.iter().map(activate).collect())
    }

    fn multiplications(&self, node: &Typed) -> Option<Dim> {
        Some(
            node.result_shape(0)?.iter().product::<Dim>()
                * node.operands().shape(1).ok()?.last()?,
        )
    }
}
