//! Structs and unions.

use lang_c::ast::{Extension, StructDeclaration, StructField, StructKind, StructType};
use lang_c::span::{Node, Span};

use super::attribute::attribute;
use super::bit_field::Bits;
use super::declarator::attributes;
use super::expr::Ast;
use super::sizes::Model;
use super::state::Lowerer;
use super::types::{Kind, Ty};
use crate::diagnostic::Result;
use crate::ir::{Expr, Scalar};
use crate::parse::ItemId;
use crate::target::layout::{self, BitFields, Placement};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RecordId(pub usize);

/// Where a type is defined.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    pub item: ItemId,
    /// In the item's parsed text.
    pub offset: usize,
}

pub struct Record<'a> {
    pub is_union: bool,
    pub tag: Option<&'a str>,
    /// The first typedef name, for one that has no tag.
    pub typedef: Option<&'a str>,
    pub origin: Option<Origin>,
    /// `None` until it is defined. A mistake is reported only where the layout is needed.
    layout: Option<Result<Layout<'a>>>,
}

/// A number under each [`Model`].
type PerModel = [u32; 2];

#[derive(Clone)]
pub struct Layout<'a> {
    pub fields: Vec<Field<'a>>,
    pub bytes: PerModel,
    pub align: PerModel,
    /// The one scalar type that fills it, if there is one.
    pub uniform: Option<Scalar>,
    pub holds_pointers: bool,
}

#[derive(Clone)]
pub struct Field<'a> {
    /// `None` for an anonymous struct or union.
    pub name: Option<&'a str>,
    pub ty: Ty,
    /// For a bit-field, that of its first byte.
    pub offset: PerModel,
    pub bits: Option<Bits>,
}

/// A field before it is placed.
struct Member<'a> {
    name: Option<&'a str>,
    ty: Ty,
    /// Under each [`Model`].
    shapes: [layout::Member; 2],
}

impl Field<'_> {
    /// Its offset in the IR's memory.
    pub fn ir_offset(&self) -> u32 {
        self.offset[Model::Ir as usize]
    }
}

impl Record<'_> {
    /// As C names the type.
    pub fn spelling(&self) -> String {
        let keyword = if self.is_union { "union" } else { "struct" };
        match (self.tag, self.typedef) {
            (Some(tag), _) => format!("{keyword} {tag}"),
            (None, typedef) => typedef.unwrap_or(keyword).to_owned(),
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

    pub fn origin(&self, span: Span) -> Origin {
        Origin { item: self.frame.item, offset: span.start }
    }

    /// A struct or union specifier, with the attributes that belong to its definition.
    pub fn record_type(&mut self, node: &'a Node<StructType>, extensions: &[&'a Extension]) -> Result<Ty> {
        let Some(members) = &node.node.declarations else {
            let tag = node.node.identifier.as_ref();
            let known = tag.map(|tag| self.find_tag(&tag.node.name)).transpose()?.flatten();
            return Ok(known.unwrap_or_else(|| Kind::Record(self.record_in_scope(&node.node)).into()));
        };
        // A declaration at file scope is lowered once for each name in it.
        let origin = Some(self.origin(node.span));
        let earlier = self.records.iter().position(|record| record.origin == origin);
        if let Some(position) = earlier.filter(|_| self.frame.scopes.is_empty()) {
            return Ok(Kind::Record(RecordId(position)).into());
        }
        let id = self.record_in_scope(&node.node);
        self.records[id.0].origin = origin;
        self.records[id.0].layout = Some(self.lay_out(members, self.records[id.0].is_union, extensions));
        Ok(Kind::Record(id).into())
    }

    /// The record that the innermost scope has declared with this tag and not yet defined, or a new one.
    pub fn record_in_scope(&mut self, node: &'a StructType) -> RecordId {
        let tag = node.identifier.as_ref().map(|tag| tag.node.name.as_str());
        if let Some(Kind::Record(id)) = tag.and_then(|tag| Some(self.scope().tags.get(tag)?.kind.clone()))
            && (self.records[id.0].origin.is_none() || node.declarations.is_none())
        {
            return id;
        }
        let (id, is_union) = (RecordId(self.records.len()), node.kind.node == StructKind::Union);
        self.records.push(Record { is_union, tag, typedef: None, origin: None, layout: None });
        self.scope().tags.extend(tag.map(|tag| (tag, Kind::Record(id).into())));
        id
    }

    fn lay_out(
        &mut self,
        declarations: &'a [Node<StructDeclaration>],
        is_union: bool,
        extensions: &[&'a Extension],
    ) -> Result<Layout<'a>> {
        let packing = self.parsed.packing(self.frame.item, self.target.is_clang)?;
        let is_packed = attribute(extensions, "packed").is_some();
        let mut members = Vec::new();
        for declaration in declarations {
            if let StructDeclaration::Field(field) = &declaration.node {
                members.extend(self.at(field.span, |this| this.members(&field.node, is_packed, packing))?);
            }
        }
        let (align, rule) =
            (self.stated_alignment(extensions)?.unwrap_or(1), self.bit_field_rule(extensions)?);
        let placements = [0, 1].map(|model| {
            layout::place(&Vec::from_iter(members.iter().map(|it| it.shapes[model])), is_union, align, rule)
        });
        if placements.iter().any(|placement| i32::try_from(placement.bytes).is_err()) {
            return self.unsupported("a struct of 2 GiB or more");
        }
        // A bit-field without a name is only padding.
        let is_field = |(_, it): &(usize, Member)| it.name.is_some() || it.shapes[0].width.is_none();
        let fields = members.into_iter().enumerate().filter(is_field);
        let fields: Vec<Field> =
            fields.map(|(position, it)| self.placed(it, position, &placements)).collect();
        let align = placements.each_ref().map(|placement| placement.align);
        Ok(Layout {
            bytes: placements.map(|placement| placement.bytes as u32),
            align,
            uniform: self.scalar_that_fills(&fields, align[Model::Ir as usize]),
            holds_pointers: fields.iter().any(|field| self.holds_pointers(&field.ty)),
            fields,
        })
    }

    fn bit_field_rule(&self, extensions: &[&'a Extension]) -> Result<BitFields> {
        let (own, has) = (self.target.layout.bit_fields, |name| attribute(extensions, name).is_some());
        match own {
            // Only some versions of clang heed it.
            BitFields::Microsoft if has("gcc_struct") && self.target.is_clang => {
                self.unsupported("the `gcc_struct` attribute under clang")
            }
            BitFields::Microsoft if has("gcc_struct") => Ok(BitFields::SystemV),
            _ if has("ms_struct") && (self.target.is_clang || self.target.is_x86) => Ok(BitFields::Microsoft),
            _ => Ok(own),
        }
    }

    fn placed(&self, member: Member<'a>, position: usize, placements: &[Placement; 2]) -> Field<'a> {
        let Member { name, ty, shapes: [shape, _] } = member;
        let starts = placements.each_ref().map(|placement| placement.starts[position]);
        let bits = shape.width.zip(ty.single()).map(|(width, declared)| Bits {
            first: (starts[0] % 8) as u32,
            width,
            declared: declared.scalar,
        });
        Field { name, ty, offset: starts.map(|start| (start / 8) as u32), bits }
    }

    /// A packed struct may lie where its scalars could not, and so counts as bytes.
    fn scalar_that_fills(&self, fields: &[Field], align: u32) -> Option<Scalar> {
        let scalar = self.uniform_scalar(&fields.first()?.ty)?;
        let fits = |field: &Field| {
            field.bits.is_none()
                && field.ir_offset().is_multiple_of(scalar.bytes())
                && self.uniform_scalar(&field.ty) == Some(scalar)
        };
        (align >= self.target.layout.align_of(scalar.into()) && fields.iter().all(fits)).then_some(scalar)
    }

    /// `packing` is the greatest alignment that `#pragma pack` allows.
    fn members(
        &mut self,
        field: &'a StructField,
        is_packed: bool,
        packing: Option<u32>,
    ) -> Result<Vec<Member<'a>>> {
        let specifiers = self.type_specifiers(&field.specifiers)?;
        let declarators =
            field.declarators.iter().map(|one| (one.node.declarator.as_ref(), one.node.bit_width.as_deref()));
        let is_anonymous = field.declarators.is_empty()
            && specifiers.ty.typedef.is_none()
            && matches!(specifiers.ty.kind, Kind::Record(id) if self.records[id.0].tag.is_none());
        let mut members = Vec::new();
        for (declarator, width) in declarators.chain(is_anonymous.then_some((None, None))) {
            let extensions = attributes(&specifiers, declarator);
            let (name, mut ty) = self.declared(&specifiers.ty, declarator, &extensions)?;
            let is_packed = is_packed || attribute(&extensions, "packed").is_some();
            let stated = self.stated_alignment(&extensions)?;
            let width = width.map(|width| self.bit_width(&ty, width)).transpose()?;
            let shape = |model| -> Result<layout::Member> {
                let natural = if is_packed { 1 } else { self.align_in(model, &ty)? };
                let align = natural.max(stated.unwrap_or(1)).min(packing.unwrap_or(u32::MAX));
                let is_flexible = matches!(ty.kind, Kind::Array(_, None));
                let bytes = if is_flexible { 0 } else { self.constant_size_in(model, &ty)? };
                Ok(layout::Member {
                    bytes,
                    align,
                    width,
                    is_named: name.is_some(),
                    is_packed: is_packed || packing.is_some(),
                })
            };
            let shapes = [shape(Model::Target)?, shape(Model::Ir)?];
            let is_moved = is_packed || packing.or(stated).or(ty.alignment.of_type).is_some();
            let is_packed_twice = is_packed && packing.is_some();
            // Compilers and targets disagree on these.
            if width.is_some_and(|width| {
                stated.or(ty.alignment.of_type).is_some() || is_packed_twice || (is_moved && width == 0)
            }) {
                return self.unsupported("a bit-field with this alignment or packing");
            }
            ty.alignment.of_object = (is_moved || !self.holds_pointers(&ty)).then_some(shapes[0].align);
            members.push(Member { name, ty, shapes });
        }
        Ok(members)
    }

    /// Compilers differ on the type of a field whose width lies between 32 and 64.
    fn bit_width(&mut self, ty: &Ty, width: &'a Ast) -> Result<u32> {
        let unit = ty.single().filter(|ty| !ty.is_vector()).map(|ty| ty.scalar);
        let unit = unit.filter(|unit| unit.is_integer() || *unit == Scalar::Bool);
        match (unit, self.integer_constant(width)?) {
            (Some(unit), width @ (0..=32 | 64)) if width <= unit.bits().into() => Ok(width as u32),
            _ => self.unsupported("a bit-field of this type or width"),
        }
    }

    /// The positions of the fields that lead to the one called `name`, through anonymous ones.
    pub fn field_path(&self, id: RecordId, name: &str) -> Result<Vec<usize>> {
        let fields = &self.layout(id)?.fields;
        let found =
            fields.iter().enumerate().find_map(|(position, field)| match (field.name, &field.ty.kind) {
                (Some(own), _) if own == name => Some(vec![position]),
                (None, Kind::Record(inner)) => {
                    Some([vec![position], self.field_path(*inner, name).ok()?].concat())
                }
                _ => None,
            });
        found.ok_or_else(|| {
            let error = self.error(format!("`{}` has no member `{name}`", self.records[id.0].spelling()));
            error.suggest(name, fields.iter().filter_map(|field| field.name)).into()
        })
    }

    /// A member, with its offset in the whole and the qualifiers of the whole.
    pub fn member(&self, ty: &Ty, name: &str) -> Result<Field<'a>> {
        let Kind::Record(id) = ty.kind else {
            return self.fail(format!("{} has no member `{name}`", self.describe(ty)));
        };
        let mut member = Field { name: None, ty: ty.clone(), offset: [0; 2], bits: None };
        for position in self.field_path(id, name)? {
            if let Kind::Record(id) = member.ty.kind {
                let field = self.layout(id)?.fields[position].clone();
                let offset = [0, 1].map(|model| member.offset[model] + field.offset[model]);
                member = Field { offset, ty: field.ty.qualified(member.ty.qualifiers), ..field };
            }
        }
        Ok(member)
    }

    /// Members that do not overlap and that hold the whole value, with their offsets.
    pub fn covering_members(&self, id: RecordId) -> Result<Vec<(u32, Ty)>> {
        let layout = self.layout(id)?;
        if !self.records[id.0].is_union {
            let cover = |field: &Field| match field.bits {
                Some(bits) => {
                    (0..bits.bytes()).map(|byte| (field.ir_offset() + byte, Scalar::U8.into())).collect()
                }
                None => vec![(field.ir_offset(), field.ty.clone())],
            };
            let mut members: Vec<(u32, Ty)> = layout.fields.iter().flat_map(cover).collect();
            // Bit-fields share bytes.
            members.dedup_by(|next, last| next.0 == last.0 && last.1.single().is_some());
            return Ok(members);
        }
        let bytes = layout.bytes[Model::Ir as usize];
        let fills = |field: &&Field| {
            let is_dense = self.uniform_scalar(&field.ty).is_some_and(|scalar| scalar != Scalar::Bool);
            let parts = self.parts(&field.ty).unwrap_or_default();
            is_dense && parts.iter().map(|(_, ty)| ty.bytes()).sum::<u32>() == bytes
        };
        let whole = layout.fields.iter().find(fills).map(|field| field.ty.clone());
        Ok(vec![(0, whole.unwrap_or_else(|| Ty::from(Scalar::U8).array(Some(Expr::long(bytes)))))])
    }
}
