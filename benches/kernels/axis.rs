//! One axis of a benchmark matrix.

/// A list of items, each under a tag by which a plan can look it up, remove it or update it.
pub struct Axis<T> {
    name: &'static str,
    items: Vec<(&'static str, T)>,
}

impl<T> Axis<T> {
    pub fn new(name: &'static str, items: impl IntoIterator<Item = (&'static str, T)>) -> Self {
        Self { name, items: items.into_iter().collect() }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &T)> + Clone {
        self.items.iter().map(|(tag, item)| (*tag, item))
    }

    pub fn get(&self, tag: &str) -> Option<&T> {
        self.iter().find(|(own, _)| *own == tag).map(|(_, item)| item)
    }

    pub fn remove(&mut self, tag: &str) -> Option<T> {
        let position = self.items.iter().position(|(own, _)| *own == tag)?;
        Some(self.items.remove(position).1)
    }

    pub fn update(&mut self, tag: &str, change: impl FnOnce(&mut T)) -> Option<()> {
        self.items.iter_mut().find(|(own, _)| *own == tag).map(|(_, item)| change(item))
    }

    /// Applies `op=sin,cos`, which keeps those, or `op=-sin`, which removes it. Says whether the
    /// argument is about this axis, and names only tags that it has.
    pub fn choose(&mut self, argument: &str) -> bool {
        let Some(tags) = argument.strip_prefix(self.name).and_then(|rest| rest.strip_prefix('='))
        else {
            return false;
        };
        if let Some(removed) = tags.strip_prefix('-') {
            return removed.split(',').all(|tag| self.remove(tag).is_some());
        }
        let are_known = tags.split(',').all(|tag| self.get(tag).is_some());
        self.items.retain(|(own, _)| tags.split(',').any(|tag| tag == *own));
        are_known
    }
}
