//! Why a call was refused or stopped.

use core::fmt;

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

impl core::error::Error for Error {}
