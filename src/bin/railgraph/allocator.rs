//! Memory for a process that is often over in a few milliseconds.
//!
//! Such a run waits mostly for the kernel to clear pages. mimalloc spreads its size classes over
//! several huge pages from the start, so the first allocations lie end to end in one instead.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::{MmapMut, MmapRaw};
use mimalloc::MiMalloc;

/// The bytes that are handed out once each and never reused.
const HEAD_BYTES: usize = 8 << 20;
/// Anything larger would use up the head, and is worth reusing.
const MOST_IN_HEAD: usize = 512 << 10;

pub struct Allocator {
    head: OnceLock<Option<MmapRaw>>,
    used: AtomicUsize,
}

impl Allocator {
    pub const fn new() -> Self {
        Self { head: OnceLock::new(), used: AtomicUsize::new(0) }
    }

    /// Zeroed bytes from the head, if it has room.
    fn take(&self, layout: Layout) -> Option<*mut u8> {
        let fits = |used: usize| {
            let end = used + layout.align() - 1 + layout.size();
            (layout.size() <= MOST_IN_HEAD && end <= HEAD_BYTES).then_some(end)
        };
        let offset = self.used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, fits).ok()?;
        let start = self.head.get_or_init(map_head).as_ref()?.as_mut_ptr().wrapping_add(offset);
        Some(start.map_addr(|address| address.next_multiple_of(layout.align())))
    }

    fn is_in_head(&self, pointer: *mut u8) -> bool {
        let head = self.head.get().and_then(Option::as_ref);
        head.is_some_and(|head| pointer.addr().wrapping_sub(head.as_ptr().addr()) < HEAD_BYTES)
    }
}

fn map_head() -> Option<MmapRaw> {
    let head = MmapMut::map_anon(HEAD_BYTES).ok()?;
    #[cfg(target_os = "linux")]
    let _ = head.advise(memmap2::Advice::HugePage);
    Some(head.into())
}

// SAFETY: `take` gives each caller a range of its own, aligned and inside a zeroed map that is never
// dropped. Every other pointer comes from mimalloc, and goes back to it with the caller's guarantees.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's guarantees are passed on.
        self.take(layout).unwrap_or_else(|| unsafe { MiMalloc.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's guarantees are passed on.
        self.take(layout).unwrap_or_else(|| unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        if !self.is_in_head(pointer) {
            // SAFETY: the pointer came from mimalloc.
            unsafe { MiMalloc.dealloc(pointer, layout) }
        }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: a pointer outside the head came from mimalloc. The caller guarantees that `size`
        // makes a valid layout, and the new block is apart from the old one.
        unsafe {
            if !self.is_in_head(pointer) {
                return MiMalloc.realloc(pointer, layout, size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(pointer, layout.size().min(size));
            }
            moved
        }
    }
}
