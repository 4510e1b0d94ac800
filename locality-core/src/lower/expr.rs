//! Expressions, by their syntax.

use crate::ir::ExprKind;
use lang_c::ast::{
    BinaryOperator, BinaryOperatorExpression, Expression, GenericAssociation, GenericSelection,
    MemberExpression, MemberOperator, SpecifierQualifier, TypeSpecifier, UnaryOperator,
    UnaryOperatorExpression,
};
use lang_c::span::Node;

use super::names::Symbol;
use super::operator::{assignment_operator, plain_operator};
use super::record::Field;
use super::state::Lowerer;
use super::types::{Kind, Nominal, Ty};
use super::value::{Operand, Place, Storage, Value, advance, displace};
use crate::diagnostic::Result;
use crate::ir::{BinaryOp, Expr, Scalar, Type};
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
        let value =
            self.at(node.span, |this| this.operand(&node.node).and_then(|operand| this.value_of(operand)))?;
        let is_leaf = matches!(node.node, Expression::Identifier(_) | Expression::Constant(_));
        match value {
            Value::Number(number, _) if is_leaf && self.frame.is_in_double => {
                Ok(Value::number(number.cast(Scalar::F64)))
            }
            value => Ok(value),
        }
    }

    fn value_of(&mut self, operand: Operand<'a>) -> Result<Value<'a>> {
        match operand {
            Operand::Place(place) => self.load(&place),
            Operand::Value(value) => Ok(value),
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
            Operand::Place(place @ Place { storage: Storage::Bits(..), .. }) => Ok(this.load(&place)?.ty()),
            Operand::Place(place) => Ok(place.ty),
            Operand::Value(Value::Function(callee)) => Ok(Kind::Function(this.prototype(callee)?).into()),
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
                return self.subscript(&binary.node);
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
            _ => self.measure(expression),
        };
        value.map(Operand::Value)
    }

    fn identifier(&mut self, name: &'a str) -> Result<Operand<'a>> {
        match self.find(name)? {
            Some(Symbol::Object(place)) => Ok(Operand::Place(place)),
            Some(Symbol::Value(value)) => Ok(Operand::Value(value)),
            None if name == FUNCTION_NAME => {
                Ok(Operand::Place(self.string_object(self.frame.function_name.into())))
            }
            Some(Symbol::Type(_) | Symbol::AtFileScope) | None => Err(self.unknown_name(name).into()),
        }
    }

    fn member_access(&mut self, member: &'a MemberExpression) -> Result<Place<'a>> {
        let name = &member.identifier.node.name;
        let (pointer, record) = match (&member.operator.node, self.operand(&member.expression.node)?) {
            (
                MemberOperator::Direct,
                Operand::Place(Place {
                    ty: ty @ Ty { kind: Kind::Record(_), .. },
                    storage: Storage::Memory(pointer),
                }),
            ) => (pointer, ty),
            (operator, whole) => match (operator, self.value_of(whole)?) {
                (MemberOperator::Direct, Value::Record(pointer, id)) => (pointer, Kind::Record(id).into()),
                (MemberOperator::Direct, other) => return self.mismatch("a struct or union", &other),
                (MemberOperator::Indirect, value) => self.pointer(value)?,
            },
        };
        let field = self.member(&record, name)?;
        let pointer = self.marked_if_array(displace(pointer, field.ir_offset()), &field, &record);
        let Field { ty, bits, .. } = field;
        Ok(Place {
            ty,
            storage: bits.map_or(Storage::Memory(pointer.clone()), |bits| Storage::Bits(pointer, bits)),
        })
    }

    /// Code may run on from one array of floats into the next, and past a short array that ends a
    /// struct, so those are not marked. In a handle they are marked as having no end.
    fn marked_if_array(&self, member: Expr, field: &Field, record: &Ty) -> Expr {
        let Kind::Array(_, length) = &field.ty.kind else { return member };
        let is_closed = length.as_ref().and_then(Expr::as_int) > Some(1)
            && !self.uniform_scalar(record).is_some_and(Scalar::is_float);
        let size = |ty| self.constant_size_of(ty).unwrap_or(0);
        let is_last = u64::from(field.ir_offset()) + size(&field.ty) + 8 > size(record);
        let bytes = match self.handled {
            Some(_) if !is_closed || is_last => 1 << 46,
            _ if is_closed => size(&field.ty),
            _ => return member,
        };
        Expr::new(ExprKind::MemberArray(member, Expr::long(bytes)), Scalar::Pointer, self.frame.loc)
    }

    fn subscript(&mut self, node: &'a BinaryOperatorExpression) -> Result<Operand<'a>> {
        let base = self.evaluated(|this| this.subscripted(&node.lhs))?;
        let was_in_double = std::mem::take(&mut self.frame.is_in_double);
        let index = self.evaluated(|this| this.value(&node.rhs));
        self.frame.is_in_double = was_in_double;
        match self.operands_in_order(node, base, index?) {
            (Value::Function(table), index) => self.call_defined(table, vec![index]).map(Operand::Value),
            (base @ Value::Number(..), Value::Number(..)) => self.mismatch("an array or a pointer", &base),
            (base, index) => {
                self.binary(BinaryOp::Add, base, index).and_then(|element| self.dereference(element))
            }
        }
    }

    /// What stands before a subscript. A vector becomes a pointer to its lanes.
    fn subscripted(&mut self, base: &'a Ast) -> Result<Value<'a>> {
        let lane = |ty: Type, nominal: Nominal| Ty::from(Kind::Number(ty.scalar.into(), nominal));
        match self.at(base.span, |this| this.operand(&base.node))? {
            Operand::Place(Place {
                ty: Ty { kind: Kind::Number(ty, nominal), .. },
                storage: Storage::Memory(pointer),
            }) if ty.is_vector() => Ok(Value::Pointer(pointer, lane(ty, nominal))),
            other => match self.value_of(other)? {
                Value::Number(vector, nominal) if vector.ty().is_vector() => {
                    let pointer = self.temporary(&vector.ty().into())?;
                    self.store_through(pointer.clone(), vector.clone());
                    Ok(Value::Pointer(pointer, lane(vector.ty(), nominal)))
                }
                value => Ok(value),
            },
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
            operator => self
                .negated(*operator != Plus, |this| this.value(&unary.operand))
                .and_then(|value| self.unary(operator, value)),
        };
        value.map(Operand::Value)
    }

    fn part_of_complex(&mut self, is_imaginary: bool, whole: &'a Ast) -> Result<Operand<'a>> {
        let value = match self.operand(&whole.node)? {
            Operand::Place(Place {
                ty: Ty { kind: Kind::Complex(part), .. },
                storage: Storage::Pair(real, imaginary),
            }) => {
                let storage = Storage::Var(if is_imaginary { imaginary } else { real });
                return Ok(Operand::Place(Place { ty: part.into(), storage }));
            }
            Operand::Place(Place {
                ty: Ty { kind: Kind::Complex(part), .. },
                storage: Storage::Memory(pointer),
            }) => {
                let pointer = advance(pointer, Expr::long(is_imaginary), part.bytes());
                return Ok(Operand::Place(Place::memory(pointer, part.into())));
            }
            other => self.value_of(other)?,
        };
        Ok(Operand::Value(Value::number(match (value, is_imaginary) {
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
        if op == BinaryOp::Div
            && let Some(count) = self.count_of_pointers(&binary.lhs, &binary.rhs)
        {
            return Ok(count);
        }
        let (left, right) = self.operands(binary)?;
        if is_swapped { self.binary(op, right, left) } else { self.binary(op, left, right) }
    }

    fn generic(&mut self, generic: &'a GenericSelection) -> Result<Operand<'a>> {
        let ty = self
            .unevaluated(|this| this.value(&generic.expression).and_then(|value| this.decayed(value)))?
            .ty();
        let mut default = None;
        for association in &generic.associations {
            match &association.node {
                GenericAssociation::Default(expression) => default = Some(&**expression),
                GenericAssociation::Type(case) => {
                    let own = self.type_name(&case.node.type_name.node)?;
                    if self.are_compatible(&own, &ty)? {
                        return self.operand(&case.node.expression.node);
                    }
                }
            }
        }
        match default {
            Some(expression) => self.operand(&expression.node),
            None => self.fail("no case of this `_Generic` matches"),
        }
    }
}
