//! Limits on size and nesting, which bound the recursion of the parser and of every later stage.

use super::tokens::Token;
use crate::ir::Loc;

/// The size of one source after preprocessing.
pub const SOURCE_BYTES: usize = 64 << 20;
/// Brackets of any shape inside one another.
const BRACKETS: usize = 256;
/// Tokens in one expression, or in statements that nest without braces.
const CHAIN_TOKENS: usize = 20_000;

/// One level of brackets.
#[derive(Clone, Copy, Default)]
struct Level {
    /// The length of the chain where the bracket opened.
    at_open: usize,
    longest: usize,
}

/// The first place where an item's tree would grow too deep, and the limit that it passes.
pub fn excess(tokens: &[Token]) -> Option<(Loc, String)> {
    let mut outer = Vec::new();
    let mut level = Level::default();
    let mut chain = 0;
    for (at, token) in tokens.iter().enumerate() {
        chain += 1;
        level.longest = level.longest.max(chain);
        if token.nesting() > 0 {
            outer.push(level);
            level = Level { at_open: chain, longest: chain };
        } else if token.nesting() < 0 {
            chain = if token.text == ")" { level.longest } else { level.at_open };
            level = outer.pop().unwrap_or_default();
        }
        let ends_chain = matches!(token.text, "," | ";" | "}");
        if ends_chain && tokens.get(at + 1).is_none_or(|next| next.text != "else") {
            chain = level.at_open;
        }
        if outer.len() > BRACKETS {
            return Some((token.loc, format!("brackets are nested more than {BRACKETS} deep")));
        }
        if chain > CHAIN_TOKENS {
            return Some((token.loc, format!("one statement is longer than {CHAIN_TOKENS} tokens")));
        }
    }
    None
}
