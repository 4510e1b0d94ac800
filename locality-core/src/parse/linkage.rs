//! What the user's files define, and so how the untouched sources are linked.

use std::collections::BTreeSet;

use super::{ItemId, NameKind, Parsed};
use crate::diagnostic::{Diagnostic, Result};
use crate::interface::Linkage;
use crate::request::Kernel;

impl Parsed<'_> {
    /// The item that defines the kernel's function.
    pub fn entry(&self, kernel: &Kernel) -> Result<ItemId> {
        let wanted = &kernel.function;
        let functions = || self.definitions().filter(|(_, kind, _)| *kind == NameKind::Function);
        let found = functions().filter(|(name, ..)| *name == wanted.value).map(|(.., id)| id);
        if let Some(entry) = found.min_by_key(|id| self.item(*id).is_static) {
            return Ok(entry);
        }
        self.check_closed()?;
        let message = format!("the source does not define a function `{}`", wanted.value);
        let error = Diagnostic::error(&wanted.location, message);
        Err(error.suggest(&wanted.value, functions().map(|(name, ..)| name)).into())
    }

    pub fn linkage(&self, kernel: &Kernel) -> Result<Linkage> {
        let entry = self.entry(kernel)?;
        // An `unsafe` kernel may rely on code that nothing names, such as a constructor.
        let unreached = if kernel.is_unsafe { Vec::new() } else { self.unreached_bodies(entry, kernel) };
        let external = self.definitions().filter(|(name, _, id)| !self.is_static(id.source, name));
        let defined: BTreeSet<String> = external.map(|(name, ..)| name.to_owned()).collect();
        Ok(Linkage { source: entry.source, defined: Vec::from_iter(defined), unreached })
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
