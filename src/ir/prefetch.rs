//! Loading ahead of a walk. On a graph larger than the cache, each visit otherwise waits for memory.

use super::Node;

/// About how many visits it takes for a load to arrive.
const LEAD: usize = 16;

impl Node<'_> {
    /// Starts to load a later node and a later value. Walks mostly follow the order of ids.
    pub(crate) fn prefetch_later(self) {
        let (nodes, values) = (&self.module.nodes, &self.module.values);
        if let Some(node) = nodes.after(self.id(), LEAD) {
            fetch(node);
        }
        if let Some(value) = self.result(0).and_then(|result| values.after(result.id(), LEAD)) {
            fetch(value);
        }
    }
}

#[cfg(target_arch = "x86_64")]
fn fetch<T>(item: &T) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    const CACHE_LINE: usize = 64;
    for offset in (0..size_of::<T>()).step_by(CACHE_LINE) {
        let line = std::ptr::from_ref(item).cast::<i8>().wrapping_add(offset);
        // SAFETY: every x86-64 processor has SSE, and a hint cannot fault.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(line) }
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn fetch<T>(_: &T) {}
