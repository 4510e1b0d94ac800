//! The generated Rust module.

mod arrays;
mod assembly;
mod bit_fields;
mod compounds;
mod definitions;
mod docs;
mod handles;
mod prose;
mod records;
#[cfg(test)]
mod runtime;
mod types;
mod wrapper;

use std::collections::BTreeSet;

use locality_core::diagnostic::Result;
use locality_core::emit::allocates;
use locality_core::target::Isa;
use proc_macro2::TokenStream;
use quote::quote;

use crate::comment::comment_above;
use crate::companion::principal;
use crate::manifest::{KernelEntry, Manifest, Switch};
use crate::project::{Generated, Project};

pub use types::{is_free_for_a_function, types_in};
pub use wrapper::rust_signature;

/// What a crate may use only part of, or may have named in C's style.
const ALLOWED_LINTS: &str = "\
#[allow(dead_code, unused_imports, unreachable_pub, unsafe_code, nonstandard_style, missing_copy_implementations)]
#[allow(clippy::too_many_arguments, clippy::disallowed_names)]
#[allow(clippy::duplicate_underscore_argument, clippy::just_underscores_and_digits)]
#[allow(clippy::upper_case_acronyms, clippy::pedantic, clippy::nursery, clippy::restriction)]";

const IMPORTS: &str = "\
use core::ffi::c_int;

use self::call::{Context, Function, Parts, Pool, Word};
pub use self::cpu::isa;
pub use self::error::{Error, ErrorKind};
";

/// Takes the place of the macro in `std`.
const DETECTION: &str = "\
#[allow(unused_macros)]
macro_rules! is_x86_feature_detected {
    ($name:literal) => {
        machine::has_x86_feature($name)
    };
}

";

/// A file of `runtime`, as a module of the same name or of another.
macro_rules! runtime {
    ($name:literal) => {
        runtime!($name as $name)
    };
    ($file:literal as $name:literal) => {
        inline_module(concat!("mod ", $name), include_str!(concat!("runtime/", $file, ".rs")))
    };
}

/// The formatted Rust for one kernel, by the module that it goes in.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Items {
    pub functions: String,
    pub sys: String,
    pub arrays: String,
    /// Items that other kernels may have too, with an empty line after each.
    pub types: String,
    /// Whether its C asks for memory.
    pub allocates: bool,
}

impl Items {
    pub fn new(project: &Project, entry: &KernelEntry, generated: &Generated) -> Items {
        let is_flat = generated.rewritten.outline.is_flat();
        let sys = if is_flat {
            formatted(wrapper::raw_declaration(generated, &project.target))
        } else {
            String::new()
        };
        let types =
            records::records(generated, &project.target.layout).into_iter().map(|item| unparsed(vec![item]));
        let allocates = generated.rewritten.entries().flat_map(|entry| &entry.files).any(allocates);
        let mut items = Items { sys, types: types.collect(), allocates, ..Items::default() };
        let threads = |name: &str| entry.threads.get(name).unwrap_or(&Switch::Off);
        let own_doc = entry.docs.get(&generated.kernel.name.value).cloned();
        let own_doc = own_doc.or_else(|| comment_above(&generated.rewritten.linkage.location));
        for (variant, function) in generated.functions() {
            let name = principal(&function.name).unwrap_or(&function.name);
            let mut opening = entry.docs.get(name).or(own_doc.as_ref()).map(|text| docs::opening(text));
            let (module, wrapper) = match principal(&function.name) {
                Some(_) if !is_flat => continue,
                None if !is_flat => (
                    &mut items.functions,
                    assembly::wrapper(generated, function, threads(&function.name), opening.take()),
                ),
                Some(name) => {
                    (&mut items.arrays, arrays::wrapper(generated, name, &variant, function, threads(name)))
                }
                None => {
                    (&mut items.functions, wrapper::wrapper(generated, function, threads(&function.name)))
                }
            };
            *module += &formatted(quote!(#opening #wrapper));
        }
        items
    }
}

/// The whole file, from the items of each of the manifest's kernels.
pub fn module(Project { manifest, target, .. }: &Project, kernels: &[&Items]) -> Result<String> {
    let joined = |part: fn(&Items) -> &str| kernels.iter().map(|items| part(items)).collect::<String>();
    let mut exports = export("*");
    let memory = Memory::new(manifest, kernels);
    let detection = if manifest.is_no_std { DETECTION } else { "" };
    let mut body = format!("{detection}{IMPORTS}{}\n{}", memory.imports, joined(|items| &items.functions));
    body += "/// The raw declaration of each original, compiled from the untouched source.\n";
    body += &inline_module("pub mod sys", &format!("use super::*;\n\n{}", joined(|items| &items.sys)));
    if let Some(condition) = any_of([&manifest.ndarray]) {
        let arrays =
            format!("use super::strided::Strided;\nuse super::*;\n\n{}", joined(|items| &items.arrays));
        body += "/// The variants that also take `ndarray` views.\n";
        body += &inline_module(&format!("{condition}pub mod arrays"), &arrays);
        body += &(condition + &runtime!("strided"));
    }
    let types = records::shared_types(manifest, kernels)?;
    if !types.is_empty() {
        // Out here a struct named `Result` does no harm, and one named `Error` gives way to ours.
        exports += &export(&format!("{{Error, ErrorKind, {}types::*}}", memory.names));
        body += "/// The C structs that kernels take.\n#[allow(missing_docs, missing_debug_implementations, unpredictable_function_pointer_comparisons, clippy::all)]\n";
        body += &(inline_module("pub mod types", &types) + &runtime!("bools"));
    }
    if let Some(condition) = any_of(manifest.kernels.iter().flat_map(|kernel| kernel.threads.values())) {
        body += &(condition + &runtime!("threads"));
    }
    body +=
        &inline_module("mod isas", &format!("use super::machine;\n\n{}", formatted(isa_table(&target.isas))));
    body += &if manifest.is_no_std { runtime!("bare" as "machine") } else { runtime!("hosted" as "machine") };
    body.extend([runtime!("call"), runtime!("cpu"), runtime!("error"), memory.modules]);
    let module = inline_module(&format!("{ALLOWED_LINTS}\nmod generated"), &body);
    Ok(format!("// @generated by locality-build. Do not edit.\n\n{exports}\n{}\n", module.trim_end()))
}

/// The parts of the module that need `alloc`. Under `std: false` it has only those that are used,
/// since a program that names that crate must have an allocator.
#[derive(Default)]
struct Memory {
    imports: String,
    /// Its public types, each followed by a comma.
    names: String,
    modules: String,
}

impl Memory {
    fn new(manifest: &Manifest, kernels: &[&Items]) -> Memory {
        let takes = |ty: &str| kernels.iter().any(|items| items.functions.contains(ty));
        let mut memory = Memory::default();
        for (is_needed, module, ty, text) in [
            (
                !manifest.is_no_std || takes("&Permutation"),
                "permutation",
                "Permutation",
                runtime!("permutation"),
            ),
            (takes("&mut Scratch"), "scratch", "Scratch", runtime!("scratch")),
        ] {
            if is_needed {
                memory.imports += &format!("pub use self::{module}::{ty};\n");
                memory.names += &format!("{ty}, ");
                memory.modules += &text;
            }
        }
        if takes("blocks::") {
            memory.modules += &runtime!("blocks");
        }
        if memory.modules.is_empty() && !kernels.iter().any(|items| items.allocates) {
            return Memory { modules: runtime!("no_heap" as "heap"), ..memory };
        }
        memory.imports += "\nextern crate alloc;\n";
        memory.modules += &runtime!("heap");
        memory
    }
}

fn export(items: &str) -> String {
    format!("#[allow(unused_imports, unreachable_pub)]\npub use self::generated::{items};\n")
}

/// The attribute for an item that is needed when any of `switches` is on; `None` if none can be.
fn any_of<'a>(switches: impl IntoIterator<Item = &'a Switch>) -> Option<String> {
    let mut features = BTreeSet::new();
    for switch in switches {
        match switch {
            Switch::Off => {}
            Switch::On => return Some(String::new()),
            Switch::Feature(name) => drop(features.insert(format!("feature = {name:?}"))),
        }
    }
    match Vec::from_iter(features).as_slice() {
        [] => None,
        [feature] => Some(format!("#[cfg({feature})]\n")),
        features => Some(format!("#[cfg(any({}))]\n", features.join(", "))),
    }
}

fn isa_table(isas: &[Isa]) -> TokenStream {
    let rows = isas.iter().map(|isa| match (isa.name(), isa.features()) {
        (name, []) => quote!((#name, || true)),
        (name, features) => quote!((#name, || #(is_x86_feature_detected!(#features))&&*)),
    });
    quote!(pub(super) const ISAS: &[super::cpu::Feature] = &[#(#rows),*];)
}

fn inline_module(head: &str, body: &str) -> String {
    let indented = |line: &str| if line.is_empty() { "\n".to_owned() } else { format!("    {line}\n") };
    format!("{head} {{\n{}}}\n\n", body.trim_end().lines().map(indented).collect::<String>())
}

/// Items, followed by an empty line.
fn formatted(items: TokenStream) -> String {
    unparsed(syn::parse2::<syn::File>(items).expect("generated items are valid Rust").items)
}

fn unparsed(items: Vec<syn::Item>) -> String {
    let empty = syn::parse_file("").expect("an empty file is valid Rust");
    prettyplease::unparse(&syn::File { items, ..empty }) + "\n"
}
