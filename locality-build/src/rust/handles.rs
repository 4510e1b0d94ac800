//! The type of a handle, and what its functions do with its state around a call.

use std::collections::BTreeSet;

use locality_core::ir::{CType, Cell, Keep, ParamKind, Scalar, State, Supply};
use locality_core::request::{Duty, Kernel};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::assembly::Assembly;
use super::docs;
use super::types::{identifier, type_name, value_type};
use crate::project::Generated;

/// The type, and the parameters of an `impl` for it.
fn handle_type(kernel: &Kernel, state: &State) -> (Ident, Option<TokenStream>) {
    let name = kernel.handle.as_ref().map(|handle| handle.name.value.as_str()).unwrap_or_default();
    (type_name(name), state.borrows.then(|| quote!(<'a>)))
}

/// Whether a constructor returns a number beside the state.
fn gives_status(result: &Option<CType>) -> bool {
    result.as_ref().and_then(CType::scalar).is_some_and(|scalar| !scalar.is_float())
}

/// The items of `types`, which each constructor gives.
pub fn definitions(Generated { kernel, rewritten }: &Generated) -> TokenStream {
    let (Some(state), Some(Duty::New)) = (&rewritten.outline.state, kernel.duty()) else { return quote!() };
    let (name, lifetime) = handle_type(kernel, state);
    let (docs, text) = (docs::handle(kernel), name.to_string());
    let held = lifetime.clone().unwrap_or(quote!(<'static>));
    let status = gives_status(&rewritten.original.signature.result).then(|| {
        quote! {
            impl #lifetime #name #lifetime {
                /// The number that the C constructor returned, which often says whether it succeeded.
                pub fn new_status(&self) -> i64 { self.status }
            }
        }
    });
    quote! {
        #docs
        pub struct #name #lifetime { pub(super) state: super::blocks::State #held, pub(super) status: i64 }
        impl #lifetime ::core::fmt::Debug for #name #lifetime {
            fn fmt(&self, out: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                out.debug_struct(#text).finish_non_exhaustive()
            }
        }
        #status
    }
}

/// Declares a slice that the C keeps, and hands it to the state.
pub fn keep(assembly: &mut Assembly, keep: &Keep, name: &Ident) {
    let (element, number) = (value_type(&keep.element), Literal::u32_unsuffixed(keep.number));
    let (conversion, borrow) =
        if keep.is_written { (quote!(AsMut), quote!(borrow_mut)) } else { (quote!(AsRef), quote!(borrow)) };
    let (ty, parts) =
        (quote!(impl #conversion<[#element]> + Send + 'a), quote!(lc_state.#borrow::<#element>(#name)));
    let (ty, parts) = match keep.is_optional {
        true => (quote!(Option<#ty>), quote!(#name.map_or(Parts::NULL, |#name| #parts))),
        false => (ty, parts),
    };
    assembly.declared.push(quote!(#name: #ty));
    assembly.before.extend(match keep.is_member {
        true => quote!(let #name = #parts; let #name = lc_state.add_member::<#element>(#name, #number);),
        false => quote!(let #name = #parts; lc_state.add::<#element>(#name, #number);),
    });
}

/// Binds the parameters that come from the state, and sets what the function takes and gives.
pub fn supply(assembly: &mut Assembly, kernel: &Kernel, state: &State) {
    let (function, mut blocks, mut tables) = (&assembly.entry.name, BTreeSet::new(), Vec::new());
    let mut block = |cell: &Cell| {
        blocks.insert(cell.block);
        (format_ident!("lc_block{}", cell.block), Literal::u64_unsuffixed(cell.offset))
    };
    let mut bindings = quote!();
    for (name, supply) in &state.supplied {
        let Some((param, name)) = assembly.param(name) else { continue };
        let (ParamKind::Value(ty) | ParamKind::Slice { element: ty, .. }) = &param.kind else {
            tables.push(name);
            continue;
        };
        let (is_bool, ty, next) =
            (*ty == CType::Scalar(Scalar::Bool), value_type(ty), format_ident!("{}__next", name));
        let read = |(block, offset): &(Ident, Literal)| match is_bool {
            true => quote!(unsafe { #block.read::<u8>(#offset, #function) }? != 0),
            false => quote!(unsafe { #block.read::<#ty>(#offset, #function) }?),
        };
        let one = |value| quote!(let mut #next = [#value]; let #name = Parts::of_mut(&mut #next););
        bindings.extend(match supply {
            Supply::Field(cell) => {
                let value = read(&block(cell));
                quote!(let #name = #value;)
            }
            Supply::Offset(cell, step) => {
                let ((block, offset), step) = (block(cell), Literal::u32_unsuffixed(*step));
                quote!(let #name = blocks::offset_of(unsafe { #block.read(#offset, #function) }?) / #step;)
            }
            Supply::View(number) => {
                let number = Literal::u32_unsuffixed(*number);
                quote!(let #name = lc_state.block(#number).view::<#ty>();)
            }
            Supply::NextField(cell) => {
                let (place, (block, offset)) = (block(cell), block(cell));
                assembly.after.extend(quote!(unsafe { #block.write(#offset, #next[0]) };));
                one(read(&place))
            }
            Supply::Block(number, behind) => {
                let number = Literal::u32_unsuffixed(*number);
                let parts = quote!(lc_state.block(#number).parts::<#ty>());
                match behind.as_ref().map(&mut block) {
                    // NULL in C's memory has no offset, whatever its low bits say.
                    Some((block, offset)) => quote! {
                        let #name = match unsafe { #block.read::<u64>(#offset, #function) }? >> 16 {
                            0 => Parts::NULL,
                            _ => #parts,
                        };
                    },
                    None => quote!(let #name = #parts;),
                }
            }
            Supply::Counter => one(quote!(lc_state.next_number())),
            Supply::Blocks => quote!(),
        });
    }
    let is_mutable = state.is_changed || kernel.duty() != Some(Duty::Method);
    let (mutability, table) =
        if is_mutable { (quote!(mut), quote!(table_mut)) } else { (quote!(), quote!(table)) };
    let names = blocks.iter().map(|number| format_ident!("lc_block{number}"));
    let (numbers, before) = (blocks.iter().map(|number| Literal::u32_unsuffixed(*number)), &assembly.before);
    let tables =
        (!tables.is_empty()).then(|| quote!(let lc_table = lc_state.#table(); #(let #tables = lc_table;)*));
    let opening = match kernel.duty() {
        Some(Duty::New) => quote!(let mut lc_state = blocks::State::new();),
        _ if state.supplied.is_empty() && !is_mutable && state.returns.is_none() => quote!(),
        _ => quote!(let lc_state = &#mutability self.state;),
    };
    assembly.before = quote!(#opening #before #(let #names = lc_state.block(#numbers);)* #bindings #tables);
    if kernel.duty() == Some(Duty::New) {
        let status = if gives_status(&assembly.entry.signature.result) {
            quote!(lc_result as i64)
        } else {
            quote!({
                _ = lc_result;
                0
            })
        };
        assembly.after.extend(quote!(let lc_result = Self { state: lc_state, status: #status };));
        assembly.result = quote!(Self);
        return;
    }
    assembly.declared.insert(0, quote!(&#mutability self));
    if let Some(element) = state.returns.as_ref().map(value_type) {
        assembly
            .after
            .extend(quote!(let lc_result = unsafe { lc_state.slice::<#element>(lc_result, #function) }?;));
        assembly.result = quote!(&[#element]);
    }
}

/// The name of a function in Rust, without its handle's.
pub fn function_name(kernel: &Kernel, entry: &str) -> Ident {
    match (&kernel.handle, kernel.duty()) {
        (_, Some(Duty::Drop)) => format_ident!("lc_drop"),
        (Some(handle), _) => identifier(handle.method(entry)),
        (None, _) => identifier(entry),
    }
}

/// `function` in an `impl` of its handle.
pub fn implementation(
    kernel: &Kernel,
    state: &State,
    docs: TokenStream,
    function: TokenStream,
) -> TokenStream {
    let (name, lifetime) = handle_type(kernel, state);
    if kernel.duty() != Some(Duty::Drop) {
        return quote!(impl #lifetime types::#name #lifetime { #docs #[inline] pub #function });
    }
    quote! {
        impl #lifetime types::#name #lifetime { #[allow(clippy::all)] #function }
        impl #lifetime Drop for types::#name #lifetime {
            fn drop(&mut self) { _ = self.lc_drop(); }
        }
    }
}
