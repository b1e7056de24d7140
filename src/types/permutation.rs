//! Reorderings of axes.

use smallvec::SmallVec;

/// A reordering of axes: axis `i` of the result is axis `axes()[i]` of the source.
///
/// ```
/// use railgraph::types::Permutation;
///
/// let to_nchw = Permutation::new([0, 3, 1, 2]).unwrap();
/// assert_eq!(to_nchw.apply(&["n", "h", "w", "c"]), ["n", "c", "h", "w"]);
/// assert!(to_nchw.then(&to_nchw.inverse()).is_identity());
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Permutation(SmallVec<[usize; 6]>);

impl Permutation {
    /// `None` unless `axes` names each of `0..axes.len()` once.
    pub fn new(axes: impl IntoIterator<Item = usize>) -> Option<Self> {
        let axes: SmallVec<[usize; 6]> = axes.into_iter().collect();
        let mut sorted = axes.clone();
        sorted.sort_unstable();
        sorted.into_iter().eq(0..axes.len()).then_some(Self(axes))
    }

    /// Leaves every axis where it is.
    pub fn identity(rank: usize) -> Self {
        Self((0..rank).collect())
    }

    /// Puts the last axis first, and so on.
    pub fn reversed(rank: usize) -> Self {
        Self((0..rank).rev().collect())
    }

    /// Exchanges axes `a` and `b`, both below `rank`.
    pub fn swapping(rank: usize, a: usize, b: usize) -> Self {
        let mut axes = Self::identity(rank).0;
        axes.swap(a, b);
        Self(axes)
    }

    /// Moves axis `from` to position `to`, both below `rank`, and keeps the order of the others.
    pub fn moving(rank: usize, from: usize, to: usize) -> Self {
        let mut axes = Self::identity(rank).0;
        axes.remove(from);
        axes.insert(to, from);
        Self(axes)
    }

    /// The source axis of each result axis.
    pub fn axes(&self) -> &[usize] {
        &self.0
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.0.len()
    }

    /// Whether no axis moves.
    pub fn is_identity(&self) -> bool {
        self.0.is_sorted()
    }

    /// The permutation that undoes this one.
    pub fn inverse(&self) -> Self {
        let mut inverse = self.0.clone();
        for (position, &axis) in self.0.iter().enumerate() {
            inverse[axis] = position;
        }
        Self(inverse)
    }

    /// This permutation followed by `next`, of the same rank.
    pub fn then(&self, next: &Self) -> Self {
        Self(next.0.iter().map(|&axis| self.0[axis]).collect())
    }

    /// Reorders `items`, which has one entry per axis.
    pub fn apply<T: Clone>(&self, items: &[T]) -> Vec<T> {
        self.0.iter().map(|&axis| items[axis].clone()).collect()
    }
}
