//! mimalloc, with a second try when memory has run out.

use std::alloc::{GlobalAlloc, Layout};

use mimalloc::MiMalloc;

use crate::memory;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

struct Allocator;

#[inline(always)]
fn with_reserve(allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let block = allocate();
    if block.is_null() { try_again(allocate) } else { block }
}

#[cold]
#[inline(never)]
fn try_again(allocate: impl Fn() -> *mut u8) -> *mut u8 {
    if memory::spend_reserve() { allocate() } else { std::ptr::null_mut() }
}

// SAFETY: every call goes to mimalloc as it came. One that failed has changed nothing, and can be repeated.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is mimalloc's.
        with_reserve(move || unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is mimalloc's.
        with_reserve(move || unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's contract is mimalloc's.
        with_reserve(move || unsafe { MiMalloc.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract is mimalloc's.
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}
