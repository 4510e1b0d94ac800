//! Breaks long lines of C where their brackets are shallowest.

const WIDTH: usize = 120;
/// A line is never broken so early that less than this stays on it.
const SHORTEST: usize = 24;

/// `text` as lines that start with `indent` spaces, and more where they continue.
pub fn wrapped(text: &str, indent: usize) -> String {
    let breaks = if indent + text.len() > WIDTH { breaks(text) } else { Vec::new() };
    let (mut out, mut from, mut margin, mut ahead) = (String::new(), 0, indent, &breaks[..]);
    loop {
        let room = WIDTH.saturating_sub(margin).max(3 * SHORTEST);
        let (near, far) = ahead.split_at(ahead.partition_point(|(at, _)| *at <= from + room));
        let fitting = near.iter().rev().filter(|(at, _)| *at >= from + SHORTEST);
        let chosen = fitting.min_by_key(|(_, rank)| *rank).or(far.first());
        let Some(&(at, _)) = chosen.filter(|_| text.len() > from + room) else {
            return format!("{out}{:margin$}{}\n", "", &text[from..]);
        };
        out += &format!("{:margin$}{}\n", "", &text[from..at]);
        (from, margin) = (at + 1, indent + 8);
        ahead = &ahead[ahead.partition_point(|(other, _)| *other <= at)..];
    }
}

/// The spaces outside string literals at which a line may break, and how bad a place each is.
fn breaks(text: &str) -> Vec<(usize, i32)> {
    let (bytes, mut found) = (text.as_bytes(), Vec::new());
    let (mut depth, mut is_quoted, mut is_escaped) = (0, false, false);
    for (at, byte) in bytes.iter().enumerate() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'(' | b'{' => depth += 1,
            b')' | b'}' => depth -= 1,
            b'[' => depth += 4,
            b']' => depth -= 4,
            b' ' if text[..at].ends_with([',', ';']) || text[at..].starts_with(" return ") => {
                found.push((at, 2 * depth))
            }
            b' ' if [" + ", " - ", " && ", " || ", " ? ", " : "]
                .iter()
                .any(|sign| text[at..].starts_with(sign)) =>
            {
                found.push((at, 2 * depth + 1));
            }
            b' ' if text[at..].starts_with(" * ") => found.push((at, 2 * depth + 2)),
            _ => {}
        }
    }
    found
}
