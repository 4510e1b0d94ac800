//! Files that appear whole or not at all, and the digests that name them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{fs, io};

use crate::base::{Diagnostic, Result};

/// Sixteen hexadecimal digits that are the same on every run.
pub fn digest(contents: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    contents.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// Lets `make` fill a temporary file, then moves it to `path`. A process that is killed midway,
/// or that runs beside this one, never sees half a file.
pub fn make_atomically(path: &Path, make: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let mut temporary = path.as_os_str().to_owned();
    temporary.push(format!(".{}-{}.tmp", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed)));
    let temporary = PathBuf::from(temporary);
    let made = make(&temporary).and_then(|()| fs::rename(&temporary, path).map_err(cannot("write", path)));
    if made.is_err() {
        fs::remove_file(&temporary).ok();
    }
    made
}

/// Replaces the file whole, unless it already holds `contents`.
pub fn write_atomically(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let contents = contents.as_ref();
    if fs::read(path).is_ok_and(|old| old == contents) {
        return Ok(());
    }
    make_atomically(path, |temporary| fs::write(temporary, contents).map_err(cannot("write", path)))
}

/// Turns a failure to `verb` a file into a diagnostic.
pub fn cannot<'a>(verb: &'a str, path: &'a Path) -> impl FnOnce(io::Error) -> Vec<Diagnostic> + 'a {
    move |error| Diagnostic::unlocated(format!("cannot {verb} `{}`: {error}", path.display())).into()
}
