//! Initialisers, with their designators and omitted braces, to values at offsets.

use std::collections::BTreeMap;

use lang_c::ast::{Designator, Expression, Initializer, InitializerListItem};
use lang_c::span::Node;

use super::bit_field::Bits;
use super::conflict::Footprint;
use super::expr::Ast;
use super::record::RecordId;
use super::state::Lowerer;
use super::table::{TABLE_SCALARS, are_constant};
use super::types::{Kind, Ty};
use super::value::Value;
use crate::diagnostic::Result;
use crate::ir::{Expr, Scalar};

/// Values and their offsets in bytes, in order and apart. What they leave out is zero.
pub type Contents<'a> = Vec<(u64, Value<'a>)>;

/// The same while a list is read, in which a later item may replace an earlier one.
#[derive(Default)]
struct Filling<'a> {
    values: BTreeMap<u64, Value<'a>>,
    /// The start and end of each aggregate that was given one value, and not a value for each member.
    wholes: BTreeMap<u64, u64>,
    /// For the union of each type at each offset, the position of the member that it holds.
    held: BTreeMap<(u64, RecordId), u64>,
    /// The offset and the footprint of each item that touches memory.
    footprints: Vec<(u64, Footprint)>,
    /// The offsets of the items that have a side effect.
    with_effects: Vec<u64>,
}

type List = [Node<InitializerListItem>];

/// An aggregate that is being filled, and the position of its next member.
struct Cursor {
    ty: Ty,
    offset: u64,
    next: u64,
}

impl<'a> Lowerer<'a> {
    /// The contents of an object. It gives an array its length, if that was left out.
    pub fn contents(&mut self, ty: &mut Ty, initialiser: &'a Initializer) -> Result<Contents<'a>> {
        let expression = match initialiser {
            Initializer::List(list) => return self.listed_contents(ty, list),
            Initializer::Expression(expression) => expression,
        };
        let mut filling = Filling::default();
        let Some(length) = self.add_string(ty, 0, expression, &mut filling)? else {
            return Ok(vec![(0, self.sequenced(expression).and_then(|value| self.convert(value, ty))?)]);
        };
        complete(ty, length);
        Ok(Vec::from_iter(filling.values))
    }

    pub fn listed_contents(&mut self, ty: &mut Ty, list: &'a List) -> Result<Contents<'a>> {
        let mut filling = Filling::default();
        let length = self.add_list(ty, 0, list, &mut filling)?;
        complete(ty, length);
        Ok(Vec::from_iter(filling.values))
    }

    /// The value of a local that is held in variables.
    pub fn single_initialiser(&mut self, ty: &Ty, initialiser: &'a Initializer) -> Result<Value<'a>> {
        let value = match initialiser {
            Initializer::Expression(expression) => self.value(expression)?,
            Initializer::List(list) => {
                let mut contents = self.listed_contents(&mut ty.clone(), list)?;
                if ty.is_vector() {
                    return self.vector_of(ty, contents);
                }
                contents.pop().map_or(Value::int(0), |(_, value)| value)
            }
        };
        self.convert(value, ty)
    }

    /// The vector with these lanes.
    pub fn vector_of(&self, ty: &Ty, contents: Contents<'a>) -> Result<Value<'a>> {
        let vector = ty.single().expect("the type is a vector");
        let mut lanes = vec![Expr::zero(vector.scalar); vector.lanes as usize];
        for (offset, value) in contents {
            lanes[offset as usize / vector.scalar.bytes() as usize] = self.scalar(value)?;
        }
        Ok(Value::single(Expr::vector(lanes), ty))
    }

    /// Adds a list in braces, and tells how many members of `ty` it reaches.
    fn add_list(&mut self, ty: &Ty, offset: u64, list: &'a List, filling: &mut Filling<'a>) -> Result<u64> {
        if let [only] = list
            && let Initializer::Expression(expression) = &only.node.initializer.node
            && let Some(length) = self.add_string(ty, offset, expression, filling)?
        {
            return Ok(length);
        }
        self.clear(ty, offset, filling)?;
        let mut path = vec![Cursor { ty: ty.clone(), offset, next: 0 }];
        let mut reached = 0;
        for item in list {
            self.at(item.span, |this| this.add_item(&mut path, &item.node, filling))?;
            reached = reached.max(path[0].next + u64::from(path.len() > 1));
        }
        Ok(reached)
    }

    fn add_item(
        &mut self,
        path: &mut Vec<Cursor>,
        item: &'a InitializerListItem,
        filling: &mut Filling<'a>,
    ) -> Result<()> {
        self.designate(path, &item.designation)?;
        while path.len() > 1 && self.next_member(path)?.is_none() {
            path.pop();
            self.pass_member(path);
        }
        let (mut offset, mut ty) = self.expect_member(path)?;
        let depth = path.len();
        match &item.initializer.node {
            Initializer::List(_) if self.next_bits(path)?.is_some() => {
                return self.unsupported("a bit-field's value in braces");
            }
            Initializer::List(list) => {
                self.choose_members(path, filling)?;
                self.add_list(&ty, offset, list, filling)?;
            }
            Initializer::Expression(expression) => {
                let value = self.item_value(expression, offset, filling)?;
                let is_text = |ty: &Ty| {
                    matches!(expression.node, Expression::StringLiteral(_)) && characters(ty).is_some()
                };
                // Without braces, the value belongs to the first member that can take it.
                while ty.is_aggregate()
                    && !is_text(&ty)
                    && !(value.ty().is_aggregate() && self.convert(value.clone(), &ty).is_ok())
                {
                    path.push(Cursor { ty, offset, next: 0 });
                    (offset, ty) = self.expect_member(path)?;
                }
                self.choose_members(path, filling)?;
                if self.add_string(&ty, offset, expression, filling)?.is_none() {
                    let value = self.convert(value, &ty)?;
                    self.add_value(self.next_bits(path)?, offset, value, filling)?;
                }
            }
        }
        if let Some(Designator::Range(range)) = item.designation.last().map(|designator| &designator.node) {
            let last = self.position(&range.node.to)?;
            path.truncate(depth);
            self.repeat_member(path, last as u64, (offset, &ty), filling)?;
        }
        self.pass_member(path);
        Ok(())
    }

    /// Compilers evaluate the items in the order of their members, and here they come as written.
    fn item_value(
        &mut self,
        expression: &'a Ast,
        offset: u64,
        filling: &mut Filling<'a>,
    ) -> Result<Value<'a>> {
        let (mut value, effects) = self.nested(|this| this.sequenced(expression))?;
        let own = self.footprint(&effects, &mut value);
        if !own.is_empty() {
            let is_late = |at: &u64| *at > offset;
            if !effects.is_empty() || filling.with_effects.iter().any(is_late) {
                for (_, other) in filling.footprints.iter().filter(|(at, _)| is_late(at)) {
                    self.note_unordered([other.clone(), own.clone()], None);
                }
            }
            filling.with_effects.extend(own.has_effects().then_some(offset));
            filling.footprints.push((offset, own));
        }
        self.run_after(filling.values.values_mut(), effects);
        Ok(value)
    }

    /// Drops what earlier items have given to the object at `offset`.
    fn clear(&self, ty: &Ty, offset: u64, filling: &mut Filling<'a>) -> Result<()> {
        // An array that gets its length from this very list has nothing in it yet.
        let Ok(bytes) = self.constant_size_of(ty) else { return Ok(()) };
        let end = offset.saturating_add(bytes);
        let replaced: Vec<u64> = filling.values.range(offset..end).map(|(at, _)| *at).collect();
        // gcc would drop the rest of that value, and clang keep it.
        let is_part_of = |(start, stop): (&u64, &u64)| *stop > offset && (*start < offset || *stop > end);
        if filling.wholes.range(..end).next_back().is_some_and(is_part_of) {
            return self.unsupported("an initialiser for a part of a member that already has a whole value");
        }
        if replaced.iter().any(|at| filling.with_effects.contains(at)) {
            return self.unsupported("an initialiser that replaces one with a side effect");
        }
        replaced.iter().for_each(|at| _ = filling.values.remove(at));
        while let Some((&at, _)) = filling.wholes.range(offset..end).next() {
            filling.wholes.remove(&at);
        }
        Ok(())
    }

    /// Clears each union on the path that has held another member.
    fn choose_members(&self, path: &[Cursor], filling: &mut Filling<'a>) -> Result<()> {
        for Cursor { ty, offset, next } in path {
            if let Kind::Record(id) = ty.kind
                && self.records[id.0].is_union
                && filling.held.insert((*offset, id), *next) != Some(*next)
            {
                self.clear(ty, *offset, filling)?;
            }
        }
        Ok(())
    }

    /// A bit-field joins the bytes that it shares with others.
    fn add_value(
        &mut self,
        bits: Option<Bits>,
        offset: u64,
        value: Value<'a>,
        filling: &mut Filling<'a>,
    ) -> Result<()> {
        let Some(bits) = bits else {
            self.clear(&value.ty(), offset, filling)?;
            if value.ty().is_aggregate() {
                filling.wholes.insert(offset, offset + self.constant_size_of(&value.ty())?);
            }
            filling.values.insert(offset, value);
            return Ok(());
        };
        let value = self.scalar(value)?;
        for share in self.shares(bits) {
            let at = offset + u64::from(share.byte);
            let old = match filling.values.get(&at) {
                Some(Value::Number(old, _)) if old.ty() == Scalar::U8.into() => old.clone(),
                _ => self.clear(&Scalar::U8.into(), at, filling).map(|()| Expr::zero(Scalar::U8))?,
            };
            filling.values.insert(at, Value::number(share.merged(old, &value)));
        }
        Ok(())
    }

    fn next_bits(&self, path: &[Cursor]) -> Result<Option<Bits>> {
        let Cursor { ty: Ty { kind: Kind::Record(id), .. }, next, .. } = &path[path.len() - 1] else {
            return Ok(None);
        };
        Ok(self.layout(*id)?.fields.get(*next as usize).and_then(|field| field.bits))
    }

    /// Copies the part of the current member that was just given a value to the members after it, up to
    /// the position `last`.
    fn repeat_member(
        &self,
        path: &mut [Cursor],
        last: u64,
        (start, ty): (u64, &Ty),
        filling: &mut Filling<'a>,
    ) -> Result<()> {
        let within = start - self.expect_member(path)?.0;
        let end = start.saturating_add(self.constant_size_of(ty)?);
        let mut values =
            Vec::from_iter(filling.values.range(start..end).map(|(at, value)| (at - start, value.clone())));
        // gcc works out one value for all of them, unless it is a constant.
        let is_whole = ty.is_aggregate()
            && (filling.wholes.range(start..end).next().is_some()
                || !(self.target.is_clang || are_constant(&mut values)));
        filling.wholes.extend(is_whole.then_some((start, end)));
        let held = filling.held.range((start, RecordId(0))..(end, RecordId(0)));
        let held = Vec::from_iter(held.map(|((at, id), member)| (at - start, *id, *member)));
        let copies = last.saturating_sub(path[path.len() - 1].next);
        if copies.saturating_mul(values.len().max(1) as u64) + filling.values.len() as u64 > TABLE_SCALARS {
            return self.unsupported(&format!("an initialiser of more than {TABLE_SCALARS} values"));
        }
        for _ in 0..copies {
            self.pass_member(path);
            let offset = self.expect_member(path)?.0 + within;
            self.clear(ty, offset, filling)?;
            filling.values.extend(values.iter().map(|(at, value)| (offset + at, value.clone())));
            filling.wholes.extend(is_whole.then_some((offset, offset + end - start)));
            filling.held.extend(held.iter().map(|(at, id, member)| ((offset + at, *id), *member)));
        }
        Ok(())
    }

    fn position(&mut self, index: &'a Ast) -> Result<usize> {
        Ok(self.integer_constant(index)?.clamp(0, u32::MAX.into()) as usize)
    }

    /// Moves to the member that designators name.
    fn designate(&mut self, path: &mut Vec<Cursor>, designators: &'a [Node<Designator>]) -> Result<()> {
        for (depth, designator) in designators.iter().enumerate() {
            if depth == 0 {
                path.truncate(1);
            } else {
                self.enter_member(path)?;
            }
            let positions = match (&designator.node, &path[path.len() - 1].ty.kind) {
                (Designator::Index(index), Kind::Array(..)) => vec![self.position(index)?],
                (Designator::Member(name), Kind::Record(id)) => self.field_path(*id, &name.node.name)?,
                (Designator::Range(range), Kind::Array(..)) if depth + 1 == designators.len() => {
                    vec![self.position(&range.node.from)?]
                }
                (Designator::Range(_), _) => return self.unsupported("a designator after a range"),
                _ => return self.fail("this designator does not fit the type"),
            };
            for (level, position) in positions.into_iter().enumerate() {
                if level > 0 {
                    self.enter_member(path)?;
                }
                path.last_mut().expect("the path holds the whole object").next = position as u64;
            }
        }
        Ok(())
    }

    fn enter_member(&self, path: &mut Vec<Cursor>) -> Result<()> {
        let (offset, ty) = self.expect_member(path)?;
        path.push(Cursor { ty, offset, next: 0 });
        Ok(())
    }

    fn pass_member(&self, path: &mut [Cursor]) {
        let cursor = path.last_mut().expect("the path holds the whole object");
        let is_union = matches!(cursor.ty.kind, Kind::Record(id) if self.records[id.0].is_union);
        cursor.next = if is_union { u32::MAX.into() } else { cursor.next + 1 };
    }

    fn expect_member(&self, path: &[Cursor]) -> Result<(u64, Ty)> {
        self.next_member(path)?.map_or_else(|| self.fail("this initialiser has too many values"), Ok)
    }

    fn next_member(&self, path: &[Cursor]) -> Result<Option<(u64, Ty)>> {
        let Cursor { ty, offset, next } = &path[path.len() - 1];
        let (element, length) = match &ty.kind {
            Kind::Record(id) => {
                let field = self.layout(*id)?.fields.get(*next as usize);
                return Ok(field.map(|field| (offset + u64::from(field.ir_offset()), field.ty.clone())));
            }
            Kind::Array(element, length) => ((**element).clone(), length.as_ref().and_then(Expr::as_int)),
            Kind::Number(vector, _) => (vector.scalar.into(), Some(vector.lanes.into())),
            _ => (ty.clone(), Some(1)),
        };
        let at = offset.saturating_add(next.saturating_mul(self.constant_size_of(&element)?));
        Ok(length.is_none_or(|length| i128::from(*next) < length).then_some((at, element)))
    }

    /// If this is a string for an array of characters, adds it and tells its length.
    fn add_string(
        &self,
        ty: &Ty,
        offset: u64,
        expression: &Ast,
        filling: &mut Filling<'a>,
    ) -> Result<Option<u64>> {
        let (Some((element, room)), Expression::StringLiteral(pieces)) = (characters(ty), &expression.node)
        else {
            return Ok(None);
        };
        let bytes = self.string_bytes(&pieces.node)?;
        self.clear(ty, offset, filling)?;
        let values = bytes.iter().take(room).map(|byte| Value::number(Expr::int(element, *byte)));
        filling.values.extend((offset..).zip(values));
        Ok(Some(bytes.len() as u64 + 1))
    }
}

/// For an array of characters, their type and how many it has room for.
fn characters(ty: &Ty) -> Option<(Scalar, usize)> {
    let Kind::Array(element, length) = &ty.kind else { return None };
    let room = length.as_ref().and_then(Expr::as_int).map_or(usize::MAX, |length| length as usize);
    element.single().filter(|element| element.bytes() == 1).map(|element| (element.scalar, room))
}

fn complete(ty: &mut Ty, reached: u64) {
    if let Kind::Array(_, length @ None) = &mut ty.kind {
        *length = Some(Expr::long(reached));
    }
}
