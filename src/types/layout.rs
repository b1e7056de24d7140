//! Where a feature map keeps its channels.

use std::ops::Range;

use super::Permutation;

/// The order of a feature map's axes. The batch always comes first, and ranks are at least 2.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Layout {
    /// NCHW, as in ONNX.
    #[default]
    ChannelsFirst,
    /// NHWC, as in TFLite.
    ChannelsLast,
}

impl Layout {
    /// The axis of the channels.
    pub fn channel_axis(self, rank: usize) -> usize {
        match self {
            Self::ChannelsFirst => 1,
            Self::ChannelsLast => rank - 1,
        }
    }

    /// The axes of height, width and the like.
    pub fn spatial_axes(self, rank: usize) -> Range<usize> {
        match self {
            Self::ChannelsFirst => 2..rank,
            Self::ChannelsLast => 1..rank - 1,
        }
    }

    /// The permutation that turns a feature map of this layout into one of `target`.
    pub fn permutation_to(self, target: Self, rank: usize) -> Permutation {
        Permutation::moving(rank, self.channel_axis(rank), target.channel_axis(rank))
    }
}
