//! Rust types for the C structs in a signature.

use std::collections::{BTreeMap, BTreeSet};

use locality_core::diagnostic::{Diagnostic, Result};
use locality_core::ir::CType;
use locality_core::target::layout::DataLayout;

use super::Items;
use super::definitions::Definitions;
use super::types::types_in;
use crate::manifest::Manifest;
use crate::project::Generated;

/// The items of `types` that one kernel needs.
pub fn records(generated: &Generated, layout: &DataLayout) -> Vec<syn::Item> {
    let types = generated.rewritten.entries().flat_map(|entry| types_in(&entry.signature));
    let state = generated.rewritten.outline.state.iter();
    let types = types
        .chain(state.flat_map(|state| state.kept.iter().map(|keep| &keep.element).chain(&state.returns)));
    let records = types.filter_map(|ty| if let CType::Record(record) = ty { Some(record) } else { None });
    let all = records.flat_map(|record| record.definitions.clone()).collect();
    let mut items = Definitions { all, layout }.items();
    items.extend(
        generated.rewritten.outline.compounds.iter().map(|it| super::compounds::definitions(&it.shape)),
    );
    items.extend(super::handles::definitions(generated));
    syn::parse2::<syn::File>(items).expect("generated items are valid Rust").items
}

/// Each item once. Two kernels cannot mean different things by one name.
pub fn shared_types(manifest: &Manifest, kernels: &[&Items]) -> Result<String> {
    let (mut text, mut seen, mut owners) = (String::new(), BTreeSet::new(), BTreeMap::new());
    for (entry, items) in manifest.kernels.iter().zip(kernels) {
        let kernel = &entry.request.name;
        for item in items.types.split_inclusive("\n\n").filter(|item| seen.insert(*item)) {
            if let Some(name) = defined_name(item)
                && let Some(first) = owners.insert(name.clone(), kernel)
            {
                let error =
                    Diagnostic::error(&kernel.location, format!("two kernels define `{name}` differently"));
                return Err(error.related(&first.location, "the other one").help("use two manifests").into());
            }
            text += item;
        }
    }
    Ok(text)
}

fn defined_name(item: &str) -> Option<String> {
    use syn::{Item, ItemConst, ItemStruct, ItemType, ItemUnion};
    match syn::parse_str(item).ok()? {
        Item::Struct(ItemStruct { ident, .. })
        | Item::Union(ItemUnion { ident, .. })
        | Item::Type(ItemType { ident, .. })
        | Item::Const(ItemConst { ident, .. }) => (ident != "_").then(|| ident.to_string()),
        _ => None,
    }
}
