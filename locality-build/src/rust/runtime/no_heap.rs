//! Stands in for the allocator where nothing allocates, so that a program need not have one.

use core::ffi::c_void;

use super::call::Allocator;

pub(super) static ALLOCATOR: Allocator = Allocator { allocate, deallocate };

extern "C" fn allocate(_bytes: usize, _zeroed: bool) -> *mut c_void {
    core::ptr::null_mut()
}

extern "C" fn deallocate(_block: *mut c_void, _bytes: usize) {}
