//! Calls in the convention that [`locality_core::interface`] describes.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fmt;
use std::mem::MaybeUninit;

use locality_core::ir::FaultKind;
use rayon::prelude::*;

type Task = unsafe extern "C" fn(*mut c_void, usize);

#[repr(C)]
pub struct Context {
    parallel_for: Option<unsafe extern "C" fn(usize, Task, *mut c_void)>,
    threads: usize,
    allocator: &'static Allocator,
    scratch: *mut c_void,
    subject: *const c_char,
    place: *const c_char,
    needed: i64,
    given: i64,
}

#[repr(C)]
struct Allocator {
    allocate: unsafe extern "C" fn(usize, bool) -> *mut c_void,
    deallocate: unsafe extern "C" fn(*mut c_void, usize),
}

/// The C library's, which sanitizers watch.
static ALLOCATOR: Allocator = Allocator { allocate, deallocate };

unsafe extern "C" fn allocate(bytes: usize, zeroed: bool) -> *mut c_void {
    // SAFETY: any size may be asked for.
    unsafe { if zeroed { libc::calloc(1, bytes) } else { libc::malloc(bytes) } }
}

unsafe extern "C" fn deallocate(block: *mut c_void, _bytes: usize) {
    // SAFETY: generated code frees only what `allocate` gave it.
    unsafe { libc::free(block) }
}

/// A compiled original or variant.
pub type Compiled = unsafe extern "C" fn(*mut Context, *const u64) -> c_int;

/// What a call that failed left in its context.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    pub subject: String,
    pub place: String,
    pub needed: i64,
    pub given: i64,
}

/// Calls `function`, on rayon's current pool if it is `threaded`.
///
/// # Safety
/// `words` must fit the function's signature and point to live memory that nothing else is using.
/// An untouched original must also stay inside that memory.
pub unsafe fn call(function: Compiled, words: &[u64], threaded: bool) -> Result<(), Fault> {
    let mut context = Context {
        parallel_for: threaded.then_some(parallel_for),
        threads: if threaded { rayon::current_num_threads() } else { 1 },
        allocator: &ALLOCATOR,
        scratch: std::ptr::null_mut(),
        subject: c"".as_ptr(),
        place: c"".as_ptr(),
        needed: 0,
        given: 0,
    };
    // SAFETY: the caller's promise.
    let status = unsafe { function(&mut context, words.as_ptr()) };
    if status == 0 {
        return Ok(());
    }
    let kind = FaultKind::ALL
        .into_iter()
        .find(|kind| *kind as c_int == status)
        .expect("a status is a kind of fault");
    // SAFETY: the strings of the error record are static.
    let text = |text| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned();
    let Context { subject, place, needed, given, .. } = context;
    Err(Fault { kind, subject: text(subject), place: text(place), needed, given })
}

unsafe extern "C" fn parallel_for(count: usize, task: Task, data: *mut c_void) {
    let data = data as usize;
    // SAFETY: generated code hands over tasks that may run side by side.
    (0..count).into_par_iter().for_each(|k| unsafe { task(data as *mut c_void, k) });
}

/// Runs `work` with a new pool of `count` threads for the variants that have `threads:`.
pub fn with_threads<T: Send>(count: usize, work: impl FnOnce() -> T + Send) -> T {
    extern "C" fn run(worker: *mut c_void) -> *mut c_void {
        // SAFETY: `spawn` gave this box up.
        unsafe { Box::from_raw(worker.cast::<rayon::ThreadBuilder>()) }.run();
        std::ptr::null_mut()
    }
    // `std::thread` starts under a lock, which a forked child may have inherited while it was held.
    let spawn = |worker: rayon::ThreadBuilder| {
        let (mut thread, worker) = (MaybeUninit::uninit(), Box::into_raw(Box::new(worker)));
        // SAFETY: `run` takes the box, and a thread that was started may be detached.
        match unsafe { libc::pthread_create(thread.as_mut_ptr(), std::ptr::null(), run, worker.cast()) } {
            0 => {
                unsafe { libc::pthread_detach(thread.assume_init()) };
                Ok(())
            }
            code => Err(std::io::Error::from_raw_os_error(code)),
        }
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count).spawn_handler(spawn).build();
    pool.expect("threads can be started").install(work)
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Fault { kind, subject, place, needed, given } = self;
        match kind {
            FaultKind::OutOfBounds if *needed <= 0 => write!(f, "`{subject}` is reached before its start")?,
            FaultKind::OutOfBounds => write!(f, "`{subject}` has {given} elements and needs {needed}")?,
            _ if subject.is_empty() => write!(f, "{kind:?}")?,
            _ => write!(f, "{kind:?} in `{subject}`")?,
        }
        if place.is_empty() { Ok(()) } else { write!(f, " at {place}") }
    }
}
