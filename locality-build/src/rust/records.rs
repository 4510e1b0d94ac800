//! Rust types for the C structs in a signature.

use std::collections::{BTreeMap, BTreeSet};

use locality_core::diagnostic::{Diagnostic, Result};
use locality_core::interface::{CType, Record};
use proc_macro2::Literal;
use quote::quote;

use super::Items;
use super::types::{identifier, record_name, types_in};
use crate::manifest::{Manifest, Sources};
use crate::project::Generated;
use crate::toolchain::Toolchain;

/// The items of `types` that one kernel needs. Each struct comes with an assertion that Rust lays
/// it out as the rewriter did, on which the bounds checks rest.
pub fn records(
    Generated { kernel, rewritten }: &Generated,
    sources: &Sources,
    toolchain: &Toolchain,
) -> Result<Vec<syn::Item>> {
    let records: BTreeMap<&str, &Record> = rewritten
        .entries()
        .flat_map(|entry| types_in(&entry.signature))
        .filter_map(
            |ty| if let CType::Record(record) = ty { Some((record_name(record), record)) } else { None },
        )
        .collect();
    let Some(first) = records.values().next() else { return Ok(Vec::new()) };
    let mut items = bindings(&records, sources, rewritten.linkage.source, toolchain).map_err(|help| {
        let message = format!("`{}` takes `{}`, which needs a Rust type", kernel.name.value, first.name);
        Diagnostic::error(&kernel.name.location, message).help(help)
    })?;
    items.extend(records.iter().map(|(name, record)| {
        let (name, bytes) = (identifier(name), Literal::u32_unsuffixed(record.bytes));
        let assertion = quote!(
            const _: () = assert!(size_of::<#name>() == #bytes);
        );
        syn::parse2(assertion).expect("this is an item")
    }));
    Ok(items)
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

type OrHelp<T> = std::result::Result<T, String>;

#[cfg(not(feature = "bindgen"))]
fn bindings(_: &BTreeMap<&str, &Record>, _: &Sources, _: usize, _: &Toolchain) -> OrHelp<Vec<syn::Item>> {
    let version = env!("CARGO_PKG_VERSION");
    Err(format!(
        "in Cargo.toml, write `locality-build = {{ version = \"{version}\", features = [\"bindgen\"] }}`"
    ))
}

#[cfg(feature = "bindgen")]
fn bindings(
    records: &BTreeMap<&str, &Record>,
    sources: &Sources,
    source: usize,
    toolchain: &Toolchain,
) -> OrHelp<Vec<syn::Item>> {
    use crate::original::LENIENT;
    use crate::preprocess::{flags, not_a_flag};

    // bindgen would panic without it.
    if !clang_sys::is_loaded() && clang_sys::load().is_err() {
        return Err("bindgen needs libclang: `apt install libclang-dev`, or set `LIBCLANG_PATH`".to_owned());
    }
    let command = toolchain.source_command();
    let from_environment = command.get_args().filter_map(|flag| flag.to_str());
    let from_environment = from_environment
        .filter(|flag| flag.len() > 2 && ["-D", "-U", "-I"].iter().any(|it| flag.starts_with(it)));
    let mut builder = bindgen::builder()
        .header(not_a_flag(&sources.files[source].value).to_string_lossy())
        .clang_args(["-x", "c", "-std=gnu17", "-w"].into_iter().chain(LENIENT))
        .clang_args(from_environment)
        .clang_args(flags(sources))
        .formatter(bindgen::Formatter::None)
        .generate_comments(false)
        .layout_tests(false)
        .derive_default(true)
        .derive_partialeq(true);
    for name in records.keys() {
        builder = builder.allowlist_type(name);
    }
    let text = builder.generate().map_err(|error| format!("bindgen failed: {error}"))?.to_string();
    Ok(syn::parse_file(&text).map_err(|error| format!("bindgen's output is not Rust: {error}"))?.items)
}
