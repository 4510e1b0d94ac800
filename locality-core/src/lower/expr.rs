//! Expressions, by their syntax.

use lang_c::ast::{
    BinaryOperator, BinaryOperatorExpression, Expression, GenericAssociation, GenericSelection,
    MemberExpression, MemberOperator, OffsetMember, OffsetOfExpression, SpecifierQualifier, TypeSpecifier,
    UnaryOperator, UnaryOperatorExpression,
};
use lang_c::span::Node;

use super::MEMBER_ARRAY;
use super::names::Symbol;
use super::operator::{assignment_operator, plain_operator};
use super::record::Field;
use super::state::Lowerer;
use super::types::Ty;
use super::value::{Operand, Place, Storage, Value, advance, displace};
use crate::diagnostic::Result;
use crate::ir::{BinaryOp, Expr, Scalar};
use crate::parse::{FUNCTION_NAME, IMAGINARY_PART, REAL_PART};

pub type Ast = Node<Expression>;

/// For `__real__ z` or `__imag__ z`: whether it is the second, and `z`.
pub fn complex_part(expression: &Expression) -> Option<(bool, &Ast)> {
    let Expression::UnaryOperator(unary) = expression else { return None };
    let Expression::Cast(cast) = &unary.node.operand.node else { return None };
    let SpecifierQualifier::TypeSpecifier(ty) = &cast.node.type_name.node.specifiers.first()?.node else {
        return None;
    };
    let TypeSpecifier::TypedefName(name) = &ty.node else { return None };
    let position = [REAL_PART, IMAGINARY_PART].iter().position(|part| *part == name.node.name)?;
    Some((position == 1, &cast.node.expression))
}

impl<'a> Lowerer<'a> {
    pub fn value(&mut self, node: &'a Ast) -> Result<Value<'a>> {
        let value = self.at(node.span, |this| match this.operand(&node.node)? {
            Operand::Place(place) => this.load(&place),
            Operand::Value(value) => Ok(value),
        })?;
        let is_leaf = matches!(node.node, Expression::Identifier(_) | Expression::Constant(_));
        match value {
            Value::Number(number) if is_leaf && self.frame.is_in_double => {
                Ok(Value::Number(number.cast(Scalar::F64)))
            }
            value => Ok(value),
        }
    }

    pub fn place(&mut self, node: &'a Ast) -> Result<Place<'a>> {
        self.at(node.span, |this| match this.operand(&node.node)? {
            Operand::Place(place) => Ok(place),
            Operand::Value(_) => this.fail("this cannot be assigned to"),
        })
    }

    /// The type of an expression, which is not evaluated. An array stays an array.
    pub fn type_of(&mut self, node: &'a Ast) -> Result<Ty> {
        self.unevaluated(|this| match this.operand(&node.node)? {
            Operand::Place(place) => Ok(place.ty),
            Operand::Value(value) => Ok(value.ty()),
        })
    }

    pub fn integer_constant(&mut self, node: &'a Ast) -> Result<i128> {
        let value = self.value(node)?;
        let constant = self.integer(value)?.as_int();
        constant.map_or_else(|| self.at(node.span, |this| this.fail("expected an integer constant")), Ok)
    }

    fn operand(&mut self, expression: &'a Expression) -> Result<Operand<'a>> {
        let value = match expression {
            Expression::Identifier(identifier) => return self.identifier(&identifier.node.name),
            Expression::Member(member) => return self.member_access(&member.node).map(Operand::Place),
            Expression::UnaryOperator(unary) => match complex_part(expression) {
                Some((is_imaginary, whole)) => return self.part_of_complex(is_imaginary, whole),
                None => return self.unary_expression(&unary.node),
            },
            Expression::BinaryOperator(binary) if binary.node.operator.node == BinaryOperator::Index => {
                return self.subscript(&binary.node.lhs, &binary.node.rhs);
            }
            Expression::GenericSelection(generic) => return self.generic(&generic.node),
            Expression::StringLiteral(pieces) => {
                return Ok(Operand::Place(self.string_object(self.string_bytes(&pieces.node)?)));
            }
            Expression::CompoundLiteral(literal) => {
                return self.compound_literal(&literal.node).map(Operand::Place);
            }
            Expression::BinaryOperator(binary) => self.binary_expression(&binary.node),
            Expression::Constant(constant) => self.constant(&constant.node),
            Expression::Call(call) => self.call(&call.node),
            Expression::Conditional(conditional) => self.conditional(&conditional.node),
            Expression::Comma(list) => self.comma(list),
            Expression::Statement(statement) => self.statement_expression(statement),
            Expression::Cast(cast) => self.type_name(&cast.node.type_name.node).and_then(|ty| {
                let value = self.value(&cast.node.expression)?;
                self.convert(value, &ty)
            }),
            Expression::VaArg(_) => self.unsupported("`va_arg`"),
            _ => self.measure(expression).map(|bytes| Value::Number(bytes.cast(self.size_type(false)))),
        };
        value.map(Operand::Value)
    }

    /// `sizeof`, `_Alignof` or `offsetof`.
    fn measure(&mut self, expression: &'a Expression) -> Result<Expr> {
        match expression {
            Expression::SizeOfTy(of) => self.type_name(&of.node.0.node).and_then(|ty| self.size_of(&ty)),
            Expression::SizeOfVal(of) => self.type_of(&of.node.0).and_then(|ty| self.size_of(&ty)),
            Expression::AlignOf(of) => {
                self.type_name(&of.node.0.node).and_then(|ty| self.align_of(&ty)).map(Expr::long)
            }
            Expression::OffsetOf(of) => self.offset_of(&of.node),
            _ => unreachable!("every other expression has its own case"),
        }
    }

    fn offset_of(&mut self, expression: &'a OffsetOfExpression) -> Result<Expr> {
        let record = self.type_name(&expression.type_name.node)?;
        let Field { offset: first, mut ty, .. } =
            self.member(&record, &expression.designator.node.base.node.name)?;
        let mut offset = Expr::long(first);
        for step in &expression.designator.node.members {
            let (bytes, inner) = match (&step.node, &ty) {
                (OffsetMember::Member(name), _) => {
                    self.member(&ty, &name.node.name).map(|field| (Expr::long(field.offset), field.ty))?
                }
                (OffsetMember::Index(index), Ty::Array(element, _)) => {
                    (Expr::long(self.integer_constant(index)?) * self.size_of(element)?, (**element).clone())
                }
                _ => return self.fail("this does not name a member"),
            };
            (offset, ty) = (offset + bytes, inner);
        }
        Ok(offset)
    }

    fn identifier(&mut self, name: &'a str) -> Result<Operand<'a>> {
        match self.find(name)? {
            Some(Symbol::Object(place)) => Ok(Operand::Place(place)),
            Some(Symbol::Value(value)) => Ok(Operand::Value(value)),
            None if name == FUNCTION_NAME => {
                Ok(Operand::Place(self.string_object(self.frame.function_name.into())))
            }
            Some(Symbol::Type { .. }) | None => Err(self.unknown_name(name).into()),
        }
    }

    fn member_access(&mut self, member: &'a MemberExpression) -> Result<Place<'a>> {
        let name = &member.identifier.node.name;
        let (pointer, record) = match (&member.operator.node, self.value(&member.expression)?) {
            (MemberOperator::Direct, Value::Record(pointer, id)) => (pointer, Ty::Record(id)),
            (MemberOperator::Direct, other) => return self.mismatch("a struct or union", &other),
            (MemberOperator::Indirect, value) => self.pointer(value)?,
        };
        let Field { ty, offset, bits, .. } = self.member(&record, name)?;
        let pointer = self.marked_if_array(displace(pointer, offset), &ty, &record);
        Ok(Place {
            ty,
            storage: bits.map_or(Storage::Memory(pointer.clone()), |bits| Storage::Bits(pointer, bits)),
        })
    }

    /// Code may run on from one array of floats into the next, and past a short array that ends a
    /// struct, so those are not marked.
    fn marked_if_array(&self, member: Expr, ty: &Ty, record: &Ty) -> Expr {
        let Ty::Array(_, Some(length)) = ty else { return member };
        match self.size_of(ty) {
            Ok(bytes)
                if length.as_int() > Some(1)
                    && !self.uniform_scalar(record).is_some_and(Scalar::is_float) =>
            {
                Expr::call(MEMBER_ARRAY, vec![member, bytes], Scalar::Pointer, self.frame.loc)
            }
            _ => member,
        }
    }

    fn subscript(&mut self, base: &'a Ast, index: &'a Ast) -> Result<Operand<'a>> {
        let base = match self.at(base.span, |this| this.operand(&base.node))? {
            Operand::Place(Place { ty: Ty::Number(ty), storage: Storage::Memory(pointer) })
                if ty.is_vector() =>
            {
                Value::Pointer(pointer, ty.scalar.into())
            }
            Operand::Place(place) => self.load(&place)?,
            Operand::Value(Value::Number(vector)) if vector.ty().is_vector() => {
                let pointer = self.temporary(&Ty::Number(vector.ty()))?;
                self.store_through(pointer.clone(), vector.clone());
                Value::Pointer(pointer, vector.scalar().into())
            }
            Operand::Value(value) => value,
        };
        let was_in_double = std::mem::take(&mut self.frame.is_in_double);
        let index = self.value(index);
        self.frame.is_in_double = was_in_double;
        match (base, index?) {
            (Value::Function(table), index) => self.call_defined(table, vec![index]).map(Operand::Value),
            (base @ Value::Number(_), Value::Number(_)) => self.mismatch("an array or a pointer", &base),
            (base, index) => {
                self.binary(BinaryOp::Add, base, index).and_then(|element| self.dereference(element))
            }
        }
    }

    fn dereference(&mut self, value: Value<'a>) -> Result<Operand<'a>> {
        if let Value::Function(_) = value {
            return Ok(Operand::Value(value));
        }
        let (pointer, pointee) = self.pointer(value)?;
        Ok(Operand::Place(Place::memory(pointer, pointee)))
    }

    fn unary_expression(&mut self, unary: &'a UnaryOperatorExpression) -> Result<Operand<'a>> {
        use UnaryOperator::*;
        let value = match &unary.operator.node {
            Indirection => return self.value(&unary.operand).and_then(|pointer| self.dereference(pointer)),
            Address => match self.operand(&unary.operand.node)? {
                Operand::Place(place) => self.address_of(place),
                Operand::Value(function @ Value::Function(_)) => Ok(function),
                Operand::Value(_) => self.fail("the address of this cannot be taken"),
            },
            PostIncrement | PostDecrement | PreIncrement | PreDecrement => self.increment(unary, true),
            operator => self.value(&unary.operand).and_then(|value| self.unary(operator, value)),
        };
        value.map(Operand::Value)
    }

    fn part_of_complex(&mut self, is_imaginary: bool, whole: &'a Ast) -> Result<Operand<'a>> {
        let value = match self.operand(&whole.node)? {
            Operand::Place(Place { ty: Ty::Complex(part), storage: Storage::Pair(real, imaginary) }) => {
                let storage = Storage::Var(if is_imaginary { imaginary } else { real });
                return Ok(Operand::Place(Place { ty: part.into(), storage }));
            }
            Operand::Place(Place { ty: Ty::Complex(part), storage: Storage::Memory(pointer) }) => {
                let pointer = advance(pointer, Expr::long(is_imaginary), part.bytes());
                return Ok(Operand::Place(Place::memory(pointer, part.into())));
            }
            Operand::Place(place) => self.load(&place)?,
            Operand::Value(value) => value,
        };
        Ok(Operand::Value(Value::Number(match (value, is_imaginary) {
            (Value::Complex(part, _), false) | (Value::Complex(_, part), true) => part,
            (real, false) => self.scalar(real)?,
            (real, true) => Expr::zero(self.scalar(real)?.ty()),
        })))
    }

    fn binary_expression(&mut self, binary: &'a BinaryOperatorExpression) -> Result<Value<'a>> {
        let Some((op, is_swapped)) = plain_operator(&binary.operator.node) else {
            return match assignment_operator(&binary.operator.node) {
                Some(op) => self.assignment(op, binary, true),
                None => self.logical(binary),
            };
        };
        let mut left = self.value(&binary.lhs)?;
        let right = self.value_after(std::slice::from_mut(&mut left), &binary.rhs)?;
        if is_swapped { self.binary(op, right, left) } else { self.binary(op, left, right) }
    }

    fn generic(&mut self, generic: &'a GenericSelection) -> Result<Operand<'a>> {
        let ty = self.unevaluated(|this| this.value(&generic.expression))?.ty();
        let (mut matching, mut default) = (Vec::new(), None);
        for association in &generic.associations {
            match &association.node {
                GenericAssociation::Default(expression) => default = Some(&**expression),
                GenericAssociation::Type(case) => {
                    let is_match = self.type_name(&case.node.type_name.node)?.matches(&ty);
                    matching.extend(is_match.then_some(&*case.node.expression));
                }
            }
        }
        // Types that differ only in name, such as `long` and `long long`, are one here.
        let is_constant = |case: &&Ast| matches!(case.node, Expression::Constant(_));
        if matching.len() > 1 && matching.iter().all(is_constant) {
            return self.unsupported("a `_Generic` that tells apart types of one size and sign");
        }
        match matching.first().copied().or(default) {
            Some(expression) => self.operand(&expression.node),
            None => self.fail("no case of this `_Generic` matches"),
        }
    }
}
