//! Runs the target's own preprocessor, and finds the files that it read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use locality_core::diagnostic::{Diagnostic, Located, Result};

use crate::manifest::Sources;
use crate::toolchain::{MOST_SOURCE_BYTES, Toolchain};

/// The text of each of the files, with line markers.
pub fn preprocess(sources: &Sources, toolchain: &Toolchain) -> Result<Vec<String>> {
    let expand = |file: &Located<PathBuf>| {
        check_readable(file)?;
        let mut command = toolchain.source_command();
        command
            .args(flags(sources))
            .arg("-I")
            .arg(toolchain.headers())
            .arg("-E")
            .arg(not_a_flag(&file.value));
        toolchain.run(&mut command).map(|bytes| as_text(&bytes))
    };
    sources.files.iter().map(expand).collect()
}

/// The `-I` and `-D` flags.
pub fn flags(sources: &Sources) -> impl Iterator<Item = String> {
    let folders =
        sources.include_dirs.iter().map(|folder| format!("-I{}", not_a_flag(&folder.value).display()));
    folders.chain(sources.defines.iter().map(|(name, value)| format!("-D{name}={value}")))
}

fn check_readable(file: &Located<PathBuf>) -> Result<()> {
    let refuse = |why: String| {
        Diagnostic::error(&file.location, format!("cannot read `{}`: {why}", file.value.display()))
    };
    match file.value.metadata() {
        Ok(found) if !found.is_file() => Err(refuse("it is not a file".to_owned()).into()),
        Ok(found) if found.len() > MOST_SOURCE_BYTES => {
            Err(refuse(format!("it is larger than {} MiB", MOST_SOURCE_BYTES >> 20)).into())
        }
        Ok(_) => Ok(()),
        Err(error) => {
            let name = file.value.file_name().unwrap_or_default().to_string_lossy();
            let beside = Path::new(".").join(&file.value).with_file_name("").read_dir().into_iter().flatten();
            let names: BTreeSet<_> =
                beside.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
            let c_files = names.iter().filter(|name| name.ends_with(".c") || name.ends_with(".h"));
            let error = refuse(error.to_string()).suggest(&name, c_files);
            Err(error.help("paths are relative to the manifest").into())
        }
    }
}

/// Compilers take `-x` for a flag and `@x` for a file of flags.
fn not_a_flag(path: &Path) -> PathBuf {
    if path.to_string_lossy().starts_with(['-', '@']) || path.as_os_str().is_empty() {
        return Path::new(".").join(path);
    }
    path.to_owned()
}

/// Bytes that are not UTF-8 are left only in literals, where an escape means the same.
fn as_text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("\\{byte:03o}")));
    }
    text
}

/// The sources and headers that went into `preprocessed`.
pub fn files_read(preprocessed: &str) -> BTreeSet<PathBuf> {
    files_named(preprocessed.lines())
}

/// The same without the system's headers, whose markers have the flag 3.
pub fn own_files_read(preprocessed: &str) -> BTreeSet<PathBuf> {
    files_named(preprocessed.lines().filter(|line| !line.ends_with(" 3") && !line.ends_with(" 3 4")))
}

fn files_named<'a>(lines: impl Iterator<Item = &'a str>) -> BTreeSet<PathBuf> {
    let quoted: BTreeSet<&str> = lines
        .filter_map(|line| Some(line.strip_prefix("# ")?.split_once('"')?.1.rsplit_once('"')?.0))
        .collect();
    // Markers also name `<built-in>`, the working folder and whatever `#line` says.
    quoted.into_iter().map(unescape).filter(|path| path.is_file()).collect()
}

fn unescape(quoted: &str) -> PathBuf {
    let mut bytes = Vec::new();
    let mut rest = quoted.as_bytes();
    loop {
        let (byte, after) = match rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned().into(),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..] => {
                (((a - b'0') << 6) | ((b - b'0') << 3) | (c - b'0'), after)
            }
            [b'\\', byte, after @ ..] | [byte, after @ ..] => (*byte, after),
        };
        bytes.push(byte);
        rest = after;
    }
}
