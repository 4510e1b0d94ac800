//! A Rust function whose parameters are not those of its C: it takes structs or tables, or is a method.

use locality_core::interface::Entry;
use locality_core::ir::{Param, ParamKind};
use locality_core::request::Duty;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::types::{parameter_names, result_type, safe_type};
use super::wrapper::{call, raw_parts, scratch_parameter};
use super::{compounds, docs, handles};
use crate::manifest::Switch;
use crate::project::Generated;

/// The pieces of such a function. Its statements bind each parameter of the C as `wrapper::call` wants it.
pub struct Assembly<'a> {
    pub entry: &'a Entry,
    names: Vec<Ident>,
    pub generics: Vec<TokenStream>,
    pub declared: Vec<TokenStream>,
    pub before: TokenStream,
    /// Runs after a call that succeeds, whose value is `lc_result`.
    pub after: TokenStream,
    pub result: TokenStream,
}

impl<'a> Assembly<'a> {
    pub fn new(Generated { kernel, rewritten }: &Generated, entry: &'a Entry) -> Self {
        let (outline, signature) = (&rewritten.outline, &entry.signature);
        let mut this = Assembly {
            entry,
            names: parameter_names(signature),
            generics: Vec::new(),
            declared: Vec::new(),
            before: quote!(),
            after: quote!(),
            result: result_type(signature),
        };
        let mut seen = Vec::new();
        for (param, name) in signature.params.iter().zip(this.names.clone()) {
            let state = outline.state.as_ref();
            if let Some(compound) = outline.compound_of(&param.name) {
                if !seen.contains(&compound) {
                    seen.push(compound);
                    compounds::take_apart(&mut this, compound);
                }
            } else if let Some(keep) =
                state.and_then(|state| state.kept.iter().find(|keep| keep.name == param.name))
            {
                handles::keep(&mut this, keep, &name);
            } else if !state.is_some_and(|state| state.supplied.iter().any(|(own, _)| *own == param.name)) {
                let ty = safe_type(param);
                this.declared.push(quote!(#name: #ty));
                this.before.extend(raw_parts(param, &name));
            }
        }
        this.declared.extend(
            scratch_parameter(kernel, &entry.name, signature).map(|name| quote!(#name: &mut Scratch)),
        );
        if let Some(state) = &outline.state {
            handles::supply(&mut this, kernel, state);
        }
        this
    }

    /// A parameter of the C with its name in Rust, unless the variant has dropped it.
    pub fn param(&self, name: &str) -> Option<(&'a Param, Ident)> {
        let position = self.entry.signature.params.iter().position(|param| param.name == name)?;
        Some((&self.entry.signature.params[position], self.names[position].clone()))
    }

    /// A name like `wanted` that no parameter of the C has, but for the one that is called so in C.
    pub fn free_name(&self, wanted: &str) -> Ident {
        let mut signature = self.entry.signature.clone();
        if let Some((_, name)) = self.param(wanted) {
            return name;
        }
        signature.params.push(Param { name: wanted.to_owned(), kind: ParamKind::Permutation });
        let mut name = parameter_names(&signature).pop().expect("one was added");
        while self.names.contains(&name) {
            name = format_ident!("{name}_");
        }
        name
    }

    pub fn head(&self, name: &Ident) -> TokenStream {
        let Assembly { generics, declared, result, .. } = self;
        let generics = (!generics.is_empty()).then(|| quote!(<#(#generics),*>));
        quote!(fn #name #generics(#(#declared),*) -> Result<#result, Error>)
    }
}

/// The function for the safe original or a variant, whose rustdoc starts with `opening`.
pub fn wrapper(
    generated: &Generated,
    entry: &Entry,
    threads: &Switch,
    opening: Option<TokenStream>,
) -> TokenStream {
    let (Generated { kernel, rewritten }, assembly) = (generated, Assembly::new(generated, entry));
    let (head, docs) =
        (assembly.head(&handles::function_name(kernel, &entry.name)), docs::function(kernel, entry));
    let (Assembly { before, after, .. }, call) = (&assembly, call(generated, &entry.name, entry, threads));
    let (state, returned) = (rewritten.outline.state.as_ref(), result_type(&entry.signature));
    let settle = state
        .filter(|state| state.is_changed || kernel.duty() != Some(Duty::Method))
        .map(|_| quote!(lc_state.settle();));
    let function = quote! {
        #head {
            #before
            let lc_result: Result<#returned, Error> = { #call };
            #settle
            let lc_result = lc_result?;
            #after
            Ok(lc_result)
        }
    };
    let docs = quote!(#opening #docs #[allow(clippy::all)]);
    match state {
        Some(state) => handles::implementation(kernel, state, docs, function),
        None => quote!(#docs #[inline] pub #function),
    }
}
