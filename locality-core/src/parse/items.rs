//! Cuts a source into top-level declarations, and finds the names in each without parsing it.

use std::collections::HashSet;
use std::ops::Range;

use super::attributes::attributes;
use super::tokens::{Files, Lexed, Token, after_group, text_at};

/// A top-level declaration or function definition.
#[derive(Debug, Default)]
pub struct Item<'a> {
    pub(super) tokens: Range<usize>,
    /// In the preprocessed text.
    pub(super) bytes: Range<usize>,
    /// Where a function's body starts.
    pub(super) body: Option<usize>,
    pub names: Vec<(&'a str, NameKind)>,
    /// The structs, unions and enums that it defines.
    pub(super) tags: Vec<&'a str>,
    pub is_static: bool,
    /// Whether `const` stands before one of its names.
    pub is_const: bool,
    /// Whether it leaves out its type, which old C takes for `int`.
    pub lacks_type: bool,
    pub in_system_header: bool,
    /// What the `alias` attribute makes its name stand for, in quotes.
    pub(super) alias: Option<Token<'a>>,
}

/// What an item says of a name. A later kind says more than an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NameKind {
    Prototype,
    ExternObject,
    /// An object that is defined without an initialiser.
    Object,
    InitialisedObject,
    /// Another name for a function or an object.
    Alias,
    Function,
    Type,
    Enumerator,
}

impl NameKind {
    /// Whether it gives a linker something to find.
    pub fn is_definition(self) -> bool {
        matches!(self, NameKind::Object | NameKind::InitialisedObject | NameKind::Alias | NameKind::Function)
    }
}

impl Item<'_> {
    pub fn kind_of(&self, name: &str) -> Option<NameKind> {
        self.names.iter().filter(|(own, _)| *own == name).map(|(_, kind)| *kind).max()
    }
}

/// The part that a word plays before the name in a declaration.
#[derive(PartialEq)]
pub enum Word {
    Type,
    Tag,
    /// A type with an operand in brackets.
    TypeOf,
    /// Something else with an operand in brackets.
    Attribute,
    Qualifier,
    Identifier,
}

pub fn classify(word: &str) -> Word {
    match word.trim_matches('_') {
        _ if !word.starts_with('_') => match word {
            "void" | "char" | "short" | "int" | "long" | "float" | "double" | "signed" | "unsigned" => {
                Word::Type
            }
            "struct" | "union" | "enum" => Word::Tag,
            "typeof" => Word::TypeOf,
            "asm" => Word::Attribute,
            "typedef" | "extern" | "static" | "inline" | "const" | "volatile" | "restrict" | "register"
            | "auto" => Word::Qualifier,
            _ => Word::Identifier,
        },
        "Bool" | "Complex" | "complex" | "signed" | "int128" | "int128_t" | "uint128_t" | "float128"
        | "fp16" | "bf16" | "builtin_va_list" | "auto_type" => Word::Type,
        "typeof" => Word::TypeOf,
        "attribute" | "asm" | "declspec" | "Alignas" | "Static_assert" => Word::Attribute,
        "extension" | "inline" | "const" | "volatile" | "restrict" | "thread" | "Thread_local"
        | "Noreturn" | "Atomic" | "Nonnull" | "Nullable" | "cdecl" => Word::Qualifier,
        rest if rest.starts_with("Float") => Word::Type,
        _ => Word::Identifier,
    }
}

pub fn split<'a>(lexed: &Lexed<'a>, files: &Files) -> Vec<Item<'a>> {
    let mut scanner = Scanner { tokens: &lexed.tokens, at: 0, types: HashSet::new(), item: Item::default() };
    let mut items = Vec::new();
    while let Some(first) = lexed.tokens.get(scanner.at) {
        let start = scanner.at;
        scanner.declaration();
        let mut item = std::mem::take(&mut scanner.item);
        item.bytes = first.offset as usize..lexed.tokens[scanner.at - 1].end();
        (item.tokens, item.in_system_header) = (start..scanner.at, files.is_system(first.loc.file));
        if let (false, None, Some((_, kind))) = (item.in_system_header, item.body, item.names.last_mut()) {
            item.alias =
                attributes(&lexed.tokens[start..scanner.at]).find_map(|attribute| attribute.aliased());
            *kind = if item.alias.is_some() { NameKind::Alias } else { *kind };
        }
        items.push(item);
    }
    items
}

struct Scanner<'t, 'a> {
    tokens: &'t [Token<'a>],
    at: usize,
    /// The typedef names so far.
    types: HashSet<&'a str>,
    item: Item<'a>,
}

impl<'a> Scanner<'_, 'a> {
    fn text(&self, at: usize) -> &'a str {
        text_at(self.tokens, at)
    }

    fn word(&self, at: usize) -> Option<Word> {
        self.tokens.get(at).filter(|token| token.is_word).map(|token| classify(token.text))
    }

    /// Passes one item, which is at least one token.
    fn declaration(&mut self) {
        let (mut has_type, mut object_kind) = (false, NameKind::Object);
        while let Some(token) = self.tokens.get(self.at) {
            let word = self.word(self.at);
            self.at += 1;
            match (word, token.text) {
                (_, ";") => return,
                (_, "typedef") => object_kind = NameKind::Type,
                (_, "extern") => object_kind = NameKind::ExternObject,
                (_, "static") => self.item.is_static = true,
                (_, "const") => self.item.is_const = true,
                (Some(Word::Type), _) => has_type = true,
                (Some(Word::Tag), _) => {
                    has_type = true;
                    self.tagged_type();
                }
                (Some(word @ (Word::TypeOf | Word::Attribute)), _) => {
                    has_type |= word == Word::TypeOf;
                    self.at = after_group(self.tokens, self.at);
                }
                (Some(Word::Identifier), name) if !has_type && self.starts_type(name) => has_type = true,
                (Some(Word::Identifier), name) => {
                    self.item.lacks_type = !has_type;
                    if self.declarator(name, object_kind) {
                        return;
                    }
                }
                _ => {}
            }
        }
    }

    /// A name that is not declared counts too where a declarator follows, so that the mistake is
    /// reported when the item is parsed.
    fn starts_type(&self, name: &str) -> bool {
        self.types.contains(name) || self.word(self.at).is_some() || self.text(self.at) == "*"
    }

    /// Passes what follows `struct`, `union` or `enum`, noting the tags and enumerators in it.
    fn tagged_type(&mut self) {
        let mut keyword = self.at - 1;
        let (_, open) = self.tag_after(keyword);
        self.at = if self.text(open) == "{" { after_group(self.tokens, open) } else { open };
        while keyword < self.at {
            if self.word(keyword) == Some(Word::Tag) {
                self.note_definition(keyword);
            }
            keyword += 1;
        }
    }

    /// The tag after a keyword, and the position after both.
    fn tag_after(&self, keyword: usize) -> (Option<&'a str>, usize) {
        let mut at = keyword + 1;
        while self.word(at) == Some(Word::Attribute) {
            at = after_group(self.tokens, at + 1);
        }
        if self.word(at).is_some() { (Some(self.text(at)), at + 1) } else { (None, at) }
    }

    fn note_definition(&mut self, keyword: usize) {
        let (tag, mut at) = self.tag_after(keyword);
        if self.text(at) != "{" {
            return;
        }
        self.item.tags.extend(tag);
        while self.text(keyword) == "enum" && self.word(at + 1).is_some() {
            self.item.names.push((self.text(at + 1), NameKind::Enumerator));
            at += 1;
            while !matches!(self.text(at), "," | "}" | "") {
                at = after_group(self.tokens, at);
            }
            if self.text(at) != "," {
                break;
            }
        }
    }

    /// Passes the rest of a declarator after its name. Tells whether a function's body ended the item.
    fn declarator(&mut self, name: &'a str, object_kind: NameKind) -> bool {
        let is_bracketed = self.at >= 2 && self.text(self.at - 2) == "(" && self.text(self.at) == ")";
        let is_function = self.text(self.at + usize::from(is_bracketed)) == "(";
        let mut kind =
            if is_function && object_kind != NameKind::Type { NameKind::Prototype } else { object_kind };
        // In the old style, declarations of the parameters stand between the list and the body.
        let mut is_old_style = false;
        while self.at < self.tokens.len() && kind != NameKind::Function {
            match self.text(self.at) {
                "," | ";" if !is_old_style => break,
                "=" if kind != NameKind::Type => kind = NameKind::InitialisedObject,
                "{" if kind == NameKind::Prototype => {
                    (kind, self.item.body) = (NameKind::Function, Some(self.at))
                }
                "(" if kind == NameKind::Prototype => is_old_style |= self.is_old_style_list(),
                _ => {}
            }
            self.at = after_group(self.tokens, self.at);
        }
        if kind == NameKind::Type {
            self.types.insert(name);
        }
        self.item.names.push((name, kind));
        kind == NameKind::Function
    }

    fn is_old_style_list(&self) -> bool {
        self.word(self.at + 1) == Some(Word::Identifier)
            && matches!(self.text(self.at + 2), "," | ")")
            && !self.types.contains(self.text(self.at + 1))
            && self.word(after_group(self.tokens, self.at)).is_some_and(|word| word != Word::Attribute)
    }
}
