//! Tokens, each on the line of the user's file that the preprocessor's line markers give it.

use std::collections::HashMap;
use std::sync::Arc;

use super::pragmas::{Pragma, may_matter};
use crate::ir::Loc;

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    pub loc: Loc,
    /// Where it starts in the preprocessed text.
    pub offset: u32,
    /// An identifier or a keyword.
    pub is_word: bool,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.offset as usize + self.text.len()
    }

    /// 1 for an opening bracket of any shape, and -1 for a closing one.
    pub fn nesting(&self) -> i32 {
        match self.text.as_bytes()[0] {
            b'(' | b'[' | b'{' => 1,
            b')' | b']' | b'}' => -1,
            _ => 0,
        }
    }
}

/// The text of a token, or nothing past the end.
pub fn text_at<'a>(tokens: &[Token<'a>], at: usize) -> &'a str {
    tokens.get(at).map_or("", |token| token.text)
}

/// What stands between the commas of a list in brackets.
pub fn arguments<'t, 'a>(list: &'t [Token<'a>]) -> impl Iterator<Item = &'t [Token<'a>]> {
    let mut depth = 0;
    list.get(1..list.len().saturating_sub(1)).unwrap_or_default().split(move |token| {
        depth += token.nesting();
        depth == 0 && token.text == ","
    })
}

/// The position after the bracket that closes the one at `open`, or else after the token there.
/// Only brackets of the same shape count, so that a stray one spoils no more than its function.
pub fn after_group(tokens: &[Token], open: usize) -> usize {
    let (opening, closing) = match tokens.get(open).map(|token| token.text.as_bytes()[0]) {
        Some(b'(') => (b'(', b')'),
        Some(b'[') => (b'[', b']'),
        Some(b'{') => (b'{', b'}'),
        _ => return tokens.len().min(open + 1),
    };
    let mut depth = 0;
    for (at, token) in tokens[open..].iter().enumerate() {
        let first = token.text.as_bytes()[0];
        depth += i32::from(first == opening) - i32::from(first == closing);
        if depth == 0 {
            return open + at + 1;
        }
    }
    tokens.len()
}

/// The files that line markers have named.
#[derive(Default)]
pub struct Files {
    pub names: Vec<Arc<str>>,
    is_system: Vec<bool>,
    numbers: HashMap<Arc<str>, u32>,
}

impl Files {
    pub fn is_system(&self, file: u32) -> bool {
        self.is_system.get(file as usize) == Some(&true)
    }

    fn number(&mut self, name: Arc<str>) -> u32 {
        *self.numbers.entry(name.clone()).or_insert_with(|| {
            self.names.push(name);
            self.is_system.push(false);
            self.names.len() as u32 - 1
        })
    }
}

#[derive(Default)]
pub struct Lexed<'a> {
    pub tokens: Vec<Token<'a>>,
    pub pragmas: Vec<Pragma<'a>>,
    is_in_attribute: bool,
}

impl<'a> Lexed<'a> {
    /// Adds a token. C23's `[[...]]` becomes `__attribute__((...))`.
    fn push(&mut self, token: Token<'a>) {
        let pair = [self.tokens.last().map_or("", |last| last.text), token.text];
        let respelt: &[&str] = match pair {
            ["[", "["] => &["__attribute__", "(", "("],
            ["]", "]"] if self.is_in_attribute => &[")", ")"],
            _ => return self.tokens.push(token),
        };
        self.is_in_attribute = token.text == "[";
        // They start where the first bracket did, and end with the second.
        let first = self.tokens.pop().filter(|_| self.is_in_attribute).unwrap_or(token);
        self.tokens.extend(respelt.iter().map(|&text| Token { text, is_word: text.len() > 1, ..first }));
    }
}

pub fn lex<'a>(text: &'a str, files: &mut Files) -> Lexed<'a> {
    let bytes = text.as_bytes();
    let mut lexed = Lexed::default();
    let mut loc = Loc { file: 0, line: 1 };
    let mut at = text.len() - text.trim_start_matches('\u{feff}').len();
    while at < bytes.len() {
        match bytes[at] {
            b'\n' => (at, loc.line) = (at + 1, loc.line.wrapping_add(1)),
            b' ' | b'\t' | b'\r' | b'\x0b' | b'\x0c' => at += 1,
            0xc2 | b'\\' if no_break_space(&bytes[at..]) > 0 => at += no_break_space(&bytes[at..]),
            b'#' => {
                let end = text[at..].find('\n').map_or(text.len(), |length| at + length);
                directive(text[at + 1..end].trim(), &mut loc, files, &mut lexed);
                at = end;
            }
            _ => {
                let (end, is_word) = token_end(bytes, at);
                lexed.push(Token { text: &text[at..end], loc, offset: at as u32, is_word });
                at = end;
            }
        }
    }
    lexed
}

/// Follows a line marker, `# LINE "FILE" FLAGS`, or notes a pragma that changes the meaning of C.
fn directive<'a>(line: &'a str, loc: &mut Loc, files: &mut Files, lexed: &mut Lexed<'a>) {
    if let Some(text) = line.strip_prefix("pragma").map(str::trim_start) {
        // What follows a second `#` would be lexed as a directive again.
        let text = text.split('#').next().unwrap_or_default();
        if may_matter(text) {
            let tokens = lex(text, &mut Files::default()).tokens;
            lexed.pragmas.push(Pragma { position: lexed.tokens.len(), loc: *loc, text, tokens });
        }
        return;
    }
    let Some((number, rest)) = line.split_once('"') else { return };
    let (Ok(number), Some((name, flags))) = (number.trim().parse::<u32>(), rest.rsplit_once('"')) else {
        return;
    };

    let name = String::from_utf8_lossy(&super::unescape(name)).into();
    // The newline that ends the marker brings the count up to `number`.
    *loc = Loc { file: files.number(name), line: number.wrapping_sub(1) };
    // Flag 3 without flag 1 also marks a system macro that is expanded in the user's file.
    if flags.contains('1') && flags.contains('3') {
        files.is_system[loc.file as usize] = true;
    }
}

fn token_end(bytes: &[u8], start: usize) -> (usize, bool) {
    match bytes[start..] {
        [b'"' | b'\'', ..] => (quoted_end(bytes, start), false),
        [b'L' | b'u' | b'U', b'"' | b'\'', ..] => (quoted_end(bytes, start + 1), false),
        [b'u', b'8', b'"', ..] => (quoted_end(bytes, start + 2), false),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (number_end(bytes, start), false),
        [first, ..] if is_word_byte(first) => {
            let mut end = start;
            while end < bytes.len() && is_word_byte(bytes[end]) && no_break_space(&bytes[end..]) == 0 {
                end += 1;
            }
            (end, true)
        }
        [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] | [b'.', b'.', b'.', ..] => (start + 3, false),
        [b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'<' | b'>' | b'=' | b'!', b'=', ..]
        | [b'+', b'+', ..]
        | [b'-', b'-' | b'>', ..]
        | [b'&', b'&', ..]
        | [b'|', b'|', ..]
        | [b'<', b'<', ..]
        | [b'>', b'>', ..] => (start + 2, false),
        _ => (start + 1, false),
    }
}

/// The length of the no-break space at the start, or 0. Text from a web page has them.
fn no_break_space(bytes: &[u8]) -> usize {
    match bytes {
        [0xc2, 0xa0, ..] => 2,
        [b'\\', rest @ ..] if rest.starts_with(b"U000000a0") => 10,
        _ => 0,
    }
}

/// A backslash starts a universal character name.
fn is_word_byte(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | b'\\' | 0x80..)
}

fn number_end(bytes: &[u8], start: usize) -> usize {
    let mut end = start + 1;
    while let Some(&byte) = bytes.get(end) {
        let is_sign = matches!((bytes[end - 1], byte), (b'e' | b'E' | b'p' | b'P', b'+' | b'-'));
        if !(is_word_byte(byte) || byte == b'.' || is_sign) {
            break;
        }
        end += 1;
    }
    end
}

/// A literal that is never closed ends with its line.
fn quoted_end(bytes: &[u8], open: usize) -> usize {
    let mut end = open + 1;
    while end < bytes.len() && bytes[end] != b'\n' {
        if bytes[end] == bytes[open] {
            return end + 1;
        }
        end += if bytes[end] == b'\\' { 2 } else { 1 };
    }
    end.min(bytes.len())
}
