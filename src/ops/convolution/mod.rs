//! Ops that slide a window over a feature map.

mod causal;
mod conv;
mod conv_transpose;
mod deformable;
mod filter;
mod global_pool;
mod pool;
mod scatter;
mod sweep;
mod window;

pub use causal::CausalConv;
pub use conv::Conv;
pub use conv_transpose::ConvTranspose;
pub use deformable::DeformConv;
pub use filter::FilterLayout;
pub use global_pool::GlobalPool;
pub use pool::{Pool, PoolKind};
pub use scatter::{Col2Im, MaxUnpool};
pub use window::{Padding, Window};

use crate::dim::Dim;
use crate::op::{Ran, Run, RunError};
use crate::ops::support::give;
use crate::tensor::Tensor;
use crate::types::Layout;

/// The dims of a feature map in `layout`.
fn feature_map(layout: Layout, batch: Dim, channels: Dim, spatial: Vec<Dim>) -> Vec<Dim> {
    let mut shape = spatial;
    shape.insert(0, batch);
    shape.insert(layout.channel_axis(shape.len() + 1), channels);
    shape
}

/// The first operand with its channels first, which is how all kernels here work.
fn channels_first_input(cx: &Run, layout: Layout) -> Result<Tensor, RunError> {
    let input = cx.tensor(0)?;
    Ok(input.transposed(layout.permutation_to(Layout::ChannelsFirst, input.rank()).axes())?)
}

/// The shape of the first result with its channels first.
fn channels_first_shape(cx: &Run, layout: Layout) -> Result<Vec<usize>, RunError> {
    let shape = cx.result_shape(0)?;
    Ok(layout.permutation_to(Layout::ChannelsFirst, shape.len()).apply(&shape))
}

/// Gives a result that was computed with its channels first.
fn give_in_layout(cx: &mut Run, result: usize, layout: Layout, tensor: &Tensor) -> Ran {
    let order = Layout::ChannelsFirst.permutation_to(layout, tensor.rank());
    give(cx, result, &tensor.transposed(order.axes())?)
}
