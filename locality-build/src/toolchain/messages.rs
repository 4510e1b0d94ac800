//! The C compiler's errors, as diagnostics.

use locality_core::diagnostic::{Diagnostic, Location};
use locality_core::interface::UNCONFIRMED;

/// The `FILE:LINE:COLUMN: error: MESSAGE` lines of a compiler.
pub fn compiler_errors(output: &str) -> Vec<Diagnostic> {
    output.lines().filter_map(located).collect()
}

fn located(line: &str) -> Option<Diagnostic> {
    let (place, message) = line.split_once(": error: ").or_else(|| line.split_once(": fatal error: "))?;
    let (place, last) = place.rsplit_once(':')?;
    let (file, line, column) = match place.rsplit_once(':').map(|(file, line)| (file, line.parse())) {
        Some((file, Ok(line))) => (file, line, last.parse().ok()?),
        _ => (place, last.parse().ok()?, 0),
    };
    if let Some(start) = message.find(UNCONFIRMED) {
        // The column is one of the assertion, which the user's file does not hold.
        let location = Location { file: file.into(), line, column: 0 };
        let error = Diagnostic::error(&location, message[start..].trim_end_matches('"'));
        return Some(
            error.help(
                "an attribute, a pragma or the target's ABI lays it out in a way that is not supported",
            ),
        );
    }
    let location = Location { file: file.into(), line, column };
    Some(match missing_header(message) {
        Some(header) => Diagnostic::error(&location, format!("cannot find the header `{header}`"))
            .help("add its folder to `include_dirs` in the manifest, or with `-I` on a command line"),
        None => Diagnostic::error(&location, message).help("this is the C compiler's message"),
    })
}

/// In gcc's words, or in clang's.
fn missing_header(message: &str) -> Option<&str> {
    let of_clang = || Some(message.strip_prefix('\'')?.split_once("' file not found")?.0);
    message.strip_suffix(": No such file or directory").or_else(of_clang)
}
