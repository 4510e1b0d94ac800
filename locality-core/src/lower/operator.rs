//! C's operators on values.

use lang_c::ast::{BinaryOperator, UnaryOperator};

use super::convert::{cast, common, common_nominal, negate, promoted};
use super::state::Lowerer;
use super::types::{Nominal, Ty};
use super::value::{Value, advance};
use crate::diagnostic::Result;
use crate::ir::{BinaryOp, Expr, ExprKind, Scalar, UnaryOp};

/// For an assignment, the operator that it applies first, if any.
pub fn assignment_operator(operator: &BinaryOperator) -> Option<Option<BinaryOp>> {
    use BinaryOperator::*;
    Some(Some(match operator {
        Assign => return Some(None),
        AssignMultiply => BinaryOp::Mul,
        AssignDivide => BinaryOp::Div,
        AssignModulo => BinaryOp::Rem,
        AssignPlus => BinaryOp::Add,
        AssignMinus => BinaryOp::Sub,
        AssignShiftLeft => BinaryOp::Shl,
        AssignShiftRight => BinaryOp::Shr,
        AssignBitwiseAnd => BinaryOp::And,
        AssignBitwiseXor => BinaryOp::Xor,
        AssignBitwiseOr => BinaryOp::Or,
        _ => return None,
    }))
}

/// For an operator that evaluates both operands and stores nothing, the IR's, and whether the
/// operands change places.
pub fn plain_operator(operator: &BinaryOperator) -> Option<(BinaryOp, bool)> {
    use BinaryOperator::*;
    let op = match operator {
        Multiply => BinaryOp::Mul,
        Divide => BinaryOp::Div,
        Modulo => BinaryOp::Rem,
        Plus => BinaryOp::Add,
        Minus => BinaryOp::Sub,
        ShiftLeft => BinaryOp::Shl,
        ShiftRight => BinaryOp::Shr,
        Less | Greater => BinaryOp::Lt,
        LessOrEqual | GreaterOrEqual => BinaryOp::Le,
        Equals => BinaryOp::Eq,
        NotEquals => BinaryOp::Ne,
        BitwiseAnd => BinaryOp::And,
        BitwiseXor => BinaryOp::Xor,
        BitwiseOr => BinaryOp::Or,
        _ => return None,
    };
    Some((op, matches!(operator, Greater | GreaterOrEqual)))
}

/// [`Expr::binary`], which also folds floating-point constants, as initialisers of tables need.
/// Rounding the `f64` result to `f32` gives what `f32` arithmetic would.
pub fn arithmetic(op: BinaryOp, left: Expr, right: Expr) -> Expr {
    let float = |value| Expr::float(left.scalar(), value);
    match (op, left.as_float().zip(right.as_float())) {
        (BinaryOp::Add, Some((a, b))) => float(a + b),
        (BinaryOp::Sub, Some((a, b))) => float(a - b),
        (BinaryOp::Mul, Some((a, b))) => float(a * b),
        (BinaryOp::Div, Some((a, b))) => float(a / b),
        (BinaryOp::Eq, Some((a, b))) => Expr::bool(a == b),
        (BinaryOp::Ne, Some((a, b))) => Expr::bool(a != b),
        (BinaryOp::Lt, Some((a, b))) => Expr::bool(a < b),
        (BinaryOp::Le, Some((a, b))) => Expr::bool(a <= b),
        _ => Expr::binary(op, left, right),
    }
}

impl<'a> Lowerer<'a> {
    /// `+`, `-`, `~` or `!`.
    pub fn unary(&mut self, operator: &UnaryOperator, value: Value<'a>) -> Result<Value<'a>> {
        use UnaryOperator::*;
        let negative = |expr| Expr::unary(UnaryOp::Neg, expr);
        Ok(match (operator, value) {
            (Negate, value) => Value::from_truth(negate(self.truth(value)?)),
            (Plus, value @ (Value::Complex(..) | Value::Extended(_))) => value,
            (Minus, Value::Extended(constant)) => Value::Extended(-constant),
            (Minus, Value::Complex(real, imaginary)) => Value::Complex(negative(real), negative(imaginary)),
            (Complement, Value::Complex(real, imaginary)) => Value::Complex(real, negative(imaginary)),
            (Complement, Value::Number(number, _)) if number.scalar().is_float() => {
                return self.mismatch("an integer", &Value::number(number));
            }
            (_, Value::Number(number, nominal)) => {
                let scalar = promoted(number.scalar());
                let nominal = if number.ty().is_vector() {
                    nominal
                } else {
                    common_nominal([(number.scalar(), nominal); 2])
                };
                let number = if number.ty().is_vector() { number } else { cast(number, scalar) };
                Value::Number(
                    match operator {
                        Minus => negative(number),
                        Complement => !number,
                        _ => number,
                    },
                    nominal,
                )
            }
            (_, other) => return self.mismatch("a number", &other),
        })
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value<'a>, right: Value<'a>) -> Result<Value<'a>> {
        use Value::*;
        match (self.decayed(left)?, self.decayed(right)?) {
            (Number(left, a), Number(right, b)) => self.numeric(op, (left, a), (right, b)),
            (left @ Complex(..), right @ (Complex(..) | Number(..)))
            | (left @ Number(..), right @ Complex(..)) => self.complex_binary(op, left, right),

            (left @ Pointer(..), right) | (left, right @ Pointer(..)) if op.is_test() => {
                let (left, right) = (self.pointer(left)?.0, self.pointer(right)?.0);
                Ok(Value::from_truth(Expr::binary(op, left, right)))
            }
            (Pointer(left, pointee), Pointer(right, _)) if op == BinaryOp::Sub => {
                let (items, bytes) = self.extent(&pointee)?;
                let distance =
                    Expr::new(ExprKind::Distance(left, right, bytes.max(1)), Scalar::I64, self.frame.loc);
                Ok(self.size_value(Expr::binary(BinaryOp::Div, distance, items), true))
            }
            (Pointer(pointer, pointee), steps) | (steps, Pointer(pointer, pointee))
                if op == BinaryOp::Add =>
            {
                self.step_pointer(pointer, pointee, self.steps(steps)?)
            }
            (Pointer(pointer, pointee), steps) if op == BinaryOp::Sub => {
                self.step_pointer(pointer, pointee, Expr::unary(UnaryOp::Neg, self.steps(steps)?))
            }
            (Number(..), other) | (other, _) => self.mismatch("a number", &other),
        }
    }

    /// An integer as a count that moves a pointer, which wraps at the width of an address.
    fn steps(&self, value: Value<'a>) -> Result<Expr> {
        Ok(cast(cast(self.integer(value)?, self.size_scalar(true)), Scalar::I64))
    }

    fn step_pointer(&mut self, pointer: Expr, pointee: Ty, steps: Expr) -> Result<Value<'a>> {
        let (items, bytes) = self.extent(&pointee)?;
        let items = if steps.as_int() == Some(0) { Expr::long(0) } else { steps * items };
        Ok(Value::Pointer(advance(pointer, items, bytes), pointee))
    }

    fn numeric(
        &mut self,
        op: BinaryOp,
        (left, a): (Expr, Nominal),
        (right, b): (Expr, Nominal),
    ) -> Result<Value<'a>> {
        use BinaryOp::*;
        let vector = [left.ty(), right.ty()].into_iter().find(|ty| ty.is_vector());
        let float = [&left, &right].into_iter().find(|operand| operand.scalar().is_float());
        if let (Rem | And | Or | Xor | Shl | Shr, Some(float)) = (op, float) {
            return self.mismatch("an integer", &Value::number(float.clone()));
        }
        let ty = vector.unwrap_or_else(|| match op {
            Shl | Shr => promoted(left.scalar()).into(),
            _ => common(left.scalar(), right.scalar()).into(),
        });
        let nominal = match op {
            _ if ty.is_vector() && op.is_test() => self.widest_nominal(ty.scalar),
            _ if ty.is_vector() => {
                if left.ty().is_vector() {
                    a
                } else {
                    b
                }
            }
            Shl | Shr => common_nominal([(left.scalar(), a); 2]),
            _ => common_nominal([(left.scalar(), a), (right.scalar(), b)]),
        };
        let [left, right] = [left, right].map(|operand| match operand.ty() {
            own if !own.is_vector() => Ok(cast(operand, ty.scalar).splat(ty.lanes)),
            own if own.bytes() == ty.bytes() => Ok(operand.bitcast(ty)),
            _ => self.fail("these vectors differ in size"),
        });
        let mut result = arithmetic(op, left?, right?);
        if result.loc() != self.frame.loc && matches!(result.kind(), ExprKind::Binary(..)) {
            result = result.at(self.frame.loc);
        }
        Ok(if result.scalar() == Scalar::Bool {
            Value::from_truth(result)
        } else {
            Value::Number(result, nominal)
        })
    }
}
