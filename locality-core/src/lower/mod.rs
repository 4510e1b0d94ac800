//! lang-c's tree to the IR, with C's conversions made explicit.
//!
//! Only what the kernel reaches is lowered. Side effects become statements and everything else
//! stays a pure expression. Pointers remain, for `normalise` to resolve.

mod attribute;
mod bit_field;
mod boundary;
mod call;
mod complex;
mod compound;
mod conditional;
mod confirm;
mod conflict;
mod convert;
mod declarator;
mod declare;
mod dispatch;
mod entry;
mod enumeration;
mod expr;
mod function;
mod goto;
mod handle;
mod indirect;
mod initialiser;
mod library;
mod literal;
mod manifest;
mod measure;
mod names;
mod operator;
mod order;
mod record;
mod sequence;
mod sizes;
mod state;
mod static_local;
mod stmt;
mod switch;
mod table;
mod types;
mod usage;
mod value;

use std::collections::BTreeMap;

use crate::diagnostic::Result;
use crate::ir::Program;

use crate::parse::Parsed;
use crate::request::{Kernel, Target};

use crate::ir::{Handling, Statics};
use state::Lowerer;

pub use handle::without_unsafe;

/// Lowers the kernel's function, or each function of its handle, and all that they call. `handling`
/// has an entry for each.
pub fn lower(
    parsed: &Parsed,
    kernel: &Kernel,
    target: &Target,
    handling: &[Handling],
) -> Result<(Vec<Program>, Statics)> {
    let mut lowerer = lower_with(false, parsed, kernel, target, handling)?;
    if lowerer.must_trace_measures() {
        lowerer = lower_with(true, parsed, kernel, target, handling)?;
        lowerer.settle_measures()?;
    }
    Ok(lowerer.into_entries())
}

fn lower_with<'a>(
    traces_measures: bool,
    parsed: &'a Parsed,
    kernel: &'a Kernel,
    target: &'a Target,
    handling: &[Handling],
) -> Result<Lowerer<'a>> {
    // A call through a pointer must know every function whose address is taken, even later on.
    let mut pointed_at = BTreeMap::new();
    loop {
        let mut lowerer = Lowerer::new(parsed, target, empty(parsed));
        lowerer.pointer_measures.are_traced = traces_measures;
        pointed_at.keys().for_each(|callee| _ = lowerer.function_address(*callee));
        let lowered = match &kernel.handle {
            Some(handle) => lowerer.whole_handle(handle, handling),
            None => lowerer.whole_kernel(parsed.entry(kernel)?, kernel, &handling[0]),
        };
        if lowerer.pointed_at.len() == pointed_at.len() {
            return lowered.map(|()| lowerer);
        }
        pointed_at = lowerer.pointed_at;
    }
}

/// An `unsafe` kernel as its signature and a call of the original.
pub fn lower_signature(parsed: &Parsed, kernel: &Kernel, target: &Target) -> Result<Program> {
    parsed.withdraw_claims();
    Lowerer::new(parsed, target, empty(parsed)).opaque_kernel(parsed.entry(kernel)?, kernel)
}

fn empty(parsed: &Parsed) -> Program {
    Program { files: parsed.files().to_vec(), ..Program::default() }
}
