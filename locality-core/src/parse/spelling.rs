//! Respells the extensions of GNU C that lang-c does not know, and drops those that mean nothing.

use super::items::{Word, classify};
use super::tokens::{Token, after_group};

/// `__real__ z` is parsed as `*(REAL_PART) z`, which binds the same way and can be assigned to.
pub const REAL_PART: &str = "__real_part";
pub const IMAGINARY_PART: &str = "__imaginary_part";
/// Parsed as a typedef name.
pub const AUTO_TYPE: &str = "__auto_type";
/// The identifier that `__func__` and its like become.
pub const FUNCTION_NAME: &str = "__function_name";

/// The identifier that stands in the middle of `a ?: b`.
pub const OMITTED: &str = "__omitted_operand";

/// The attributes that change what a program means. The rest are dropped.
const KEPT_ATTRIBUTES: [&str; 6] = ["vector_size", "ext_vector_type", "mode", "packed", "aligned", "cleanup"];

/// The keywords outside declarations that another word may follow.
pub const KEYWORDS: [&str; 8] = ["return", "else", "do", "case", "goto", "break", "continue", "sizeof"];

/// The text that lang-c is given.
pub struct Spelling<'a> {
    pub text: String,
    /// Each token that was written, with its offset.
    pub tokens: Vec<(usize, Token<'a>)>,
}

impl<'a> Spelling<'a> {
    fn write(&mut self, text: &str, token: Token<'a>) {
        self.text.push(' ');
        self.tokens.push((self.text.len(), token));
        self.text += text;
    }

    pub fn write_all(&mut self, tokens: &[Token<'a>]) {
        let mut at = 0;
        while let Some(&token) = tokens.get(at) {
            at += 1;
            match token.text {
                // GNU C lets a label stand before a declaration or at the end of a block.
                ":" if starts_no_statement(&tokens[at..]) => self.write(":;", token),
                "?" if tokens.get(at).is_some_and(|next| next.text == ":") => {
                    self.write(&format!("?{OMITTED}"), token)
                }
                text if !token.is_word => self.write(text, token),
                "__extension__" | "__cdecl" => {}
                // lang-c takes a type's attributes only after its members.
                "struct" | "union" | "enum"
                    if tokens.get(at).is_some_and(|next| next.text.starts_with("__attribute")) =>
                {
                    let attributes = at..after_group(tokens, at + 1);
                    let has_tag = tokens.get(attributes.end).is_some_and(|tag| tag.is_word);
                    let open = attributes.end + usize::from(has_tag);
                    let has_members = tokens.get(open).is_some_and(|brace| brace.text == "{");
                    at = if has_members { after_group(tokens, open) } else { open };
                    self.write(token.text, token);
                    self.write_all(&tokens[attributes.end..at]);
                    self.write_all(&tokens[attributes]);
                }
                "__attribute__" | "__attribute" | "__declspec" => {
                    let end = after_group(tokens, at);
                    self.write_attributes(&tokens[at..end]);
                    at = end;
                }
                "__real__" | "__real" => self.write(&format!("*({REAL_PART})"), token),
                "__imag__" | "__imag" => self.write(&format!("*({IMAGINARY_PART})"), token),
                "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__" => self.write(FUNCTION_NAME, token),
                // lang-c does not take it on a field.
                "_Alignas" => {
                    let end = after_group(tokens, at);
                    let is_type = tokens
                        .get(at + 1)
                        .is_some_and(|first| first.is_word && classify(first.text) != Word::Identifier);
                    self.write(
                        if is_type { "__attribute__((aligned(_Alignof" } else { "__attribute__((aligned(" },
                        token,
                    );
                    self.write_all(&tokens[at..end]);
                    self.text += ")))";
                    at = end;
                }
                // Its first argument is a type, which becomes a value of that type.
                "__builtin_bit_cast" if tokens.get(at + 2).is_some_and(|comma| comma.text == ",") => {
                    self.write(&format!("{}(({})0", token.text, tokens[at + 1].text), token);
                    at += 2;
                }
                "__thread" => self.write("_Thread_local", token),
                "__const__" => self.write("const", token),
                text if !text.is_ascii() || text.contains(['$', '\\']) => {
                    let escape = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
                    let ascii: String = text.escape_default().map(escape).collect();
                    self.write(&ascii, token);
                }
                text => self.write(text, token),
            }
        }
    }

    fn write_attributes(&mut self, group: &[Token<'a>]) {
        let mut at = 2;
        while let Some(&token) = group.get(at) {
            let has_arguments = group.get(at + 1).is_some_and(|next| next.text == "(");
            let end = if has_arguments { after_group(group, at + 1) } else { at + 1 };
            let name = token.text.trim_matches('_');
            if KEPT_ATTRIBUTES.contains(&name) {
                self.write(&format!("__attribute__(({name}"), token);
                self.write_all(&group[at + 1..end]);
                self.text += "))";
            }
            at = end;
        }
    }
}

fn starts_no_statement(tokens: &[Token]) -> bool {
    let [first, second, ..] = tokens else { return true };
    match classify(first.text) {
        _ if !first.is_word => first.text == "}",
        Word::Identifier => {
            second.is_word && !KEYWORDS.contains(&first.text) && !first.text.starts_with("__")
        }
        word => word != Word::Attribute && first.text != "__extension__",
    }
}
