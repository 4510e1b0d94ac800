//! What the commands print. Results go to standard output, and all else to standard error.
//! Colour is dropped where the stream is not a terminal or `NO_COLOR` is set.

use std::fmt::Display;
use std::io::{IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use locality_build::tool::render;
use locality_core::diagnostic::Diagnostic;
use serde::Serialize;

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub const HEADING: Style = Style::new().bold();

/// Prints a line of the result. A reader that has gone away, as `head` does, is no error.
pub fn print(line: impl Display) {
    progress("");
    _ = writeln!(anstream::stdout(), "{line}");
}

pub fn print_json(value: &impl Serialize) {
    print(serde_json::to_string_pretty(value).expect("results are plain data"));
}

/// Prints errors or warnings on the user's source.
pub fn report(diagnostics: &[Diagnostic]) {
    progress("");
    _ = write!(anstream::stderr(), "{}", render(diagnostics, true));
}

/// On a terminal, says what is going on, in place of the last such line.
pub fn progress(text: impl Display) {
    let mut stderr = std::io::stderr();
    if stderr.is_terminal() && std::env::var_os("TERM").is_some_and(|kind| kind != "dumb") {
        // One write, since threads report side by side.
        _ = stderr.write_all(format!("\r\x1b[K{:.76}", text.to_string()).as_bytes());
    }
}
