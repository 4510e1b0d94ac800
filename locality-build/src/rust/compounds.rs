//! Structs that hold pointers, and tables: their Rust types, and the code that takes them apart.
//!
//! Each `as_ref` and `as_mut` is called once, so whatever slice it gives is the one that is used.

use locality_core::ir::{CType, Compound, Definition, Param, ParamKind, Shape, count_of};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::assembly::Assembly;
use super::types::{type_name, value_type};

fn struct_name(spelling: &str) -> Ident {
    type_name(spelling.rsplit(' ').next().unwrap_or_default())
}

fn camel_case(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

/// The type of something of this shape. `next` gives the type in the place of each pointer, which is
/// told its path without any subscripts.
fn spelt(shape: &Shape, path: &str, next: &mut dyn FnMut(&Shape, &str) -> TokenStream) -> TokenStream {
    match shape {
        Shape::Plain { element, dimensions } => {
            let lengths = dimensions.iter().rev().map(|length| Literal::u64_unsuffixed(*length));
            lengths.fold(value_type(element), |item, length| quote!([#item; #length]))
        }
        Shape::Slice | Shape::Table(_) => next(shape, path),
        Shape::Array(item, length) => {
            let (item, length) = (spelt(item, path, next), Literal::u64_unsuffixed(*length));
            quote!([#item; #length])
        }
        Shape::Struct { name, fields, .. } => {
            let (name, mut arguments) = (struct_name(name), Vec::new());
            for (field, shape) in fields {
                spelt(shape, &format!("{path}.{field}"), &mut |shape, path| {
                    arguments.push(next(shape, path));
                    quote!()
                });
            }
            quote!(types::#name<#(#arguments),*>)
        }
    }
}

/// Whether a union is in it, which can be neither shown nor compared.
fn holds_a_union(shape: &Shape) -> bool {
    match shape {
        Shape::Plain { element: CType::Record(record), .. } => {
            record.definitions.values().any(|it| matches!(it, Definition::Record { is_union: true, .. }))
        }
        Shape::Struct { fields, .. } => fields.iter().any(|(_, field)| holds_a_union(field)),
        Shape::Array(item, _) => holds_a_union(item),
        _ => false,
    }
}

/// The items of `types` for each struct in `shape`, with a type parameter for each pointer.
pub fn definitions(shape: &Shape) -> TokenStream {
    let (name, typedef, fields) = match shape {
        Shape::Plain { .. } | Shape::Slice => return quote!(),
        Shape::Array(inner, _) | Shape::Table(inner) => return definitions(inner),
        Shape::Struct { name, typedef, fields } => (struct_name(name), typedef, fields),
    };
    let mut parameters: Vec<Ident> = Vec::new();
    let mut fresh = |_: &Shape, path: &str| {
        let text = camel_case(path);
        let mut parameter =
            type_name(&if text.starts_with(char::is_alphabetic) { text } else { format!("T{text}") });
        while parameters.contains(&parameter) || parameter == name {
            parameter = format_ident!("{parameter}_");
        }
        parameters.push(parameter.clone());
        quote!(#parameter)
    };
    let types: Vec<_> = fields.iter().map(|(field, shape)| spelt(shape, field, &mut fresh)).collect();
    let (names, inner) =
        (fields.iter().map(|(field, _)| type_name(field)), fields.iter().map(|(_, it)| definitions(it)));
    let derived = (!holds_a_union(shape)).then(|| quote!(, Debug, PartialEq));
    let alias = typedef.iter().map(|typedef| type_name(typedef));
    quote! {
        use super::types;
        #[derive(Clone, Copy #derived)]
        pub struct #name<#(#parameters),*> { #(pub #names: #types),* }
        #(pub use self::#name as #alias;)*
        #(#inner)*
    }
}

fn without_subscripts(path: &str) -> String {
    path.split(['[', ']']).step_by(2).collect()
}

/// The parameters at this path or below it, in every element of each array on the way.
fn params_at<'a>(assembly: &Assembly<'a>, path: &str) -> Vec<&'a Param> {
    let is_below = |param: &&Param| {
        without_subscripts(&param.name)
            .strip_prefix(path)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    assembly.entry.signature.params.iter().filter(is_below).collect()
}

fn is_written(assembly: &Assembly, path: &str) -> bool {
    params_at(assembly, &without_subscripts(path)).iter().any(|param| param.is_written())
}

fn is_optional(assembly: &Assembly, path: &str) -> bool {
    let params = params_at(assembly, &without_subscripts(path));
    params.iter().any(|param| matches!(param.kind, ParamKind::Slice { optional: true, .. }))
}

fn element_of(param: &Param) -> TokenStream {
    match &param.kind {
        ParamKind::Slice { element, .. } | ParamKind::Rows { element, .. } | ParamKind::Value(element) => {
            value_type(element)
        }
        ParamKind::Permutation | ParamKind::Raw { .. } => quote!(),
    }
}

/// The type that stands for a pointer. Inside a bound it must have a name.
fn holder(assembly: &mut Assembly, shape: &Shape, path: &str, is_named: bool) -> TokenStream {
    let mut elements = match shape {
        Shape::Table(entry) => {
            vec![spelt(entry, path, &mut |shape, path| holder(assembly, shape, path, true))]
        }
        _ => {
            params_at(assembly, path).into_iter().filter(|it| it.scalar().is_none()).map(element_of).collect()
        }
    };
    elements.dedup_by_key(|element| element.to_string());
    let conversion = if is_written(assembly, path) { quote!(AsMut) } else { quote!(AsRef) };
    let bounds = if elements.is_empty() { quote!(Sized) } else { quote!(#(#conversion<[#elements]>)+*) };
    let mut ty = quote!(impl #bounds);
    if is_named {
        let name = format_ident!("T{}", assembly.generics.len());
        assembly.generics.push(quote!(#name: #bounds));
        ty = quote!(#name);
    }
    if *shape == Shape::Slice && is_optional(assembly, path) { quote!(Option<#ty>) } else { ty }
}

/// Declares a parameter, and binds each of its leaves.
pub fn take_apart(assembly: &mut Assembly, Compound { name: path, shape, .. }: &Compound) {
    let (name, mutability) = (assembly.free_name(path), is_written(assembly, path).then(|| quote!(mut)));
    let entry = if let Shape::Table(entry) = shape { entry } else { shape };
    let ty = spelt(entry, path, &mut |shape, path| holder(assembly, shape, path, false));
    assembly.declared.push(if entry == shape {
        quote!(#name: &#mutability #ty)
    } else {
        quote!(#name: &#mutability [#ty])
    });
    match shape {
        Shape::Table(entry) => table(assembly, entry, path, quote!(&#mutability *#name)),
        _ => bind(assembly, shape, path, quote!(#name)),
    }
}

/// Visits what is not a struct or an array of pointers, with its path and its place in Rust.
fn each_part(
    shape: &Shape,
    path: &str,
    place: TokenStream,
    visit: &mut dyn FnMut(&Shape, &str, TokenStream),
) {
    match shape {
        Shape::Struct { fields, .. } => fields.iter().for_each(|(field, shape)| {
            let name = type_name(field);
            each_part(shape, &format!("{path}.{field}"), quote!(#place.#name), visit);
        }),
        Shape::Array(item, length) => (0..*length).for_each(|at| {
            let index = Literal::u64_unsuffixed(at);
            each_part(item, &format!("{path}[{at}]"), quote!(#place[#index]), visit);
        }),
        _ => visit(shape, path, place),
    }
}

/// The `Parts` of the slice that `place` gives.
fn slice_parts(assembly: &Assembly, param: &Param, place: TokenStream) -> TokenStream {
    let (element, path) = (element_of(param), &param.name);
    let (borrow, parts) = match is_written(assembly, path) {
        true => (quote!(&mut), quote!(Parts::of_mut(AsMut::<[#element]>::as_mut(lc_held)))),
        false => (quote!(&), quote!(Parts::of(AsRef::<[#element]>::as_ref(lc_held)))),
    };
    match is_optional(assembly, path) {
        true => quote!(match #borrow #place { Some(lc_held) => #parts, None => Parts::NULL }),
        false => quote!({ let lc_held = #borrow #place; #parts }),
    }
}

/// The elements of a plain field, or of a slice of them, as one flat slice.
fn flat(shape: &Shape, slice: TokenStream, is_written: bool) -> TokenStream {
    let Shape::Plain { dimensions, .. } = shape else { return slice };
    let flatten = if is_written { quote!(as_flattened_mut) } else { quote!(as_flattened) };
    let slice = dimensions.iter().fold(slice, |slice, _| quote!(#slice.#flatten()));
    if is_written { quote!(Parts::of_mut(#slice)) } else { quote!(Parts::of(#slice)) }
}

/// A plain field that a transform has made a slice of something else.
fn is_retyped(shape: &Shape, param: &Param) -> bool {
    matches!((shape, &param.kind), (Shape::Plain { element: own, .. }, ParamKind::Slice { element, .. }) if own != element)
}

fn bind(assembly: &mut Assembly, shape: &Shape, path: &str, place: TokenStream) {
    each_part(shape, path, place, &mut |shape, path, place| {
        if let Shape::Table(entry) = shape {
            let entries = match is_written(assembly, path) {
                true => quote!(AsMut::as_mut(&mut #place)),
                false => quote!(AsRef::as_ref(&#place)),
            };
            return table(assembly, entry, path, entries);
        }
        let Some((param, name)) = assembly.param(path) else { return };
        let value = match (shape, &param.kind, param.is_written()) {
            (Shape::Slice, ..) => slice_parts(assembly, param, place),
            (_, ParamKind::Value(_), _) => place,
            _ if is_retyped(shape, param) => {
                quote!(compile_error!("a field that is no pointer cannot change its type"))
            }
            (.., true) => flat(shape, quote!(::core::slice::from_mut(&mut #place)), true),
            (.., false) => flat(shape, quote!(::core::slice::from_ref(&#place)), false),
        };
        assembly.before.extend(quote!(let #name = #value;));
    });
}

/// Gathers each leaf of a table from all its entries, and puts back the plain ones that are written.
fn table(assembly: &mut Assembly, entry: &Shape, path: &str, entries: TokenStream) {
    let (list, function) = (format_ident!("lc_entries_{}", camel_case(path)), &assembly.entry.name);
    let iterate = if is_written(assembly, path) { quote!(iter_mut) } else { quote!(iter) };
    let count = assembly.param(&count_of(path)).map(|(_, name)| name).into_iter();
    let (mut opening, mut gathering, mut binding) =
        (quote!(#(let #count = #list.len();)*), quote!(), quote!());
    each_part(entry, path, quote!((*lc_entry)), &mut |shape, path, place| {
        let Some((param, name)) = assembly.param(path) else { return };
        let (all, element) = (format_ident!("{}__all", name), element_of(param));
        if *shape == Shape::Slice {
            let row = slice_parts(assembly, param, place);
            opening.extend(quote!(let mut #all = blocks::Rows::with_capacity(#list.len());));
            gathering.extend(quote!(#all.push::<#element>(#row);));
            binding.extend(quote!(let mut #all = #all.table(#function, #path)?; let #name = &raw mut #all;));
            return;
        }
        let parts = match param.is_written() {
            _ if is_retyped(shape, param) => {
                quote!(compile_error!("a field that is no pointer cannot change its type"))
            }
            true => flat(shape, quote!(#all.as_mut_slice()), true),
            false => flat(shape, quote!(#all.as_slice()), false),
        };
        opening.extend(quote!(let mut #all = blocks::Column::with_capacity(#list.len());));
        gathering.extend(quote!(#all.push(#place);));
        binding.extend(quote!(let #name = #parts;));
        if param.is_written() {
            assembly.after.extend(
                quote!(for (lc_entry, lc_value) in #list.iter_mut().zip(#all) { #place = lc_value; }),
            );
        }
    });

    assembly.before.extend(quote! {
        let #list = #entries;
        #opening
        for lc_entry in #list.#iterate() { #gathering }
        #binding
    });
}
