//! lang-c's tree to the IR, with C's conversions made explicit.
//!
//! Only what the kernel reaches is lowered. Side effects become statements and everything else
//! stays a pure expression. Pointers remain, for `normalise` to resolve.

mod call;
mod complex;
mod conditional;
mod convert;
mod declarator;
mod declare;
mod entry;
mod expr;
mod function;
mod goto;
mod initialiser;
mod library;
mod literal;
mod manifest;
mod names;
mod operator;
mod record;
mod sequence;
mod state;
mod stmt;
mod switch;
mod table;
mod types;
mod usage;
mod value;

use crate::diagnostic::{Diagnostic, Result};
use crate::interface::Linkage;
use crate::ir::Program;
use crate::parse::{ItemId, NameKind, Parsed};
use crate::request::{Kernel, Target};
pub use manifest::{expression, parameter, store};
use state::Lowerer;

/// Lowers the kernel's function and all that it calls.
pub fn lower(parsed: &Parsed, kernel: &Kernel, target: &Target) -> Result<(Program, Linkage)> {
    let entry = find_entry(parsed, kernel)?;
    // An `unsafe` kernel may rely on code that nothing names, such as a constructor.
    let unreached = if kernel.is_unsafe { Vec::new() } else { parsed.unreached_bodies(entry, kernel) };
    let linkage = Linkage { source: entry.source, defined: external_definitions(parsed), unreached };

    let empty = || Program { files: parsed.files().to_vec(), ..Program::default() };
    let program = match Lowerer::new(parsed, target, empty()).whole_kernel(entry, kernel) {
        Err(_) if kernel.is_unsafe => Lowerer::new(parsed, target, empty()).opaque_kernel(entry, kernel),
        lowered => lowered,
    };
    Ok((program?, linkage))
}

/// Every name that the user's own files define, with its item.
fn definitions<'a>(parsed: &'a Parsed) -> impl Iterator<Item = (&'a str, NameKind, ItemId)> {
    parsed.sources.iter().enumerate().flat_map(|(source, unit)| {
        let own = unit.items.iter().enumerate().filter(|(_, item)| !item.in_system_header);
        own.flat_map(move |(index, item)| {
            let defined = item.names.iter().filter(|(_, kind)| kind.is_definition());
            defined.map(move |&(name, kind)| (name, kind, ItemId { source, index }))
        })
    })
}

/// The item that defines the kernel's function.
pub(crate) fn find_entry(parsed: &Parsed, kernel: &Kernel) -> Result<ItemId> {
    let wanted = &kernel.function;
    let functions = || definitions(parsed).filter(|(_, kind, _)| *kind == NameKind::Function);
    let found = functions().filter(|(name, ..)| *name == wanted.value).map(|(.., id)| id);
    if let Some(entry) = found.min_by_key(|id| parsed.item(*id).is_static) {
        return Ok(entry);
    }
    parsed.check_closed()?;
    let error = Diagnostic::error(
        &wanted.location,
        format!("the source does not define a function `{}`", wanted.value),
    );
    Err(error.suggest(&wanted.value, functions().map(|(name, ..)| name)).into())
}

fn external_definitions(parsed: &Parsed) -> Vec<String> {
    let is_static = |name, source| parsed.declarations(source, name).any(|id| parsed.item(id).is_static);
    let external = definitions(parsed).filter(|(name, _, id)| !is_static(*name, id.source));
    let names: std::collections::BTreeSet<&str> = external.map(|(name, ..)| name).collect();
    names.into_iter().map(str::to_owned).collect()
}
