//! The IR to C, for gcc and clang, in the calling convention of [`crate::interface`].

mod blocks;
mod declarations;

mod expr;
mod flags;
mod function;
mod integers;
mod iso;
mod library;
mod masked_groups;
mod names;
mod native;
mod overreads;
mod parallel;
mod plain;
mod prelude;
mod recursion;
mod rounding;
mod routine;
mod scalar;
mod stmt;
mod storage;
mod uses;
mod vector;
mod wrap;
mod x86;

use std::collections::BTreeSet;

pub use flags::exact_flags;
pub(crate) use plain::emit_plain;
pub use prelude::{HEADERS, OWN_CODE};

use crate::context::Context;
use crate::interface::CFile;
use crate::ir::{BufferId, Program};
use crate::target::Isa;
use function::Frame;
use names::Names;
use prelude::Prelude;
use uses::Uses;

/// The names by which one version is linked.
pub struct Symbols<'a> {
    pub own: &'a str,
    /// Where a failed `Require` goes.
    pub general: &'a str,
    /// The words form of the untouched original, for `CallOriginal`.
    pub original: &'a str,
}

/// The state of writing one file.
struct Emitter<'a> {
    program: &'a Program,
    symbols: &'a Symbols<'a>,
    isa: Isa,
    is_general: bool,
    /// Whether the compiler must take it that floats trap, and so branches where it could clamp.
    floats_trap: bool,
    /// Whether floats are compared with the zeros of `gnu.h`, which the compiler cannot see.
    hides_zero: bool,
    /// Whether the functions are those of [`emit_plain`].
    is_plain: bool,
    names: Names,
    prelude: Prelude,
    /// The buffers that a store may reach.
    written: BTreeSet<BufferId>,
    /// What the recursive functions take from the entry.
    shared: Uses,
    /// Whether a recursive function may free storage that its caller holds.
    callees_free: bool,
    /// The C function being written.
    frame: Frame,
    /// Finished definitions, each before its first use.
    definitions: Vec<String>,
}

impl<'a> Emitter<'a> {
    fn new(program: &'a Program, symbols: &'a Symbols<'a>, isa: Isa) -> Self {
        Emitter {
            program,
            symbols,
            isa,
            is_general: false,
            floats_trap: flags::may_round_trip(program),
            hides_zero: false,
            is_plain: false,
            names: Names::new(program, symbols),
            prelude: Prelude::new(isa),
            written: uses::written_buffers(program),
            shared: uses::shared_with_callees(program),
            callees_free: uses::callees_free(program),
            frame: Frame::default(),
            definitions: Vec::new(),
        }
    }
}

/// One version of a function as a C file. `context.isa` is `None` for the general version.
pub fn emit(program: &Program, symbols: &Symbols, context: &Context) -> CFile {
    let is_general = context.isa.is_none();

    let hides_zero = scalar::changes_precision(program);
    let mut emitter = Emitter { is_general, hides_zero, ..Emitter::new(program, symbols, context.isa()) };
    emitter.name_parameters();
    program.routines.iter().for_each(|routine| emitter.routine(routine));
    emitter.recursive_functions();
    emitter.entry();
    let text = emitter.prelude.file(&emitter.definitions.join("\n"));
    CFile {
        name: format!("{}.c", symbols.own),
        text,
        flags: flags::flags(program, emitter.floats_trap, context),
    }
}

/// Whether a file from [`emit`] ever asks for memory.
pub fn allocates(file: &CFile) -> bool {
    file.text.split_once(OWN_CODE).is_some_and(|(_, own)| own.contains("lc_acquire("))
}
