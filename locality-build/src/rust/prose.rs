//! The user's text as Markdown that shows just that text: it holds no doctest, link, heading or HTML.

/// Paragraphs and `code spans` stay, and a line that starts with no letter stays on a line of its own.
pub fn markdown(text: &str) -> String {
    // rustc refuses a bare carriage return in a comment, and the marks that turn the direction of writing.
    let is_shown =
        |c: &char| !c.is_control() && !matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let clean = |line: &str| line.replace('\t', " ").chars().filter(is_shown).collect::<String>();
    let mut markdown = String::new();
    let mut is_in_paragraph = false;
    for line in text.lines().map(clean) {
        let line = line.trim();
        if !line.is_empty() {
            markdown += match is_in_paragraph {
                false if markdown.is_empty() => "",
                false => "\n\n",
                true if line.starts_with(|c: char| c.is_alphabetic() || c == '`') => "\n",
                true => "\\\n",
            };
            markdown += &escaped_line(line);
        }
        is_in_paragraph = !line.is_empty();
    }
    markdown
}

fn escaped_line(line: &str) -> String {
    let pieces: Vec<&str> = line.split('`').collect();
    let has_spans = pieces.len() % 2 == 1 && !line.contains("``");
    let text = if has_spans {
        let piece =
            |(at, piece): (usize, &&str)| if at % 2 == 1 { format!("`{piece}`") } else { escaped(piece) };
        pieces.iter().enumerate().map(piece).collect()
    } else {
        escaped(line)
    };
    // These start a list or underline a heading.
    let (number, rest) =
        text.split_at(text.len() - text.trim_start_matches(|c: char| c.is_ascii_digit()).len());
    let marks: &[char] = if number.is_empty() { &['-', '+', '='] } else { &['.', ')'] };
    if rest.starts_with(marks) { format!("{number}\\{rest}") } else { text }
}

fn escaped(text: &str) -> String {
    let mut result = String::new();
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let is_special = match c {
            '_' => !(before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)),
            ':' => after.starts_with("//"),
            _ => "\\`*[]<>#|~&{".contains(c),
        };
        result.extend(is_special.then_some('\\').into_iter().chain([c]));
    }
    result
}
