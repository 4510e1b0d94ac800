//! What the user's files define, and so how the untouched sources are linked.

use crate::parse::Location;
use std::collections::BTreeSet;

use super::{ItemId, NameKind, Parsed};
use crate::diagnostic::{Diagnostic, Result};
use crate::interface::Linkage;
use crate::request::Kernel;

impl<'a> Parsed<'a> {
    /// The item that defines the kernel's function.
    pub fn entry(&self, kernel: &Kernel) -> Result<ItemId> {
        self.function_named(&kernel.function)
    }

    pub fn function_named(&self, wanted: &crate::request::Text) -> Result<ItemId> {
        let functions =
            || self.definitions().filter(|(name, _, id)| self.function_of(id.source, name).is_some());
        let found = self.definitions().filter(|(name, ..)| *name == wanted.value).map(|(.., id)| id);
        let rank = |id: &ItemId| (self.item(*id).is_static, self.is_weak(id.source, &wanted.value));
        if let Some(entry) = found.min_by_key(rank).and_then(|id| self.function_of(id.source, &wanted.value))
        {
            return Ok(entry);
        }
        self.check_closed()?;
        let message = format!("the source does not define a function `{}`", wanted.value);
        let error = Diagnostic::error(&wanted.location, message);
        Err(error.suggest(&wanted.value, functions().map(|(name, ..)| name)).into())
    }

    pub fn linkage(&self, kernel: &Kernel) -> Result<Linkage> {
        let entry = self.entry(kernel)?;

        let external = self.definitions().filter(|(name, _, id)| !self.is_static(id.source, name));
        let defined: BTreeSet<String> = external.map(|(name, ..)| name.to_owned()).collect();
        let start = self.start(entry);
        let location = Location {
            file: self.files().get(start.file as usize).cloned().unwrap_or_default(),
            line: start.line,
            column: 0,
        };
        Ok(Linkage {
            source: entry.source,
            location,
            defined: Vec::from_iter(defined),
            edits: self.edits(kernel),
        })
    }

    /// The name that the item's `alias` attribute makes it stand for.
    pub fn aliased(&self, id: ItemId) -> Option<&'a str> {
        self.item(id).alias.map(|name| name.text.trim_matches('"'))
    }

    /// The item of a source that defines the function `name`, or the one that it is an alias of.
    fn function_of(&self, source: usize, name: &str) -> Option<ItemId> {
        const MOST_ALIASES: usize = 16;
        let alias_of = |name: &&str| self.declarations(source, name).find_map(|id| self.aliased(id));
        let name = std::iter::successors(Some(name), alias_of).take(MOST_ALIASES).last()?;
        self.declarations(source, name).find(|id| self.item(*id).kind_of(name) == Some(NameKind::Function))
    }

    /// Whether a source keeps `name` to itself.
    pub fn is_static(&self, source: usize, name: &str) -> bool {
        self.declarations(source, name).any(|id| self.item(id).is_static)
    }

    /// Every name that the user's own files define, with its item.
    fn definitions(&self) -> impl Iterator<Item = (&str, NameKind, ItemId)> {
        self.sources.iter().enumerate().flat_map(|(source, unit)| {
            let own = unit.items.iter().enumerate().filter(|(_, item)| !item.in_system_header);
            own.flat_map(move |(index, item)| {
                let defined = item.names.iter().filter(|(_, kind)| kind.is_definition());
                defined.map(move |&(name, kind)| (name, kind, ItemId { source, index }))
            })
        })
    }
}
