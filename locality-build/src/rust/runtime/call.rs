//! The calling convention of the generated C.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::mem::MaybeUninit;
use core::ptr::null_mut;
use core::sync::atomic::{AtomicPtr, Ordering};

use super::cpu::{Feature, level};
use super::error::{Error, ErrorKind};
use super::heap::ALLOCATOR;

/// The kind for each status of the C code, from 1.
const FAULTS: [ErrorKind; 10] = [
    ErrorKind::OutOfBounds,
    ErrorKind::Overlap,
    ErrorKind::Overflow,
    ErrorKind::Division,
    ErrorKind::Assertion,
    ErrorKind::Abort,
    ErrorKind::Allocation,
    ErrorKind::MissingReturn,
    ErrorKind::InvalidPointer,
    ErrorKind::Stack,
];

/// One argument, or half of a slice: C's `lc_word`, a union of eight bytes.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Word {
    bits: u64,
}

impl Word {
    /// Ends the arguments, and is replaced by the address of the result.
    pub(super) const RESULT: Word = Word::new(0);

    #[inline(always)]
    pub(super) const fn new(bits: u64) -> Word {
        Word { bits }
    }

    #[inline(always)]
    fn starting_with<const N: usize>(bytes: [u8; N]) -> Word {
        let mut all = [0; 8];
        all[..N].copy_from_slice(&bytes);
        Word::new(u64::from_ne_bytes(all))
    }

    #[inline(always)]
    pub(super) fn address<T>(address: *const T) -> Word {
        Word::length(address as usize)
    }

    #[inline(always)]
    pub(super) fn length(length: usize) -> Word {
        Word::starting_with(length.to_ne_bytes())
    }

    #[inline(always)]
    pub(super) fn float(value: f32) -> Word {
        Word::starting_with(value.to_ne_bytes())
    }
}

/// A slice, for its two words.
#[derive(Clone, Copy)]
pub(super) struct Parts {
    pub(super) address: *const c_void,
    pub(super) length: usize,
}

impl Parts {
    pub(super) const NULL: Parts = Parts::new(core::ptr::null::<u8>(), 0);

    pub(super) const fn new<T>(address: *const T, length: usize) -> Self {
        Parts { address: address.cast(), length }
    }

    pub(super) fn of<T>(slice: &[T]) -> Self {
        Parts::new(slice.as_ptr(), slice.len())
    }

    pub(super) fn of_mut<T>(slice: &mut [T]) -> Self {
        let length = slice.len();
        Parts::new(slice.as_mut_ptr(), length)
    }
}

/// Calls `task(data, k)` once for each `k < count`.
pub(super) type ParallelFor = unsafe extern "C" fn(count: usize, task: Task, data: *mut c_void);
pub(super) type Task = unsafe extern "C" fn(data: *mut c_void, k: usize);

/// The threads that a call may use.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Pool {
    pub(super) parallel_for: Option<ParallelFor>,
    pub(super) threads: usize,
}

impl Pool {
    pub(super) const SERIAL: Pool = Pool { parallel_for: None, threads: 1 };
}

/// What the C code fills in when it fails.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Fault {
    pub(super) subject: *const c_char,
    pub(super) place: *const c_char,
    pub(super) needed: i64,
    pub(super) given: i64,
}

/// C's `lc_allocator`.
#[repr(C)]
pub(super) struct Allocator {
    pub(super) allocate: unsafe extern "C" fn(bytes: usize, zeroed: bool) -> *mut c_void,
    pub(super) deallocate: unsafe extern "C" fn(block: *mut c_void, bytes: usize),
}

/// Where the C leaves its result. Vendored C writes a `size_t` of 8 bytes on every target.
#[repr(C)]
struct Returned<R> {
    value: MaybeUninit<R>,
    spare: MaybeUninit<u32>,
}

#[repr(C)]
pub(super) struct Context {
    pub(super) pool: Pool,
    pub(super) allocator: &'static Allocator,
    /// From `Scratch::lists`, or null.
    pub(super) scratch: *mut c_void,
    pub(super) fault: MaybeUninit<Fault>,
}

pub(super) type Version = unsafe extern "C" fn(context: *mut Context, words: *const Word) -> c_int;

/// Calls an untouched original, which has no way to fail.
///
/// # Safety
///
/// As for [`Function::call`], and the arguments must be valid for the C.
pub(super) unsafe fn call_unchecked<R, const N: usize>(original: Version, mut words: [Word; N]) -> R {
    let mut result = MaybeUninit::<R>::uninit();
    words[N - 1] = Word::address(result.as_mut_ptr());
    // SAFETY: an original ignores its context, and fills in the result.
    unsafe {
        _ = original(null_mut(), words.as_ptr());
        result.assume_init()
    }
}

/// The C versions of one function.
pub(super) struct Function {
    name: &'static str,
    /// One for each of the first few of `ISAS`.
    versions: &'static [Version],
    /// What the kernel's own intrinsics need.
    features: &'static [Feature],
    /// One of `versions`, or null before the first call.
    chosen: AtomicPtr<()>,
}

impl Function {
    pub(super) const fn new(
        name: &'static str,
        versions: &'static [Version],
        features: &'static [Feature],
    ) -> Self {
        Function { name, versions, features, chosen: AtomicPtr::new(null_mut()) }
    }

    /// # Safety
    ///
    /// `words` must be the function's arguments followed by [`Word::RESULT`], and `R` its result.
    #[inline(always)]
    pub(super) unsafe fn call<R, const N: usize>(&self, pool: Pool, words: [Word; N]) -> Result<R, Error> {
        // SAFETY: the caller's promise.
        unsafe { self.call_with(pool, null_mut(), words) }
    }

    /// # Safety
    ///
    /// As for [`Function::call`], and `scratch` must be as [`Context`] says.
    #[inline(always)]
    pub(super) unsafe fn call_with<R, const N: usize>(
        &self,
        pool: Pool,
        scratch: *mut c_void,
        mut words: [Word; N],
    ) -> Result<R, Error> {
        // SAFETY: it is null or a version.
        let chosen =
            unsafe { core::mem::transmute::<*mut (), Option<Version>>(self.chosen.load(Ordering::Relaxed)) };
        let version = match chosen {
            Some(version) => version,
            None => self.choose()?,
        };
        let mut result = Returned::<R> { value: MaybeUninit::uninit(), spare: MaybeUninit::uninit() };
        words[N - 1] = Word::address(&raw mut result);
        let mut context = Context { pool, allocator: &ALLOCATOR, scratch, fault: MaybeUninit::uninit() };
        // Stores that were merged or split would stall the C's loads, for longer than a small call takes.
        let mut stored = [MaybeUninit::<Word>::uninit(); N];
        for (place, word) in stored.iter_mut().zip(words) {
            // SAFETY: the place is a local variable.
            unsafe { place.as_mut_ptr().write_volatile(word) };
        }
        // SAFETY: the CPU can run this version, which fills in either the result or the fault.
        unsafe {
            match version(&raw mut context, stored.as_ptr().cast()) {
                0 => Ok(result.value.assume_init()),
                status => Err(self.error(status, context.fault.assume_init_ref())),
            }
        }
    }

    #[cold]
    fn choose(&self) -> Result<Version, Error> {
        if let Some((missing, _)) = self.features.iter().find(|(_, is_detected)| !is_detected()) {
            return Err(Error::new(ErrorKind::UnsupportedCpu, self.name, "", missing));
        }
        let version = self.versions[level().min(self.versions.len() - 1)];
        self.chosen.store(version as *mut (), Ordering::Relaxed);
        Ok(version)
    }

    #[cold]
    unsafe fn error(&self, status: c_int, fault: &Fault) -> Error {
        // SAFETY: a fault holds string literals of the C code.
        let text = |literal| unsafe { CStr::from_ptr(literal) }.to_str().unwrap_or_default();
        Error::new(FAULTS[status as usize - 1], self.name, text(fault.subject), text(fault.place))
            .with_counts(fault.needed, fault.given)
    }
}
