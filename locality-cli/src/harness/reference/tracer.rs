//! The Rust side of `tracer.c`.

use crate::harness::buffer::Buffer;
use crate::harness::call::{Compiled, call};

pub const SOURCE: &str = include_str!("tracer.c");
/// For the untouched sources. Without optimisation, every access in the text happens, and
/// functions that are never called are compiled too, whatever intrinsics they use.
pub const COMPILE_FLAGS: [&str; 7] = [
    "-O0",
    "-march=native",
    "-fno-sanitize=all",
    "-fsanitize=thread",
    "-Dmemcpy=__tsan_memcpy",
    "-Dmemmove=__tsan_memmove",
    "-Dmemset=__tsan_memset",
];

const READ_FIRST: u8 = 1;
const WRITTEN: u8 = 2;

#[repr(C)]
pub struct Region {
    start: *const u8,
    bytes: usize,
    element_bytes: usize,
    marks: *mut u8,
}

/// Ranges of indices, as `[first, end]`.
pub type Runs = Vec<[i64; 2]>;

/// What one call did to one buffer.
#[derive(Clone, Debug, Default)]
pub struct Traffic {
    /// The elements that it read before writing them.
    pub reads: Runs,
    pub writes: Runs,
}

/// The untouched original, built to report its accesses.
pub struct Tracer {
    pub original: Compiled,
    pub watch: unsafe extern "C" fn(*const Region, usize),
}

impl Tracer {
    /// Calls the original and watches `buffers`, each given with the index of its first element.
    ///
    /// # Safety
    /// As for [`call`].
    pub unsafe fn trace(&self, words: &[u64], buffers: &[(&Buffer, i64)]) -> Vec<Traffic> {
        let before: Vec<Vec<u8>> = buffers.iter().map(|(buffer, _)| buffer.bytes().to_vec()).collect();
        let mut marks: Vec<Vec<u8>> = buffers.iter().map(|(buffer, _)| vec![0; buffer.len()]).collect();
        let region = |((buffer, _), marks): (&(&Buffer, i64), &mut Vec<u8>)| Region {
            start: buffer.address(),
            bytes: buffer.bytes().len(),
            element_bytes: buffer.element().bytes(),
            marks: marks.as_mut_ptr(),
        };
        let regions: Vec<Region> = buffers.iter().zip(&mut marks).map(region).collect();
        // SAFETY: the regions outlive the call, and each thread watches its own.
        unsafe {
            (self.watch)(regions.as_ptr(), regions.len());
            call(self.original, words, false).expect("an untouched original reports no fault");
            (self.watch)(std::ptr::null(), 0);
        }
        let mut traffic = Vec::new();
        for ((&(buffer, first), marks), before) in buffers.iter().zip(&mut marks).zip(&before) {
            mark_changes(buffer, before, marks);
            traffic
                .push(Traffic { reads: runs(marks, READ_FIRST, first), writes: runs(marks, WRITTEN, first) });
        }
        traffic
    }
}

/// Intrinsics that are compiler builtins store without calling a hook.
fn mark_changes(buffer: &Buffer, before: &[u8], marks: &mut [u8]) {
    if buffer.bytes() != before {
        let size = buffer.element().bytes();
        for (k, mark) in marks.iter_mut().enumerate() {
            if *mark & WRITTEN == 0 && buffer.bytes()[k * size..][..size] != before[k * size..][..size] {
                *mark |= WRITTEN;
            }
        }
    }
}

fn runs(marks: &[u8], mark: u8, first: i64) -> Runs {
    let mut runs = Runs::new();
    let mut at = first;
    for alike in marks.chunk_by(|a, b| a & mark == b & mark) {
        if alike[0] & mark != 0 {
            runs.push([at, at + alike.len() as i64]);
        }
        at += alike.len() as i64;
    }
    runs
}
