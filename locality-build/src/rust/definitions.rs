//! C's structs, unions, enums and typedefs as Rust items, laid out as the rewriter laid them out.

use std::collections::BTreeMap;

use locality_core::ir::{CType, Definition, Field, FieldType};
use locality_core::target::layout::DataLayout;
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::bit_fields::accessors;
use super::types::{type_name, value_type};

/// The type of a complex member.
const COMPLEX: &str = "__BindgenComplex";

pub struct Definitions<'a> {
    /// With all that they name.
    pub all: BTreeMap<String, Definition>,
    pub layout: &'a DataLayout,
}

/// One field in Rust: a member, a run of bit-fields, or padding.
struct Slot {
    name: Ident,
    ty: TokenStream,
    offset: u32,
    bytes: u32,
    align: u32,
}

/// How Rust is to lay out a record.
struct Shape {
    slots: Vec<Slot>,
    /// The `N` of `repr(packed(N))`, if a slot is less aligned than its type.
    packing: Option<u32>,
    /// The `N` of `repr(align(N))`, if the record is more aligned than its slots.
    raised: Option<u32>,
    align: u32,
    /// The accessors of its bit-fields.
    methods: TokenStream,
}

fn bytes_slot(name: Ident, offset: u32, bytes: u32) -> Slot {
    let count = Literal::u32_unsuffixed(bytes);
    Slot { name, ty: quote!([u8; #count]), offset, bytes, align: 1 }
}

impl Definitions<'_> {
    pub fn items(&self) -> TokenStream {
        let is_complex = |ty: &FieldType| matches!(ty, FieldType::Number(CType::Complex(_)));
        let complex = format_ident!("{COMPLEX}");
        let has_complex = self.all.values().flat_map(types_of).any(|ty| mentions(ty, &is_complex));
        let complex = has_complex.then(|| {
            quote! {
                #[repr(C)]
                #[derive(Clone, Copy, Debug, Default, PartialEq)]
                pub struct #complex<T> { pub re: T, pub im: T }
            }
        });
        self.all.iter().map(|(name, definition)| self.item(name, definition)).chain(complex).collect()
    }

    fn item(&self, text: &str, definition: &Definition) -> TokenStream {
        let name = type_name(text);
        match definition {
            Definition::Record { is_union, bytes, align, fields } => {
                self.record(text, *is_union, *bytes, self.shape(*is_union, *bytes, *align, fields))
            }
            Definition::Opaque => quote!(#[repr(C)] #[derive(Debug)] pub struct #name { _unknown: [u8; 0] }),
            Definition::Alias(ty) => {
                let ty = self.spelt(ty);
                quote!(pub type #name = #ty;)
            }
            Definition::Enum { scalar, constants } => {
                let (scalar, prefix) = (
                    format_ident!("{}", scalar.name()),
                    text.split(Definition::UNNAMED).next().unwrap_or(text),
                );
                let names = constants.iter().map(|(own, _)| type_name(&format!("{prefix}_{own}")));
                let values = constants.iter().map(|(_, value)| Literal::i128_unsuffixed(*value));
                quote!(pub type #name = #scalar; #(pub const #names: #name = #values;)*)
            }
        }
    }

    /// With assertions of its layout, on which the bounds checks rest.
    fn record(&self, text: &str, is_union: bool, bytes: u32, shape: Shape) -> TokenStream {
        let Shape { slots, packing, raised, methods, .. } = shape;
        let (name, bytes) = (type_name(text), Literal::u32_unsuffixed(bytes));
        let keyword = if is_union { quote!(union) } else { quote!(struct) };
        let packing = packing.map(Literal::u32_unsuffixed).map(|bytes| quote!(, packed(#bytes)));
        let raised = raised.map(Literal::u32_unsuffixed).map(|bytes| quote!(, align(#bytes)));
        // Nothing says which member a union holds, so it can be neither shown nor compared.
        let is_union =
            |definition: &Definition| matches!(definition, Definition::Record { is_union: true, .. });
        let derived =
            (!self.holds(&FieldType::Named(text.to_owned()), &is_union)).then(|| quote!(, Debug, PartialEq));
        let (names, types): (Vec<_>, Vec<_>) = slots.iter().map(|slot| (&slot.name, &slot.ty)).unzip();
        let offsets = slots.iter().map(|slot| Literal::u32_unsuffixed(slot.offset));
        let methods = (!methods.is_empty()).then(|| quote!(impl #name { #methods }));
        quote! {
            #[repr(C #packing #raised)]
            #[derive(Clone, Copy #derived)]
            pub #keyword #name { #(pub #names: #types),* }
            impl ::core::default::Default for #name {
                fn default() -> Self { unsafe { ::core::mem::zeroed() } }
            }
            #methods
            const _: () = {
                assert!(::core::mem::size_of::<#name>() == #bytes);
                #(assert!(::core::mem::offset_of!(#name, #names) == #offsets);)*
            };
        }
    }

    fn shape(&self, is_union: bool, bytes: u32, align: u32, fields: &[Field]) -> Shape {
        let (mut slots, methods) = self.slots(is_union, fields, false);
        let is_misplaced = |slot: &&Slot| slot.align > align || !slot.offset.is_multiple_of(slot.align);
        let kept = |slot: &Slot| align.min(1 << slot.offset.trailing_zeros().min(30));
        let packing = slots.iter().filter(is_misplaced).map(kept).min();
        if packing.is_some() {
            slots = self.slots(is_union, fields, true).0;
        }
        slots.iter_mut().for_each(|slot| slot.align = slot.align.min(packing.unwrap_or(u32::MAX)));
        let own = slots.iter().map(|slot| slot.align).max().unwrap_or(1);
        // Rust cannot both pack and align. The generated C takes such a record for bytes.
        let raised = (own < align && packing.is_none()).then_some(align);
        let align = raised.unwrap_or(own);
        Shape { slots: padded(slots, is_union, bytes, align), packing, raised, align, methods }
    }

    /// Rust takes no type with `repr(align)` in a packed one, so there it becomes bytes.
    fn slots(&self, is_union: bool, fields: &[Field], is_packed: bool) -> (Vec<Slot>, TokenStream) {
        let (mut slots, mut methods, mut units) = (Vec::new(), TokenStream::new(), 0);
        let is_raised =
            |definition: &Definition| self.shape_of(definition).is_some_and(|shape| shape.raised.is_some());
        for run in fields.chunk_by(|a, b| a.bits.is_some() && b.bits.is_some()) {
            let Field { name, ty, offset, bytes, .. } = &run[0];
            let ends =
                run.iter().filter_map(|field| Some(field.offset + field.bits.as_ref()?.end.div_ceil(8)));
            slots.push(match ends.max() {
                Some(end) => {
                    units += 1;
                    let unit = bytes_slot(format_ident!("_bitfield_{units}"), *offset, end - offset);
                    methods.extend(
                        run.iter().map(|field| accessors(self, field, &unit.name, *offset, is_union)),
                    );
                    unit
                }
                None if is_packed && self.holds(ty, &is_raised) => {
                    bytes_slot(type_name(name), *offset, *bytes)
                }
                None => Slot {
                    name: type_name(name),
                    ty: self.spelt(ty),
                    offset: *offset,
                    bytes: *bytes,
                    align: self.align_of(ty),
                },
            });
        }
        (slots, methods)
    }

    fn shape_of(&self, definition: &Definition) -> Option<Shape> {
        let Definition::Record { is_union, bytes, align, fields } = definition else { return None };
        Some(self.shape(*is_union, *bytes, *align, fields))
    }

    /// In Rust, where a vector is an array and a typedef cannot align.
    fn align_of(&self, ty: &FieldType) -> u32 {
        match ty {
            FieldType::Number(CType::Complex(scalar)) => self.layout.align_of((*scalar).into()),
            FieldType::Number(CType::Vector(vector)) => self.layout.align_of(vector.scalar.into()),
            FieldType::Number(other) => {
                other.scalar().map_or(1, |scalar| self.layout.align_of(scalar.into()))
            }
            FieldType::Array(element, _) => self.align_of(element),
            FieldType::Named(name) => match &self.all[name] {
                Definition::Alias(ty) => self.align_of(ty),
                Definition::Enum { scalar, .. } => self.layout.align_of((*scalar).into()),
                record => self.shape_of(record).map_or(1, |shape| shape.align),
            },
            FieldType::Pointer { .. } | FieldType::Function { .. } | FieldType::Void => {
                self.layout.pointer_bytes
            }
        }
    }

    /// Whether a value of this type is or contains one whose definition passes `test`.
    fn holds(&self, ty: &FieldType, test: &dyn Fn(&Definition) -> bool) -> bool {
        match ty {
            FieldType::Array(element, _) => self.holds(element, test),
            FieldType::Named(name) => {
                test(&self.all[name]) || types_of(&self.all[name]).into_iter().any(|ty| self.holds(ty, test))
            }
            _ => false,
        }
    }

    /// The number under any typedefs and enum.
    pub fn number(&self, ty: &FieldType) -> Option<CType> {
        match ty {
            FieldType::Number(number) => Some(number.clone()),
            FieldType::Named(name) => match &self.all[name] {
                Definition::Alias(ty) => self.number(ty),
                Definition::Enum { scalar, .. } => Some(CType::Scalar(*scalar)),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn spelt(&self, ty: &FieldType) -> TokenStream {
        match ty {
            FieldType::Number(CType::Complex(part)) => {
                let (complex, part) = (format_ident!("{COMPLEX}"), format_ident!("{}", part.name()));
                quote!(#complex<#part>)
            }
            FieldType::Number(number) => value_type(number),
            FieldType::Named(name) => {
                let name = type_name(name);
                quote!(#name)
            }
            FieldType::Array(element, length) => {
                let (element, length) = (self.spelt(element), Literal::u64_unsuffixed(*length));
                quote!([#element; #length])
            }
            FieldType::Pointer { to, is_const } => {
                let to = self.spelt(to);
                if *is_const { quote!(*const #to) } else { quote!(*mut #to) }
            }
            FieldType::Function { params, result, is_variadic } => {
                let params =
                    params.iter().map(|param| self.spelt(param)).chain(is_variadic.then(|| quote!(...)));
                let result =
                    (**result != FieldType::Void).then(|| self.spelt(result)).map(|ty| quote!(-> #ty));
                quote!(::core::option::Option<unsafe extern "C" fn(#(#params),*) #result>)
            }
            FieldType::Void => quote!(::core::ffi::c_void),
        }
    }
}

/// With padding wherever Rust would leave less room than C does.
fn padded(slots: Vec<Slot>, is_union: bool, bytes: u32, align: u32) -> Vec<Slot> {
    let (mut all, mut end, mut gaps) = (Vec::new(), 0u32, 0..);
    let mut padding = |from: u32, to: u32| {
        bytes_slot(format_ident!("__bindgen_padding_{}", gaps.next().unwrap_or(0u32)), from, to - from)
    };
    for slot in slots {
        if end.next_multiple_of(slot.align) < slot.offset {
            all.push(padding(end, slot.offset));
        }
        end = end.max(slot.offset + slot.bytes);
        all.push(slot);
    }
    if end.next_multiple_of(align) < bytes || (is_union && all.is_empty()) {
        all.push(padding(if is_union { 0 } else { end }, bytes));
    }
    all
}

fn types_of(definition: &Definition) -> Vec<&FieldType> {
    match definition {
        Definition::Record { fields, .. } => fields.iter().map(|field| &field.ty).collect(),
        Definition::Alias(ty) => vec![ty],
        Definition::Opaque | Definition::Enum { .. } => Vec::new(),
    }
}

/// Whether `test` holds of a type or of any that is written inside it.
fn mentions(ty: &FieldType, test: &dyn Fn(&FieldType) -> bool) -> bool {
    match ty {
        FieldType::Array(inner, _) | FieldType::Pointer { to: inner, .. } => mentions(inner, test),
        FieldType::Function { params, result, .. } => {
            params.iter().chain([&**result]).any(|ty| mentions(ty, test))
        }
        _ => test(ty),
    }
}
