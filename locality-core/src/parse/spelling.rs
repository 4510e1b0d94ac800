//! Respells the extensions of GNU C that lang-c does not know, and drops those that mean nothing.

use super::attributes::{Effect, listed, starts_attributes};
use super::items::{Word, classify};
use super::tokens::{Token, after_group, arguments, text_at};

/// `__real__ z` is parsed as `*(REAL_PART) z`, which binds the same way and can be assigned to.
pub const REAL_PART: &str = "__real_part";
pub const IMAGINARY_PART: &str = "__imaginary_part";
/// Parsed as a typedef name.
pub const AUTO_TYPE: &str = "__auto_type";
/// The identifier that `__func__` and its like become.
pub const FUNCTION_NAME: &str = "__function_name";

/// The identifier that stands in the middle of `a ?: b`.
pub const OMITTED: &str = "__omitted_operand";

/// The attribute that marks the operand of `_Alignof` where it was written `__alignof__`.
pub const PREFERRED_ALIGNMENT: &str = "__preferred_alignment";

/// The keywords outside declarations that another word may follow.
pub const KEYWORDS: [&str; 8] = ["return", "else", "do", "case", "goto", "break", "continue", "sizeof"];

/// The builtins that take types, with the positions of those arguments.
const TYPE_ARGUMENTS: [(&str, &[usize]); 3] = [
    ("__builtin_bit_cast", &[0]),
    ("__builtin_convertvector", &[1]),
    ("__builtin_types_compatible_p", &[0, 1]),
];

/// The text that lang-c is given.
pub struct Spelling<'a> {
    pub text: String,
    /// Each token that was written, with its offset.
    pub tokens: Vec<(usize, Token<'a>)>,
    /// The typedef names at file scope that it uses.
    pub types: Vec<&'a str>,
}

impl<'a> Spelling<'a> {
    fn write(&mut self, text: &str, token: Token<'a>) {
        self.text.push(' ');
        self.tokens.push((self.text.len(), token));
        self.text += text;
    }

    pub fn write_all(&mut self, mut tokens: &[Token<'a>]) {
        while let [token, rest @ ..] = tokens {
            tokens = &rest[self.write_token(*token, rest)..];
        }
    }

    fn starts_statement(&self) -> bool {
        self.tokens.last().is_some_and(|(_, last)| matches!(last.text, ";" | "{" | "}" | ")"))
    }

    fn write_between(&mut self, before: &str, tokens: &[Token<'a>], after: &str) {
        self.text += before;
        self.write_all(tokens);
        self.text += after;
    }

    /// Tells how many of the `rest` it took as well.
    fn write_token(&mut self, token: Token<'a>, rest: &[Token<'a>]) -> usize {
        match token.text {
            // GNU C lets a label stand before a declaration or at the end of a block.
            ":" if starts_no_statement(rest) => self.write(":;", token),
            "?" if text_at(rest, 0) == ":" => self.write(&format!("?{OMITTED}"), token),
            text if !token.is_word => self.write(text, token),
            "__extension__" | "__cdecl" => {}
            // lang-c is told that it is a typedef name.
            "signed" | "unsigned" if text_at(rest, 0) == "__int128" => {}
            "struct" | "union" | "enum" if starts_attributes(text_at(rest, 0)) => {
                return self.write_attributed_type(token, rest);
            }
            "register" | "auto" | "static" if self.starts_statement() && lacks_type(rest) => {
                self.write(&format!("{} int", token.text), token)
            }
            "__real__" | "__real" => self.write(&format!("*({REAL_PART})"), token),
            "__imag__" | "__imag" => self.write(&format!("*({IMAGINARY_PART})"), token),
            "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__" => self.write(FUNCTION_NAME, token),
            "__thread" => self.write("_Thread_local", token),
            "__const__" => self.write("const", token),
            // lang-c reserves only this spelling, and takes the others for calls where it can.
            "typeof" | "__typeof__" => self.write("__typeof", token),
            text if needs_respelling(text) => {
                let escape = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
                self.write(&text.escape_default().map(escape).collect::<String>(), token);
            }
            text if text.starts_with('_') && text_at(rest, 0) == "(" => {
                return self.write_operator(token, rest);
            }
            text => self.write(text, token),
        }
        0
    }

    /// A reserved word with operands in brackets.
    fn write_operator(&mut self, token: Token<'a>, rest: &[Token<'a>]) -> usize {
        let group = || &rest[..after_group(rest, 0)];
        match token.text {
            word if starts_attributes(word) => self.write_attributes(group()),
            // lang-c does not take it on a field.
            "_Alignas" => {
                let first = text_at(rest, 1);
                let is_type = classify(first) != Word::Identifier || self.types.contains(&first);
                self.write("__attribute__((aligned(", token);
                self.write_between(if is_type { "_Alignof" } else { "" }, group(), ")))");
            }
            // These take an expression too.
            "__alignof__" | "__alignof" => {
                self.write("_Alignof", token);
                self.write_between("(__typeof", group(), &format!("__attribute__(({PREFERRED_ALIGNMENT})))"));
            }
            name => {
                self.write(name, token);
                let Some((_, types)) = TYPE_ARGUMENTS.iter().find(|(own, _)| *own == name) else { return 0 };
                for (position, argument) in arguments(group()).enumerate() {
                    self.text += if position == 0 { "(" } else { "," };
                    match types.contains(&position) {
                        true => self.write_between("(__typeof(", argument, ")*)0"),
                        false => self.write_all(argument),
                    }
                }
                self.text += ")";
            }
        }
        group().len()
    }

    /// lang-c takes a type's attributes only after its members.
    fn write_attributed_type(&mut self, keyword: Token<'a>, rest: &[Token<'a>]) -> usize {
        let mut after_attributes = 0;
        while starts_attributes(text_at(rest, after_attributes)) {
            after_attributes = after_group(rest, after_attributes + 1);
        }
        let open = after_attributes + usize::from(rest.get(after_attributes).is_some_and(|tag| tag.is_word));
        let end = if text_at(rest, open) == "{" { after_group(rest, open) } else { open };
        self.write(keyword.text, keyword);
        self.write_all(&rest[after_attributes..end]);
        // Where the type is only named, compilers ignore them.
        if end > open {
            self.write_all(&rest[..after_attributes]);
        }
        end
    }

    /// Keeps only those that change a type.
    fn write_attributes(&mut self, group: &[Token<'a>]) {
        for attribute in listed(group).into_iter().filter(|attribute| attribute.effect() == Effect::OnType) {
            self.write(&format!("__attribute__(({}", attribute.name()), attribute.token);
            self.write_between("", attribute.arguments, "))");
        }
    }
}

/// Whether a name has a letter that lang-c does not take.
pub fn needs_respelling(name: &str) -> bool {
    !name.is_ascii() || name.contains(['$', '\\'])
}

/// Whether a storage class is followed at once by the name that it declares.
fn lacks_type(rest: &[Token]) -> bool {
    rest.first().is_some_and(|name| name.is_word && classify(name.text) == Word::Identifier)
        && matches!(text_at(rest, 1), "," | ";" | "=" | "[")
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
