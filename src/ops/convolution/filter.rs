//! Where a convolution's weight keeps its channels.

use std::ops::Range;

use super::Window;
use crate::diag::Fault;
use crate::dim::Dim;
use crate::fault;
use crate::op::{Operands, Stop};
use crate::ops::support::{known_of, shape_or_unknown};
use crate::types::Permutation;

/// The order of a weight's axes: output channels (O), input channels (I) and spatial axes (HW).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FilterLayout {
    /// As in ONNX's convolution.
    #[default]
    Oihw,
    /// As in ONNX's transposed convolution.
    Iohw,
    /// As in TFLite's convolutions.
    Ohwi,
    /// As in TFLite's depthwise convolution, where I is 1.
    Ihwo,
}

impl FilterLayout {
    /// The axis of the output channels.
    pub fn output_axis(self, rank: usize) -> usize {
        match self {
            Self::Oihw | Self::Ohwi => 0,
            Self::Iohw => 1,
            Self::Ihwo => rank - 1,
        }
    }

    /// The axis of the input channels.
    pub fn input_axis(self, rank: usize) -> usize {
        match self {
            Self::Iohw | Self::Ihwo => 0,
            Self::Oihw => 1,
            Self::Ohwi => rank - 1,
        }
    }

    /// The axes of the taps.
    pub fn spatial_axes(self, rank: usize) -> Range<usize> {
        match self {
            Self::Oihw | Self::Iohw => 2..rank,
            Self::Ohwi | Self::Ihwo => 1..rank - 1,
        }
    }

    /// The permutation that turns a weight of this layout into one of `target`.
    pub fn permutation_to(self, target: Self, rank: usize) -> Permutation {
        let to_oihw = |layout: Self| {
            let channels = [layout.output_axis(rank), layout.input_axis(rank)];
            Permutation::new(channels.into_iter().chain(layout.spatial_axes(rank)))
                .expect("a layout names each axis once")
        };
        to_oihw(self).then(&to_oihw(target).inverse())
    }
}

/// The dims of a convolution's input and weight, which have one rank.
pub(super) struct Filtering {
    pub input: Vec<Dim>,
    pub weight: Vec<Dim>,
    /// The taps on each spatial axis.
    pub kernel: Vec<Dim>,
}

impl Filtering {
    /// Reads the first operand, and the weight at `position`.
    pub fn read(
        cx: &Operands,
        position: usize,
        filter: FilterLayout,
        window: &Window,
    ) -> Result<Self, Stop> {
        let rank = match [0, position].into_iter().find(|&operand| cx.rank(operand).is_ok()) {
            Some(operand) => cx.shape_of_at_least(operand, 3)?.len(),
            None => window.spatial_rank().ok_or(Stop::Unknown)? + 2,
        };
        window.check(rank - 2)?;
        let (input, weight) =
            (shape_or_unknown(cx, 0, rank)?, shape_or_unknown(cx, position, rank)?);
        let taps = |(index, axis): (usize, usize)| {
            let stated = window.kernel.get(index).map_or(Dim::UNKNOWN, |&taps| taps.into());
            let found = &weight[axis];
            if found.differs_unless_empty(&stated) || *found == 0 {
                let stated = if stated.is_unknown() { Dim::ONE } else { stated };
                let fault = fault!(DimMismatch, "needs {stated} taps, but its weight has {found}");
                return Err(fault.dim(position, axis));
            }
            Ok(known_of(found, &stated))
        };
        let kernel =
            filter.spatial_axes(rank).enumerate().map(taps).collect::<Result<_, Fault>>()?;
        Ok(Self { input, weight, kernel })
    }

    pub fn rank(&self) -> usize {
        self.input.len()
    }

    /// Checks that the input's `axis` has the `expected` channels, by `weight_axis` of the weight.
    pub fn expect_channels(
        &self,
        axis: usize,
        expected: &Dim,
        (weight, weight_axis): (usize, usize),
    ) -> Result<(), Fault> {
        let channels = &self.input[axis];
        if channels.differs_unless_empty(expected) {
            let fault =
                fault!(DimMismatch, "reads {channels} channels, but its weight expects {expected}");
            return Err(fault.dim(0, axis).dim(weight, weight_axis));
        }
        Ok(())
    }
}
