//! Typed data that users hang on nodes and values.

use std::any::Any;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Module, Node, NodeId, Value, ValueId};
use crate::diag::Position;

/// Data that can be hung on a node or a value, one of each type. No file stores it.
pub trait Annotation: Any + Send + Sync {
    /// Whether it stays true when its node is edited, and passes to a node that replaces it.
    const SURVIVES_EDITS: bool;
}

impl Annotation for Position {
    const SURVIVES_EDITS: bool = true;
}

/// What an annotation hangs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// A node.
    Node(NodeId),
    /// A value.
    Value(ValueId),
}

impl From<NodeId> for Target {
    fn from(node: NodeId) -> Self {
        Self::Node(node)
    }
}

impl From<ValueId> for Target {
    fn from(value: ValueId) -> Self {
        Self::Value(value)
    }
}

#[derive(Clone, Debug)]
struct Entry {
    data: Arc<dyn Any + Send + Sync>,
    survives_edits: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Annotations(FxHashMap<Target, SmallVec<[Entry; 1]>>);

impl Annotations {
    fn get<T: Annotation>(&self, target: Target) -> Option<&T> {
        self.0.get(&target)?.iter().find_map(|entry| entry.data.downcast_ref())
    }

    pub fn drop_fragile(&mut self, target: Target) {
        if let Some(entries) = self.0.get_mut(&target) {
            entries.retain(|entry| entry.survives_edits);
        }
    }

    /// Gives `heir` each lasting annotation of `old` whose type it lacks.
    pub fn pass_on(&mut self, old: Target, heir: Target) {
        for entry in
            self.0.get(&old).cloned().into_iter().flatten().filter(|entry| entry.survives_edits)
        {
            let entries = self.0.entry(heir).or_default();
            if entries.iter().all(|own| (*own.data).type_id() != (*entry.data).type_id()) {
                entries.push(entry);
            }
        }
    }
}

impl Module {
    /// Hangs `annotation` on a node or value, in place of any other of its type.
    pub fn annotate<T: Annotation>(&mut self, target: impl Into<Target>, annotation: T) {
        let entries = self.annotations.0.entry(target.into()).or_default();
        entries.retain(|entry| !entry.data.is::<T>());
        entries.push(Entry { data: Arc::new(annotation), survives_edits: T::SURVIVES_EDITS });
    }
}

impl<'m> Node<'m> {
    /// The node's annotation of type `T`.
    pub fn annotation<T: Annotation>(self) -> Option<&'m T> {
        self.module.annotations.get(self.id.into())
    }
}

impl<'m> Value<'m> {
    /// The value's annotation of type `T`.
    pub fn annotation<T: Annotation>(self) -> Option<&'m T> {
        self.module.annotations.get(self.id.into())
    }
}
