//! The IR to C.

use crate::context::Context;
use crate::interface::CFile;
use crate::ir::Program;

/// The names by which one version is linked.
pub struct Symbols<'a> {
    pub own: &'a str,
    /// Where a failed `Require` goes.
    pub general: &'a str,
    /// The words form of the untouched original, for `CallOriginal`.
    pub original: &'a str,
}

pub fn emit(_program: &Program, symbols: &Symbols, _context: &Context) -> CFile {
    CFile { name: format!("{}.c", symbols.own), text: String::new(), flags: Vec::new() }
}
