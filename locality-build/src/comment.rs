//! The comment above a C function, which preprocessing has dropped.

use locality_core::diagnostic::Location;

/// The words of the comment that ends just above a line of a file.
pub fn comment_above(location: &Location) -> Option<String> {
    let bytes = std::fs::read(&*location.file).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.trim_start_matches('\u{feff}').lines().take((location.line as usize).checked_sub(1)?);
    last_comment(&lines.map(str::trim).collect::<Vec<_>>())
}

/// Only a comment in the style of documentation, `/**`, may have empty lines after it.
fn last_comment(lines: &[&str]) -> Option<String> {
    let end = lines.iter().rposition(|line| !line.is_empty())? + 1;
    let start = if lines[end - 1].ends_with("*/") && !lines[end - 1].starts_with("//") {
        let start = lines[..end].iter().rposition(|line| line.contains("/*"))?;
        Some(start).filter(|&start| lines[start].starts_with("/*"))?
    } else {
        lines[..end].iter().rposition(|line| !line.starts_with("//")).map_or(0, |code| code + 1)
    };
    let comment = &lines[start..end];
    let words: Vec<&str> = comment.iter().map(|line| without_frame(line)).collect();
    let text = words.join("\n").trim().to_owned();
    let is_attached = end == lines.len() || comment.first()?.starts_with("/**");
    let is_licence = ["copyright", "spdx-license"].iter().any(|word| text.to_lowercase().contains(word));
    (is_attached && !is_licence && !text.is_empty()).then_some(text)
}

/// A line without the marks of a comment. A rule of stars or dashes becomes an empty line.
fn without_frame(line: &str) -> &str {
    let line = line.strip_suffix("*/").map_or(line, |rest| rest.trim_end_matches('*'));
    let line = match line.strip_prefix('/') {
        Some(rest) if rest.starts_with(['/', '*']) => rest.trim_start_matches(['/', '*', '!']),
        _ => line.trim_start_matches('*'),
    };
    if line.contains(char::is_alphanumeric) { line.trim() } else { "" }
}

#[test]
fn only_a_comment_that_belongs_to_the_function_counts() {
    for (c, expected) in [
        ("int a;\n// One.\n/// Two.", Some("One.\nTwo.")),
        ("/* Old. */\n/*********\n * One.\n *\n * x * y\n *******/", Some("One.\n\nx * y")),
        ("/** One. */\n\n", Some("One.")),
        ("/* Part two */\n\n", None),
        ("int a; /* of a */", None),
        ("/* Copyright 2001 */", None),
        ("/* Of g. */\nvoid g(void) {}", None),
        ("", None),
    ] {
        assert_eq!(last_comment(&c.lines().map(str::trim).collect::<Vec<_>>()).as_deref(), expected, "{c}");
    }
}
