//! The argument that `permute` adds.

use super::alloc::{vec, vec::Vec};
use super::error::{Error, ErrorKind};

/// A table that holds each of `0..len` once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Permutation {
    table: Vec<u32>,
}

impl Permutation {
    /// Checks the table, once for all the calls that use it.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotAPermutation`] if an entry is repeated or is not below the length.
    pub fn new(table: Vec<u32>) -> Result<Self, Error> {
        let mut seen = vec![false; table.len()];
        for &entry in &table {
            let fault = match seen.get_mut(entry as usize).map(|seen| core::mem::replace(seen, true)) {
                Some(false) => continue,
                Some(true) => "repeated",
                None => "out of range",
            };
            let error = Error::new(ErrorKind::NotAPermutation, "Permutation::new", "table", fault);
            return Err(error.with_counts(table.len() as i64, entry.into()));
        }
        Ok(Permutation { table })
    }

    /// The table.
    pub fn as_slice(&self) -> &[u32] {
        &self.table
    }
}

impl core::ops::Deref for Permutation {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        &self.table
    }
}
