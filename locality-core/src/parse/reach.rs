//! Which of the user's functions the kernel cannot reach, by the names that each item mentions.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use super::{ItemId, Parsed};
use crate::request::Kernel;

impl Parsed<'_> {
    /// The source and the bytes of the body of each.
    pub(crate) fn unreached_bodies(&self, entry: ItemId, kernel: &Kernel) -> Vec<(usize, Range<usize>)> {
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
