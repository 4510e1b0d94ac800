//! Runs the C code's parallel loops on rayon's current pool.

use core::ffi::c_void;

use ::rayon::prelude::*; // `threads:` in the manifest needs `cargo add rayon`

use super::call::{Pool, Task};

#[inline]
pub(super) fn pool() -> Pool {
    Pool { parallel_for: Some(parallel_for), threads: ::rayon::current_num_threads() }
}

struct Shared(*mut c_void);

// SAFETY: the tasks of one loop touch no memory that another of them writes.
unsafe impl Sync for Shared {}

unsafe extern "C" fn parallel_for(count: usize, task: Task, data: *mut c_void) {
    let data = &Shared(data);
    // SAFETY: `data` is what the C code made for `task`, and it outlives this call.
    (0..count).into_par_iter().with_max_len(1).for_each(move |k| unsafe { task(data.0, k) });
}
