//! The functions of `arrays`, which take `ndarray` views and call a variant's companion.

use locality_core::interface::{Entry, Param, ParamKind};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::docs;
use super::types::{identifier, parameter_names, result_type, safe_type, value_type};
use super::wrapper::{call, raw_parts};
use crate::manifest::Switch;
use crate::project::Generated;

/// The parameters `BUFFER__ROLE` of a companion, each a field of `Strided`.
const ROLES: [&str; 4] = ["stride", "pitch", "rows", "columns"];

/// `name` is that of the variant whose companion `entry` is.
pub fn wrapper(generated: &Generated, name: &str, entry: &Entry, threads: &Switch) -> TokenStream {
    let params = &entry.signature.params;
    let names = parameter_names(&entry.signature);
    let derived =
        |param: &Param, role: &str| params.iter().position(|it| it.name == format!("{}__{role}", param.name));
    let is_derived =
        |position| params.iter().any(|param| ROLES.iter().any(|role| derived(param, role) == Some(position)));

    let (mut declared, mut prepared, mut views) = (Vec::new(), Vec::new(), Vec::new());
    for (position, (param, own)) in params.iter().zip(&names).enumerate() {
        if is_derived(position) {
            continue;
        }
        if derived(param, "stride").is_none() {
            let ty = safe_type(param);
            declared.push(quote!(#own: #ty));
            prepared.push(raw_parts(param, own));
            continue;
        }
        let (ty, strided) = view(param, own, if derived(param, "pitch").is_some() { 2 } else { 1 });
        let (text, layout) = (&param.name, format_ident!("{}__view", own));
        let fields = ROLES.iter().filter_map(|role| {
            let (target, field) = (&names[derived(param, role)?], format_ident!("{role}"));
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
