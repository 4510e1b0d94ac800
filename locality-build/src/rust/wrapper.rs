//! The Rust functions that call one kernel's C.

use locality_core::interface::Entry;
use locality_core::ir::Scalar;
use locality_core::ir::{CType, Param, ParamKind, Signature};
use locality_core::pipeline::original_symbol;
use locality_core::request::{Kernel, Target};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::types::{identifier, parameter_names, raw_type, result_type, safe_type};
use super::{docs, formatted};
use crate::manifest::Switch;
use crate::original::sys_symbol;
use crate::project::Generated;

/// The function for the safe original or a variant.
pub fn wrapper(generated: &Generated, entry: &Entry, threads: &Switch) -> TokenStream {
    let (docs, head) = (docs::function(&generated.kernel, entry), head(&generated.kernel, entry));
    let params = entry.signature.params.iter().zip(parameter_names(&entry.signature));
    let raw_parts = params.map(|(param, name)| raw_parts(param, &name));
    let call = call(generated, &entry.name, entry, threads);
    quote! {
        #docs
        #[inline]
        pub #head {
            #(#raw_parts)*
            #call
        }
    }
}

fn head(kernel: &Kernel, Entry { name: text, signature, .. }: &Entry) -> TokenStream {
    let (name, names) = (identifier(text), parameter_names(signature));
    let (types, result) = (signature.params.iter().map(safe_type), result_type(signature));
    let safety = kernel.is_unsafe.then(|| quote!(unsafe));
    let scratch = scratch_parameter(kernel, text, signature).into_iter();
    quote!(#safety fn #name(#(#names: #types,)* #(#scratch: &mut Scratch)*) -> Result<#result, Error>)
}

/// The name of the last parameter of a variant that has `scratch: true`.
pub fn scratch_parameter(kernel: &Kernel, variant: &str, signature: &Signature) -> Option<Ident> {
    kernel.variants.iter().find(|it| it.name.value == variant && it.keeps_scratch)?;
    let (taken, mut name) = (parameter_names(signature), format_ident!("scratch"));
    while taken.contains(&name) {
        name = format_ident!("{name}_");
    }
    Some(name)
}

/// The signature of a generated function, on one line.
pub fn rust_signature(generated: &Generated, entry: &Entry) -> String {
    let head = match generated.rewritten.outline.is_flat() {
        true => head(&generated.kernel, entry),
        false => super::assembly::Assembly::new(generated, entry)
            .head(&super::handles::function_name(&generated.kernel, &entry.name)),
    };
    let text =
        formatted(quote!(#head {})).replace("(\n    ", "(").replace(",\n)", ")").replace("\n    ", " ");
    text.trim_end().trim_end_matches(" {}").replace(",)", ")")
}

/// A statement that replaces a slice with its address and length.
pub fn raw_parts(param: &Param, name: &Ident) -> TokenStream {
    let (parts, optional) = match param.kind {
        ParamKind::Value(_) | ParamKind::Raw { .. } | ParamKind::Rows { .. } => return quote!(),
        ParamKind::Slice { written: true, optional, .. } => (quote!(Parts::of_mut), optional),
        ParamKind::Slice { optional, .. } => (quote!(Parts::of), optional),
        ParamKind::Permutation => (quote!(Parts::of), false),
    };
    if optional {
        quote!(let #name = #name.map_or(Parts::NULL, #parts);)
    } else {
        quote!(let #name = #parts(#name);)
    }
}

/// Statements that call the version of `entry` that suits the CPU, once each slice is a `Parts`.
pub fn call(generated: &Generated, name: &str, entry: &Entry, threads: &Switch) -> TokenStream {
    let signature = &entry.signature;
    let words =
        signature.params.iter().zip(parameter_names(signature)).map(|(param, name)| match &param.kind {
            ParamKind::Value(ty) => value_word(ty, &name),
            ParamKind::Raw { .. } | ParamKind::Rows { .. } => quote!(Word::address(#name)),
            ParamKind::Slice { .. } | ParamKind::Permutation => {
                quote!(Word::address(#name.address), Word::length(#name.length))
            }
        });
    let isas: Vec<Ident> = entry.symbols.iter().map(|(isa, _)| format_ident!("{}", isa.name())).collect();
    let symbols = entry.symbols.iter().map(|(_, symbol)| symbol);
    let features = &generated.rewritten.features;
    let params = signature.params.iter().zip(parameter_names(signature));
    let bool_fields = params.filter_map(|(param, name)| bool_fields(param, &name));
    let pool = match threads {
        Switch::Off => quote!(let pool = Pool::SERIAL;),
        Switch::On => quote!(let pool = threads::pool();),
        Switch::Feature(feature) => quote! {
            #[cfg(feature = #feature)]
            let pool = threads::pool();
            #[cfg(not(feature = #feature))]
            let pool = Pool::SERIAL;
        },
    };
    let called = match scratch_parameter(&generated.kernel, name, signature) {
        None => quote!(call(pool, words)),
        Some(scratch) if *threads == Switch::Off => quote!(call_with(pool, #scratch.lists(0), words)),
        Some(scratch) => quote!(call_with(pool, #scratch.lists(pool.threads), words)),
    };
    quote! {
        static FUNCTION: Function = {
            unsafe extern "C" {
                #(#[link_name = #symbols] fn #isas(context: *mut Context, words: *const Word) -> c_int;)*
            }
            Function::new(#name, &[#(#isas),*], &[#((#features, || is_x86_feature_detected!(#features))),*])
        };
        #(#bool_fields)*
        let words = [#(#words,)* Word::RESULT];
        #pool
        unsafe { FUNCTION.#called }
    }
}

/// A guard for a written slice of structs that have `bool` fields.
fn bool_fields(param: &Param, name: &Ident) -> Option<TokenStream> {
    let ParamKind::Slice { element: CType::Record(record), written: true, .. } = &param.kind else {
        return None;
    };
    let bools = record.scalars.iter().filter(|(_, scalar)| *scalar == Scalar::Bool);
    let offsets: Vec<Literal> = bools.map(|(offset, _)| Literal::u32_unsuffixed(*offset)).collect();
    let (guard, size) = (format_ident!("_{}__bools", name), Literal::u32_unsuffixed(record.bytes));
    (!offsets.is_empty())
        .then(|| quote!(let #guard = unsafe { bools::BoolFields::new(#name, #size, &[#(#offsets),*]) };))
}

fn value_word(ty: &CType, name: &Ident) -> TokenStream {
    match ty {
        CType::Scalar(Scalar::F32) => quote!(Word::float(#name)),
        CType::Scalar(Scalar::F64) => quote!(Word::new(#name.to_bits())),
        CType::Scalar(Scalar::U64) => quote!(Word::new(#name)),
        CType::Scalar(Scalar::Pointer) => quote!(Word::address(#name)),
        CType::Scalar(_) | CType::Usize(_) | CType::Isize(_) => quote!(Word::new(#name as u64)),
        CType::Complex(_) | CType::Vector(_) | CType::Record(_) => quote!(Word::address(&raw const #name)),
    }
}

/// The item in `sys`.
pub fn raw_declaration(Generated { kernel, rewritten }: &Generated, target: &Target) -> TokenStream {
    let signature = &rewritten.original.signature;
    let (name, names) = (identifier(&kernel.name.value), parameter_names(signature));
    let types = signature.params.iter().map(raw_type);
    let (docs, result) = (docs::raw(kernel, &rewritten.features), result_type(signature));
    let arrow = signature.result.as_ref().map(|_| quote!(-> #result));
    let head = quote!(fn #name(#(#names: #types),*) #arrow);
    if !passes_aggregates(signature) {
        let symbol = sys_symbol(kernel, target);
        return quote!(unsafe extern "C" { #docs #[link_name = #symbol] pub #head; });
    }
    let words = signature.params.iter().zip(&names).map(|(param, name)| match &param.kind {
        ParamKind::Value(ty) => value_word(ty, name),
        ParamKind::Raw { .. } | ParamKind::Rows { .. } => quote!(Word::address(#name)),
        ParamKind::Slice { .. } | ParamKind::Permutation => quote!(Word::address(#name), Word::length(0)),
    });
    let symbol = original_symbol(kernel, target);
    quote! {
        #docs
        pub unsafe #head {
            let words = [#(#words,)* Word::RESULT];
            {
                unsafe extern "C" {
                    #[link_name = #symbol]
                    fn original(context: *mut Context, words: *const Word) -> c_int;
                }
                unsafe { call::call_unchecked(original, words) }
            }
        }
    }
}

/// Rust cannot pass an array to C by value, so these go through the words form.
fn passes_aggregates(signature: &Signature) -> bool {
    let values = signature.params.iter().filter_map(|param| match &param.kind {
        ParamKind::Value(ty) => Some(ty),
        _ => None,
    });
    values.chain(&signature.result).any(|ty| ty.scalar().is_none())
}
