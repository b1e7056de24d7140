//! Sets up glibc's heap for a process that is often over in a few milliseconds.
//!
//! Such a run waits mostly for the kernel to hand out pages one by one. An allocator that uses huge
//! pages by itself, such as mimalloc, takes too long to start.

use std::ffi::c_int;

const HUGE_PAGE: usize = 2 << 20;
/// Address space only: a page takes memory once it is used.
const RESERVED: usize = 1 << 30;
/// Past the reserve, a smaller block is reused and not mapped anew. glibc allows no more.
const LEAST_MAPPED: c_int = 32 << 20;

/// Grows the heap in one step, on huge pages, and keeps it from shrinking.
pub fn reserve() {
    // SAFETY: the options only tune malloc. The advice covers a block that is ours and changes no
    // contents, and `realloc` gets that block once.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, -1);
        libc::mallopt(libc::M_MMAP_THRESHOLD, LEAST_MAPPED);
        libc::mallopt(libc::M_MMAP_MAX, 0);
        let block = libc::malloc(RESERVED);
        libc::mallopt(libc::M_MMAP_MAX, c_int::MAX);
        if !block.is_null() {
            let lead = HUGE_PAGE - block.addr() % HUGE_PAGE;
            libc::madvise(block.byte_add(lead), RESERVED - lead, libc::MADV_HUGEPAGE);
            // What lies before the first huge page stays allocated, so that nothing else lands there.
            std::hint::black_box(libc::realloc(block, lead));
        }
    }
}
