//! C's names and types, as Rust spells them.

use locality_core::ir::Scalar;
use locality_core::ir::{CType, Param, ParamKind, Record, Signature};
use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{format_ident, quote};

/// Names that neither a function nor a parameter can have, even as a raw identifier.
const RESERVED: [&str; 9] = ["_", "self", "Self", "super", "crate", "Ok", "Err", "Some", "None"];

/// Whether a kernel or variant may have this name.
pub fn is_free_for_a_function(name: &str) -> bool {
    !RESERVED.contains(&name) && name != "isa"
}

/// `name`, as a raw identifier if it is a keyword in any edition.
pub fn identifier(name: &str) -> Ident {
    if syn::parse_str::<Ident>(name).is_ok() && name != "gen" {
        return Ident::new(name, Span::call_site());
    }
    Ident::new_raw(name, Span::call_site())
}

/// A name for each parameter: C's own, with `_` added until Rust takes it and it is unique.
pub fn parameter_names(signature: &Signature) -> Vec<Ident> {
    let mut names: Vec<String> = Vec::new();
    for param in &signature.params {
        let mut name = param.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let is_anothers = |name: &str| name != param.name && signature.params.iter().any(|p| p.name == name);
        // Each wrapper holds a static that is named `FUNCTION`.
        let is_reserved = |name: &str| RESERVED.contains(&name) || ["", "FUNCTION"].contains(&name);
        while is_reserved(&name) || names.contains(&name) || is_anothers(&name) {
            name.push('_');
        }
        names.push(name);
    }
    names.iter().map(|name| identifier(name)).collect()
}

/// The name of a field, a type or a constant. One that Rust reserves or has a type of gets a `_`.
pub fn type_name(name: &str) -> Ident {
    const TYPES: &str = "bool str f32 f64 isize usize i8 i16 i32 i64 i128 u8 u16 u32 u64 u128";
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let is_free =
        syn::parse_str::<Ident>(&name).is_ok() && name != "gen" && !TYPES.split(' ').any(|ty| ty == name);
    format_ident!("{name}{}", if is_free { "" } else { "_" })
}

/// The name of a struct or its typedef, without `struct`.
fn record_name(record: &Record) -> &str {
    record.name.rsplit(' ').next().unwrap_or_default()
}

pub fn value_type(ty: &CType) -> TokenStream {
    let (scalar, count) = match ty {
        CType::Scalar(Scalar::Pointer) => return quote!(*mut ::core::ffi::c_void),
        CType::Usize(_) => return quote!(usize),
        CType::Isize(_) => return quote!(isize),
        CType::Record(record) => {
            let name = type_name(record_name(record));
            return quote!(types::#name);
        }
        CType::Scalar(scalar) => (scalar, None),
        CType::Complex(part) => (part, Some(2)),
        CType::Vector(vector) => (&vector.scalar, Some(vector.lanes)),
    };
    let scalar = format_ident!("{}", scalar.name());
    count.map(Literal::u32_unsuffixed).map_or(quote!(#scalar), |count| quote!([#scalar; #count]))
}

pub fn result_type(signature: &Signature) -> TokenStream {
    signature.result.as_ref().map_or(quote!(()), value_type)
}

/// The type in a safe function.
pub fn safe_type(param: &Param) -> TokenStream {
    match &param.kind {
        ParamKind::Slice { element, written, optional } => {
            let (element, mutability) = (value_type(element), written.then(|| quote!(mut)));
            let slice = quote!(&#mutability [#element]);
            if *optional { quote!(Option<#slice>) } else { slice }
        }
        ParamKind::Permutation => quote!(&Permutation),
        ParamKind::Value(_) | ParamKind::Raw { .. } | ParamKind::Rows { .. } => raw_type(param),
    }
}

/// The type in `sys`.
pub fn raw_type(param: &Param) -> TokenStream {
    match &param.kind {
        ParamKind::Value(ty) => value_type(ty),
        ParamKind::Slice { element, written, .. } => {
            let element = value_type(element);
            if *written { quote!(*mut #element) } else { quote!(*const #element) }
        }
        ParamKind::Permutation => quote!(*const u32),
        ParamKind::Rows { .. } => quote!(*mut blocks::Table),
        ParamKind::Raw { element, depth } => {
            let target = element.as_ref().map_or(quote!(::core::ffi::c_void), value_type);
            (0..*depth).fold(target, |target, _| quote!(*mut #target))
        }
    }
}

/// Every type in the signature, with those that pointers point to.
pub fn types_in(signature: &Signature) -> impl Iterator<Item = &CType> {
    let of_params = signature.params.iter().filter_map(|param| match &param.kind {
        ParamKind::Value(element) | ParamKind::Slice { element, .. } | ParamKind::Rows { element, .. } => {
            Some(element)
        }
        ParamKind::Raw { element, .. } => element.as_ref(),
        ParamKind::Permutation => None,
    });
    of_params.chain(&signature.result)
}
