//! How a window moves over the spatial axes of a feature map.

use crate::diag::Fault;
use crate::dim::Dim;
use crate::fault;
use crate::op::{Cut, Piece};
use crate::region::Region;
use crate::types::Layout;

/// What surrounds the input of a window.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Padding {
    /// This much before and after each spatial axis. An empty list means none.
    Explicit(Vec<(usize, usize)>),
    /// Enough for one output per stride, with any odd element after the input.
    SameUpper,
    /// Enough for one output per stride, with any odd element before the input.
    SameLower,
}

impl Default for Padding {
    fn default() -> Self {
        Self::Explicit(Vec::new())
    }
}

impl Padding {
    /// Whether nothing is added, whatever the input's size.
    pub fn is_none(&self) -> bool {
        matches!(self, Self::Explicit(pads) if pads.iter().all(|&pads| pads == (0, 0)))
    }

    /// What is added before and after a spatial axis, unless that depends on the input's size.
    pub fn explicit(&self, axis: usize) -> Option<(usize, usize)> {
        let Self::Explicit(pads) = self else { return None };
        Some(pads.get(axis).copied().unwrap_or_default())
    }

    /// Divides `total` between the two ends of an axis.
    pub(super) fn split(&self, total: usize) -> (usize, usize) {
        let before = if *self == Self::SameUpper { total / 2 } else { total.div_ceil(2) };
        (before, total - before)
    }
}

/// The window of a convolution or a pool. An `axis` here counts spatial axes only.
///
/// ```
/// use railgraph::dim::Dim;
/// use railgraph::ops::{Padding, Window};
///
/// let window = Window { strides: vec![2], padding: Padding::SameUpper, ..Window::default() };
/// assert_eq!(window.output_size(0, &Dim::from(8), &Dim::from(3)), 4);
/// assert_eq!(window.pads(0, 8, 3), (0, 1));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Window {
    /// The number of taps on each axis. If empty, the weight gives them.
    pub kernel: Vec<usize>,
    /// The step between windows on each axis. If empty, each is 1.
    pub strides: Vec<usize>,
    /// The step between taps on each axis. If empty, each is 1.
    pub dilations: Vec<usize>,
    /// What surrounds the input.
    pub padding: Padding,
    /// Whether a last window that reaches past the padding counts, if it starts before the
    /// input's end.
    pub ceil_mode: bool,
}

impl Window {
    /// The step between windows.
    pub fn stride(&self, axis: usize) -> usize {
        self.strides.get(axis).copied().unwrap_or(1)
    }

    /// The step between taps.
    pub fn dilation(&self, axis: usize) -> usize {
        self.dilations.get(axis).copied().unwrap_or(1)
    }

    /// The number of input positions from the first of `kernel` taps to the last.
    pub fn extent(&self, axis: usize, kernel: usize) -> usize {
        kernel.saturating_sub(1).saturating_mul(self.dilation(axis)).saturating_add(1)
    }

    pub(super) fn symbolic_extent(&self, axis: usize, kernel: &Dim) -> Dim {
        (kernel - 1) * Dim::from(self.dilation(axis)) + 1
    }

    /// The number of windows of `kernel` taps on an axis of size `input`.
    pub fn output_size(&self, axis: usize, input: &Dim, kernel: &Dim) -> Dim {
        let stride = Dim::from(self.stride(axis));
        let Some((before, after)) = self.padding.explicit(axis) else {
            return input.ceil_div(&stride);
        };
        let overhang = Dim::from(after) - self.symbolic_extent(axis, kernel) + &stride;
        let input = input + Dim::from(before);
        match self.ceil_mode {
            true => (input + overhang.minimum(&Dim::ZERO)).ceil_div(&stride),
            false => (input + overhang).floor_div(&stride),
        }
    }

    /// The padding before and after an axis of size `input`, for a window of `kernel` taps.
    pub fn pads(&self, axis: usize, input: usize, kernel: usize) -> (usize, usize) {
        self.padding.explicit(axis).unwrap_or_else(|| {
            let last_start = input.saturating_sub(1) / self.stride(axis) * self.stride(axis);
            let end = last_start.saturating_add(self.extent(axis, kernel));
            self.padding.split(end.saturating_sub(input))
        })
    }

    /// Each list, with its name and the number of axes that it describes.
    fn lists(&self) -> impl Iterator<Item = (&'static str, usize)> {
        let pads = if let Padding::Explicit(pads) = &self.padding { pads.len() } else { 0 };
        let lists = [
            ("a kernel", self.kernel.len()),
            ("strides", self.strides.len()),
            ("dilations", self.dilations.len()),
            ("pads", pads),
        ];
        lists.into_iter().filter(|&(_, len)| len > 0)
    }

    /// The number of spatial axes, if any list is given.
    pub fn spatial_rank(&self) -> Option<usize> {
        self.lists().next().map(|(_, len)| len)
    }

    /// Checks that the window can move over `axes` spatial axes.
    pub(super) fn check(&self, axes: usize) -> Result<(), Fault> {
        if let Some((name, len)) = self.lists().find(|&(_, len)| len != axes) {
            let fault = fault!(Rank, "has {name} for {len} spatial axes, but its input has {axes}");
            return Err(fault.operand(0));
        }
        if [&self.kernel, &self.strides, &self.dilations].iter().any(|list| list.contains(&0)) {
            return Err(fault!(AttributeValue, "has a kernel size, stride or dilation of 0"));
        }
        Ok(())
    }

    /// Whether runtimes agree on where the windows lie. With automatic padding, some ignore
    /// dilations, and some crop the input when the stride skips elements.
    pub(super) fn is_portable(&self) -> bool {
        let skips = |(axis, &stride): (usize, &usize)| {
            stride > self.kernel.get(axis).copied().unwrap_or(1) + 1
        };
        matches!(self.padding, Padding::Explicit(_))
            || (self.dilations.iter().all(|&dilation| dilation == 1)
                && !self.strides.iter().enumerate().any(skips))
    }

    /// The region of the first operand that the windows of `cut` cover, with the channels of `cut`,
    /// and the window that gives them from it. `None` if they cover only padding.
    pub(super) fn over_piece(
        &self,
        cut: &Cut,
        layout: Layout,
        kernel: &[usize],
    ) -> Option<(Region, Self)> {
        let (input, spatial) = (cut.operand_sizes(0)?, layout.spatial_axes(cut.rank()));
        if spatial.clone().any(|axis| cut.divides(axis)) && !self.is_portable() {
            return None;
        }
        let (mut covered, mut pads) = (cut.region.clone(), Vec::new());
        for (index, axis) in spatial.enumerate() {
            let (size, wanted) = (input[axis], cut.region.axis(axis));
            let (before, after) = self.pads(index, size, kernel[index]);
            // Positions count from the start of the padding.
            let start = wanted.start * self.stride(index);
            let end = match cut.divides(axis) {
                true => ((wanted.end - 1) * self.stride(index))
                    .checked_add(self.extent(index, kernel[index]))?,
                false => before + size + after,
            };
            let inner = start.max(before)..end.min(before + size);
            if inner.is_empty() {
                return None;
            }
            pads.push((inner.start - start, (end - inner.end).min(after)));
            covered = covered.with_axis(axis, inner.start - before..inner.end - before);
        }
        let mut axes = layout.spatial_axes(cut.rank()).enumerate();
        let is_same = axes.all(|(index, axis)| {
            self.pads(index, covered.axis(axis).len(), kernel[index]) == pads[index]
        });
        let padding = if is_same { self.padding.clone() } else { Padding::Explicit(pads) };
        Some((covered, Self { padding, ..self.clone() }))
    }

    /// Widens `piece` until this window, with its automatic padding, lies on it as it does on the
    /// whole input. That takes no other kind of padding. The windows at a new edge come out wrong,
    /// but none of those is wanted.
    pub(super) fn keep_over(&self, cut: &Cut, layout: Layout, mut piece: Piece) -> Option<Piece> {
        let input = cut.operand_sizes(0)?;
        for (index, axis) in layout.spatial_axes(cut.rank()).enumerate() {
            let (covered, stride) = (piece.needs[0].as_ref()?.axis(axis), self.stride(index));
            let (first, end) = (
                covered.start / stride,
                input[axis] - (input[axis] - covered.end) / stride * stride,
            );
            piece = piece.narrowing(0, axis, first * stride..end);
            piece.gives = piece.gives.with_axis(axis, first..end.div_ceil(stride));
        }
        Some(piece)
    }

    /// Whether `piece` needs padding of a kind that this window does not have. A dialect that pads
    /// automatically may have no other.
    pub(super) fn lacks_padding_of(&self, piece: &Self) -> bool {
        self.padding.explicit(0).is_none()
            && piece.padding != self.padding
            && !piece.padding.is_none()
    }
}
