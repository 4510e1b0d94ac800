//! C's types as they cross to Rust.

use std::collections::BTreeMap;

use super::record::RecordId;
use super::sizes::Model;
use super::state::Lowerer;
use super::types::{Kind, Nominal, Ty};
use crate::diagnostic::Result;
use crate::ir::{CType, Definition, Field, FieldType, Record};
use crate::ir::{Scalar, Type};

/// The typedefs that are `usize` or `isize` in Rust.
const SIZE_TYPES: [&str; 5] = ["size_t", "uintptr_t", "ptrdiff_t", "intptr_t", "ssize_t"];

impl Lowerer<'_> {
    pub fn boundary_type(&self, ty: &Ty) -> Result<CType> {
        Ok(match ty.kind {
            Kind::Number(number, _) if number.is_vector() => CType::Vector(number),
            Kind::Number(Type { scalar, .. }, _)
                if ty.is_named(&SIZE_TYPES) && scalar == self.size_scalar(scalar.is_signed()) =>
            {
                if scalar.is_signed() { CType::Isize(scalar) } else { CType::Usize(scalar) }
            }
            Kind::Number(number, _) => CType::Scalar(number.scalar),
            Kind::Complex(part) => CType::Complex(part),
            Kind::Pointer(_) => CType::Scalar(Scalar::Pointer),
            Kind::Record(id) => {
                let lanes = |(offset, ty): (u32, Type)| {
                    (0..ty.lanes).map(move |lane| (offset + lane * ty.scalar.bytes(), ty.scalar))
                };
                let (layout, mut definer) = (self.layout(id)?, Definer::new(self));
                if self.records[id.0].tag.or(self.records[id.0].typedef).is_none() {
                    return self.unsupported("a struct without a name in a kernel's signature");
                }
                definer.field_type(ty, &mut String::new);
                CType::Record(Record {
                    name: self.records[id.0].spelling(),
                    bytes: layout.bytes[Model::Target as usize],
                    align: layout.align[Model::Target as usize],
                    scalars: self.parts(ty)?.into_iter().flat_map(lanes).collect(),
                    definitions: definer.finish(),
                })
            }
            _ => return self.unsupported(&self.describe(ty)),
        })
    }
}

/// Collects the definitions of the types that a record needs.
struct Definer<'l, 'a> {
    lowerer: &'l Lowerer<'a>,
    definitions: BTreeMap<String, Definition>,
    record_names: BTreeMap<RecordId, String>,
    /// Records that have a name and no definition yet.
    waiting: Vec<RecordId>,
}

impl<'l, 'a> Definer<'l, 'a> {
    fn new(lowerer: &'l Lowerer<'a>) -> Self {
        Definer { lowerer, definitions: BTreeMap::new(), record_names: BTreeMap::new(), waiting: Vec::new() }
    }

    fn finish(mut self) -> BTreeMap<String, Definition> {
        while let Some(id) = self.waiting.pop() {
            let definition = self.record(id);
            self.definitions.insert(self.record_names[&id].clone(), definition);
        }
        self.definitions
    }

    /// A type that has no name in C gets the next of `fresh`.
    fn field_type(&mut self, ty: &Ty, fresh: &mut dyn FnMut() -> String) -> FieldType {
        if let Some(typedef) =
            ty.typedef.as_ref().filter(|typedef| !typedef.in_system_header && !ty.is_named(&SIZE_TYPES))
        {
            let named = self.field_type(&typedef.ty, fresh);
            // `typedef struct s s` adds no name. Where `s` is another type's tag, the typedef gives way.
            let alias = Definition::Alias(named.clone());
            let is_tag = self.lowerer.records.iter().any(|record| record.tag == Some(&typedef.name));
            if is_tag
                || named == FieldType::Named(typedef.name.clone())
                || *self.definitions.entry(typedef.name.clone()).or_insert(alias.clone()) != alias
            {
                return named;
            }
            return FieldType::Named(typedef.name.clone());
        }
        match &ty.kind {
            Kind::Number(number, Nominal::Enum { id, .. }) if !number.is_vector() => {
                let known = &self.lowerer.enums[id.0];
                let name = known.name.map_or_else(&mut *fresh, str::to_owned);
                let constants =
                    known.constants.iter().map(|(name, value)| (name.to_string(), *value)).collect();
                self.definitions.insert(name.clone(), Definition::Enum { scalar: number.scalar, constants });
                FieldType::Named(name)
            }
            Kind::Number(..) | Kind::Complex(_) => {
                self.lowerer.boundary_type(ty).map_or(FieldType::Void, FieldType::Number)
            }
            Kind::Array(element, length) => {
                let length = length.as_ref().and_then(|length| length.as_int()).unwrap_or(0);
                FieldType::Array(self.field_type(element, fresh).into(), length as u64)
            }
            Kind::Pointer(pointee) => match &pointee.kind {
                Kind::Function(prototype) => FieldType::Function {
                    params: prototype
                        .params
                        .iter()
                        .flatten()
                        .map(|param| self.field_type(param, fresh))
                        .collect(),
                    result: self.field_type(&prototype.result, fresh).into(),
                    is_variadic: prototype.is_variadic,
                },
                _ => FieldType::Pointer {
                    to: self.field_type(pointee, fresh).into(),
                    is_const: pointee.is_const(),
                },
            },
            Kind::Record(id) => {
                let record = &self.lowerer.records[id.0];
                let name = self.record_names.entry(*id).or_insert_with(|| {
                    self.waiting.push(*id);
                    record.tag.or(record.typedef).map_or_else(fresh, str::to_owned)
                });
                FieldType::Named(name.clone())
            }
            Kind::Void | Kind::Function(_) | Kind::Unsupported(_) => FieldType::Void,
        }
    }

    /// What has no name in C is named as bindgen would name it.
    fn record(&mut self, id: RecordId) -> Definition {
        let Ok(layout) = self.lowerer.layout(id) else { return Definition::Opaque };
        let (name, mut types, mut members) = (self.record_names[&id].clone(), 0, 0);
        let mut fresh = || {
            types += 1;
            format!("{name}{}{types}", Definition::UNNAMED)
        };
        let mut fields = Vec::new();
        for field in &layout.fields {
            members += usize::from(field.name.is_none());
            fields.push(Field {
                name: field.name.map_or(format!("__bindgen_anon_{members}"), str::to_owned),
                ty: self.field_type(&field.ty, &mut fresh),
                offset: field.offset[Model::Target as usize],
                bytes: self.lowerer.constant_size_in(Model::Target, &field.ty).unwrap_or(0) as u32,
                bits: field.bits.map(|bits| bits.first..bits.first + bits.width),
            });
        }
        Definition::Record {
            is_union: self.lowerer.records[id.0].is_union,
            bytes: layout.bytes[Model::Target as usize],
            align: layout.align[Model::Target as usize],
            fields,
        }
    }
}
