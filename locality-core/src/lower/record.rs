//! Structs, unions and enums.

use lang_c::ast::{EnumType, Extension, StructDeclaration, StructField, StructKind, StructType};
use lang_c::span::Node;

use super::bit_field::Bits;
use super::declarator::{Declared, attribute, attributes};
use super::expr::Ast;
use super::names::Symbol;
use super::state::Lowerer;
use super::types::Ty;
use super::value::Value;
use crate::diagnostic::Result;
use crate::ir::{Expr, Scalar};
use crate::parse::ItemId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordId(pub usize);

pub struct Record<'a> {
    pub is_union: bool,
    tag: Option<&'a str>,
    /// The first typedef name, for one that has no tag.
    pub alias: Option<&'a str>,
    /// The item and the offset in it of the definition.
    origin: Option<(ItemId, usize)>,
    /// `None` until it is defined. A mistake is reported only where the layout is needed.
    layout: Option<Result<Layout<'a>>>,
}

#[derive(Clone, Default)]
pub struct Layout<'a> {
    pub fields: Vec<Field<'a>>,
    pub bytes: u32,
    pub align: u32,
    pub uniform: Option<Scalar>,
    pub holds_pointers: bool,
}

#[derive(Clone)]
pub struct Field<'a> {
    /// `None` for an anonymous struct or union.
    pub name: Option<&'a str>,
    pub ty: Ty,
    pub offset: u32,
    pub bits: Option<Bits>,
}

/// A field before it is placed.
struct Member<'a> {
    name: Option<&'a str>,
    ty: Ty,
    align: u32,
    /// The type and width of a bit-field.
    bits: Option<(Scalar, u32)>,
}

impl Record<'_> {
    /// As C names the type.
    pub fn spelling(&self) -> String {
        let keyword = if self.is_union { "union" } else { "struct" };
        match (self.tag, self.alias) {
            (Some(tag), _) => format!("{keyword} {tag}"),
            (None, alias) => alias.unwrap_or(keyword).to_owned(),
        }
    }
}

impl<'a> Lowerer<'a> {
    pub fn layout(&self, id: RecordId) -> Result<&Layout<'a>> {
        match &self.records[id.0].layout {
            Some(layout) => layout.as_ref().map_err(Clone::clone),
            None => self.fail(format!("`{}` is not defined", self.records[id.0].spelling())),
        }
    }

    /// A struct or union specifier, with the attributes that follow it.
    pub fn record_type(&mut self, node: &'a Node<StructType>, extensions: &[&'a Extension]) -> Result<Ty> {
        let tag = node.node.identifier.as_ref().map(|tag| tag.node.name.as_str());
        let is_union = node.node.kind.node == StructKind::Union;
        let Some(members) = &node.node.declarations else {
            let known = tag.map(|tag| self.find_tag(tag)).transpose()?.flatten();
            return Ok(known.unwrap_or_else(|| Ty::Record(self.new_record(tag, is_union))));
        };
        // A declaration at file scope is lowered once for each name in it.
        let origin = Some((self.frame.item, node.span.start));
        let earlier = self.records.iter().position(|record| record.origin == origin);
        if let Some(position) = earlier.filter(|_| self.frame.scopes.is_empty()) {
            return Ok(Ty::Record(RecordId(position)));
        }
        let id = match tag.and_then(|tag| self.scope().tags.get(tag).cloned()) {
            Some(Ty::Record(id)) if self.records[id.0].origin.is_none() => id,
            _ => self.new_record(tag, is_union),
        };
        self.records[id.0].origin = origin;
        self.records[id.0].layout = Some(self.lay_out(members, is_union, extensions));
        Ok(Ty::Record(id))
    }

    fn new_record(&mut self, tag: Option<&'a str>, is_union: bool) -> RecordId {
        let id = RecordId(self.records.len());
        self.records.push(Record { is_union, tag, alias: None, origin: None, layout: None });
        self.scope().tags.extend(tag.map(|tag| (tag, Ty::Record(id))));
        id
    }

    fn lay_out(
        &mut self,
        members: &'a [Node<StructDeclaration>],
        is_union: bool,
        extensions: &[&'a Extension],
    ) -> Result<Layout<'a>> {
        let item = self.parsed.item(self.frame.item);
        if item.changes_packing {
            return self.unsupported("`#pragma pack` inside a function or struct");
        }
        let is_packed = attribute(extensions, "packed").is_some();
        let mut layout = Layout { align: self.stated_alignment(extensions)?, ..Layout::default() };
        // In bits.
        let mut end = 0u64;
        for member in members {
            let StructDeclaration::Field(field) = &member.node else { continue };
            for mut member in self.at(field.span, |this| this.members(&field.node, is_packed))? {
                member.align = item.packing.map_or(member.align, |most| member.align.min(most));
                end = end.max(self.add_field(&mut layout, member, if is_union { 0 } else { end })?);
            }
        }
        let bytes = i32::try_from(end.div_ceil(8).next_multiple_of(layout.align.into()));
        layout.bytes = bytes.or_else(|_| self.unsupported("a struct of 2 GiB or more"))? as u32;
        let whole = |field: &Field| self.uniform_scalar(&field.ty).filter(|_| field.bits.is_none());
        let mut scalars = layout.fields.iter().map(whole);
        layout.uniform = scalars.next().flatten().filter(|first| scalars.all(|next| next == Some(*first)));
        Ok(layout)
    }

    /// Places a member at or after the bit `from`, and gives the bit after it.
    fn add_field(&self, layout: &mut Layout<'a>, member: Member<'a>, from: u64) -> Result<u64> {
        let Member { name, ty, align, .. } = member;
        let (offset, bits, length) = match member.bits {
            Some((unit, _)) if align != unit.bytes() => {
                return self.unsupported("a packed or aligned bit-field");
            }
            Some((unit, width)) => {
                let (offset, bits) = Bits::placed(unit, width, from);
                (offset, Some(bits), u64::from(bits.shift + width))
            }
            None => {
                let bytes = if matches!(ty, Ty::Array(_, None)) { 0 } else { self.constant_size_of(&ty)? };
                (from.div_ceil(8).next_multiple_of(align.into()), None, bytes * 8)
            }
        };
        // A bit-field without a name is only padding.
        if name.is_some() || bits.is_none() {
            layout.align = layout.align.max(align);
            layout.holds_pointers |= self.holds_pointers(&ty);
            layout.fields.push(Field { name, ty, offset: offset as u32, bits });
        }
        Ok(offset * 8 + length)
    }

    fn members(&mut self, field: &'a StructField, is_packed: bool) -> Result<Vec<Member<'a>>> {
        let specifiers = self.type_specifiers(&field.specifiers)?;
        let declarators =
            field.declarators.iter().map(|one| (one.node.declarator.as_ref(), one.node.bit_width.as_deref()));
        let is_anonymous = field.declarators.is_empty()
            && matches!(specifiers.ty, Ty::Record(id) if self.records[id.0].tag.is_none());
        let mut members = Vec::new();
        for (declarator, width) in declarators.chain(is_anonymous.then_some((None, None))) {
            let Declared { name, ty, .. } = self.declared(&specifiers, declarator)?;
            let extensions = attributes(&specifiers, declarator);
            let is_packed = is_packed || attribute(&extensions, "packed").is_some();
            let natural = if is_packed { 1 } else { self.align_of(&ty)? };
            let align = natural.max(self.stated_alignment(&extensions)?);
            let bits = width.map(|width| self.bit_width(&ty, width, is_packed)).transpose()?;
            members.push(Member { name, ty, align, bits });
        }
        Ok(members)
    }

    /// Compilers differ on the type of a field whose width lies between 32 and 64.
    fn bit_width(&mut self, ty: &Ty, width: &'a Ast, is_packed: bool) -> Result<(Scalar, u32)> {
        let unit = ty.single().filter(|ty| !ty.is_vector() && !is_packed).map(|ty| ty.scalar);
        let unit = unit.filter(|unit| unit.is_integer() || *unit == Scalar::Bool);
        match (unit, self.integer_constant(width)?) {
            (Some(unit), width @ (0..=32 | 64)) if width <= unit.bits().into() => Ok((unit, width as u32)),
            _ => self.unsupported("a bit-field that is packed or has this width"),
        }
    }

    fn stated_alignment(&mut self, extensions: &[&'a Extension]) -> Result<u32> {
        match attribute(extensions, "aligned") {
            None => Ok(1),
            Some([]) => Ok(16),
            Some([bytes, ..]) => Ok(self.integer_constant(bytes)?.clamp(1, 1 << 28) as u32),
        }
    }

    /// The positions of the fields that lead to the one called `name`, through anonymous ones.
    pub fn field_path(&self, id: RecordId, name: &str) -> Result<Vec<usize>> {
        let fields = &self.layout(id)?.fields;
        let found = fields.iter().enumerate().find_map(|(position, field)| match (field.name, &field.ty) {
            (Some(own), _) if own == name => Some(vec![position]),
            (None, Ty::Record(inner)) => Some([vec![position], self.field_path(*inner, name).ok()?].concat()),
            _ => None,
        });
        found.ok_or_else(|| {
            let error = self.error(format!("`{}` has no member `{name}`", self.records[id.0].spelling()));
            error.suggest(name, fields.iter().filter_map(|field| field.name)).into()
        })
    }

    /// A member, with its offset in the whole.
    pub fn member(&self, ty: &Ty, name: &str) -> Result<Field<'a>> {
        let Ty::Record(id) = ty else {
            return self.fail(format!("{} has no member `{name}`", self.describe(ty)));
        };
        let mut member = Field { name: None, ty: ty.clone(), offset: 0, bits: None };
        for position in self.field_path(*id, name)? {
            if let Ty::Record(id) = member.ty {
                let field = &self.layout(id)?.fields[position];
                member = Field { offset: member.offset + field.offset, ..field.clone() };
            }
        }
        Ok(member)
    }

    /// Members that do not overlap and that hold the whole value, with their offsets.
    pub fn covering_members(&self, id: RecordId) -> Result<Vec<(u32, Ty)>> {
        let layout = self.layout(id)?;
        if !self.records[id.0].is_union {
            let cover = |field: &Field| match field.bits {
                Some(bits) => bits.bytes().map(|byte| (field.offset + byte, Scalar::U8.into())).collect(),
                None => vec![(field.offset, field.ty.clone())],
            };
            let mut members: Vec<(u32, Ty)> = layout.fields.iter().flat_map(cover).collect();
            members.dedup();
            return Ok(members);
        }
        let fills = |ty: &Ty| {
            let is_dense = self.uniform_scalar(ty).is_some_and(|scalar| scalar != Scalar::Bool);
            is_dense && self.constant_size_of(ty) == Ok(layout.bytes.into())
        };
        let whole = layout.fields.iter().map(|field| field.ty.clone()).find(fills);
        Ok(vec![(0, whole.unwrap_or_else(|| Ty::from(Scalar::U8).array(Some(Expr::long(layout.bytes)))))])
    }

    /// An enum specifier. As in GNU C, the type is unsigned unless a value is negative.
    pub fn enum_type(&mut self, node: &'a EnumType, extensions: &[&'a Extension]) -> Result<Ty> {
        use Scalar::*;
        let tag = node.identifier.as_ref().map(|tag| tag.node.name.as_str());
        if let (Some(tag), []) = (tag, &node.enumerators[..]) {
            return self.find_tag(tag)?.map_or_else(|| self.fail(format!("`enum {tag}` is not defined")), Ok);
        }
        let holding = |types: &[Scalar], least, greatest| {
            let holds = |scalar: &Scalar| scalar.range().0 <= least && greatest <= scalar.range().1;
            types.iter().copied().find(holds).unwrap_or(U64)
        };
        let (mut next, mut least, mut greatest) = (0, 0, 0);
        for enumerator in &node.enumerators {
            let stated = enumerator.node.expression.as_ref().map(|value| self.integer_constant(value));
            let value = stated.transpose()?.unwrap_or(next);
            let constant = Value::Number(Expr::int(holding(&[I32, U32, I64], value, value), value));
            self.bind(&enumerator.node.identifier.node.name, Symbol::Value(constant));
            (next, least, greatest) = (value + 1, least.min(value), greatest.max(value));
        }
        let skipped = if attribute(extensions, "packed").is_some() { 0 } else { 4 };
        let ty = Ty::from(holding(&[U8, I8, U16, I16, U32, I32, U64, I64][skipped..], least, greatest));
        self.scope().tags.extend(tag.map(|tag| (tag, ty.clone())));
        Ok(ty)
    }
}
