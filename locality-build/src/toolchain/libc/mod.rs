//! Headers that stand before the C library's, so that a kernel's meaning does not depend on how
//! one library spells its macros. Each includes the library's own, and declares the functions that
//! a kernel may call where there is none. The rewriter knows glibc's spellings, which stay.

use std::path::{Path, PathBuf};

use crate::base::Result;
use crate::files::{cannot, write_atomically};

macro_rules! headers {
    ($($name:literal)*) => { [$(($name, include_str!($name))),*] };
}

const HEADERS: [(&str, &str); 6] = headers!("assert.h" "ctype.h" "math.h" "stdio.h" "stdlib.h" "string.h");

/// Writes them to a folder in `parent`, and gives that.
pub fn write(parent: &Path) -> Result<PathBuf> {
    let folder = parent.join("libc");
    std::fs::create_dir_all(&folder).map_err(cannot("create", &folder))?;
    HEADERS.iter().try_for_each(|(name, text)| write_atomically(&folder.join(name), text))?;
    Ok(folder)
}
