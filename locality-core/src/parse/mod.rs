//! Preprocessed text to lang-c's tree.

use crate::diagnostic::Result;
use crate::request::Kernel;

/// The parsed sources of one kernel.
pub struct Parsed {}

pub fn parse(_kernel: &Kernel) -> Result<Parsed> {
    Ok(Parsed {})
}
