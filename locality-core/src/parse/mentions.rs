//! What follows from the names that items mention, without parsing them.

use std::collections::{BTreeSet, HashSet};

use super::attributes::attributes;
use super::tokens::{Token, after_group, text_at};
use super::{ItemId, Parsed};
use crate::ir::Loc;

impl Parsed<'_> {
    /// The first place where the user's code assigns to `name` or to a part of it, in one item or
    /// in the whole source. It goes by spelling alone, and does not see writes through pointers.
    pub fn assignment_to(&self, name: &str, id: ItemId, whole_source: bool) -> Option<Loc> {
        let source = &self.sources[id.source];
        let items = if whole_source { &source.items[..] } else { &source.items[id.index..=id.index] };
        let mut own = items.iter().filter(|item| !item.in_system_header);
        own.find_map(|item| assignment_to(name, &source.tokens[item.body?..item.tokens.end]))
    }

    /// Whether a function that runs as the program is loaded may reach the object that `id` declares.
    pub fn is_reached_at_load(&self, id: ItemId) -> bool {
        let runs_at_load = |id: &ItemId| {
            !self.item(*id).in_system_header
                && attributes(self.tokens_of(*id, false)).any(|attribute| attribute.name() == "constructor")
        };
        self.mentioned_from(self.item_ids().filter(runs_at_load).collect()).contains(&id)
    }

    /// These items, those that they name in any source, those that they name in turn, and so on.
    pub(super) fn mentioned_from(&self, mut waiting: Vec<ItemId>) -> BTreeSet<ItemId> {
        let (mut reached, mut names) = (BTreeSet::from_iter(waiting.clone()), HashSet::new());
        while let Some(id) = waiting.pop() {
            let tokens = self.tokens_of(id, true);
            let is_member = |at: usize| at > 0 && matches!(tokens[at - 1].text, "." | "->");
            let words = (0..tokens.len()).filter(|at| tokens[*at].is_word && !is_member(*at));
            for name in
                words.map(|at| tokens[at].text).chain(self.aliased(id)).filter(|name| names.insert(*name))
            {
                let in_source = |source| self.declarations(source, name).chain(self.tag(source, name));
                waiting.extend((0..self.sources.len()).flat_map(in_source).filter(|id| reached.insert(*id)));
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
