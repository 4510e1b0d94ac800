//! What the rewriter gives back: C files, and how to call the functions in them.
//!
//! # The calling convention
//!
//! Every exported function, the words form of an original too, is
//! `int NAME(lc_context *context, const lc_word *words)`. It returns 0, or a
//! [`FaultKind`] after filling in the context's error record and freeing all scratch.
//!
//! ```c
//! typedef union { void *p; size_t n; int64_t i; uint64_t u; float f; double d; } lc_word;
//! typedef struct lc_context {
//!     /* Set by the caller; NULL runs serially. Calls task(data, k) once for each k < count. */
//!     void (*parallel_for)(size_t count, void (*task)(void *data, size_t k), void *data);
//!     size_t threads;
//!     /* The error record. The caller need not initialise it. Strings are static UTF-8. */
//!     const char *subject;  /* the parameter or array at fault, or "" */
//!     const char *place;    /* "file.c:12", or "" */
//!     int64_t needed, given;
//! } lc_context;
//! ```
//!
//! Each [`Param`] takes its words in order, and a pointer to the result comes last.
//!
//! | parameter | words |
//! |---|---|
//! | integer or `_Bool` | `i` or `u`, extended to 64 bits |
//! | `float`, `double` | `f`, `d` |
//! | complex, record or vector by value; raw pointer | `p` |
//! | slice, permutation | `p` (NULL for `None`), then `n` in Rust elements |

use std::collections::BTreeMap;
use std::ops::Range;

use crate::context::Remark;
use crate::diagnostic::Diagnostic;
use crate::ir::{Scalar, Type};
use crate::machine::Isa;
use crate::request::Math;

/// A C type that crosses to Rust.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CType {
    Scalar(Scalar),
    /// `size_t`, held as this scalar.
    Usize(Scalar),
    /// `ptrdiff_t`, held as this scalar.
    Isize(Scalar),
    Complex(Scalar),
    /// `__m128` and the like.
    Vector(Type),
    Record(Record),
}

impl CType {
    /// The size of one value.
    pub fn bytes(&self) -> usize {
        let bytes = match self {
            CType::Scalar(scalar) | CType::Usize(scalar) | CType::Isize(scalar) => scalar.bytes(),
            CType::Complex(part) => 2 * part.bytes(),
            CType::Vector(vector) => vector.bytes(),
            CType::Record(record) => record.bytes,
        };
        bytes as usize
    }

    /// The scalar that it is, unless it is an aggregate.
    pub fn scalar(&self) -> Option<Scalar> {
        match *self {
            CType::Scalar(scalar) | CType::Usize(scalar) | CType::Isize(scalar) => Some(scalar),
            CType::Complex(_) | CType::Vector(_) | CType::Record(_) => None,
        }
    }
}

/// A struct or union. Only an `unsafe` kernel takes one that holds pointers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// As C spells it: `pixel` or `struct pixel`.
    pub name: String,
    pub bytes: u32,
    pub align: u32,
    /// Every scalar in it, with its offset in bytes.
    pub scalars: Vec<(u32, Scalar)>,
    /// Its own definition, and those of the types that it names, without `struct`, `union` or `enum`.
    pub definitions: BTreeMap<String, Definition>,
}

/// A type that has a name in Rust.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Definition {
    Record {
        is_union: bool,
        bytes: u32,
        align: u32,
        fields: Vec<Field>,
    },
    /// A record that is only pointed at, and whose members are unknown.
    Opaque,
    Enum {
        scalar: Scalar,
        constants: Vec<(String, i128)>,
    },
    Alias(FieldType),
}

impl Definition {
    /// In the name of a type that has none in C, it stands between the enclosing record's name and a number.
    pub const UNNAMED: &str = "__bindgen_ty_";
}

/// A member of a record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: String,
    pub ty: FieldType,
    pub offset: u32,
    /// Of its type.
    pub bytes: u32,
    /// For a bit-field, its bits from `offset` on, in the order of memory.
    pub bits: Option<Range<u32>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FieldType {
    /// Never a record.
    Number(CType),
    /// One of the [`Record::definitions`].
    Named(String),
    Array(Box<FieldType>, u64),
    Pointer {
        to: Box<FieldType>,
        is_const: bool,
    },
    /// A pointer to one.
    Function {
        params: Vec<FieldType>,
        result: Box<FieldType>,
        is_variadic: bool,
    },
    /// Also what is pointed at, where Rust has no such type.
    Void,
}

/// One parameter of a generated function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Param {
    /// As in C, so it may be a Rust keyword.
    pub name: String,
    pub kind: ParamKind,
}

impl Param {
    /// The scalar that it is, if it is one.
    pub fn scalar(&self) -> Option<Scalar> {
        match &self.kind {
            ParamKind::Value(ty) => ty.scalar(),
            _ => None,
        }
    }

    /// Whether it is a `&mut` slice.
    pub fn is_written(&self) -> bool {
        matches!(self.kind, ParamKind::Slice { written: true, .. })
    }

    /// How many words it takes in a call.
    pub fn words(&self) -> usize {
        match self.kind {
            ParamKind::Slice { .. } | ParamKind::Permutation => 2,
            ParamKind::Value(_) | ParamKind::Raw { .. } => 1,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ParamKind {
    Value(CType),
    Slice {
        element: CType,
        written: bool,
        optional: bool,
    },
    /// A `uint32_t` table that is a bijection of `0..len`.
    Permutation,
    /// A pointer that only an `unsafe` kernel takes, to `element` (or to something opaque)
    /// through `depth` levels.
    Raw {
        element: Option<CType>,
        depth: u32,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    pub params: Vec<Param>,
    pub result: Option<CType>,
}

/// The status of a generated function that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    /// `subject` has `given` elements and needs at least `needed`. A `needed` that is not
    /// positive is an access before the start, at index `needed - 1`.
    OutOfBounds = 1,
    /// Two indices of the written view of `subject` reach one element.
    Overlap = 2,
    Overflow = 3,
    Division = 4,
    Assertion = 5,
    Abort = 6,
    Allocation = 7,
    MissingReturn = 8,
    /// Use after `free`, or a pointer that is NULL or dangles.
    InvalidPointer = 9,
    Stack = 10,
}

impl FaultKind {
    /// Every kind, in the order of its status.
    pub const ALL: [FaultKind; 10] = [
        Self::OutOfBounds,
        Self::Overlap,
        Self::Overflow,
        Self::Division,
        Self::Assertion,
        Self::Abort,
        Self::Allocation,
        Self::MissingReturn,
        Self::InvalidPointer,
        Self::Stack,
    ];
}

/// A C file to compile.
#[derive(Clone, Debug, PartialEq)]
pub struct CFile {
    pub name: String,
    pub text: String,
    /// Flags that this file needs, such as its ISA's and those that guard its results.
    pub flags: Vec<String>,
}

/// One safe function: the checked original or a variant.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub name: String,
    pub signature: Signature,
    /// The symbol of each version, lowest ISA first. A CPU calls the last that it can run.
    pub symbols: Vec<(Isa, String)>,
    pub files: Vec<CFile>,
    pub math: Math,
    /// For a slice parameter, the length that it needs, in words or as an expression.
    pub lengths: Vec<(String, String)>,
    /// For a buffer whose row length `blockstride_2d` may infer, that length as a C expression.
    pub row_lengths: Vec<(String, String)>,
    pub remarks: Vec<Remark>,
}

/// Everything that is generated for one kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Rewritten {
    /// The kernel as written, made safe.
    pub original: Entry,
    pub variants: Vec<Entry>,
    /// CPU features that the kernel's own intrinsics need, spelt as in [`Isa::features`].
    pub features: Vec<String>,
    pub linkage: Linkage,
    pub warnings: Vec<Diagnostic>,
}

impl Rewritten {
    /// The safe original, then each variant.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        [&self.original].into_iter().chain(&self.variants)
    }
}

/// What it takes to compile the untouched sources and export the original alone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Linkage {
    /// Which of the kernel's sources defines it.
    pub source: usize,
    /// Functions and objects that the sources define with external linkage.
    pub defined: Vec<String>,
    /// What to change in each source before it is compiled. None changes a result or moves a line.
    pub edits: Vec<Edit>,
}

/// How the message starts of each static assertion that an [`Edit`] inserts.
pub const UNCONFIRMED: &str = "the C compiler disagrees about";

/// A change to some bytes of one preprocessed source. Edits are in order and do not overlap.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub source: usize,
    pub bytes: Range<usize>,
    pub kind: EditKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum EditKind {
    /// Leaves out a declaration that the kernel does not reach, and that may be anything.
    Remove,
    /// Adds C that has the compiler confirm what the rewriter took for granted.
    Insert(String),
    /// The bytes are a symbol's name in quotes, which must follow any renaming of that symbol.
    Symbol,
}
