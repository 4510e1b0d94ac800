//! Scratch memory that outlives a call.

use core::ffi::c_void;
use core::ptr::null_mut;

use super::alloc::vec::Vec;
use super::heap::{Block, free_list};

/// As many as the C makes of a parallel loop.
const PARTS_PER_THREAD: usize = 8;

/// The working memory of the variants that have `scratch: true`.
///
/// It grows and is kept, so a call that is no larger than an earlier one allocates nothing. Any
/// of those variants can use it, and what it holds never changes a result.
#[derive(Debug)]
pub struct Scratch {
    lists: Lists,
    parts: Vec<*mut Block>,
}

/// C's `lc_scratch`.
#[derive(Debug)]
#[repr(C)]
struct Lists {
    own: *mut Block,
    parts: *mut *mut Block,
    part_count: usize,
}

// SAFETY: it owns its blocks, and reaches them only through `&mut self`.
unsafe impl Send for Scratch {}
// SAFETY: as for `Send`.
unsafe impl Sync for Scratch {}

impl Scratch {
    /// Allocates nothing until a call needs it.
    pub const fn new() -> Self {
        Scratch { lists: Lists { own: null_mut(), parts: null_mut(), part_count: 0 }, parts: Vec::new() }
    }

    /// What the C takes, for a call on this many threads; 0 for a variant without `threads:`.
    #[inline]
    pub(super) fn lists(&mut self, threads: usize) -> *mut c_void {
        if self.parts.len() < threads * PARTS_PER_THREAD {
            self.parts.resize(threads * PARTS_PER_THREAD, null_mut());
        }
        (self.lists.parts, self.lists.part_count) = (self.parts.as_mut_ptr(), self.parts.len());
        (&raw mut self.lists).cast()
    }
}

impl Default for Scratch {
    fn default() -> Self {
        Scratch::new()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        for list in self.parts.iter().chain([&self.lists.own]) {
            // SAFETY: each list is this scratch's alone.
            unsafe { free_list(*list) };
        }
    }
}
