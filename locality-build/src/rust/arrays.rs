//! The functions of `arrays`, which take `ndarray` views and call a variant's companion.

use std::collections::BTreeSet;

use locality_core::interface::Entry;
use locality_core::ir::{Param, ParamKind};
use locality_core::request::Variant;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::docs;
use super::types::{identifier, parameter_names, result_type, safe_type, value_type};
use super::wrapper::{call, raw_parts};
use crate::companion::roles;
use crate::manifest::Switch;
use crate::project::Generated;

/// `name` is that of the variant whose companion `entry` is.
pub fn wrapper(
    generated: &Generated,
    name: &str,
    companion: &Variant,
    entry: &Entry,
    threads: &Switch,
) -> TokenStream {
    let params = &entry.signature.params;
    let names = parameter_names(&entry.signature);
    let (mut declared, mut prepared, mut views) = (Vec::new(), Vec::new(), Vec::new());
    // The parameters that are read from a view. They follow the kernel's, which may have their names.
    let mut derived = BTreeSet::new();
    for (position, (param, own)) in params.iter().zip(&names).enumerate() {
        let roles = roles(companion, &param.name);
        if derived.contains(&position) {
            continue;
        }
        if roles.is_empty() {
            let ty = safe_type(param);
            declared.push(quote!(#own: #ty));
            prepared.push(raw_parts(param, own));
            continue;
        }
        let (ty, strided) = view(param, own, if roles.contains(&"pitch") { 2 } else { 1 });
        let (text, layout) = (&param.name, format_ident!("{}__view", own));
        let fields = roles.iter().filter_map(|role| {
            let position = params.iter().rposition(|it| it.name == format!("{text}__{role}"))?;
            derived.insert(position);
            let (target, field) = (&names[position], format_ident!("{role}"));
            Some(quote!(let #target = #layout.#field;))
        });
        declared.push(quote!(#own: #ty));
        prepared.push(quote! {
            let #layout = #strided.ok_or_else(|| strided::backwards(#name, #text))?;
            let #own = #layout.parts;
            #(#fields)*
        });
        views.push(quote!((#text, #layout)));
    }

    let scratch = super::wrapper::scratch_parameter(&generated.kernel, name, &entry.signature);
    declared.extend(scratch.map(|scratch| quote!(#scratch: &mut Scratch)));
    let call = call(generated, name, entry, threads);
    let (docs, function) = (docs::with_arrays(&generated.kernel, name), identifier(name));
    let (result, safety) =
        (result_type(&entry.signature), generated.kernel.is_unsafe.then(|| quote!(unsafe)));
    quote! {
        #docs
        pub #safety fn #function<'a>(#(#declared),*) -> Result<#result, Error> {
            #(#prepared)*
            let result = { #call };
            result.map_err(|error| strided::in_shapes(error, &[#(#views),*]))
        }
    }
}

/// The type of a slice parameter as a view, and the expression that makes it a `Strided`.
fn view(param: &Param, name: &Ident, dimensions: u32) -> (TokenStream, TokenStream) {
    let ParamKind::Slice { element, written, optional } = &param.kind else {
        unreachable!("only a slice has a stride");
    };
    let ty = format_ident!("ArrayView{}{dimensions}", if *written { "Mut" } else { "" });
    let (element, of) =
        (value_type(element), if *written { quote!(Strided::of_mut) } else { quote!(Strided::of) });
    match optional {
        true => {
            (quote!(Option<::ndarray::#ty<'a, #element>>), quote!(#name.map_or(Some(Strided::NONE), #of)))
        }
        false => (quote!(impl Into<::ndarray::#ty<'a, #element>>), quote!(#of(#name.into()))),
    }
}
