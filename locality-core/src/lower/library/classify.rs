//! The builtins behind `isnan`, `isless`, `CMPLX` and their like, which take any floating type.

use super::Outcome;
use crate::diagnostic::Result;
use crate::ir::{BinaryOp, Expr, Scalar, UnaryOp};
use crate::lower::convert::{common, is_nonzero};
use crate::lower::expr::Ast;
use crate::lower::operator::arithmetic;
use crate::lower::state::Lowerer;
use crate::lower::value::Value;

impl<'a> Lowerer<'a> {
    pub(super) fn classification(&mut self, name: &str, arguments: &'a [Ast]) -> Outcome<'a> {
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
        let operand = |position: usize| values[position].clone().cast(scalar);
        let class = |position: usize| values[position].clone().cast(Scalar::I32);
        Ok(Some(match count {
            _ if name == "complex" => Value::Complex(operand(0), operand(1)),
            1 => Value::from_truth(test(name, &operand(0))),
            2 => Value::from_truth(comparison(name, &operand(0), &operand(1))),
            // The five classes come before the number.
            _ => {
                let number = operand(5);
                let [nan, infinite, normal] = ["isnan", "isinf", "isnormal"].map(|name| test(name, &number));
                let cases = [nan, infinite, normal, is_nonzero(number)].into_iter().enumerate().rev();
                Value::number(cases.fold(class(4), |rest, (at, holds)| Expr::select(holds, class(at), rest)))
            }
        }))
    }
}

fn test(name: &str, x: &Expr) -> Expr {
    let scalar = x.scalar();
    let (size, infinity) = (Expr::unary(UnaryOp::Abs, x.clone()), Expr::float(scalar, f64::INFINITY));
    let least_normal = if scalar == Scalar::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    let bits = Scalar::integer(scalar.bytes(), true);
    let int = |value| Expr::int(Scalar::I32, value);
    match name {
        "isnan" | "isnanf" => arithmetic(BinaryOp::Ne, x.clone(), x.clone()),
        "isinf" | "isinff" => size.equals(infinity),
        "isinf_sign" => {
            Expr::select(test("isinf", x), Expr::select(test("signbit", x), int(-1), int(1)), int(0))
        }
        "isnormal" => Expr::float(scalar, least_normal).at_most(size) & test("isfinite", x),
        "signbit" | "signbitf" => x.clone().bitcast(bits).less(Expr::zero(bits)),
        _ => size.less(infinity),
    }
}

fn comparison(name: &str, x: &Expr, y: &Expr) -> Expr {
    use BinaryOp::{Le, Lt};
    let compare = |op, a: &Expr, b: &Expr| arithmetic(op, a.clone(), b.clone());
    match name {
        "isless" => compare(Lt, x, y),
        "islessequal" => compare(Le, x, y),
        "isgreater" => compare(Lt, y, x),
        "isgreaterequal" => compare(Le, y, x),
        "islessgreater" => compare(Lt, x, y) | compare(Lt, y, x),
        _ => test("isnan", x) | test("isnan", y),
    }
}
