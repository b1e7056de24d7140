//! Rectangular parts of a tensor, and checks on them for those who write rules and kernels.
//!
//! ```
//! use railgraph::region::{Region, expect_axis_aligned, expect_is_broadcast};
//!
//! let image = Region::whole([8, 6]);
//! let strip = image.clone().with_axis(0, 4..8);
//! assert!(expect_axis_aligned(&image, &strip, 1).is_ok());
//!
//! let error = expect_is_broadcast(&strip).unwrap_err();
//! assert!(error.to_string().ends_with("): [4..8, 0..6] does not start at 0 on every axis"));
//! ```

use std::fmt;
use std::ops::Range;
use std::panic::Location;

use itertools::Itertools;
use smallvec::SmallVec;

/// The part of a tensor that one tile or worker holds: on each axis, the indices from a lower
/// bound up to, but not including, an upper one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Region {
    lower: SmallVec<[usize; 4]>,
    upper: SmallVec<[usize; 4]>,
}

impl Region {
    /// The region with one range per axis. A backward range counts as empty.
    pub fn new(axes: impl IntoIterator<Item = Range<usize>>) -> Self {
        let mut region = Self { lower: SmallVec::new(), upper: SmallVec::new() };
        for (lower, upper) in axes.into_iter().map(bounds) {
            region.lower.push(lower);
            region.upper.push(upper);
        }
        region
    }

    /// All of a tensor of the given shape.
    pub fn whole(shape: impl AsRef<[usize]>) -> Self {
        Self::new(shape.as_ref().iter().map(|&size| 0..size))
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.lower.len()
    }

    /// The first index on each axis.
    pub fn lower(&self) -> &[usize] {
        &self.lower
    }

    /// The index past the last on each axis.
    pub fn upper(&self) -> &[usize] {
        &self.upper
    }

    /// The indices on one axis. Panics if there is no such axis.
    pub fn axis(&self, axis: usize) -> Range<usize> {
        self.lower[axis]..self.upper[axis]
    }

    /// The indices on each axis.
    pub fn axes(&self) -> impl Iterator<Item = Range<usize>> {
        self.lower.iter().zip(&self.upper).map(|(&lower, &upper)| lower..upper)
    }

    /// This region with other indices on one axis. Panics if there is no such axis.
    #[must_use]
    pub fn with_axis(mut self, axis: usize, range: Range<usize>) -> Self {
        (self.lower[axis], self.upper[axis]) = bounds(range);
        self
    }

    /// The number of indices on each axis.
    pub fn shape(&self) -> Vec<usize> {
        self.axes().map(|range| range.len()).collect()
    }

    /// Whether the region holds no element.
    pub fn is_empty(&self) -> bool {
        self.axes().any(|range| range.is_empty())
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.axes().fold(1, |count, range| count.saturating_mul(range.len()))
    }

    /// Whether every index of `other` is one of this region's.
    pub fn contains(&self, other: &Self) -> bool {
        self.axes()
            .zip(other.axes())
            .all(|(own, other)| own.start <= other.start && other.end <= own.end)
    }

    /// The smallest region that holds both.
    #[must_use]
    pub fn hull(&self, other: &Self) -> Self {
        Self::new(
            self.axes().zip(other.axes()).map(|(a, b)| a.start.min(b.start)..a.end.max(b.end)),
        )
    }

    /// This region, counted from the corner of `outer`, which must contain it.
    #[must_use]
    pub fn within(&self, outer: &Self) -> Self {
        let shifted = |(own, corner): (Range<usize>, &usize)| own.start - corner..own.end - corner;
        Self::new(self.axes().zip(outer.lower()).map(shifted))
    }

    /// What this region repeats of a tensor of `shape` that NumPy's rules broadcast to it.
    pub fn broadcast_from(&self, shape: &[usize]) -> Option<Self> {
        let own = self.axes().skip(self.rank().checked_sub(shape.len())?);
        Some(Self::new(own.zip(shape).map(|(range, &size)| if size == 1 { 0..1 } else { range })))
    }
}

fn bounds(range: Range<usize>) -> (usize, usize) {
    (range.start, range.end.max(range.start))
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{:?}]", self.axes().format(", "))
    }
}

impl fmt::Debug for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A check that failed. It prints as `file(line): message`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}({}): {violation}", location.file(), location.line())]
pub struct ExpectError {
    /// Where the check was called.
    pub location: &'static Location<'static>,
    /// What did not hold.
    pub violation: Box<Violation>,
}

/// What a failed check found.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    /// The message given to [`expect`].
    #[error("{0}")]
    Condition(String),
    /// The two regions and the axis given to [`expect_axis_aligned`].
    #[error("{0} and {1} are not aligned on axis {2}")]
    NotAligned(Region, Region, usize),
    /// The region given to [`expect_is_broadcast`].
    #[error("{0} does not start at 0 on every axis")]
    NotBroadcast(Region),
}

#[track_caller]
fn check(holds: bool, violation: impl FnOnce() -> Violation) -> Result<(), ExpectError> {
    if holds {
        return Ok(());
    }
    Err(ExpectError { location: Location::caller(), violation: Box::new(violation()) })
}

/// Fails with `message` unless `condition` holds.
#[track_caller]
pub fn expect(condition: bool, message: impl fmt::Display) -> Result<(), ExpectError> {
    check(condition, || Violation::Condition(message.to_string()))
}

/// Fails unless both regions have `axis`, and the same bounds on it.
#[track_caller]
pub fn expect_axis_aligned(a: &Region, b: &Region, axis: usize) -> Result<(), ExpectError> {
    let aligned = axis < a.rank().min(b.rank()) && a.axis(axis) == b.axis(axis);
    check(aligned, || Violation::NotAligned(a.clone(), b.clone(), axis))
}

/// Fails unless every lower bound is 0, as when each worker has a whole copy of a tensor.
/// This is unrelated to NumPy's broadcasting.
#[track_caller]
pub fn expect_is_broadcast(region: &Region) -> Result<(), ExpectError> {
    let from_origin = region.lower.iter().all(|&lower| lower == 0);
    check(from_origin, || Violation::NotBroadcast(region.clone()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_names_the_callers_place() {
        let (error, line) = (expect(false, "no halo").unwrap_err(), line!());
        assert_eq!(error.to_string(), format!("{}({line}): no halo", file!()));
        assert_eq!(expect(true, "no halo"), Ok(()));
    }

    #[test]
    fn alignment_needs_both_bounds_on_an_axis_that_exists() {
        let (a, b) = (Region::new([0..4, 2..6, 1..3]), Region::new([0..5, 2..6, 0..3]));
        let aligned = [0, 1, 2, 3].map(|axis| expect_axis_aligned(&a, &b, axis).is_ok());
        assert_eq!(aligned, [false, true, false, false]);
        assert_eq!(
            expect_axis_aligned(&a, &b, 0).unwrap_err().violation.to_string(),
            "[0..4, 2..6, 1..3] and [0..5, 2..6, 0..3] are not aligned on axis 0"
        );
    }

    #[test]
    fn a_broadcast_region_starts_at_the_origin() {
        let whole = Region::whole([3, 5]);
        assert_eq!(expect_is_broadcast(&whole), Ok(()));
        let part = whole.with_axis(1, 2..4);
        assert_eq!(part.shape(), [3, 2]);
        assert_eq!(
            *expect_is_broadcast(&part).unwrap_err().violation,
            Violation::NotBroadcast(part)
        );
    }
}
