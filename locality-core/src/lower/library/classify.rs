//! The builtins behind `isnan`, `isless`, `CMPLX` and their like, which take any floating type.

use super::Outcome;
use crate::diagnostic::Result;
use crate::ir::{BinaryOp, Expr, Scalar, UnaryOp};
use crate::lower::convert::common;
use crate::lower::expr::Ast;
use crate::lower::operator::arithmetic;
use crate::lower::state::Lowerer;
use crate::lower::value::Value;

impl<'a> Lowerer<'a> {
    pub(super) fn classification(&mut self, name: &str, arguments: &'a [Ast]) -> Outcome<'a> {
        use BinaryOp::{Le, Lt, Ne};
        let count = match name {
            "isnan" | "isnanf" | "isinf" | "isinff" | "isinf_sign" | "isfinite" | "finite" | "finitef"
            | "isnormal" | "signbit" | "signbitf" => 1,
            "isless" | "islessequal" | "isgreater" | "isgreaterequal" | "islessgreater" | "isunordered"
            | "complex" => 2,
            "fpclassify" => 6,
            _ => return Ok(None),
        };
        if arguments.len() != count {
            return self.wrong_count(name, count, arguments.len());
        }
        let values = self
            .arguments(arguments)?
            .into_iter()
            .map(|value| self.scalar(value).map(|number| self.repeatable(number)))
            .collect::<Result<Vec<_>>>()?;
        let scalar = values.iter().fold(Scalar::F32, |all, next| common(all, next.scalar()));
        let x = values[if count == 2 { 0 } else { count - 1 }].clone().cast(scalar);
        let y = values[count - 1].clone().cast(scalar);
        let test = |op, a: &Expr, b: &Expr| arithmetic(op, a.clone(), b.clone());
        let (size, infinity) = (Expr::unary(UnaryOp::Abs, x.clone()), Expr::float(scalar, f64::INFINITY));
        let least_normal = if scalar == Scalar::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        let is_normal = test(Le, &Expr::float(scalar, least_normal), &size) & test(Lt, &size, &infinity);
        let is_infinite = size.clone().equals(infinity.clone());
        let bits = Scalar::integer(scalar.bytes(), true);
        let is_negative = x.clone().bitcast(bits).less(Expr::zero(bits));
        let int = |value| Expr::int(Scalar::I32, value);
        Ok(Some(Value::from_truth(match name {
            "complex" => return Ok(Some(Value::Complex(x, y))),
            "isnan" | "isnanf" => test(Ne, &x, &x),
            "isinf" | "isinff" => is_infinite,
            "isinf_sign" => Expr::select(is_infinite, Expr::select(is_negative, int(-1), int(1)), int(0)),
            "isnormal" => is_normal,
            "signbit" | "signbitf" => is_negative,
            "isless" => test(Lt, &x, &y),
            "islessequal" => test(Le, &x, &y),
            "isgreater" => test(Lt, &y, &x),
            "isgreaterequal" => test(Le, &y, &x),
            "islessgreater" => test(Lt, &x, &y) | test(Lt, &y, &x),
            "isunordered" => test(Ne, &x, &x) | test(Ne, &y, &y),
            "fpclassify" => {
                let classes = [test(Ne, &x, &x), is_infinite, is_normal, test(Ne, &x, &Expr::zero(scalar))];
                let cases = classes.into_iter().zip(&values[..4]).rev();
                cases.fold(values[4].clone().cast(Scalar::I32), |rest, (is, class)| {
                    Expr::select(is, class.clone().cast(Scalar::I32), rest)
                })
            }
            _ => test(Lt, &size, &infinity),
        })))
    }
}
