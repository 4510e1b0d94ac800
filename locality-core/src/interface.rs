//! What the rewriter gives back: C files, and how to call the functions in them.
//!
//! # The calling convention
//!
//! Every exported function, the words form of an original too, is
//! `int NAME(lc_context *context, const lc_word *words)`. It returns 0, or a
//! [`FaultKind`](crate::ir::FaultKind) after filling in the context's error record and giving up all scratch.
//!
//! ```c
//! typedef union { void *p; size_t n; int64_t i; uint64_t u; float f; double d; } lc_word;
//! typedef struct lc_context {
//!     /* Set by the caller; NULL runs serially. Calls task(data, k) once for each k < count. */
//!     void (*parallel_for)(size_t count, void (*task)(void *data, size_t k), void *data);
//!     size_t threads;
//!     /* Also set by the caller; `emit/support.h` has their types. NULL scratch keeps no memory. */
//!     const lc_allocator *allocator;
//!     lc_scratch *scratch;
//!     /* The error record. The caller need not initialise it. Strings are static UTF-8. */
//!     const char *subject;  /* the parameter or array at fault, or "" */
//!     const char *place;    /* "file.c:12", or "" */
//!     int64_t needed, given;
//! } lc_context;
//! ```
//!
//! Each [`Param`](crate::ir::Param) takes its words in order, and a pointer to the result comes last.
//!
//! | parameter | words |
//! |---|---|
//! | integer or `_Bool` | `i` or `u`, extended to 64 bits |
//! | `float`, `double` | `f`, `d` |
//! | complex, record or vector by value; raw pointer | `p` |
//! | rows, or the blocks of a handle | `p`, to an `lc_blocks` as in `emit/blocks.h` |
//! | slice, permutation | `p` (NULL for `None`), then `n` in Rust elements |

use std::ops::Range;

use crate::context::Remark;
use crate::diagnostic::{Diagnostic, Location};
use crate::ir::{Program, Signature};
use crate::request::Math;
use crate::target::Isa;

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
    /// What each of those versions was written from.
    pub programs: Vec<Program>,
    pub files: Vec<CFile>,
    pub math: Math,
    /// For each slice parameter, the length that it needs: a formula, or [`NO_FORMULA`].
    pub lengths: Vec<(String, String)>,
    /// For a buffer whose row length `blockstride_2d` may infer, that length as a C expression.
    pub row_lengths: Vec<(String, String)>,
    pub remarks: Vec<Remark>,
}

/// The length of a slice whose accesses are checked one by one.
pub const NO_FORMULA: &str = "no formula: the data and the other arguments decide";

/// Everything that is generated for one kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Rewritten {
    /// The kernel as written, made safe.
    pub original: Entry,
    pub variants: Vec<Entry>,
    /// CPU features that the kernel's own intrinsics need, spelt as in [`Isa::features`].
    pub features: Vec<String>,
    pub linkage: Linkage,
    /// How the parameters of each function come from what Rust passes.
    pub outline: std::sync::Arc<crate::ir::Outline>,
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
    /// Where its definition starts.
    pub location: Location,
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
