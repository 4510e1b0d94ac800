//! Has the C compiler confirm each layout that was worked out here.
//!
//! A static assertion follows each declaration that defines a type, in the source from which the
//! untouched original is compiled. Where the compiler lays a type out in another way, the build
//! stops at that line.

use lang_c::ast::Declaration;
use lang_c::span::Node;

use super::declarator::declared_name;
use super::names::Symbol;
use super::record::{Origin, RecordId};
use super::sizes::Model;
use super::state::Lowerer;
use super::types::{Kind, Ty};
use crate::parse::Claim;

/// The claims about one declaration.
struct Claims {
    /// The records that it defines, and that have no claims yet.
    records: Vec<RecordId>,
    claims: Vec<Claim>,
}

impl<'a> Lowerer<'a> {
    /// Call it once the declaration is lowered. It has defined none of the first `known_records`.
    pub fn confirm(&mut self, declaration: &'a Node<Declaration>, known_records: usize) {
        let Origin { item, offset: start } = self.origin(declaration.span);
        let is_own =
            |origin: Origin| origin.item == item && (start..declaration.span.end).contains(&origin.offset);
        let ids = (known_records..self.records.len()).map(RecordId);
        let records = ids.filter(|id| self.records[id.0].origin.is_some_and(is_own)).collect();
        let mut claims = Claims { records, claims: Vec::new() };
        for id in claims.records.clone() {
            let tagged = self.records[id.0].tag.and_then(|tag| self.scope().tags.get(tag).cloned());
            if let Some(ty) = tagged.filter(|ty| matches!(ty.kind, Kind::Record(own) if own == id)) {
                self.claim_records(&format!("(*({} *)0)", self.records[id.0].spelling()), &ty, &mut claims);
            }
        }
        for name in
            declaration.node.declarators.iter().filter_map(|one| declared_name(&one.node.declarator.node))
        {
            match self.scope().symbol(name) {
                Some(Symbol::Type(ty)) => {
                    let object = format!("(*({name} *)0)");
                    if self.is_worth_claiming(&ty, self.origin(declaration.span)) {
                        self.claim_size(&object, &ty, &mut claims);
                    }
                    self.claim_records(&object, &ty, &mut claims);
                }
                Some(Symbol::Object(place)) => self.claim_records(name, &place.ty, &mut claims),
                _ => {}
            }
        }
        if let Some(tree) = self.frame.tree {
            self.parsed.claim(item, tree, declaration.span, claims.claims);
        }
    }

    /// A typedef of a record says no more than the record's definition, unless it aligns it.
    fn is_worth_claiming(&self, ty: &Ty, here: Origin) -> bool {
        match ty.innermost().kind {
            Kind::Number(..) | Kind::Complex(_) => true,
            Kind::Record(id) => {
                let is_complete = |origin: Origin| origin.item <= here.item;
                ty.alignment.of_type.is_some() && self.records[id.0].origin.is_some_and(is_complete)
            }
            _ => false,
        }
    }

    /// `object` is an expression of C with the type `ty`.
    fn claim_size(&self, object: &str, ty: &Ty, claims: &mut Claims) {
        let (Ok(bytes), Ok(align)) =
            (self.constant_size_in(Model::Target, ty), self.align_in(Model::Target, ty))
        else {
            return;
        };
        let ty = format!("__typeof__({object})");
        claims
            .claims
            .push(Claim { test: format!("sizeof({ty}) == {bytes}"), about: "size of this type".to_owned() });
        // In gcc, each of the two differs from the alignment of a member on some target.
        let test = format!("_Alignof({ty}) == {align} || __alignof__({ty}) == {align}");
        claims.claims.push(Claim { test, about: "alignment of this type".to_owned() });
    }

    /// Claims the layout of each of the declaration's records that can be reached from `object`.
    fn claim_records(&self, object: &str, ty: &Ty, claims: &mut Claims) {
        match &ty.kind {
            Kind::Array(inner, _) | Kind::Pointer(inner) => {
                self.claim_records(&format!("{object}[0]"), inner, claims)
            }
            Kind::Record(id) if claims.records.contains(id) => {
                claims.records.retain(|other| other != id);
                self.claim_size(object, ty, claims);
                self.claim_members(object, *id, 0, claims);
            }
            _ => {}
        }
    }

    /// The record `id` lies at `start` in `object`, as the whole of it or as an anonymous member.
    fn claim_members(&self, object: &str, id: RecordId, start: u32, claims: &mut Claims) {
        let fields = self.layout(id).map_or(&[][..], |layout| &layout.fields);
        for field in fields.iter().filter(|field| field.bits.is_none()) {
            let offset = start + field.offset[Model::Target as usize];
            match (field.name, &field.ty.kind) {
                (Some(name), _) => {
                    let test = format!("__builtin_offsetof(__typeof__({object}), {name}) == {offset}");
                    claims.claims.push(Claim { test, about: format!("offset of `{name}`") });
                    self.claim_records(&format!("{object}.{name}"), &field.ty, claims);
                }
                (None, Kind::Record(inner)) => self.claim_members(object, *inner, offset, claims),
                (None, _) => {}
            }
        }
    }
}
