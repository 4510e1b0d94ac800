//! What follows from the names that items mention, without parsing them.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use super::tokens::{Token, after_group, text_at};
use super::{ItemId, Parsed};
use crate::ir::Loc;
use crate::request::Kernel;

impl Parsed<'_> {
    /// The first place where the user's code assigns to `name` or to a part of it, in one item or
    /// in the whole source. It goes by spelling alone, and does not see writes through pointers.
    pub fn assignment_to(&self, name: &str, id: ItemId, whole_source: bool) -> Option<Loc> {
        let source = &self.sources[id.source];
        let items = if whole_source { &source.items[..] } else { &source.items[id.index..=id.index] };
        let mut own = items.iter().filter(|item| !item.in_system_header);
        own.find_map(|item| assignment_to(name, &source.tokens[item.body?..item.tokens.end]))
    }

    /// For each of the user's functions that the kernel cannot reach, its source and the bytes of its body.
    pub(super) fn unreached_bodies(&self, entry: ItemId, kernel: &Kernel) -> Vec<(usize, Range<usize>)> {
        let reached = self.mentioned_from(entry);
        let mut bodies = Vec::new();
        for (source, text) in kernel.sources.iter().enumerate() {
            let tokens = &self.sources[source].tokens;
            let offset = |token: usize| tokens[token].text.as_ptr().addr() - text.as_ptr().addr();
            for (index, item) in self.sources[source].items.iter().enumerate() {
                let last = item.tokens.end - 1;
                if let Some(open) = item.body
                    && !item.in_system_header
                    && !reached.contains(&ItemId { source, index })
                    && tokens[last].text == "}"
                {
                    bodies.push((source, offset(open)..offset(last) + 1));
                }
            }
        }
        bodies
    }

    /// The items that `entry` names in any source, those that they name, and so on.
    fn mentioned_from(&self, entry: ItemId) -> BTreeSet<ItemId> {
        let (mut reached, mut waiting) = (BTreeSet::from([entry]), vec![entry]);
        let mut names = HashSet::new();
        while let Some(id) = waiting.pop() {
            let tokens = &self.sources[id.source].tokens[self.item(id).tokens.clone()];
            for word in tokens.iter().filter(|token| token.is_word && names.insert(token.text)) {
                let declarations =
                    (0..self.sources.len()).flat_map(|source| self.declarations(source, word.text));
                waiting.extend(declarations.filter(|id| reached.insert(*id)));
            }
        }
        reached
    }
}

/// The first place in a function's body where `name`, or an element or member of it, is assigned.
fn assignment_to(name: &str, body: &[Token]) -> Option<Loc> {
    let text = |at: usize| text_at(body, at);
    let is_assigned = |at: usize| {
        let mut after = at + 1;
        while matches!(text(after), "[" | ".") {
            after = if text(after) == "." { after + 2 } else { after_group(body, after) };
        }
        let is_assignment = text(after).ends_with('=') && !matches!(text(after), "==" | "!=" | "<=" | ">=");
        let is_declaration = body[at - 1].is_word && !matches!(text(at - 1), "else" | "do" | "return");
        let is_list = text(after + 1) == "{";
        let is_stepped = [text(at - 1), text(after)].iter().any(|sign| matches!(*sign, "++" | "--"));
        !matches!(text(at - 1), "." | "->") && !is_declaration && !is_list && (is_assignment || is_stepped)
    };
    (1..body.len()).find(|&at| body[at].text == name && is_assigned(at)).map(|at| body[at].loc)
}
