//! Ids, and the arenas that they index.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

pub(super) trait Id: Copy {
    fn at(index: usize) -> Self;
    fn position(self) -> usize;
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            /// A small number for indexing a side table.
            pub fn index(self) -> usize {
                self.0 as usize
            }

            pub(crate) fn from_index(index: usize) -> Self {
                Self(u32::try_from(index).expect("memory runs out long before ids do"))
            }
        }

        impl Id for $name {
            fn at(index: usize) -> Self {
                Self::from_index(index)
            }

            fn position(self) -> usize {
                self.index()
            }
        }
    )*};
}

ids! {
    /// Names a graph of a module.
    GraphId;
    /// Names a node of a module.
    NodeId;
    /// Names a value of a module.
    ValueId;
}

/// A list that only grows.
#[derive(Clone, Debug)]
pub(super) struct Arena<I, T>(Vec<T>, PhantomData<I>);

impl<I: Id, T> Arena<I, T> {
    pub fn new() -> Self {
        Self(Vec::new(), PhantomData)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn reserve(&mut self, additional: usize) {
        self.0.reserve(additional);
    }

    pub fn next_id(&self) -> I {
        I::at(self.0.len())
    }

    /// The item that was added `count` items after `id`.
    pub fn after(&self, id: I, count: usize) -> Option<&T> {
        self.0.get(id.position() + count)
    }

    pub fn push(&mut self, item: T) -> I {
        let id = self.next_id();
        self.0.push(item);
        id
    }
}

impl<I: Id, T> Index<I> for Arena<I, T> {
    type Output = T;

    fn index(&self, id: I) -> &T {
        &self.0[id.position()]
    }
}

impl<I: Id, T> IndexMut<I> for Arena<I, T> {
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.position()]
    }
}
