//! Parses one item with lang-c, and words its syntax errors.

use std::collections::BTreeSet;

use lang_c::ast::ExternalDeclaration;
use lang_c::driver::{Config, SyntaxError, parse_preprocessed};
use lang_c::span::Span;

use super::items::{Word, classify};
use super::spelling::{AUTO_TYPE, IMAGINARY_PART, KEYWORDS, REAL_PART, Spelling};
use super::tokens::Token;
use super::{ItemId, NameKind, Parsed, limits};
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::Loc;

/// One parsed item.
pub struct Tree {
    pub declaration: ExternalDeclaration,
    /// The offset in the parsed text where each line starts.
    lines: Vec<(usize, Loc)>,
    /// The offset of each `;` in the parsed text, and of its end in the source.
    semicolons: Vec<(usize, usize)>,
}

impl Tree {
    /// The line on which a node starts.
    pub fn loc(&self, span: Span) -> Loc {
        self.lines[self.lines.partition_point(|(offset, _)| *offset <= span.start).saturating_sub(1)].1
    }

    /// The offset in the source at which a declaration ends.
    pub(super) fn end_of(&self, declaration: Span) -> Option<usize> {
        let after = self.semicolons.partition_point(|(offset, _)| *offset < declaration.end);
        Some(self.semicolons[after.checked_sub(1)?].1)
    }
}

pub fn parse_item(parsed: &Parsed, id: ItemId, with_body: bool) -> Result<Tree> {
    let (source, item) = (&parsed.sources[id.source], parsed.item(id));
    let omitted_body = item.body.filter(|_| !with_body);
    let tokens = &source.tokens[item.tokens.start..omitted_body.unwrap_or(item.tokens.end)];
    if let Some((loc, limit)) = limits::excess(tokens) {
        return Err(parsed.error(loc, limit).help("split it with variables or helper functions").into());
    }
    let words: BTreeSet<&str> = tokens.iter().filter(|token| token.is_word).map(|token| token.text).collect();
    let is_type = |word: &&str| source.is_type_before(word, id.index) && item.kind_of(word).is_none();
    let built_in =
        [REAL_PART, IMAGINARY_PART, AUTO_TYPE, "__int128", "__int128_t", "__uint128_t", "__float128"];
    let types: Vec<&str> = words.into_iter().filter(is_type).chain(built_in).collect();

    let text = format!("typedef int {};{}", types.join(","), if item.lacks_type { "int" } else { "" });
    let mut spelling = Spelling { text, tokens: Vec::new(), types };
    spelling.write_all(tokens);
    if omitted_body.is_some() {
        spelling.text += "{}";
    }
    let mut lines = vec![(0, tokens[0].loc)];
    lines.extend(spelling.tokens.iter().map(|(offset, token)| (*offset, token.loc)));
    lines.dedup_by_key(|(_, loc)| *loc);
    let semicolons = spelling.tokens.iter().filter(|(_, token)| token.text == ";");
    let semicolons = semicolons.map(|(offset, token)| (*offset, token.end())).collect();
    match parse_preprocessed(&Config::with_clang(), spelling.text) {
        Ok(mut parse) => {
            let last = parse.unit.0.pop().expect("the text starts with a typedef");
            Ok(Tree { declaration: last.node, lines, semicolons })
        }
        Err(error) => Err(syntax_error(parsed, id, &spelling.tokens, &error).into()),
    }
}

fn syntax_error(parsed: &Parsed, id: ItemId, written: &[(usize, Token)], error: &SyntaxError) -> Diagnostic {
    // Where a word is wrong, lang-c has already read to its end.
    let at = written.partition_point(|(offset, _)| *offset <= error.offset).saturating_sub(1);
    let Some(&(_, found)) = written.get(at) else {
        return parsed.error(parsed.start(id), "expected a declaration");
    };
    if let Some(name) = unknown_type(parsed, id, &written[at.saturating_sub(2)..written.len().min(at + 2)]) {
        let items = parsed.sources[id.source].items.iter().flat_map(|item| &item.names);
        let typedefs = items.filter(|(_, kind)| *kind == NameKind::Type).map(|(name, _)| *name);
        let keywords = ["void", "char", "short", "int", "long", "float", "double", "unsigned", "const"];
        let error = parsed.error(name.loc, format!("unknown type name `{}`", name.text));
        let mut error = error.suggest(name.text, typedefs.chain(keywords));
        if name.text.ends_with("_t") {
            error.help.clear();
        }
        return if error.help.is_empty() { error.help("include the header that declares it") } else { error };
    }
    let previous = written[at.saturating_sub(1)].1;
    let count = |brace| written.iter().filter(|(_, token)| token.text == brace).count();
    if error.offset >= error.source.len() || count("{") > count("}") {
        let message = "the file ends inside this declaration";
        return parsed.error(parsed.start(id), message).help("a `}` or `;` is missing");
    }
    match [";", ")", "]"].into_iter().find(|sign| error.expected.contains(sign) && found.text != *sign) {
        Some(sign) if previous.nesting() <= 0 && previous.text != ";" => parsed
            .error(previous.loc, format!("expected `{sign}` before `{}`", found.text))
            .token(previous.text),
        _ => parsed.error(found.loc, format!("unexpected `{}`", found.text)).token(found.text),
    }
}

/// Among the tokens around an error, a name that stands where only a type could.
fn unknown_type<'a>(parsed: &Parsed, id: ItemId, near: &[(usize, Token<'a>)]) -> Option<Token<'a>> {
    near.windows(2).map(|pair| (pair[0].1, pair[1].1)).find_map(|(name, next)| {
        let is_unknown = name.is_word
            && classify(name.text) == Word::Identifier
            && !KEYWORDS.contains(&name.text)
            && parsed.declarations(id.source, name.text).next().is_none();
        let is_in_head = parsed
            .item(id)
            .body
            .is_none_or(|body| name.text.as_ptr() < parsed.sources[id.source].tokens[body].text.as_ptr());
        (is_unknown && name.loc == next.loc && (next.is_word || (next.text == "*" && is_in_head)))
            .then_some(name)
    })
}
