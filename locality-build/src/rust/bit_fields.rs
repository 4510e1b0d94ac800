//! The methods that read and write a bit-field.

use locality_core::ir::Field;
use locality_core::ir::Scalar;
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::definitions::Definitions;
use super::types::type_name;

/// `NAME()` and `set_NAME(value)`, for a field in the array of bytes `unit`, which lies at `start`.
/// In a union they are `unsafe`, since those bytes may never have been written.
pub fn accessors(
    definitions: &Definitions,
    field: &Field,
    unit: &Ident,
    start: u32,
    in_union: bool,
) -> TokenStream {
    let (Some(bits), Some(scalar)) = (&field.bits, definitions.number(&field.ty).and_then(|ty| ty.scalar()))
    else {
        return quote!();
    };
    let (layout, width, count) = (definitions.layout, bits.end - bits.start, bits.end.div_ceil(8));
    let [first, end, count, shift, spare] = [
        field.offset - start,
        field.offset - start + count,
        count,
        layout.shift_of(bits.start, width, 128),
        128 - width,
    ]
    .map(Literal::u32_unsuffixed);
    let (getter, ty) = (type_name(&field.name), definitions.spelt(&field.ty));
    let setter = format_ident!("set_{}", field.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
    let wide = if scalar.is_signed() { quote!(i128) } else { quote!(u128) };
    let converted = if scalar == Scalar::Bool { quote!(!= 0) } else { quote!(as #ty) };
    let safety = in_union.then(|| quote!(unsafe));
    let load = quote! {
        let mut bytes = [0; 16];
        bytes[..#count].copy_from_slice(&self.#unit[#first..#end]);
    };
    let [get, set] = [
        quote! {
            #load
            ((#wide::from_ne_bytes(bytes) >> #shift) << #spare >> #spare) #converted
        },
        quote! {
            #load
            let mask = u128::MAX >> #spare << #shift;
            let all = (u128::from_ne_bytes(bytes) & !mask) | (((value as u128) << #shift) & mask);
            self.#unit[#first..#end].copy_from_slice(&all.to_ne_bytes()[..#count]);
        },
    ]
    .map(|body| if in_union { quote!(unsafe { #body }) } else { body });
    quote! {
        pub #safety fn #getter(&self) -> #ty { #get }
        pub #safety fn #setter(&mut self, value: #ty) { #set }
    }
}
