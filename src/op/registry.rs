//! The dialects that a module's nodes are read with.

use std::fmt;
use std::sync::Arc;

use once_cell::sync::Lazy;

use super::Dialect;

type LazyDialect = Lazy<Dialect, Box<dyn FnOnce() -> Dialect + Send>>;

/// Dialects by domain. Each is built when a model first needs it, and shared between clones.
#[derive(Clone, Default)]
pub struct Registry {
    dialects: Vec<(&'static str, Arc<LazyDialect>)>,
}

impl Registry {
    /// This registry with `dialect`, in place of any other of its domain.
    pub fn with(self, dialect: Dialect) -> Self {
        self.with_lazy(dialect.domain(), || dialect)
    }

    /// Like [`with`](Self::with), for a dialect that is built only if it is needed.
    pub fn with_lazy(
        mut self,
        domain: &'static str,
        build: impl FnOnce() -> Dialect + Send + 'static,
    ) -> Self {
        self.dialects.retain(|(own, _)| *own != domain);
        self.dialects.push((domain, Arc::new(Lazy::new(Box::new(build)))));
        self
    }

    /// This registry with a second name for the dialect of `domain`.
    pub fn with_alias(mut self, alias: &'static str, domain: &str) -> Self {
        let dialect = self
            .dialects
            .iter()
            .find(|(own, _)| *own == domain)
            .map(|(_, dialect)| dialect.clone());
        self.dialects.extend(dialect.map(|dialect| (alias, dialect)));
        self
    }

    /// The dialect of `domain`.
    pub fn dialect(&self, domain: &str) -> Option<&Dialect> {
        self.dialects
            .iter()
            .find(|(own, _)| *own == domain)
            .map(|(_, dialect)| Lazy::force(dialect))
    }

    /// Whether `name` stands for the dialect of `domain`. No dialect is built to find out.
    pub fn is_alias(&self, name: &str, domain: &str) -> bool {
        let find = |wanted: &str| self.dialects.iter().find(|(own, _)| *own == wanted);
        find(name).zip(find(domain)).is_some_and(|((_, a), (_, b))| Arc::ptr_eq(a, b))
    }

    /// Every dialect, once.
    pub fn dialects(&self) -> impl Iterator<Item = &Dialect> {
        let named = self.dialects.iter().map(|(name, dialect)| (*name, Lazy::force(dialect)));
        named.filter(|(name, dialect)| *name == dialect.domain()).map(|(_, dialect)| dialect)
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.dialects.iter().map(|(domain, _)| domain)).finish()
    }
}
