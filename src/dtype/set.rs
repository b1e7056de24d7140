//! Sets of data types, as op signatures need them.

use std::fmt;
use std::ops::BitOr;

use super::DataType;

/// A set of [`DataType`]s. It prints as a list, such as `s32, s64 or f32`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct DataTypeSet(u32);

impl DataTypeSet {
    /// No data type.
    pub const EMPTY: Self = Self(0);
    /// Every data type.
    pub const ALL: Self = Self::of(&DataType::ALL);

    /// The set of the given types.
    pub const fn of(mut dtypes: &[DataType]) -> Self {
        let mut members = 0;
        while let [first, rest @ ..] = dtypes {
            members |= 1 << *first as u32;
            dtypes = rest;
        }
        Self(members)
    }

    /// The types in either set.
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The types in this set that are not in `other`.
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether `dtype` is a member.
    pub const fn contains(self, dtype: DataType) -> bool {
        self.0 >> dtype as u32 & 1 == 1
    }

    /// The number of members.
    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Whether there is no member.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The members, in the order of [`DataType::ALL`].
    pub fn iter(self) -> impl Iterator<Item = DataType> {
        DataType::ALL.into_iter().filter(move |&dtype| self.contains(dtype))
    }
}

impl BitOr for DataTypeSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.union(other)
    }
}

impl From<DataType> for DataTypeSet {
    fn from(dtype: DataType) -> Self {
        Self::of(&[dtype])
    }
}

impl fmt::Display for DataTypeSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.iter().map(DataType::name).collect();
        match names.as_slice() {
            _ if *self == Self::ALL => f.write_str("any type"),
            [] => f.write_str("no type"),
            [only] => f.write_str(only),
            [others @ .., last] => write!(f, "{} or {last}", others.join(", ")),
        }
    }
}

impl fmt::Debug for DataTypeSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
