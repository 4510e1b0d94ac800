//! Errors, permutations, and the choice of a version for the CPU.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fmt;
use std::mem::MaybeUninit;
use std::sync::OnceLock;

use super::ISAS;

/// Why a call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A slice, local array, table or scratch block is too short for an access.
    OutOfBounds,
    /// Two indices of a written view reach one element.
    Overlap,
    /// A subscript or loop bound overflows.
    Overflow,
    /// An integer is divided by zero, or `MIN` by -1.
    Division,
    /// An `assert` failed.
    Assertion,
    /// The kernel called `abort` or `exit`.
    Abort,
    /// Scratch memory could not be allocated.
    Allocation,
    /// The kernel ended without returning a value.
    MissingReturn,
    /// A pointer is NULL, was freed or dangles.
    InvalidPointer,
    /// Recursion went too deep.
    Stack,
    /// The kernel's own intrinsics need a feature that this CPU lacks.
    UnsupportedCpu,
    /// A table is not a bijection of `0..len`.
    NotAPermutation,
    /// An array view has too few rows or columns.
    Shape,
    /// An array view runs backwards.
    NegativeStride,
}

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

/// A call that was refused or stopped. Making one allocates nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    kernel: &'static str,
    parameter: &'static str,
    /// The line of C, the missing CPU feature, or what is wrong with an entry of a table.
    detail: &'static str,
    needed: i64,
    given: i64,
}

impl Error {
    pub(super) fn new(
        kind: ErrorKind,
        kernel: &'static str,
        parameter: &'static str,
        detail: &'static str,
    ) -> Self {
        Error { kind, kernel, parameter, detail, needed: 0, given: 0 }
    }

    pub(super) fn with_counts(self, needed: i64, given: i64) -> Self {
        Error { needed, given, ..self }
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The function that was called.
    pub fn kernel(&self) -> &'static str {
        self.kernel
    }

    /// The parameter or array at fault, if there is one.
    pub fn parameter(&self) -> Option<&'static str> {
        Some(self.parameter).filter(|name| !name.is_empty())
    }

    /// For [`ErrorKind::OutOfBounds`], the least length that the access needs. A value that is not
    /// positive is an access before the start, at index `needed - 1`.
    pub fn needed(&self) -> i64 {
        self.needed
    }

    /// For [`ErrorKind::OutOfBounds`], the length that there is.
    pub fn given(&self) -> i64 {
        self.given
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Error { kind, kernel, parameter, detail, needed, given } = *self;
        write!(out, "{kernel}: ")?;
        match kind {
            ErrorKind::OutOfBounds if needed > 0 => {
                write!(out, "`{parameter}` needs a length of at least {needed}, but has {given}")
            }
            ErrorKind::OutOfBounds => {
                let index = i128::from(needed) - 1;
                write!(out, "index {index} is before the start of `{parameter}`, of length {given}")
            }
            ErrorKind::Overlap => {
                write!(out, "two indices of the written view of `{parameter}` reach one element")
            }
            ErrorKind::Overflow => out.write_str("a subscript or loop bound overflows"),
            ErrorKind::Division => out.write_str("integer division by zero, or of MIN by -1"),
            ErrorKind::Assertion => out.write_str("an assertion failed"),
            ErrorKind::Abort => out.write_str("the kernel aborted"),
            ErrorKind::Allocation => out.write_str("scratch memory could not be allocated"),
            ErrorKind::MissingReturn => out.write_str("the kernel ended without returning a value"),
            ErrorKind::InvalidPointer if parameter.is_empty() => {
                out.write_str("a pointer is NULL, freed or dangling")
            }
            ErrorKind::InvalidPointer => write!(out, "`{parameter}` is NULL, freed or dangling"),
            ErrorKind::Stack => out.write_str("recursion went too deep"),
            ErrorKind::UnsupportedCpu => {
                return write!(out, "the kernel needs {detail}, which this CPU lacks");
            }
            ErrorKind::NotAPermutation => {
                return write!(out, "the table needs each of 0..{needed} once, but {given} is {detail}");
            }
            ErrorKind::Shape => {
                write!(out, "`{parameter}` has {needed} x {given} elements, too few for these arguments")
            }
            ErrorKind::NegativeStride => write!(out, "`{parameter}` has a negative stride"),
        }?;
        if detail.is_empty() { Ok(()) } else { write!(out, " (at {detail})") }
    }
}

impl std::error::Error for Error {}

/// A table that holds each of `0..len` once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Permutation(Vec<u32>);

impl Permutation {
    /// Checks the table, once for all the calls that use it.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotAPermutation`] if an entry is repeated or is not below the length.
    pub fn new(table: Vec<u32>) -> Result<Self, Error> {
        let mut seen = vec![false; table.len()];
        for &entry in &table {
            let fault = match seen.get_mut(entry as usize).map(|seen| std::mem::replace(seen, true)) {
                Some(false) => continue,
                Some(true) => "repeated",
                None => "out of range",
            };
            let error = Error::new(ErrorKind::NotAPermutation, "Permutation::new", "table", fault);
            return Err(error.with_counts(table.len() as i64, entry.into()));
        }
        Ok(Permutation(table))
    }

    /// The table.
    pub fn as_slice(&self) -> &[u32] {
        &self.0
    }
}

impl std::ops::Deref for Permutation {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        &self.0
    }
}

/// The instruction set that variants run with: `"sse2"`, `"avx2"` or `"avx512"` on x86-64, and
/// `"portable"` elsewhere.
///
/// It is chosen once, here or in the first call of a kernel. `LOCALITY_ISA` in the environment
/// lowers it.
pub fn isa() -> &'static str {
    ISAS[level()].0
}

fn level() -> usize {
    static LEVEL: OnceLock<usize> = OnceLock::new();
    *LEVEL.get_or_init(|| best_level(&std::env::var("LOCALITY_ISA").unwrap_or_default()))
}

pub(super) fn best_level(limit: &str) -> usize {
    let limit = ISAS.iter().position(|(name, _)| name.eq_ignore_ascii_case(limit.trim()));
    let allowed = &ISAS[..limit.map_or(ISAS.len(), |limit| limit + 1)];
    allowed.iter().rposition(|(_, is_detected)| is_detected()).unwrap_or(0)
}

/// The name of an instruction set or CPU feature, and whether this CPU has it.
pub(super) type Feature = (&'static str, fn() -> bool);

/// One argument, or half of a slice: C's `lc_word`, a union of eight bytes.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Word(pub(super) u64);

impl Word {
    /// Ends the arguments, and is replaced by the address of the result.
    pub(super) const RESULT: Word = Word(0);

    #[inline(always)]
    fn starting_with<const N: usize>(bytes: [u8; N]) -> Word {
        let mut all = [0; 8];
        all[..N].copy_from_slice(&bytes);
        Word(u64::from_ne_bytes(all))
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
    pub(super) const NULL: Parts = Parts::new(std::ptr::null::<u8>(), 0);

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

/// Makes the `bool` fields of a slice of structs 0 or 1 again when it is dropped. C can store any
/// byte in one, through a neighbouring array.
pub(super) struct BoolFields {
    slice: Parts,
    size: usize,
    offsets: &'static [usize],
}

impl BoolFields {
    /// # Safety
    ///
    /// The slice must hold structs of `size` bytes, and be writable until this is dropped.
    pub(super) unsafe fn new(slice: Parts, size: usize, offsets: &'static [usize]) -> Self {
        BoolFields { slice, size, offsets }
    }
}

impl Drop for BoolFields {
    fn drop(&mut self) {
        // SAFETY: each field lies inside the slice.
        unsafe {
            let start = self.slice.address.cast::<u8>().cast_mut();
            for element in 0..self.slice.length {
                let fields = self.offsets.iter().map(|offset| start.add(element * self.size + offset));
                fields.filter(|field| field.read() > 1).for_each(|field| field.write(1));
            }
        }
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

#[repr(C)]
pub(super) struct Context {
    pub(super) pool: Pool,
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
        original(std::ptr::null_mut(), words.as_ptr());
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
    chosen: OnceLock<Version>,
}

impl Function {
    pub(super) const fn new(
        name: &'static str,
        versions: &'static [Version],
        features: &'static [Feature],
    ) -> Self {
        Function { name, versions, features, chosen: OnceLock::new() }
    }

    /// # Safety
    ///
    /// `words` must be the function's arguments followed by [`Word::RESULT`], and `R` its result.
    #[inline(always)]
    pub(super) unsafe fn call<R, const N: usize>(
        &self,
        pool: Pool,
        mut words: [Word; N],
    ) -> Result<R, Error> {
        let version = match self.chosen.get() {
            Some(version) => *version,
            None => self.choose()?,
        };
        let mut result = MaybeUninit::<R>::uninit();
        words[N - 1] = Word::address(result.as_mut_ptr());
        let mut context = Context { pool, fault: MaybeUninit::uninit() };
        // Stores that were merged or split would stall the C's loads, for longer than a small call takes.
        let mut stored = [MaybeUninit::<Word>::uninit(); N];
        for (place, word) in stored.iter_mut().zip(words) {
            // SAFETY: the place is a local variable.
            unsafe { place.as_mut_ptr().write_volatile(word) };
        }
        // SAFETY: the CPU can run this version, which fills in either the result or the fault.
        unsafe {
            match version(&raw mut context, stored.as_ptr().cast()) {
                0 => Ok(result.assume_init()),
                status => Err(self.error(status, context.fault.assume_init_ref())),
            }
        }
    }

    #[cold]
    fn choose(&self) -> Result<Version, Error> {
        match self.features.iter().find(|(_, is_detected)| !is_detected()) {
            Some((missing, _)) => Err(Error::new(ErrorKind::UnsupportedCpu, self.name, "", missing)),
            None => Ok(*self.chosen.get_or_init(|| self.versions[level().min(self.versions.len() - 1)])),
        }
    }

    #[cold]
    unsafe fn error(&self, status: c_int, fault: &Fault) -> Error {
        // SAFETY: a fault holds string literals of the C code.
        let text = |literal| unsafe { CStr::from_ptr(literal) }.to_str().unwrap_or_default();
        Error::new(FAULTS[status as usize - 1], self.name, text(fault.subject), text(fault.place))
            .with_counts(fault.needed, fault.given)
    }
}
