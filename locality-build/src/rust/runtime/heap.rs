//! Gives the C code its memory, from Rust's global allocator.

use core::ffi::c_void;

use super::alloc::alloc::{Layout, alloc, alloc_zeroed, dealloc};
use super::call::Allocator;

pub(super) static ALLOCATOR: Allocator = Allocator { allocate, deallocate };

/// That of a block's header. The C aligns the data behind it.
const ALIGNMENT: usize = 8;

/// The start of C's `lc_block`.
#[repr(C)]
pub(super) struct Block {
    next: *mut Block,
    allocated: usize,
}

unsafe extern "C" fn allocate(bytes: usize, zeroed: bool) -> *mut c_void {
    let Ok(layout) = Layout::from_size_align(bytes, ALIGNMENT) else { return core::ptr::null_mut() };
    // SAFETY: a block has a header, so it is never empty.
    unsafe { if zeroed { alloc_zeroed(layout) } else { alloc(layout) } }.cast()
}

unsafe extern "C" fn deallocate(block: *mut c_void, bytes: usize) {
    // SAFETY: `allocate` gave this block, for this size.
    unsafe { dealloc(block.cast(), Layout::from_size_align_unchecked(bytes, ALIGNMENT)) }
}

/// # Safety
///
/// `block` must be null or start a list that the C code made, and that nothing uses again.
pub(super) unsafe fn free_list(mut block: *mut Block) {
    while !block.is_null() {
        // SAFETY: the C filled in the header.
        unsafe {
            let Block { next, allocated } = block.read();
            deallocate(block.cast(), allocated);
            block = next;
        }
    }
}
