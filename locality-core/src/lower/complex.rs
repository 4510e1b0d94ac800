//! Complex arithmetic, part by part, in the order of operations that C compilers use.

use super::convert::common;
use super::operator::arithmetic;
use super::state::Lowerer;
use super::value::Value;
use crate::diagnostic::Result;
use crate::ir::{BinaryOp, Expr, Scalar, UnaryOp};

/// A real part, and an imaginary part unless the operand is real.
type Parts = (Expr, Option<Expr>);

impl<'a> Lowerer<'a> {
    pub fn complex_binary(&mut self, op: BinaryOp, left: Value<'a>, right: Value<'a>) -> Result<Value<'a>> {
        use BinaryOp::*;
        let (left, right) = (self.complex_parts(left)?, self.complex_parts(right)?);
        let scalar = common(left.0.scalar(), right.0.scalar());
        let [(a, b), (c, d)] = [left, right].map(|(real, imaginary)| {
            let mut convert = |part: Expr| match op {
                Mul | Div => self.share(part.cast(scalar)),
                _ => part.cast(scalar),
            };
            (convert(real), imaginary.map(convert))
        });
        let zero = || Expr::zero(scalar);
        let (real, imaginary) = match (op, b, d) {
            (Eq | Ne, b, d) => {
                let equal =
                    arithmetic(Eq, a, c) & arithmetic(Eq, b.unwrap_or_else(zero), d.unwrap_or_else(zero));
                return Ok(Value::from_truth(if op == Eq { equal } else { !equal }));
            }
            (Add | Sub, Some(b), Some(d)) => (arithmetic(op, a, c), arithmetic(op, b, d)),
            (Add | Sub, Some(only), None) | (Add, None, Some(only)) => (arithmetic(op, a, c), only),
            (Sub, None, Some(d)) => (arithmetic(op, a, c), Expr::unary(UnaryOp::Neg, d)),
            (Mul | Div, Some(b), None) => (arithmetic(op, a, c.clone()), arithmetic(op, b, c)),
            (Mul, None, Some(d)) => (arithmetic(op, a.clone(), c), arithmetic(op, a, d)),
            (Mul, Some(b), Some(d)) => self.complex_product([a, b, c, d]),
            (Div, b, Some(d)) => self.complex_call("cdiv", scalar, vec![a, b.unwrap_or_else(zero), c, d]),
            _ => return self.fail("this operator does not take complex numbers"),
        };
        Ok(Value::Complex(real, imaginary))
    }

    fn complex_parts(&self, value: Value<'a>) -> Result<Parts> {
        match value {
            Value::Complex(real, imaginary) => Ok((real, Some(imaginary))),
            other => Ok((self.scalar(other)?, None)),
        }
    }

    /// The textbook product. Where both parts are NaN, the C library looks for lost infinities.
    fn complex_product(&mut self, operands: [Expr; 4]) -> (Expr, Expr) {
        let times = |i: usize, j: usize| arithmetic(BinaryOp::Mul, operands[i].clone(), operands[j].clone());
        let real = self.save(arithmetic(BinaryOp::Sub, times(0, 2), times(1, 3)));
        let imaginary = self.save(arithmetic(BinaryOp::Add, times(0, 3), times(1, 2)));
        let is_nan = |part: &Expr| arithmetic(BinaryOp::Ne, part.clone(), part.clone());
        let is_lost = is_nan(&real) & is_nan(&imaginary);
        let recovered = self.complex_call("cmul", real.scalar(), operands.to_vec());
        (Expr::select(is_lost.clone(), recovered.0, real), Expr::select(is_lost, recovered.1, imaginary))
    }

    /// Both parts of a function of complex numbers, each of which is two of the operands.
    pub fn complex_call(&self, name: &str, scalar: Scalar, operands: Vec<Expr>) -> (Expr, Expr) {
        let suffix = if scalar == Scalar::F32 { "f" } else { "" };
        let part =
            |part| Expr::call(&format!("{name}{suffix}.{part}"), operands.clone(), scalar, self.frame.loc);
        (part("re"), part("im"))
    }
}
