//! An ordered list of named attributes.

use std::sync::Arc;

use smol_str::SmolStr;

use super::{Attribute, FromAttribute};

/// Named attributes in the order they were given. A clone shares them until either side changes.
///
/// ```
/// use railgraph::attribute::Attributes;
///
/// let attributes = Attributes::new().with("axis", -1).with("mode", "nearest");
/// assert_eq!(attributes.read("axis"), Some(-1i64));
/// assert_eq!(attributes.read("mode"), Some("nearest"));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Attributes(Option<Arc<Vec<(SmolStr, Attribute)>>>);

impl Attributes {
    /// No attributes.
    pub const fn new() -> Self {
        Self(None)
    }

    fn entries(&self) -> &[(SmolStr, Attribute)] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }

    fn entries_mut(&mut self) -> &mut Vec<(SmolStr, Attribute)> {
        Arc::make_mut(self.0.get_or_insert_default())
    }

    /// The number of attributes.
    pub fn len(&self) -> usize {
        self.entries().len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.entries().is_empty()
    }

    /// Every name with its value.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Attribute)> + Clone {
        self.entries().iter().map(|(name, value)| (name.as_str(), value))
    }

    /// The attribute called `name`.
    pub fn get(&self, name: &str) -> Option<&Attribute> {
        self.entries().iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }

    /// The attribute called `name`, if it holds a `T`.
    pub fn read<'a, T: FromAttribute<'a>>(&'a self, name: &str) -> Option<T> {
        T::from_attribute(self.get(name)?)
    }

    /// A cheap hash that equal attributes share, in any order.
    pub(crate) fn digest(&self) -> u64 {
        let digest = |(_, attribute): &(SmolStr, Attribute)| match attribute {
            Attribute::Int(number) => *number as u64,
            Attribute::Float(number) => number.to_bits().into(),
            Attribute::Ints(numbers) => numbers
                .iter()
                .fold(0u64, |sum, &number| sum.wrapping_mul(31).wrapping_add(number as u64)),
            Attribute::Tensor(tensor) => tensor.sample_hash(),
            _ => 0,
        };
        self.entries().iter().map(digest).fold(0, u64::wrapping_add)
    }

    /// Gives `name` a value, in its old position if it had one.
    pub fn set(&mut self, name: &str, value: impl Into<Attribute>) {
        let entries = self.entries_mut();
        match entries.iter_mut().find(|(own, _)| own == name) {
            Some((_, old)) => *old = value.into(),
            None => entries.push((name.into(), value.into())),
        }
    }

    /// These attributes with `name` set.
    pub fn with(mut self, name: &str, value: impl Into<Attribute>) -> Self {
        self.set(name, value);
        self
    }

    /// Takes out the attribute called `name`.
    pub fn remove(&mut self, name: &str) -> Option<Attribute> {
        let position = self.entries().iter().position(|(own, _)| own == name)?;
        Some(self.entries_mut().remove(position).1)
    }
}

/// Order plays no part in equality.
impl PartialEq for Attributes {
    fn eq(&self, other: &Self) -> bool {
        let in_other = |(name, value): (&str, &Attribute)| {
            other.get(name).is_some_and(|other| value.is_identical_to(other))
        };
        self.len() == other.len() && self.iter().all(in_other)
    }
}

/// Keeps every entry, even a repeated name, so that a verifier can report it.
impl<Name: Into<SmolStr>> FromIterator<(Name, Attribute)> for Attributes {
    fn from_iter<I: IntoIterator<Item = (Name, Attribute)>>(entries: I) -> Self {
        // `collect` would round the common one or two entries up to four.
        let given = entries.into_iter();
        let mut entries = Vec::with_capacity(given.size_hint().0);
        entries.extend(given.map(|(name, value)| (name.into(), value)));
        Self((!entries.is_empty()).then(|| entries.into()))
    }
}
