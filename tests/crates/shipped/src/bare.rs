//! The same as a library for targets without `std`. `tests/tools_cross.rs` builds and runs it.

#![no_std]

mod digests;

use core::alloc::{GlobalAlloc, Layout};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Hands out one array, and takes nothing back.
struct Bump;

const BYTES: usize = 32 << 20;
static mut MEMORY: [u8; BYTES] = [0; BYTES];
static USED: AtomicUsize = AtomicUsize::new(0);

unsafe impl GlobalAlloc for Bump {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let room = layout.size() + layout.align();
        let start = USED.fetch_add(room, Relaxed);
        let block = (&raw mut MEMORY).cast::<u8>().wrapping_add(start);
        if start + room > BYTES { core::ptr::null_mut() } else { block.wrapping_add(block.align_offset(layout.align())) }
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

#[global_allocator]
static ALLOCATOR: Bump = Bump;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // This ends the program, with a fault or a trap.
    loop {
        unsafe { (usize::MAX as *mut u8).write_volatile(0) };
    }
}

/// One of the digests, or -1 past the last.
#[unsafe(no_mangle)]
extern "C" fn digest(position: usize) -> f64 {
    USED.store(0, Relaxed);
    digests::all().unwrap().get(position).map_or(-1.0, |digest| f64::from(*digest))
}
