//! Initialisers, with their designators and omitted braces, to values at offsets.

use lang_c::ast::{Designator, Expression, Initializer, InitializerListItem};
use lang_c::span::Node;

use super::bit_field::Bits;
use super::expr::Ast;
use super::state::Lowerer;
use super::table::TABLE_SCALARS;
use super::types::Ty;
use super::value::Value;
use crate::diagnostic::Result;
use crate::ir::{BinaryOp, Expr, Scalar};

/// Values and their offsets in bytes. What they leave out is zero.
pub type Contents<'a> = Vec<(u64, Value<'a>)>;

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
        let mut contents = Contents::new();
        match self.add_string(ty, 0, expression, &mut contents)? {
            Some(length) => complete(ty, length),
            None => contents.push((0, self.sequenced(expression).and_then(|value| self.convert(value, ty))?)),
        }
        Ok(contents)
    }

    pub fn listed_contents(&mut self, ty: &mut Ty, list: &'a List) -> Result<Contents<'a>> {
        let mut contents = Contents::new();
        let length = self.add_list(ty, 0, list, &mut contents)?;
        complete(ty, length);
        Ok(contents)
    }

    /// The value of a local that is held in variables.
    pub fn single_initialiser(&mut self, ty: &Ty, initialiser: &'a Initializer) -> Result<Value<'a>> {
        let value = match initialiser {
            Initializer::Expression(expression) => self.value(expression)?,
            Initializer::List(list) => {
                let mut contents = self.listed_contents(&mut ty.clone(), list)?;
                if ty.single().is_some_and(|ty| ty.is_vector()) {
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
        Ok(Value::Number(Expr::vector(lanes)))
    }

    /// Adds a list in braces, and tells how many members of `ty` it reaches.
    fn add_list(&mut self, ty: &Ty, offset: u64, list: &'a List, contents: &mut Contents<'a>) -> Result<u64> {
        if let [only] = list
            && let Initializer::Expression(expression) = &only.node.initializer.node
            && let Some(length) = self.add_string(ty, offset, expression, contents)?
        {
            return Ok(length);
        }
        let mut path = vec![Cursor { ty: ty.clone(), offset, next: 0 }];
        let mut reached = 0;
        for item in list {
            self.at(item.span, |this| this.add_item(&mut path, &item.node, contents))?;
            reached = reached.max(path[0].next + u64::from(path.len() > 1));
        }
        Ok(reached)
    }

    fn add_item(
        &mut self,
        path: &mut Vec<Cursor>,
        item: &'a InitializerListItem,
        contents: &mut Contents<'a>,
    ) -> Result<()> {
        self.designate(path, &item.designation)?;
        while path.len() > 1 && self.next_member(path)?.is_none() {
            path.pop();
            self.pass_member(path);
        }
        let (mut offset, mut ty) = self.expect_member(path)?;
        let (depth, first) = (path.len(), contents.len());
        match &item.initializer.node {
            Initializer::List(_) if self.next_bits(path)?.is_some() => {
                return self.unsupported("a bit-field's value in braces");
            }
            Initializer::List(list) => drop(self.add_list(&ty, offset, list, contents)?),
            Initializer::Expression(expression) => {
                let (value, effects) = self.nested(|this| this.sequenced(expression))?;
                self.run_after(contents.iter_mut().map(|(_, earlier)| earlier), effects);
                // Without braces, the value belongs to the first member that can take it.
                while self.add_string(&ty, offset, expression, contents)?.is_none() {
                    let is_whole = is_aggregate(&value.ty()) && self.convert(value.clone(), &ty).is_ok();
                    if is_whole || !is_aggregate(&ty) {
                        let value = self.convert(value, &ty)?;
                        self.add_value(path, offset, value, contents)?;
                        break;
                    }
                    path.push(Cursor { ty, offset, next: 0 });
                    (offset, ty) = self.expect_member(path)?;
                }
            }
        }
        if let Some(Designator::Range(range)) = item.designation.last().map(|designator| &designator.node) {
            let last = self.position(&range.node.to)?;
            path.truncate(depth);
            self.repeat_member(path, last as u64, first, contents)?;
        }
        self.pass_member(path);
        Ok(())
    }

    /// Adds the value of the next member. A bit-field joins the bytes that it shares with others.
    fn add_value(
        &self,
        path: &[Cursor],
        offset: u64,
        value: Value<'a>,
        contents: &mut Contents<'a>,
    ) -> Result<()> {
        let Some(bits) = self.next_bits(path)? else {
            contents.push((offset, value));
            return Ok(());
        };
        let (value, mask) = (bits.spread(self.scalar(value)?), bits.spread(Expr::long(-1)));
        for byte in bits.bytes() {
            let at = offset + u64::from(byte);
            let byte_of = |whole: &Expr| {
                Expr::binary(BinaryOp::Shr, whole.clone(), Expr::int(Scalar::U64, 8 * byte)).cast(Scalar::U8)
            };
            let others = match contents.iter().rfind(|(own, _)| *own == at) {
                Some((_, Value::Number(old))) if old.ty() == Scalar::U8.into() => {
                    old.clone() & !byte_of(&mask)
                }
                _ => Expr::zero(Scalar::U8),
            };
            contents.push((at, Value::Number(others | byte_of(&value))));
        }
        Ok(())
    }

    fn next_bits(&self, path: &[Cursor]) -> Result<Option<Bits>> {
        let Cursor { ty: Ty::Record(id), next, .. } = &path[path.len() - 1] else { return Ok(None) };
        Ok(self.layout(*id)?.fields.get(*next as usize).and_then(|field| field.bits))
    }

    /// Copies the contents from `first` on, which are the current member's, to the members up to `last`.
    fn repeat_member(
        &self,
        path: &mut [Cursor],
        last: u64,
        first: usize,
        contents: &mut Contents<'a>,
    ) -> Result<()> {
        let (own, (start, _)) = (contents[first..].to_vec(), self.expect_member(path)?);
        while path[path.len() - 1].next < last {
            if contents.len() as u64 > TABLE_SCALARS {
                return self.unsupported(&format!("an initialiser of more than {TABLE_SCALARS} values"));
            }
            self.pass_member(path);
            let (offset, _) = self.expect_member(path)?;
            contents.extend(own.iter().map(|(at, value)| (at - start + offset, value.clone())));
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
            let positions = match (&designator.node, &path[path.len() - 1].ty) {
                (Designator::Index(index), Ty::Array(..)) => vec![self.position(index)?],
                (Designator::Member(name), Ty::Record(id)) => self.field_path(*id, &name.node.name)?,
                (Designator::Range(range), Ty::Array(..)) if depth + 1 == designators.len() => {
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
        let is_union = matches!(cursor.ty, Ty::Record(id) if self.records[id.0].is_union);
        cursor.next = if is_union { u32::MAX.into() } else { cursor.next + 1 };
    }

    fn expect_member(&self, path: &[Cursor]) -> Result<(u64, Ty)> {
        self.next_member(path)?.map_or_else(|| self.fail("this initialiser has too many values"), Ok)
    }

    fn next_member(&self, path: &[Cursor]) -> Result<Option<(u64, Ty)>> {
        let Cursor { ty, offset, next } = &path[path.len() - 1];
        let (element, length) = match ty {
            Ty::Record(id) => {
                let field = self.layout(*id)?.fields.get(*next as usize);
                return Ok(field.map(|field| (offset + u64::from(field.offset), field.ty.clone())));
            }
            Ty::Array(element, length) => ((**element).clone(), length.as_ref().and_then(Expr::as_int)),
            Ty::Number(vector) => (vector.scalar.into(), Some(vector.lanes.into())),
            scalar => (scalar.clone(), Some(1)),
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
        contents: &mut Contents<'a>,
    ) -> Result<Option<u64>> {
        let (Ty::Array(element, length), Expression::StringLiteral(pieces)) = (ty, &expression.node) else {
            return Ok(None);
        };
        let Some(element) = element.single().filter(|element| element.bytes() == 1) else { return Ok(None) };
        let bytes = self.string_bytes(&pieces.node)?;
        let room = length.as_ref().and_then(Expr::as_int).map_or(usize::MAX, |length| length as usize);
        let values = bytes.iter().take(room).map(|byte| Value::Number(Expr::int(element.scalar, *byte)));
        contents.extend((offset..).zip(values));
        Ok(Some(bytes.len() as u64 + 1))
    }
}

fn is_aggregate(ty: &Ty) -> bool {
    matches!(ty, Ty::Array(..) | Ty::Record(_)) || ty.single().is_some_and(|ty| ty.is_vector())
}

fn complete(ty: &mut Ty, reached: u64) {
    if let Ty::Array(_, length @ None) = ty {
        *length = Some(Expr::long(reached));
    }
}
